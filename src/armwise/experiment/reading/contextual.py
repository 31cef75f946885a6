"""Read a result, or the coefficients, off an experiment with contexts."""

import math
from typing import Any

import numpy as np
import scipy

from armwise.experiment.core import Core
from armwise.experiment.reading.estimates import Reading, as_scores, by_estimate, distinct
from armwise.models.contexts.encoding import TURNED, VALUE
from armwise.models.contexts.hierarchy import Hierarchy
from armwise.numerics.compilation import call
from armwise.numerics.state import Floats
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import percent
from armwise.scenes.contexts import Contexts
from armwise.scenes.contexts_reading import OTHER


def on_average(core: Core, plain: Ranking) -> Reading:
    """Rank the arms at the average context, since their own averages come from different contexts."""
    regression, delta = core.engine.knowledge.regression, plain.setup.goal.delta
    means, sds = (values[:, 0] for values in _moments(regression, regression.centre[None]))
    reach = -scipy.special.ndtri(delta / (2 * len(means))) * sds
    caveat = (
        "The best arm depends on the context, so none is ruled out. The estimates are for the average context. Their "
        f"intervals together hold {percent(1 - delta)} of the model's posterior, which is no guarantee."
    )
    figures = as_scores(regression, np.array([means, means - reach, means + reach]))
    return Reading(by_estimate(plain, figures, order=np.argsort(-means, kind="stable")), guarantee=caveat)


def coefficients(core: Core) -> dict[str, Any]:
    """Each arm's whole coefficients, in the fields' own units."""
    scene, knowledge = core.definition.setup.scene, core.engine.knowledge
    assert isinstance(scene, Contexts)
    encoder, fit, unit = knowledge.encoder, knowledge.regression.fit, np.eye(len(knowledge.encoder.x))
    intercept = unit[0].copy()
    rows = [("intercept", intercept)]
    for name, field in scene.fields.items():
        column, origin = encoder.column[field.place], encoder.origin[field.place]
        if field.codes is not None:
            codes = sorted([(0, OTHER), *((code, text) for text, code in field.codes.items())])
            rows += [(f"{name}={text}", unit[column[code]]) for code, text in codes if column[code]]
            continue
        # Inside, a number is measured from its first value, and a late field's extra column marks its presence.
        shift = origin * unit[column[VALUE]] * (column[VALUE] > 0)
        turned = unit[column[TURNED]] * (column[TURNED] > 0)
        late = not encoder.founding[field.place]
        intercept += late * turned - shift
        if column[VALUE]:
            rows.append((f"{name}", unit[column[VALUE]]))
        if column[TURNED]:
            rows.append((f"{name} is missing", shift + (-turned if late else turned)))
    means, sds = _moments(knowledge.regression, np.array([row for _, row in rows]))
    noise = {} if fit.logistic else {"noise_sd": math.sqrt(fit.noise)}
    fitted = {"mean": knowledge.sign * means, "sd": sds, **noise}
    return {"arms": list(core.roster.active), "columns": distinct(name for name, _ in rows), **fitted}


def _moments(regression: Hierarchy, rows: Floats) -> tuple[Floats, Floats]:
    means, sds = np.zeros((2, len(regression.traits), len(rows)))
    call(_write_moments, regression, rows.copy(), means, sds)
    return means, sds


def _write_moments(regression: Hierarchy, rows: Floats, means: Floats, sds: Floats) -> None:
    for arm in range(len(means)):
        for k in range(len(rows)):
            means[arm, k], own, shared = regression.moments(arm, rows[k], regression.loading)
            sds[arm, k] = math.sqrt(own + shared)
