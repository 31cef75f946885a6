"""The question of which arm has the best quantile."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.goals.tails.question import TailQuestion, member
from armwise.models.model import Model
from armwise.models.real import Real
from armwise.models.tails.atoms import Atoms
from armwise.models.tails.ranks import BINS, Ranks
from armwise.models.tails.sketch import Sketch, new_sketch, sketch_of
from armwise.models.tails.values import Tail, new_tail, supposed_tail
from armwise.numerics.state import Floats


@dataclass(frozen=True)
class BestQuantile(TailQuestion):
    """Name an arm whose quantile is within `epsilon` of the best, for rewards of any distribution.

    The quantile is the least value with a share `level` of the rewards at or below it, whichever way is better. So
    `BestQuantile(0.95, minimize=True)` asks for the lowest 95th percentile. A model only limits what rewards can be.
    """

    @property
    def measure(self) -> str:
        return "median" if self.level == 0.5 else f"{100 * self.level:g}% quantile"

    def default_model(self) -> Model:
        return Real()

    def check(self, model: Model) -> None:
        super().check(model)
        if getattr(model, "moment_bound", None):
            raise ArmwiseError(f"BestQuantile holds for any rewards, and would ignore {model}. Leave model out.")

    def assumption(self, model: Model) -> str:
        return model.assumption if model.bounded else Real().assumption

    def belief(self, model: Model, arms: int) -> Tail:
        return new_tail(self._gauge(model, new_sketch(arms, BINS)), arms)

    def supposing(self, model: Model, truth: Any) -> Tail:
        laws = self.laws(model, truth)
        for law in laws:
            model.check_many(law.values)
        sketch = sketch_of([law.scored(model.scale(self.minimize)) for law in laws])
        return supposed_tail(self._gauge(model, sketch), len(laws))

    def _gauge(self, model: Model, sketch: Sketch) -> Ranks:
        ends = sorted(model.scale(self.minimize).score(end) for end in model.limits)
        bottom, top = (float(end) if abs(end) <= 1 else math.copysign(math.inf, end) for end in ends)
        return Ranks(sketch, 1 - self.level if self.minimize else self.level, bool(self.minimize), bottom, top)

    def of_law(self, law: Atoms) -> float:
        return law.quantile(self.level)

    def of_family(self, family: Model, means: Floats) -> Floats:
        return np.asarray(member(family, means).ppf(self.level), float)
