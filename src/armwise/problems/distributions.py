"""Arms with any laws of reward, for questions about their tails."""

from typing import Any, NamedTuple

import numpy as np

from armwise.models.bounded import Bounded
from armwise.models.real import Real
from armwise.models.tails.atoms import read_laws
from armwise.numerics.draws import locate
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints
from armwise.problems.problem import Problem, Streams, fixed, numbers, uniform


@part
class Urns(NamedTuple):
    values: Floats  # of all arms, one after another
    cumulative: Floats
    starts: Ints

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        start, end = self.starts[arm], self.starts[arm + 1]
        return float(self.values[start + locate(self.cumulative[start:end], uniform(streams, arm))])


def distributions(laws: Any) -> Problem:
    """Rewards from a SciPy distribution for each arm, or drawn with replacement from a list of its past rewards.

    A distribution is cut into 65,536 values, finest in its tails, and answers are judged on those. The problem's model
    is `Bounded` by the rewards' range, or `Real()` if a distribution has none.
    """
    arms = read_laws(laws)
    means = fixed(np.array([law.mean() for law in arms]))
    values = numbers("laws", np.concatenate([law.values for law in arms]), 1)
    cumulative = numbers("laws", np.concatenate([law.chances.cumsum() for law in arms]), 1)
    world = Urns(values, cumulative, np.cumsum([0, *(len(law.values) for law in arms)]))
    ends = np.concatenate([values, *(law.support() for law in laws if hasattr(law, "support"))])
    model = Bounded(ends.min(), ends.max()) if 0 < np.ptp(ends) < np.inf else Real()
    return Problem(len(arms), model, means, lambda: world, values, laws=arms)
