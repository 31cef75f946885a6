"""Every failure is answered as {"error": a fixed word, "message": the value, the cause and the remedy}."""

import json
import logging
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from armwise.errors import ArmwiseError, ConflictError, LateRewardError, StorageError, UnknownIdError

Kind = Literal[
    "malformed",
    "unauthorized",
    "forbidden",
    "not_found",
    "wrong_method",
    "conflict",
    "late_reward",
    "too_large",
    "not_json",
    "invalid",
    "busy",
    "internal",
    "storage",
]
STATUSES: dict[int, tuple[Kind, str]] = {
    400: ("malformed", "The body cannot be read."),
    401: ("unauthorized", "The token is missing or wrong."),
    403: ("forbidden", "The request comes from another origin, or names another host."),
    404: ("not_found", "There is no such experiment, decision or split."),
    405: ("wrong_method", "The route takes another method."),
    409: ("conflict", "It contradicts what is stored, or (late_reward) the window has ended."),
    413: ("too_large", "The body is past its limit."),
    415: ("not_json", "Content-Type is not application/json."),
    422: ("invalid", "A value is refused. Nothing has changed."),
    429: ("busy", "Too many requests are waiting. Repeat it later."),
    503: ("storage", "The database failed. Repeat the request, with the same Idempotency-Key."),
}
_ERRORS = {UnknownIdError: 404, ConflictError: 409, ArmwiseError: 422}

# It escapes text that UTF-8 cannot hold. A pool's candidates may hold arrays.
_encode = json.JSONEncoder(separators=(",", ":"), default=lambda array: array.tolist()).encode


class Failure(BaseModel):
    error: Kind
    message: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": text} for status, (_, text) in STATUSES.items()
}


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(content), status, headers, "application/json")


def failure(status: int, message: str, headers: Mapping[str, str] | None = None, kind: Kind | None = None) -> Response:
    if status in (429, 503):
        headers = {"Retry-After": "1"}
    return reply({"error": kind or STATUSES[status][0], "message": message[:2000]}, status, headers)


def add_handlers(app: FastAPI, database: str) -> None:
    """Callers are not told where the `database` is. A driver's own words may say so, and go to the log."""

    @app.exception_handler(StorageError)
    async def failed(request: Request, error: StorageError) -> Response:
        logging.getLogger("armwise").error("armwise: %s", error)
        return failure(503, f"{STATUSES[503][1]} The service's log has the cause.")

    @app.exception_handler(ArmwiseError)
    async def refused(request: Request, error: ArmwiseError) -> Response:
        status = next(status for kind, status in _ERRORS.items() if isinstance(error, kind))
        message = str(error).replace(database, "The database")
        return failure(status, message, kind="late_reward" if isinstance(error, LateRewardError) else None)

    @app.exception_handler(HTTPException)
    async def stopped(request: Request, error: HTTPException) -> Response:
        unrouted = f"There is no route {request.method} {request.scope['path']}. See /openapi.json."
        return failure(error.status_code, unrouted if error.status_code in (404, 405) else error.detail, error.headers)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return failure(500, "armwise failed. The service's log has the traceback.", kind="internal")
