"""`armwise serve`: stored experiments over HTTP."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from armwise.cli.output import tell_user
from armwise.cli.stored import Storage, located
from armwise.errors import ArmwiseError

_EXTRA = ("fastapi", "uvicorn", "prometheus_client")


def serve(
    storage: Storage = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    token_file: Annotated[Path | None, Option(metavar="FILE", help="Holds the token. Or set ARMWISE_TOKEN.")] = None,
) -> None:
    """Serve stored experiments over HTTP, with a report page for each."""
    if not all(map(find_spec, _EXTRA)):
        raise ArmwiseError("The service needs FastAPI and Uvicorn. Run: pip install 'armwise[server]'")
    from armwise.server.listening import listen, run, url_of

    storage, token = located(storage), _token(token_file)
    with listen(host, port, token) as listener:
        from armwise.server.app import create_app  # after the quick refusals, since it loads Numba

        app = create_app(storage, token=token)
        tell_user(f"Serving on {url_of(listener)}, {'with' if token else 'without'} a token. Ctrl-C stops it.")
        run(app, listener)
    tell_user("Stopped.")


def _token(file: Path | None) -> str | None:
    """No option takes the token itself, since other users can read a command line."""
    if file is None:
        return os.environ.get("ARMWISE_TOKEN")
    try:
        return file.read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ArmwiseError(f"The token file {file} cannot be read: {error.strerror}. Check the path.") from None
