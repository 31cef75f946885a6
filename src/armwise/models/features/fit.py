"""What a question believes of rows of features: least squares, and a confidence set that holds for every θ.

Rows are written in a basis of rows. With V = Σ xxᵀ and β² = 2 ln(1/δ) + ln det(V + I), at all times and for every c,

    |c·(θ̂ − θ)| ≤ σβ √(cᵀV⁻¹c + |V⁻¹c|²)

with chance 1 − δ. It is the bound of Abbasi-Yadkori et al. (2011) on Σ x·noise, read without a ridge, so it needs no
prior and no bound on θ. A noise that is not given is replaced by an upper bound that holds at all times.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.belief import Belief, Family
from armwise.models.gaussian import Normal
from armwise.numerics.basis import reduce
from armwise.numerics.factor import STRIP, Factor, dot, fill, new_factor, project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

ORIGIN = -1  # in place of an arm: the row of zeros, whose mean is 0
MOST_DIMENSIONS = 500
_TRACE = 1e-100  # the pulls of a row that has an estimate and no rewards
_TILTS = 16  # martingales that bound the noise


class Progress:
    reduced: bool  # `columns` has been worked out; not before it is needed, as a simulation draws rows for each run
    rank: int
    spanned: bool  # each row of the basis has a score
    trusted: bool
    draws: float
    freedom: float  # the residuals' degrees of freedom, less what leverage takes
    residual: float
    cubes: float
    largest: float  # score
    noise: float  # the variance, as given or estimated
    ceiling: float  # its upper bound
    reach: float  # σβ


@part
class Fit(NamedTuple):
    family: Family
    pulls: Floats
    average: Floats  # x·θ̂, once the scores span the rows; until then each row's own
    known: float  # the noise's variance, or NaN
    level: float  # ln(1/δ), for each of the two bounds
    now: Progress
    given: Floats  # the features, with a row for each
    columns: Floats  # the same in the basis. Any rows past the length of θ are 0
    basis: Ints
    data: Factor  # V
    padded: Factor  # V + I
    theta: Floats
    x: Floats  # these three are scratch
    work: Floats
    strip: Floats

    def prepare(self) -> None:
        if not self.now.reduced:
            _prepare(self)

    def learn(self, arm: int, score: float) -> None:
        self.merge(arm, 1.0, score, 0.0)

    def merge(self, arm: int, n: float, average: float, squares: float) -> None:
        _merge(self, arm, n, average, squares)

    def hear(self, arm: int, score: float) -> bool:
        return False

    def hear_totals(self, batch: Belief) -> None:
        pass

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess

    def draws(self) -> float:
        return self.now.draws

    def trusts(self, arm: int) -> bool:
        return self.now.trusted

    def contrast(self, high: int, low: int, out: Floats) -> bool:
        """Write one row less the other, and say whether they differ."""
        differ = False
        for j in range(len(out)):
            out[j] = (self.columns[j, high] if high != ORIGIN else 0.0) - (
                self.columns[j, low] if low != ORIGIN else 0.0
            )
            differ = differ or out[j] != 0
        return differ

    def gap(self, high: int, low: int) -> float:
        return float((self.average[high] if high != ORIGIN else 0.0) - (self.average[low] if low != ORIGIN else 0.0))

    def error(self, c: Floats) -> float:
        """The variance that c·θ̂ would have if the rows had been fixed in advance."""
        return self.now.noise * self.data.whiten(c, self.work)

    def radius(self, c: Floats) -> float:
        """How far c·θ can be from c·θ̂, once the fit is trusted."""
        variance = self.data.whiten(c, self.work)
        self.data.colour(self.work)
        return self.now.reach * math.sqrt(variance + dot(self.work, self.work))

    def most_ahead(self, arm: int, other: int) -> float:
        """The most by which the arm's mean can exceed the other's."""
        if not self.now.trusted:
            return math.inf
        return self.gap(arm, other) + self.radius(self.x) if self.contrast(arm, other, self.x) else 0.0

    def inform(self, weights: Floats, floor: float, out: Factor) -> None:
        """Make `out` the factor of Σ weight · xxᵀ + floor · I."""
        self.prepare()
        _inform(self.columns, weights, floor, self.strip, out)


@kernel
def _prepare(self: Fit) -> None:
    self.now.rank, self.now.reduced = reduce(self.given, self.columns, self.basis), True
    for j in range(len(self.theta)):
        self.padded.root[j, j], self.data.root[j, j] = 1.0, 0.0 if j < self.now.rank else 1.0


@kernel
def _merge(self: Fit, arm: int, n: float, average: float, squares: float) -> None:
    self.prepare()
    now, x = self.now, self.columns[:, arm]
    weight = 1 / (1 + n * self.data.whiten(x, self.work)) if now.spanned else 0.0
    now.cubes += n * (math.sqrt(weight) * (average - self.average[arm])) ** 3
    now.residual += squares + self.data.add(x, average, math.sqrt(n))
    now.freedom, now.largest = now.freedom + n - 1 + weight, max(now.largest, abs(average))
    self.padded.add(x, 0.0, math.sqrt(n))
    self.pulls[arm] += n
    now.draws += n
    if not now.spanned:
        self.average[arm] += (average - self.average[arm]) * n / self.pulls[arm]
        for j in range(now.rank):
            if self.pulls[self.basis[j]] == 0:
                return
        now.spanned = True
        for row in range(len(self.pulls)):
            self.pulls[row] = max(self.pulls[row], _TRACE)
    self.data.solve(self.theta)
    project(self.columns, self.theta, self.average)
    _bound(self)


@kernel
def _bound(self: Fit) -> None:
    now, volume = self.now, 0.0
    if math.isnan(self.known):
        least = 0.0  # that the residual sum of squares over σ² can be
        for k in range(_TILTS):
            tilt = 8.0 / (1 << k)
            least = max(least, (now.freedom * math.log1p(tilt) - 2 * (self.level + math.log(_TILTS))) / tilt)
        residual = max(now.residual, now.freedom * (1e-12 * now.largest) ** 2, 1e-200)  # never below rounding
        now.noise, now.ceiling = residual / max(now.freedom, 1.0), residual / least if least > 0 else math.inf
        now.trusted = least > 0 and self.family.fits(now.freedom, 1e-4 * now.largest, now.residual, now.cubes)
    else:
        now.noise, now.ceiling, now.trusted = self.known, self.known, True
    for j in range(now.rank):
        volume += math.log(self.padded.root[j, j])
    now.reach = math.sqrt(2 * now.ceiling * (self.level + volume))


@kernel
def _inform(columns: Floats, weights: Floats, floor: float, strip: Floats, out: Factor) -> None:
    for j in range(len(out.root)):
        fill(out.root[j], 0.0)
        out.root[j, j] = math.sqrt(floor)
    count = 0
    for arm in range(len(weights)):
        if weights[arm] > _TRACE:
            scale = math.sqrt(weights[arm])
            for j in range(len(strip)):
                strip[j, count] = scale * columns[j, arm]
            count += 1
        if count == strip.shape[1] or arm == len(weights) - 1:
            out.add_strip(strip, count)
            count = 0


def dimensions(columns: Floats) -> int:
    """The most that rows with these features can span."""
    if (most := min(columns.shape)) > MOST_DIMENSIONS:
        raise ArmwiseError(
            f"These rows may span {most:,} dimensions, and for a question the limit is {MOST_DIMENSIONS}. Use fewer "
            "features, or name the arms and use Gaussian()."
        )
    return int(most)


def new_fit(columns: Floats, noise_variance: float, delta: float) -> Fit:
    d, level = dimensions(columns), math.log(2 if math.isnan(noise_variance) else 1) - math.log(delta)
    pulls, average = np.zeros((2, columns.shape[1]))
    theta, x, work = np.zeros((3, d))
    rest = columns, np.zeros(columns.shape), integers(d), new_factor(d), new_factor(d), theta, x, work
    strip = np.zeros((d, min(len(pulls), STRIP)))
    return Fit(Normal(noise_variance), pulls, average, noise_variance, level, scalars(Progress), *rest, strip)
