"""The question of which arm has the best mean over one tail of its rewards."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.goals.supposing import hold_means
from armwise.goals.tails.question import FAMILIES, TailQuestion, is_means
from armwise.models.model import Model
from armwise.models.real import Real
from armwise.models.tails.atoms import Atoms
from armwise.models.tails.families import Rising, Shape, normal_tail_mean
from armwise.models.tails.mean import BINS, TailMean, bounded_tail_mean, heavy_tail_mean
from armwise.models.tails.normal import NormalTail
from armwise.models.tails.sketch import Sketch, new_sketch, sketch_of
from armwise.models.tails.values import Tail, new_tail, supposed_tail
from armwise.numerics.state import Floats

_CELLS = 300  # of a law that is supposed


@dataclass(frozen=True)
class BestCVaR(TailQuestion):
    """Name an arm whose CVaR, the mean of a tail of its rewards, is within `epsilon` of the best.

    The tail starts at the `level` quantile, and `tail` says whether it runs "upper" or "lower" from there. By default
    it is the bad one: `BestCVaR(0.05)` asks for the highest mean of the lowest 5%, and `BestCVaR(0.95, minimize=True)`
    for the lowest mean of the highest 5%. It needs `Bounded`, `Real(moment_bound=)`, or a family that is exactly right.
    """

    tail: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tail is None:
            object.__setattr__(self, "tail", "upper" if self.minimize else "lower")
            if self.mass > 0.5:
                raise ArmwiseError(
                    f"When {self.better} is better the bad tail is the {self.tail} one, which at level {self.level:g} "
                    f"is {100 * self.mass:g}% of the rewards. For the worst {100 * (1 - self.mass):g}% use level "
                    f'{1 - self.level:g}. Otherwise say which you mean with tail="lower" or tail="upper".'
                )
        elif not isinstance(self.tail, str) or self.tail not in ("lower", "upper"):
            raise ArmwiseError(f'tail must be "lower" or "upper", not {self.tail!r}.')

    @property
    def mass(self) -> float:
        """The tail's share of the rewards."""
        return 1 - self.level if self.tail == "upper" else self.level

    @property
    def measure(self) -> str:
        return f"mean of the {'highest' if self.tail == 'upper' else 'lowest'} {100 * self.mass:g}%"

    @property
    def _sign(self) -> float:
        """1 if the tail is the upper one of the scores."""
        return 1.0 if (self.tail == "upper") != bool(self.minimize) else -1.0

    def check(self, model: Model) -> None:
        super().check(model)
        if not (model.bounded or isinstance(model, FAMILIES) or getattr(model, "moment_bound", None)):
            raise ArmwiseError(
                f"Under {model} one unseen reward could move a CVaR anywhere. Use Real(moment_bound=...), "
                "Bounded(low, high) or a family such as Gaussian(); or ask for BestQuantile, which needs no bound."
            )

    def assumption(self, model: Model) -> str:
        if model.estimates_noise:
            return "rewards are exactly Gaussian"
        sd = math.sqrt(model.noise_variance)
        return model.assumption if math.isnan(sd) else f"rewards are exactly Gaussian with standard deviation {sd:g}"

    def overhead(self, model: Model) -> float:
        """Outside a family of one parameter, it also pays for not knowing the spreads, or where the tail starts."""
        return 12.0 if model.estimates_noise else 1.0 if isinstance(model, FAMILIES) else 6.0

    def belief(self, model: Model, arms: int) -> Tail:
        if isinstance(model, FAMILIES):
            return new_tail(self._family_gauge(model, arms), arms)
        return new_tail(self._gauge(model, new_sketch(arms, BINS)), arms)

    def supposing(self, model: Model, truth: Any) -> Tail:
        if isinstance(model, FAMILIES) and not model.estimates_noise:
            gauge = self._family_gauge(model, len(truth))
            means = truth if is_means(truth) else [law.mean() for law in self.laws(model, truth)]
            hold_means(gauge.moments, model, self.minimize, means)
            return supposed_tail(gauge, len(truth))
        laws = self.laws(model, truth)
        for number, law in enumerate(laws):
            _check_law(model, number, law)
        if not model.estimates_noise:
            cells = [law.coarsened(_CELLS).scored(model.scale(self.minimize), self._sign) for law in laws]
            return supposed_tail(self._gauge(model, sketch_of(cells)), len(laws))
        gauge = self._family_gauge(model, len(laws))
        for moments in (gauge.moments, gauge.later):
            moments.pulls[:], moments.average[:] = 1, [model.scale(self.minimize).score(law.mean()) for law in laws]
            moments.squares[:] = [(law.values - law.mean()) ** 2 @ law.chances for law in laws]
        return supposed_tail(gauge, len(laws))

    def _gauge(self, model: Model, sketch: Sketch) -> TailMean:
        if isinstance(model, Real) and model.moment_bound:
            return heavy_tail_mean(sketch, self.mass, self._sign, model.moment_order, model.moment_bound)
        return bounded_tail_mean(sketch, self.mass, self._sign)

    def _family_gauge(self, model: Model, arms: int) -> Any:
        moments = model.belief(arms, self.minimize)
        if not model.estimates_noise:
            return Rising(moments, self._shape(model))
        factor = self._sign * normal_tail_mean(self.mass)
        return NormalTail(moments, model.belief(arms, self.minimize), np.zeros(arms), factor)

    def _shape(self, family: Model) -> Shape:
        kind = [isinstance(family, member) for member in FAMILIES].index(True)
        return Shape(kind, self.mass, self._sign, -1.0 if self.minimize else 1.0, math.sqrt(family.noise_variance))

    def of_law(self, law: Atoms) -> float:
        return law.tail_mean(self.mass, self.tail == "upper")

    def of_family(self, family: Model, means: Floats) -> Floats:
        scale = family.scale(self.minimize)
        return np.asarray(scale.reward(np.vectorize(self._shape(family).value)(scale.score(means))))


def _check_law(model: Model, number: int, law: Atoms) -> None:
    model.check_many(law.values)
    if model.estimates_noise and len(law.values) == 1:
        raise ArmwiseError(
            f"Arm {number} always pays {law.values[0]:g}, so it is not Gaussian. Use Bounded(low, high)."
        )
    if isinstance(model, Real) and model.moment_bound:
        moment = np.abs(law.values - model.centre) ** model.moment_order @ law.chances
        if moment > model.moment_bound * (1 + 1e-6):
            raise ArmwiseError(f"Arm {number} has a moment of {moment:.4g}, which breaks {model}. Raise moment_bound.")
