"""The appraiser for independent arms (Russo and Van Roy 2018, Algorithms 2 and 3), on the quadrature's grid."""

from typing import NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.appraisal import Appraisal
from armwise.models.independent.gains import Measure, Rivals, write_shifts
from armwise.models.independent.grid import MEAN
from armwise.models.independent.posterior import Posterior
from armwise.models.independent.quadrature import Quadrature, integrate, new_quadrature
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Ints

MOST_ARMS = 2000


@part
class Assessor(NamedTuple):
    """Pending asks narrow an arm's posterior as if they had returned its mean."""

    measure: Measure
    quadrature: Quadrature
    rivals: Rivals

    def appraise(self, posterior: Posterior, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        integrate(self.quadrature, posterior, pending, eligible, out.chance)
        _assess(self, posterior, eligible, out)


@kernel
def _assess(self: Assessor, posterior: Posterior, eligible: Flags, out: Appraisal) -> None:
    quadrature, rivals = self.quadrature, self.rivals
    grid, highest = quadrature.grid, -np.inf
    for arm in range(len(eligible)):
        out.gain[arm] = 0.0
        highest = max(highest, grid.outline[arm, MEAN]) if eligible[arm] else highest
    for k in range(grid.extent.contenders):
        arm = grid.contenders[k]
        wins, rate, rivals.chance[k] = rivals.wins[k], quadrature.rate[arm], out.chance[arm]
        for node in range(quadrature.reach[arm]):
            wins[node] = rate[node] * quadrature.joint[node]
    least = 0.0  # E max θ − max E θ, summed from terms that are all small when it is
    for k in range(grid.extent.contenders if grid.extent.contenders > 1 else 0):
        arm = grid.contenders[k]
        write_shifts(quadrature, rivals, k, quadrature.lag[arm], rivals.shift)
        least += rivals.chance[k] * (grid.outline[arm, MEAN] - highest + rivals.shift[k])
        out.gain[arm] = self.measure.gain(quadrature, rivals, k, posterior.noise(arm))
    for arm in range(len(eligible)):
        out.regret[arm] = max(least, 0.0) + (highest - grid.outline[arm, MEAN]) if eligible[arm] else 0.0


def new_assessor(arms: int, measure: Measure) -> Assessor:
    if arms > MOST_ARMS:
        raise ArmwiseError(
            f"Information gains compare every pair of arms, which is too slow for {arms:,}. "
            f"Use at most {MOST_ARMS:,} arms, or a policy such as 'auto' or 'thompson'."
        )
    quadrature = new_quadrature(arms, lags=True)
    wins, curve = np.zeros_like(quadrature.rate), np.zeros_like(quadrature.joint)
    return Assessor(measure, quadrature, Rivals(wins, curve, *np.zeros((3, arms))))
