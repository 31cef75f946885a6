"""A route whose only inputs are the request and a JSON body."""

from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from armwise.server.failures import failure
from armwise.server.faults import refusal


class JsonRoute(APIRoute):
    """Pydantic reads the bytes directly, since FastAPI's general solving of arguments costs more than an ask."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._model, self.app = self.endpoint.__annotations__["body"], self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._answer(Request(scope, receive))
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        try:
            body = self._model.model_validate_json(await request.body())
        except ValidationError as error:
            return refusal(error, await request.body(), self._model)
        except ClientDisconnect:
            return failure(400, "The body was cut short.")
        response: Response = await self.endpoint(request, body)
        return response
