"""Read a result off an experiment whose rows change. No row is the answer, so it reports the coefficients."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.experiment.core import Core
from armwise.models.features.ellipsoid import ellipsoid_of
from armwise.numerics.state import Floats
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import percent
from armwise.scenes.offers import Offers


@dataclass(frozen=True, eq=False)
class Coefficients(Ranking):
    """A row for each feature, in the order given."""

    figures: Floats  # estimate, low and high, in units of reward or of log odds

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


def coefficients(core: Core, plain: Ranking) -> tuple[Coefficients, float, str]:
    """The table, a shortfall that is unknown, and the guarantee."""
    knowledge, setup = core.engine.knowledge, plain.setup
    assert isinstance(setup.scene, Offers)
    names = np.array(setup.scene.names, object)
    figures = np.tile([[math.nan], [-math.inf], [math.inf]], len(names))
    if knowledge.regression.fit.heard:
        ellipsoid = ellipsoid_of(knowledge.regression, knowledge.sign, setup.goal.delta, None)
        figures[:] = ellipsoid.centre, *ellipsoid.bounds(np.eye(len(names)))
    guarantee = (
        f"With at most a {percent(setup.goal.delta)} chance of error, each feature's coefficient is in its interval, "
        f"assuming that {setup.model.assumption}, and that θ is steady. The rows change, so none is named as best."
    )
    table: dict[str, Any] = {"names": names, "setup": replace(setup, arms=len(names)), "figures": figures}
    return Coefficients(**vars(plain) | table), math.inf, guarantee
