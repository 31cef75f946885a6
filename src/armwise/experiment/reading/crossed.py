"""Name the coefficients of named arms in contexts under `SparseLinear`."""

import numpy as np

from armwise.experiment.core import Core
from armwise.experiment.reading.estimates import distinct
from armwise.models.contexts.encoding import TURNED, VALUE
from armwise.models.sparse.crossed import Crossed
from armwise.numerics.compilation import call
from armwise.numerics.state import Floats
from armwise.scenes.contexts import Contexts
from armwise.scenes.contexts_reading import OTHER


def crossed_names(core: Core) -> tuple[str, ...]:
    """In the order of θ."""
    owners = "", *(f"{arm}: " for arm in core.roster.active)
    return tuple(distinct(owner + column for column in _column_names(core) for owner in owners))


def _column_names(core: Core) -> list[str]:
    scene, encoder = core.definition.setup.scene, core.engine.knowledge.encoder
    assert isinstance(scene, Contexts)
    names: dict[int, str] = {}
    for name, field in scene.fields.items():
        if field.codes is None:
            turned = "missing" if encoder.founding[field.place] else "given"
            texts = {VALUE: f"{name}", TURNED: f"{name} is {turned}"}
        else:
            texts = {0: f"{name}={OTHER}"} | {code: f"{name}={text}" for text, code in field.codes.items()}
        names |= {int(encoder.column[field.place, code]): text for code, text in texts.items()}
    return ["intercept", *(names[column] for column in range(1, encoder.tally.used))]


def crossed_units(knowledge: Crossed) -> Floats:
    """What each coefficient is divided by to be in its field's own units."""
    return np.repeat(knowledge.unit[: knowledge.encoder.tally.used], knowledge.columns.shape[1] + 1)


def average_columns(knowledge: Crossed) -> Floats:
    """Each arm's features at the average context."""
    out = np.zeros(knowledge.columns.shape)
    call(_cross, knowledge, np.r_[1.0, knowledge.encoder.mean[1:]], out)
    return out[: knowledge.regression.tally.sums.features]


def _cross(knowledge: Crossed, x: Floats, out: Floats) -> None:
    knowledge.cross(x, out)
