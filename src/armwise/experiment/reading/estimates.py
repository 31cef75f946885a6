"""What the readers of a result share. Each takes the plain ranking of the engine's arms, and gives a `Reading`.

**Figures** are three rows: the estimates, and the low and high ends of their intervals.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from armwise.numerics.state import Floats, Ints
from armwise.results.pages.ranking import Ranking


class Reading(NamedTuple):
    ranking: Ranking
    bound: float = math.inf  # on the first row's shortfall, in scores
    guarantee: str = ""  # unless the usual one fits
    notes: tuple[str, ...] = ()
    inclusion: dict[Any, float] | None = None


@dataclass(frozen=True, eq=False)
class FittedRanking(Ranking):
    ends: Floats  # of each row's interval, in scores

    def intervals(self, arms: Ints) -> Floats:
        return self.ends[arms]


@dataclass(frozen=True, eq=False)
class Coefficients(Ranking):
    """A row for each feature, in the order given."""

    figures: Floats  # in units of reward or of log odds

    heading = "feature"

    @property
    def has_data(self) -> bool:
        return False

    def contenders(self) -> list[Any]:
        return []

    def columns(self, rows: int | None = None) -> dict[str, NDArray[Any]]:
        estimate, low, high = self.figures[:, :rows]
        state = np.select([low > 0, high < 0], ["positive", "negative"], "unclear").astype(object)
        figures = {"samples": np.full(len(state), self.samples.sum()), "estimate": estimate, "low": low, "high": high}
        return {"arm": self.names[:rows], **figures, "state": state}


def unknown(count: int) -> Floats:
    """The figures before any reward."""
    return np.tile([[math.nan], [-math.inf], [math.inf]], count)


def as_scores(regression: Any, figures: Floats) -> Floats:
    """From figures of x·θ."""
    figures = figures if regression.fit.heard else unknown(figures.shape[1])
    return np.asarray(scipy.special.expit(figures)) if regression.fit.logistic else figures


def by_estimate(plain: Ranking, figures: Floats, **changes: Any) -> FittedRanking:
    """Unless `changes` say otherwise, the highest estimate comes first and nothing is ruled out."""
    ranked = {"order": np.argsort(-figures[0], kind="stable"), "out": np.zeros(figures.shape[1], bool)}
    return plain.recast(FittedRanking, estimate=figures[0], ends=figures[1:].T, **ranked | changes)


def by_feature(plain: Ranking, names: Sequence[Any], figures: Floats) -> Coefficients:
    setup = replace(plain.setup, arms=len(names))
    return plain.recast(Coefficients, setup=setup, names=np.fromiter(names, object), figures=figures)


def distinct(names: Iterable[str]) -> list[str]:
    """Users' fields may look like the names that are made for coefficients, and none may hide another."""
    taken: dict[str, None] = {}
    for wanted in names:
        name = wanted
        while name in taken:
            name = f"context.{name}"
        taken[name] = None
    return list(taken)
