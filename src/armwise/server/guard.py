"""Who may speak to the service, decided from the headers before any body is read.

A page from another origin is stopped three ways. Browsers label its requests (Origin, Sec-Fetch-Site). It cannot send
JSON without a preflight, which is never granted. If it points its own name at this machine (DNS rebinding), it has no
token, and a service without one answers only to loopback names.
"""

import base64
import functools
import hmac
import ipaddress
import re

from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from armwise.server import limits
from armwise.server.failures import failure

PUBLIC = ("/health", "/openapi.json")

_READS = ("GET", "HEAD")
_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]+)?")
_TOO_LARGE = f"The body is past the limit of {limits.BODY_BYTES:,} bytes. Send it in smaller batches."

Headers = dict[bytes, bytes]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        refusal = self._refusal(scope, headers)
        await (refusal or self._app)(scope, _limited(receive) if b"transfer-encoding" in headers else receive, send)
        return None

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        reads = scope["method"] in _READS
        if self._token is None and not _names_loopback(headers.get(b"host", b"")):
            return failure(403, "Without a token the Host must be localhost or a loopback address. Set ARMWISE_TOKEN.")
        if _foreign(headers, reads):
            return failure(403, "Pages from another origin cannot use this service. Call it from your own server.")
        if self._token is not None and scope["path"] not in PUBLIC:
            given = _credential(headers.get(b"authorization", b""), reads)
            if not hmac.compare_digest(given, self._token):
                challenge = {"WWW-Authenticate": 'Basic realm="armwise"' if reads else "Bearer"}
                return failure(401, "Send the token as Authorization: Bearer, or as a browser's password.", challenge)
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return failure(413, _TOO_LARGE)
        media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and media_type != b"application/json":
            return failure(415, "Send a JSON body, at least {}, with Content-Type: application/json.")
        return None


@functools.lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    match = _HOST.fullmatch(host.lower())
    name = (match[1] or match[2]).decode() if match else ""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _foreign(headers: Headers, reads: bool) -> bool:
    """Following a link from elsewhere is allowed, since the linking page sees nothing of the answer."""
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2] != headers.get(b"host"):
        return True
    link = reads and headers.get(b"sec-fetch-dest") == b"document"
    return headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin") and not link


def _credential(header: bytes, reads: bool) -> bytes:
    """A browser adds a password to requests by itself, so a password can only read."""
    scheme, _, value = header.partition(b" ")
    if scheme.lower() == b"basic" and reads:
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _limited(receive: Receive) -> Receive:
    """For a body that does not state its length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limits.BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
