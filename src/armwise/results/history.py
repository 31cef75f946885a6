"""An experiment's log as a table."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from armwise.models.model import Model
from armwise.numerics.state import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


class Deferred:
    """The first so many probabilities of a log, which may have to be worked out. A pickle holds them, not the log."""

    def __init__(self, lookup: Callable[[int, int], Floats], count: int) -> None:
        self._lookup, self._count = lookup, count

    def __call__(self) -> Floats:
        return self._lookup(0, self._count)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (np.asarray, self())


@dataclass(frozen=True, eq=False)
class History:
    """Views of a log that may go on growing. Only the ids in `settled` had their rewards when it was taken."""

    names: NDArray[Any]
    arm: Ints  # negative for a split
    probability: Callable[[], Floats]
    reward: Floats  # infinite if cancelled
    tag: Ints
    settled: Ints
    order: Ints | None  # the example of each round
    splits: Mapping[int, tuple[Floats, Floats | None]]  # weights, and rows of counts, totals and squares
    model: Model

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        rewards = np.full(len(self.arm), np.nan)
        rewards[self.settled] = self.reward[self.settled]
        states = np.array(["waiting", "settled", "cancelled"], object)[np.isfinite(rewards) + 2 * np.isinf(rewards)]
        ids = np.flatnonzero(self.arm >= 0)
        columns = {"id": ids, "arm": self.names[self.arm[ids]]}
        if self.order is not None:
            columns["example"] = self.order[self.tag[ids] >> 1]
        heard = self.model.decode(self.arm[ids], np.where(np.isinf(rewards), np.nan, rewards)[ids])
        frames = [pd.DataFrame(columns | {"probability": self.probability()[ids], **heard, "state": states[ids]})]
        for id, (weights, totals) in self.splits.items():
            count, total = (np.nan, np.nan) if totals is None else totals[:2]
            row = {"id": id, "arm": self.names, "probability": weights, "reward": total, "state": states[id]}
            frames.append(pd.DataFrame(row | {"count": count}))
        if self.splits:
            frames[0]["count"] = 1.0
        return pd.concat(frames).sort_values("id", kind="stable", ignore_index=True).infer_objects()
