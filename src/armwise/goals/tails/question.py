"""What the questions about a tail share."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.goals.question import Names, Puzzle, Question, Union
from armwise.goals.source import Source
from armwise.goals.supposing import hold_means
from armwise.goals.tails.duels import TailDuels, tail_duels
from armwise.goals.top import none_left_out
from armwise.models.bernoulli import Bernoulli
from armwise.models.events import Exponential, Poisson
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model
from armwise.models.tails.atoms import Atoms, read_laws
from armwise.numerics.state import Flags, Floats

MOST_ARMS = 2000  # each has a sketch of up to 20 kB
FAMILIES = (Bernoulli, Gaussian, Poisson, Exponential)


@dataclass(frozen=True)
class TailQuestion(Question):
    level: float

    single = True
    of_means = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "level", real_number("level", self.level, least=1e-6, most=1 - 1e-6))

    @abstractmethod
    def of_law(self, law: Atoms) -> float:
        """The true value, in the rewards' units."""

    @abstractmethod
    def of_family(self, family: Model, means: Floats) -> Floats:
        """The same for a family's laws with these means."""

    def puzzle(self, model: Model, names: Names) -> TailDuels:
        if len(names) > MOST_ARMS:
            raise ArmwiseError(f"{type(self).__name__} takes at most {MOST_ARMS:,} arms, not {len(names):,}.")
        return tail_duels(self.size(model, self.epsilon), len(names))

    def challenger(self, puzzle: Any) -> Puzzle:
        return cast(TailDuels, puzzle._replace(sampling=True))

    def union(self, model: Model, names: Names) -> Union:
        """Its martingales multiply under every model, so each pair counts as one."""
        return Union(len(names) - 1, rank=1)

    def laws(self, model: Model, truth: Any) -> list[Atoms]:
        """From what `plan` takes: distributions or samples or, under a family, what it takes for any question."""
        pairs = any(type(entry) is tuple and len(entry) == 2 for entry in truth)
        if not (pairs or is_means(truth)):
            return read_laws(truth)
        if not isinstance(model, FAMILIES):
            raise ArmwiseError(
                f"Under {model} means do not fix the {self.measure}. Give each arm as a SciPy distribution or a list "
                "of sample rewards, or pass a family such as Gaussian() or Exponential()."
            )
        held = hold_means(model.belief(len(truth), False), model, False, truth)
        sds = np.sqrt(held.squares / held.pulls)
        return read_laws([member(model, mean, sd) for mean, sd in zip(held.average, sds, strict=True)])

    def stated(self, source: Source, means: Floats) -> list[Any]:
        return list(source.laws or (member(self._family(source.model), mean) for mean in means))

    def true_scores(self, model: Model, source: Source, means: Floats) -> Floats:
        if source.laws is None:
            values = self.of_family(self._family(source.model), means)
        else:
            values = np.tile([self.of_law(law) for law in source.laws], (len(means), 1))
        return super().true_scores(model, source, values)

    def _family(self, source: Model) -> Model:
        if not isinstance(source, FAMILIES):
            raise ArmwiseError(f"This problem does not state its arms' {self.measure}. Use aw.problems.distributions.")
        return source

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        return none_left_out(scores, chosen, self.size(model, self.epsilon))

    def claim(self, answer: str) -> str:
        return f"no arm's {self.measure} is {self.better} than that of {answer}{self.tolerance}"

    def headline(self, answer: str) -> str:
        near = f"is within {self.epsilon:g} of" if self.epsilon else "has"
        return f"{answer} {near} the {'lowest' if self.minimize else 'highest'} {self.measure}"


def is_means(truth: Any) -> bool:
    return all(isinstance(entry, int | float | np.number) for entry in truth)


def member(family: Model, mean: Any, sd: float = math.nan) -> Any:
    """The SciPy distribution with this mean."""
    from scipy import stats  # slow to load, and only plans and simulations need it

    if isinstance(family, Gaussian):
        return stats.norm(mean, family.noise_sd or sd)
    if isinstance(family, Exponential):
        return stats.expon(scale=np.maximum(mean, 1e-300))
    return stats.poisson(mean) if isinstance(family, Poisson) else stats.bernoulli(mean)
