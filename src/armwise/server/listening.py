"""Bind a socket, and run an application on it until a signal comes."""

import gc
import ipaddress
import signal
import socket

import uvicorn
from starlette.types import ASGIApp

from armwise.errors import ArmwiseError
from armwise.server import limits

_GRACE = 30  # seconds for the requests under way


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """The address is checked after it is resolved, so no spelling of a public one passes for loopback."""
    if token is not None and not (len(token) >= limits.SHORTEST_TOKEN and all("!" <= c <= "~" for c in token)):
        raise ArmwiseError(
            f"The token must be at least {limits.SHORTEST_TOKEN} ASCII characters, without spaces. "
            "Make one with: openssl rand -hex 24"
        )
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise ArmwiseError(
                f"Other machines could reach {host}, so it needs a token. Set ARMWISE_TOKEN, or give --token-file."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise ArmwiseError(f"Cannot listen on {host!r}, port {port}: {error}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio leaves it off for a socket it is given
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """On SIGINT or SIGTERM, stop accepting, answer the requests under way, and return."""
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", proxy_headers=False, timeout_graceful_shutdown=_GRACE
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises the signal again once it has shut down
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    gc.freeze()  # a full collection over the objects of Numba and SciPy would pause every request
    server.run([listener])
