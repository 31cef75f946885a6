"""Candidates that are too many to try."""

import inspect
import os
from collections.abc import Mapping, Set
from typing import Any

from armwise.arms.pool_sources import Called, Listed, Source
from armwise.arms.pool_space import Space
from armwise.errors import ArmwiseError


class Pool:
    """Arms that are drawn at random as they are needed, for the goals `TopFraction` and `Earn`.

    Args:
        draw: A function `draw(rng)` that returns an independent candidate, given a NumPy generator. Or a list, range,
            array or data frame of any length. Or the path of a file, with a candidate on each line or in a table. Or
            a dict that gives each setting a SciPy distribution or a list of choices; a candidate is then a dict.
        column: The column of that table.
    """

    def __init__(self, draw: Any, *, column: str | None = None) -> None:
        if isinstance(draw, str | os.PathLike):
            from armwise.tables.pool_file import from_file

            self.source = from_file(draw, column)
        elif column is not None:
            raise ArmwiseError("column names the candidates in a file, and this pool has none. Leave it out.")
        else:
            self.source = _source(draw)
        if self.source.size is not None and self.source.size < 2:
            raise ArmwiseError(f"A pool needs at least two different candidates, and has {self.source.size}.")

    def __repr__(self) -> str:
        return "<Pool>" if self.source.size is None else f"<Pool of {self.source.size:,} candidates>"


def _source(draw: Any) -> Source:
    if isinstance(draw, Mapping):
        return Space(draw)
    if isinstance(draw, bytes):
        raise ArmwiseError("A pool's file is named by text or a Path, not by bytes. Decode it first.")
    if isinstance(draw, Set):
        return Listed(sorted(draw, key=repr))  # a set's order changes between runs, and a seed must not
    if (
        hasattr(draw, "__getitem__")
        and hasattr(draw, "__len__")
        and getattr(draw, "ndim", None) != 0
        and not callable(draw)
    ):
        return Listed(draw)
    if hasattr(draw, "rvs"):
        return Called(lambda rng: draw.rvs(random_state=rng))
    if not callable(draw) or inspect.iscoroutinefunction(draw) or inspect.isgeneratorfunction(draw):
        raise ArmwiseError(
            f"A pool is a plain function draw(rng), a list, a file or a dict of distributions, not {draw!r:.80}. For "
            "an iterator of independent draws, pass lambda rng: next(iterator)."
        )
    try:
        inspect.signature(draw, follow_wrapped=False).bind("rng")
    except ValueError:  # some built-in functions publish no signature
        pass
    except TypeError as error:
        raise ArmwiseError(f"The pool's function cannot be called as draw(rng): {error}.") from None
    return Called(draw)
