"""A route whose only inputs are the request and a JSON body."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from armwise.server.failures import failure


class JsonRoute(APIRoute):
    """Pydantic reads the bytes directly, since FastAPI's general solving of arguments costs more than an ask."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, model = self.endpoint, self.endpoint.__annotations__["body"]

        async def handle(request: Request) -> Response:
            try:
                body = model.model_validate_json(await request.body())
            except ValidationError as error:
                raise RequestValidationError(error.errors()) from None
            except ClientDisconnect:
                return failure(400, "The body was cut short.")
            response: Response = await endpoint(request, body)
            return response

        return handle
