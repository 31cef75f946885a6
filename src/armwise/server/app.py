"""The service as an ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response

from armwise.experiment.experiment import Storage
from armwise.server import bodies, failures, replies
from armwise.server.failures import reply
from armwise.server.guard import PUBLIC, Guard
from armwise.server.json_route import JsonRoute
from armwise.server.metrics import MEDIA_TYPE, Metrics, Timing
from armwise.server.pages import add_pages
from armwise.server.registry import Registry
from armwise.server.routes import add_routes


def create_app(storage: Storage, *, token: str | None = None) -> FastAPI:
    """Serve the experiments in `storage`. Without a token it answers only requests that name a loopback host."""
    metrics = Metrics()
    registry = Registry(storage, metrics.groups.observe)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await registry.close()

    app = FastAPI(
        title="armwise",
        version=version("armwise"),
        lifespan=lifespan,
        responses=failures.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,  # FastAPI's pages load their scripts from the network
        redoc_url=None,
    )
    add_routes(app, registry)
    _add_service_routes(app, registry, metrics)
    add_pages(app, registry)
    failures.add_handlers(app, registry.label)
    app.add_middleware(Guard, token=token)
    app.add_middleware(Timing, metrics=metrics)
    if token is not None:
        _document_token(app)
    return app


def _add_service_routes(app: FastAPI, registry: Registry, meters: Metrics) -> None:
    async def create(request: Request, body: bodies.Create) -> Response:
        """Create an experiment. The same one again does nothing, and other settings under its name are a conflict."""
        summary, new = await registry.create(body)
        return reply(summary, 201 if new else 200)

    app.router.add_api_route(
        "/experiments",
        create,
        methods=["POST"],
        response_model=replies.Summary,
        status_code=201,
        responses={200: {"model": replies.Summary, "description": "It exists already, with these settings."}},
        route_class_override=JsonRoute,
    )

    @app.get("/experiments", response_model=replies.Listing)
    def list_experiments() -> Response:
        """Every experiment in the database, by name."""
        return reply({"experiments": registry.summaries()})

    @app.get("/health", response_model=replies.Health)
    async def health() -> Response:
        """Whether the process is answering. It waits for neither the database nor the compiler."""
        return reply({"status": "ok"})

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(meters.text(registry.summaries()), media_type=MEDIA_TYPE)


def _document_token(app: FastAPI) -> None:
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in PUBLIC else [{"token": []}]
