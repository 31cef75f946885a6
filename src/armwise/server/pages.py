"""Pages for a browser: the list of experiments, and each one's report."""

from urllib.parse import quote

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from armwise.results.pages.rendering import render
from armwise.server.registry import Registry
from armwise.server.routes import PREFIX

_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}


def add_pages(app: FastAPI, registry: Registry) -> None:
    @app.get("/", include_in_schema=False)
    def front_page() -> HTMLResponse:
        rows = [row | {"link": f"experiments/{quote(row['name'], safe='')}/report"} for row in registry.summaries()]
        return HTMLResponse(render("experiments.html", experiments=rows), headers=_HEADERS)

    @app.get(f"{PREFIX}/report", include_in_schema=False)
    async def report(name: str) -> HTMLResponse:
        return HTMLResponse(await registry.read(name, lambda it: it.result().to_html(title=name)), headers=_HEADERS)
