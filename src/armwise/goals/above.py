"""The question of which arms clear a threshold."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from armwise.errors import real_number
from armwise.goals.judge import Judge
from armwise.goals.question import Names, Question, Rival, Union, Wording, slack
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats


@part
class Bar(NamedTuple):
    """A rival moves one arm across the threshold."""

    threshold: float
    epsilon: float

    def guess(self, seen: Any, chosen: Flags) -> None:
        bottom, top = seen.family.support()
        bar = math.inf if self.threshold + self.epsilon > top else self.threshold + self.epsilon / 2
        for arm in range(len(chosen)):
            chosen[arm] = self.threshold < bottom or (seen.pulls[arm] > 0 and seen.average[arm] > bar)

    def edge(self, arm: int, chosen: Flags) -> float:
        return self.threshold if chosen[arm] else self.threshold + self.epsilon

    def safe(self, arm: int, chosen: Flags, seen: Any) -> bool:
        """Whether the range of scores leaves no room for the arm to be wrong."""
        bottom, top = seen.family.support()
        return bool(self.threshold < bottom if chosen[arm] else self.threshold + self.epsilon >= top)

    def fits(self, arm: int, chosen: Flags, seen: Any) -> bool:
        lead = seen.average[arm] - self.edge(arm, chosen)
        return bool(lead > 0 if chosen[arm] else lead < 0)

    def gain(self, arm: int, chosen: Flags, seen: Any) -> float:
        return float(max(seen.gain(arm, self.edge(arm, chosen)) if self.fits(arm, chosen, seen) else 0.0, 1e-300))

    def shares(self, seen: Any, chosen: Flags, out: Floats) -> float:
        """Each arm's share is in inverse proportion to its gain."""
        total = 0.0
        for arm in range(len(out)):
            out[arm] = 0.0 if self.safe(arm, chosen, seen) else 1 / min(self.gain(arm, chosen, seen), 1e300)
            total += out[arm]
        for arm in range(len(out)):
            out[arm] = out[arm] / total if total > 0 else 1 / len(out)
        return 1 / total if total > 0 else math.inf

    def closed_form(self) -> bool:
        """A plan need not prove that these `shares` are optimal."""
        return True

    def closest(self, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
        least, nearest, gain = math.inf, -1, 0.0
        for arm in range(len(chosen)):
            rival.means[arm], rival.gains[arm] = seen.average[arm], 0.0
            own = self.gain(arm, chosen, seen)
            if not self.safe(arm, chosen, seen) and weights[arm] * own < least:
                least, nearest, gain = weights[arm] * own, arm, own
        if nearest >= 0:
            rival.means[nearest], rival.gains[nearest] = self.edge(nearest, chosen), gain
        return least

    def shown(self, arm: int, seen: Any, chosen: Flags, judge: Judge) -> bool:
        if self.safe(arm, chosen, seen):
            return True
        if not (seen.trusts(arm) and self.fits(arm, chosen, seen)):
            return False
        return judge.against(arm, self.edge(arm, chosen), seen) >= judge.level()

    def proven(self, seen: Any, chosen: Flags, judge: Judge) -> bool:
        for _ in range(len(chosen)):
            if not self.shown(judge.last.blocker, seen, chosen, judge):
                return False
            judge.last.blocker = (judge.last.blocker + 1) % len(chosen)
        return True

    def doubt(self, seen: Any, chosen: Flags, judge: Judge, open: Flags) -> None:
        for arm in range(len(chosen)):
            open[arm] = not self.shown(arm, seen, chosen, judge)


@dataclass(frozen=True)
class Above(Question):
    """List the arms whose means are above `threshold` or, with `minimize`, below it.

    Each listed arm is, and no other is past it by more than `epsilon`. An arm that sits on the threshold is therefore
    settled only if `epsilon` is above 0.
    """

    threshold: float

    linear = separate = True
    designs = ("rounds", "free")
    states = Wording("passes", "likely passes", "likely fails", "fails")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "threshold", real_number("threshold", self.threshold))

    def puzzle(self, model: Model, names: Names) -> Bar:
        return Bar(model.scale(self.minimize).score(self.threshold), self.size(model, self.epsilon))

    def rescaled(self, shift: float, stretch: float) -> Self:
        return replace(super().rescaled(shift, stretch), threshold=shift + stretch * self.threshold)

    def union(self, model: Model, names: Names) -> Union:
        return Union(len(names), rank=1)

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        bar = self.puzzle(model, names)
        lead = scores - bar.threshold
        return np.asarray(np.where(chosen, lead > slack(scores), lead <= bar.epsilon + slack(scores)).all(axis=1))

    @property
    def drift(self) -> str:
        return "no arm's mean drifts between passing and failing"

    def claim(self, answer: str) -> str:
        past = f"{self.better} than {self.threshold:g}"
        listed = f"the mean is {past} for {answer}, and no other" if answer else "no"
        return f"{listed} arm's mean is {past}{self.tolerance}"

    def headline(self, answer: str) -> str:
        past = f"{'below' if self.minimize else 'above'} {self.threshold:g}"
        return f"{past}: {answer}" if answer else f"no arm is {past}{self.tolerance}"
