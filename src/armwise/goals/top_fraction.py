"""The question of which candidates are among the best few percent of a pool."""

import bisect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.goals.best import Best
from armwise.goals.question import Names, Puzzle, Question, Union, Wording, slack
from armwise.goals.top import Top, cut
from armwise.models.model import Model
from armwise.numerics.state import Flags, Floats

MISS_SHARE = 0.4  # of δ, the most that goes to drawing too few good candidates
LAPSE = 0.5  # under "pool-bets", the chance that one candidate's upper bound is wrong
LAPSE_SHARE = 0.8  # of δ, the most that goes to all the good candidates' being wrong
GROUP_RISK = 1 / 8  # in the two-stage method, that a group has no good candidate, and again that it picks wrongly

_MOST_DRAWS = 1 << 16  # more than there can be slots
_ENDLESS = 10**30


@dataclass(frozen=True, init=False)
class TopFraction(Question):
    """Name a candidate of a `Pool` whose mean is within `epsilon` of the pool's top `fraction`, or in it.

    With `k` above 1 the answer is a list of so many distinct ones. The cost does not depend on the pool's size.
    With an `epsilon` of 0, ties can stall it.
    """

    fraction: float
    k: int = 1

    of_pool = True
    rough = "The shares are for finding the best of the candidates drawn. The goal asks for less, so there is no bound."
    states = Wording("chosen", "likely chosen", "likely out", "ruled out")

    def __init__(
        self,
        fraction: float,
        epsilon: float = 0.0,
        delta: float = 0.05,
        k: int = 1,
        *,
        minimize: bool = False,
        min_duration: Any = None,
    ) -> None:
        super().__init__(delta=delta, epsilon=epsilon, minimize=minimize, min_duration=min_duration)
        object.__setattr__(self, "fraction", real_number("fraction", fraction, above=0, below=1))
        object.__setattr__(self, "k", whole_number("k", k, most=10_000))

    def __str__(self) -> str:
        more = f", k={self.k}" * (self.k > 1) + ", minimize=True" * self.minimize
        return f"TopFraction({self.fraction:g}, epsilon={self.epsilon:g}, delta={self.delta:g}{more})"

    @property
    def single(self) -> bool:  # type: ignore[override]
        return self.k == 1

    @property
    def designs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("allocations", "rounds", "free") if self.single else ("rounds", "free")

    def good(self, size: int) -> int:
        """How many of so many candidates make the top fraction."""
        return math.ceil(self.fraction * size * (1 - 1e-12))

    def miss(self, draws: int, size: int | None) -> float:
        """The chance that fewer than k of so many distinct draws are in the top fraction: a hypergeometric tail."""
        size = min(size or _ENDLESS, _ENDLESS)
        draws, good = min(draws, size), self.good(size)
        found = np.arange(max(draws - (size - good), 0), min(self.k - 1, draws, good) + 1)

        def falling(top: int, unit: int = size) -> Floats:
            """For each j up to `draws`, the log of top (top − 1) ... (top − j + 1) / unit ** j."""
            return np.append(0.0, np.log(np.maximum(float(top) - np.arange(draws), 1.0) / float(unit)).cumsum())

        orders = falling(draws, 1)
        ways = orders[found] + orders[draws - found] - orders[draws]
        return float(
            np.exp(ways + falling(good)[found] + falling(size - good)[draws - found] - falling(size)[-1]).sum()
        )

    def slots(self, size: int | None, share: float | None = None) -> int:
        """The fewest draws that miss with at most this share of δ."""
        if size is not None and self.k > min(self.good(size), size - 1):
            raise ArmwiseError(
                f"k={self.k:,} is too many for the top {self.percent} of {size:,} candidates. Lower k, or raise the "
                "fraction."
            )
        allowed, most = (share or MISS_SHARE) * self.delta, self.k + 1
        while most < _MOST_DRAWS and self.miss(most, size) > allowed:
            most *= 2
        return bisect.bisect_left(range(most), True, lo=self.k + 1, key=lambda draws: self.miss(draws, size) <= allowed)

    def all_lapse(self, draws: int) -> float:
        """At least the chance that none of so many draws is good and keeps a true upper bound."""
        return math.exp(draws * math.log1p(-self.fraction * (1 - LAPSE)))

    @property
    def betting_slots(self) -> int:
        draws = math.log(LAPSE_SHARE * self.delta) / math.log1p(-self.fraction * (1 - LAPSE))
        return max(math.ceil(min(draws, _MOST_DRAWS)), 2)

    @property
    def groups(self) -> int:
        """For the two-stage method: enough that all of them fail with at most half of δ."""
        return max(math.ceil(math.log(self.delta / 2) / math.log(2 * GROUP_RISK)), 2)

    def among(self, slots: int, size: int | None) -> Best | Top:
        """The question among so many draws whose answer, with what is left of δ, answers this one."""
        settings: dict[str, Any] = {"epsilon": self.epsilon, "minimize": self.minimize}
        settings |= {"delta": self.delta - self.miss(slots, size), "min_duration": self.min_duration}
        return Best(**settings) if self.single else Top(self.k, **settings)

    @property
    def places(self) -> int:
        return self.k

    def puzzle(self, model: Model, names: Names) -> Puzzle:
        return cut(self.k, self.size(model, self.epsilon), len(names))

    def union(self, model: Model, names: Names) -> Union:
        return Union(self.k * (len(names) - self.k))

    def crowded(self, arms: int) -> str | None:
        return None if self.single else Top(self.k).crowded(arms)

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        """`scores` has one more column, with the pool's quantile."""
        bar = scores[:, -1:] - self.size(model, self.epsilon) - slack(scores)
        return np.asarray((~chosen | (scores[:, :-1] >= bar)).all(axis=1))

    @property
    def percent(self) -> str:
        return f"{100 * self.fraction:.6g}%"

    @property
    def place(self) -> str:
        near = f"within {self.epsilon:g} of" if self.epsilon else "in"
        return f"{near} the {'lowest' if self.minimize else 'top'} {self.percent} of the pool"

    def claim(self, answer: str) -> str:
        if self.single:
            return f"the mean of {answer} is {self.place}"
        commonest = "commonest member" if self.k == 2 else f"{self.k - 1:,} commonest members"
        return f"the mean of each of {answer} is {self.place} (a share that does not count its {commonest})"

    def headline(self, answer: str) -> str:
        return f"{answer} {'is' if self.single else 'are'} {self.place}"
