"""Prometheus metrics. Requests are labelled by route and never by path, so a caller cannot multiply the series."""

import time
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_COUNTS = {"asked": "Decisions and splits handed out.", "settled": "Those since rewarded, expired or cancelled."}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "armwise_request_seconds", "Time to answer.", ["route", "status"], buckets=_SECONDS, registry=registry
        )
        self.groups = Histogram("armwise_group_size", "Requests in one commit.", buckets=_SIZES, registry=registry)

    def text(self, summaries: list[dict[str, Any]]) -> bytes:
        return generate_latest(self._registry) + generate_latest(_Counts(summaries))


class _Counts(Collector):
    """These come from the database, so they cover every worker and outlast a restart."""

    def __init__(self, summaries: list[dict[str, Any]]) -> None:
        self._summaries = summaries

    def collect(self) -> list[CounterMetricFamily]:
        families = []
        for count, meaning in _COUNTS.items():
            families.append(CounterMetricFamily(f"armwise_{count}", meaning, labels=["experiment"]))
            for summary in self._summaries:
                families[-1].add_metric([summary["name"]], summary[count])
        return families


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._requests = app, metrics.requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("endpoint"), "__name__", "none")
                self._requests.labels(route, status).observe(time.perf_counter() - start)
