"""`armwise warmup`: compile ahead of time, as when building a container image."""

import time
from typing import Annotated

from typer import Option

from armwise.cli import options, stored


def warmup(
    storage: stored.Storage = None,
    name: Annotated[str | None, Option(metavar="NAME", help="One experiment. By default, all of them.")] = None,
    context: Annotated[str | None, Option(metavar="JSON", help="A sample of the contexts that asks will have.")] = None,
    arms: Annotated[str | None, Option(metavar="JSON", help="A sample of the rows that they will bring.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compile what stored experiments need, so that their first request does not wait. They are not changed."""
    place = stored.located(storage)
    occasion = options.given(context=options.from_json("--context", context), arms=options.from_json("--arms", arms))
    from armwise.jobs.warmup import warm_up
    from armwise.numerics.machine.code import cache_root
    from armwise.storage.database import Database
    from armwise.storage.directory import entries

    names = [entry.name for entry in entries(Database(place, create=False))] if name is None else [name]
    start = time.perf_counter()
    for each in names:
        warm_up(place, each, **occasion)
    record = {"names": names, "seconds": round(time.perf_counter() - start, 1), "cache": str(cache_root())}
    listed = ", ".join(map(repr, names)) or "nothing"
    stored.answer(as_json, record, f"Compiled {listed} in {record['seconds']} s, into {record['cache']}.")
