"""An experiment's log as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.state import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class History:
    """Views of a log that may go on growing. Only the ids in `settled` had their rewards when it was taken."""

    names: NDArray[Any]
    arm: Ints  # negative for a split
    probability: Floats
    reward: Floats  # infinite if cancelled
    tag: Ints
    settled: Ints
    order: Ints | None  # the example of each round
    splits: Mapping[int, tuple[Floats, Floats | None]]  # weights, and rows of counts, totals and squares

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        rewards = np.full(len(self.arm), np.nan)
        rewards[self.settled] = self.reward[self.settled]
        states = np.array(["waiting", "settled", "cancelled"], object)[np.isfinite(rewards) + 2 * np.isinf(rewards)]
        ids = np.flatnonzero(self.arm >= 0)
        columns = {"id": ids, "arm": self.names[self.arm[ids]]}
        if self.order is not None:
            columns["example"] = self.order[self.tag[ids] >> 1]
        reward = np.where(np.isinf(rewards), np.nan, rewards)[ids]
        frames = [
            pd.DataFrame(columns | {"probability": self.probability[ids], "reward": reward, "state": states[ids]})
        ]
        for id, (weights, totals) in self.splits.items():
            count, total = (np.nan, np.nan) if totals is None else totals[:2]
            row = {"id": id, "arm": self.names, "probability": weights, "reward": total, "state": states[id]}
            frames.append(pd.DataFrame(row | {"count": count}))
        if self.splits:
            frames[0]["count"] = 1.0
        return pd.concat(frames).sort_values("id", kind="stable", ignore_index=True).infer_objects()
