"""Appraise a live experiment's arms, whatever its policy."""

from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment.core import Core
from armwise.models.appraisal import Appraisal, Appraiser, new_appraisal
from armwise.numerics.compilation import call
from armwise.numerics.mixture import best_mixture
from armwise.numerics.state import Flags, Ints, integers
from armwise.policies.earning.ids import VarianceIDS
from armwise.results.information import Information
from armwise.scenes.contexts import Contexts


def information_of(core: Core, names: Any, variance: bool | None) -> Information:
    """From the rewards received. Pending asks do not count, and arms that are not eligible are left out."""
    setup = core.definition.setup
    model, minimize = setup.model, setup.goal.minimize
    if not setup.earns:
        raise ArmwiseError(f"information() needs the goal Earn, not {setup.goal}. Read result() instead.")
    if not setup.scene.listed:
        raise ArmwiseError("information() appraises a list of arms, and this experiment has none. Read result().")
    if isinstance(setup.scene, Contexts):
        raise ArmwiseError("Information cannot be measured with contexts. Read result() or posterior() instead.")
    if not model.appraises:
        raise ArmwiseError(f"Information cannot be measured under {model}. Read result() instead.")
    if variance is None:
        variance = isinstance(core.definition.policy, VarianceIDS) or model.featured
    elif not isinstance(variance, bool | np.bool_):
        raise ArmwiseError(f"variance must be True or False, not {variance!r}.")
    core.advance()
    appraiser, found = model.appraiser(setup.arms, minimize, bool(variance)), new_appraisal(setup.arms)
    eligible, unit = core.engine.board.eligible, abs(model.scale(minimize).unit)
    ratio = call(_appraise, appraiser, core.engine.knowledge, integers(setup.arms), eligible, found)
    regret, gain = found.regret * unit, found.gain * (unit**2 if variance else 1.0)
    columns = {"regret": regret[eligible], "gain": gain[eligible], "chance_best": found.chance[eligible]}
    return Information(ratio * (1.0 if variance else unit**2), bool(variance), list(names[eligible]), columns)


def _appraise(appraiser: Appraiser, posterior: Any, pending: Ints, eligible: Flags, out: Appraisal) -> float:
    appraiser.appraise(posterior, pending, eligible, out)
    return best_mixture(out.regret, out.gain, eligible).ratio
