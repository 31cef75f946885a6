"""Learn a hierarchy's noise, and how much arms and contexts matter, by MacKay's (1992) evidence updates.

Each variance becomes its coefficients' sum of squares over the degrees of freedom that the data has given them, with
one more at a default size, so that little data cannot talk it down to nothing.
"""

from armwise.models.contexts.hierarchy import COMMON, FEATURED, LEVEL, OWN, SLOPE, Hierarchy
from armwise.models.features.summary import score_sizes
from armwise.numerics.factor import add_multiple, dot, fill
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Floats

LOGIT_LEVEL = 9.0  # the prior variance of the log odds that all arms share
_OWN_SLOPES = 8.0  # generous, as arms that are wrongly taken to be alike stop being compared
_SETTLED = 1.25  # a variance that has changed by less than this factor needs no second estimate


@kernel
def estimate(self: Hierarchy, sums: Floats, freedom: Floats, rows: Floats) -> bool:
    """Return whether the variances have settled.

    `sums` and `freedom` are room in the shape of the spreads, and `rows` is room for two rows of coefficients.
    """
    fit, settled = self.fit, True
    for source in range(len(sums)):
        fill(sums[source], 0.0)
        fill(freedom[source], 0.0)
    _weigh_shared(self, sums, freedom)
    misfit, used = _weigh_arms(self, sums, freedom, rows[0], rows[1])
    freedom[OWN, SLOPE] = used - freedom[OWN, LEVEL]
    for source in range(OWN):
        freedom[OWN, SLOPE] -= freedom[source, LEVEL] + freedom[source, SLOPE]
    variance, size = score_sizes(fit)
    if fit.learns_noise:
        noise = (fit.residual + misfit + variance) / (max(fit.weight - used, 0.0) + 1)
        settled, fit.noise = _near(noise, fit.noise), noise
    for source in range(len(sums) if fit.learns_spread else 0):
        for kind in range(2):
            usual = _OWN_SLOPES if source != COMMON and kind == SLOPE else 1.0
            usual *= 1.0 if fit.logistic else max(variance, fit.noise)
            spread = (sums[source, kind] + usual) / (max(freedom[source, kind], 0.0) + 1)
            if source == COMMON and kind == LEVEL:
                spread = LOGIT_LEVEL if fit.logistic else max(size, fit.noise)
            settled, self.spreads[source, kind] = settled and _near(spread, self.spreads[source, kind]), spread
    return settled


@inlined
def _near(one: float, other: float) -> bool:
    return max(one, other) < _SETTLED * min(one, other)


@inlined
def _weigh_shared(self: Hierarchy, sums: Floats, freedom: Floats) -> None:
    d, traits, direction = self.shape.columns, self.traits.shape[1], self.lifted[: self.size()]
    for k in range(traits):
        for j in range(d):
            source, kind = FEATURED if k else COMMON, SLOPE if j else LEVEL
            fill(direction, 0.0)
            direction[j * traits + k] = self.scale[j]
            for i in range(0 if j else d):
                direction[i * traits + k] = self.centre[i]
            sums[source, kind] += dot(direction, self.theta) ** 2
            freedom[source, kind] += 1 - self.common().whiten(direction, self.loading) / self.spreads[source, kind]


@inlined
def _weigh_arms(self: Hierarchy, sums: Floats, freedom: Floats, inherited: Floats, w: Floats) -> tuple[float, float]:
    """Return the squared error that the posterior mean adds to the least possible, and all the degrees of freedom."""
    d, misfit, used = self.shape.columns, 0.0, 0.0
    for arm in range(len(self.data)):
        if self.data[arm, 0, 0] == 0:
            continue
        self.coefficients(arm, inherited, w)
        for i in range(d):
            row = self.data[arm, i]
            if row[i] != 0:
                _, own, shared = self.moments(arm, row, self.loading)
                misfit, used = misfit + (dot(w[:d], row) - row[d]) ** 2, used + (own + shared) / self.fit.noise
        add_multiple(w[:d], -1.0, inherited)
        sums[OWN, LEVEL] += dot(w[:d], self.centre) ** 2
        for j in range(1, d):
            sums[OWN, SLOPE] += (w[j] * self.scale[j]) ** 2
        if len(self.own):
            own = self.moments(arm, self.centre, self.loading)[1]
            add_multiple(self.lean[:d], -1.0, self.centre)  # from the level of wₐ to that of δₐ
            self.lift(arm)
            freedom[OWN, LEVEL] += (
                1 - (own + self.common().whiten(self.lifted, self.loading)) / self.spreads[OWN, LEVEL]
            )
    return misfit, used
