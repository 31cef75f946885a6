"""The rows of a result that has one for each pair of a context and an arm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.state import Ints
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import counted, label, quoted

_NAMED = 6  # contexts in a sentence


@dataclass(frozen=True, eq=False)
class PairRanking(Ranking):
    arms: int  # in each context

    heading = "pair"

    @property
    def leaders(self) -> list[Any]:
        """The chosen pair of each context that has data."""
        heard = np.repeat(self.belief.pulls.reshape(-1, self.arms).any(axis=1), self.arms)
        return list(self.names[self.chosen & heard])

    def answer(self) -> Any:
        return self.setup.question.answer(self.leaders)

    def in_words(self) -> str:
        words = [f"{quoted(arm)} in {label(context)}" for context, arm in self.leaders[:_NAMED]]
        hidden = len(self.leaders) - _NAMED
        return ", ".join(words) + (f" and arms in {counted(hidden, 'more context')}" if hidden > 0 else "")

    def levels(self, names: NDArray[Any]) -> dict[str, list[Any]]:
        return {"context": [pair.context for pair in names], "arm": [pair.arm for pair in names]}

    def _states(self, arms: Ints) -> NDArray[Any]:
        leaders = np.where(self.open[arms], np.where(self.belief.pulls[arms] > 0, "leader", "contender"), "winner")
        return np.where(self.chosen[arms], leaders, np.where(self.out[arms], "ruled out", "contender")).astype(object)


def by_context(plain: Ranking, arms: int) -> PairRanking:
    order = plain.order[np.argsort(plain.order // arms, kind="stable")]
    return plain.recast(PairRanking, order=order, arms=arms)
