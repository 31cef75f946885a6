"""Distributions of an arm's mean score. Policies are written once against `Law`."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from armwise.models.independent.large_beta import large_excess
from armwise.numerics import special
from armwise.numerics.divergences import log_beta
from armwise.numerics.parts import inlined, part

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Law(Protocol):
    def mean(self) -> float: ...

    def sd(self) -> float: ...

    def sample(self, rng: np.random.Generator) -> float: ...

    def tail(self, x: float) -> float:
        """P(θ > x)."""

    def quantile(self, q: float) -> float: ...

    def excess(self, x: float) -> tuple[float, float]:
        """E[(θ − x)⁺] and, since it comes with it, P(θ > x)."""

    def log_shape(self, x: float) -> float:
        """The log density less `log_scale`; −inf outside the support."""

    def log_scale(self) -> float: ...

    def decay(self, x: float) -> float:
        """An s > 0 for which f(y) ≤ f(x)·exp(−s(y − x)) at every y > x, or 0 if none is known."""


@inlined
def standard_gamma(shape: float, rng: np.random.Generator) -> float:
    """Marsaglia and Tsang's (2000) method, written out so that it compiles into its caller."""
    d = shape - 1 / 3 if shape >= 1 else shape + 2 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        z = rng.standard_normal()
        v = (1 + c * z) * (1 + c * z) * (1 + c * z)
        u = 1 - rng.random()
        if v > 0 and (u < 1 - 0.0331 * z * z * z * z or math.log(u) < z * z / 2 + d * (1 - v + math.log(v))):
            return d * v if shape >= 1 else d * v * math.pow(1 - rng.random(), 1 / shape) + 1e-300


@part
class BetaLaw(NamedTuple):
    a: float
    b: float

    def mean(self) -> float:
        return self.a / (self.a + self.b)

    def sd(self) -> float:
        return math.sqrt(self.a * self.b / (self.a + self.b + 1)) / (self.a + self.b)

    def sample(self, rng: np.random.Generator) -> float:
        ones = standard_gamma(self.a, rng)
        return ones / (ones + standard_gamma(self.b, rng))

    def tail(self, x: float) -> float:
        return special.betainc(self.b, self.a, min(max(1 - x, 0.0), 1.0))

    def quantile(self, q: float) -> float:
        return special.betaincinv(self.a, self.b, q)

    def excess(self, x: float) -> tuple[float, float]:
        excess, tail = large_excess(self.a, self.b, x)
        if not math.isnan(tail):
            return excess, tail
        tail = self.tail(x)
        edge = x * (1 - x) * math.exp(self.log_shape(x) + self.log_scale()) / (self.a + self.b)
        return max((self.mean() - x) * tail + edge, 0.0), tail

    def log_shape(self, x: float) -> float:
        return (self.a - 1) * math.log(x) + (self.b - 1) * math.log1p(-x) if 0 < x < 1 else -math.inf

    def log_scale(self) -> float:
        return -log_beta(self.a, self.b)

    def decay(self, x: float) -> float:
        concave = self.a >= 1 and self.b >= 1 and 0 < x < 1
        return max((self.b - 1) / (1 - x) - (self.a - 1) / x, 0.0) if concave else 0.0


@part
class NormalLaw(NamedTuple):
    centre: float
    width: float

    def mean(self) -> float:
        return self.centre

    def sd(self) -> float:
        return self.width

    def sample(self, rng: np.random.Generator) -> float:
        return self.centre + self.width * rng.standard_normal()

    def tail(self, x: float) -> float:
        return special.ndtr((self.centre - x) / self.width)

    def quantile(self, q: float) -> float:
        return self.centre + self.width * special.ndtri(q)

    def excess(self, x: float) -> tuple[float, float]:
        tail = self.tail(x)
        return max((self.centre - x) * tail + self.width * math.exp(self.log_shape(x) - _LOG_ROOT_TWO_PI), 0.0), tail

    def log_shape(self, x: float) -> float:
        z = (x - self.centre) / self.width
        return -z * z / 2

    def log_scale(self) -> float:
        return -math.log(self.width) - _LOG_ROOT_TWO_PI

    def decay(self, x: float) -> float:
        return max(x - self.centre, 0.0) / self.width / self.width


@part
class GammaLaw(NamedTuple):
    """θ = sign · G or, if `inverse`, sign / G, where G is Gamma(shape, rate). An inverse law has a shape above 2."""

    shape: float
    rate: float
    sign: float
    inverse: bool

    def mean(self) -> float:
        return self.sign * (self.rate / (self.shape - 1) if self.inverse else self.shape / self.rate)

    def sd(self) -> float:
        return abs(self.mean()) / math.sqrt(self.shape - 2 if self.inverse else self.shape)

    def sample(self, rng: np.random.Generator) -> float:
        return self.from_standard(standard_gamma(self.shape, rng))

    def from_standard(self, g: float) -> float:
        return self.sign * (self.rate / max(g, 1e-200) if self.inverse else g / self.rate)

    def to_standard(self, x: float) -> float:
        return self.rate / (self.sign * x) if self.inverse else self.rate * self.sign * x

    def rises(self) -> bool:
        """Whether θ rises with G."""
        return (self.sign > 0) != self.inverse

    def tail(self, x: float) -> float:
        if self.sign * x <= 0:
            return 1.0 if self.sign > 0 else 0.0
        g = self.to_standard(x)
        return special.gammaincc(self.shape, g) if self.rises() else special.gammainc(self.shape, g)

    def quantile(self, q: float) -> float:
        g = special.gammaincinv(self.shape, q) if self.rises() else special.gammainccinv(self.shape, q)
        return self.from_standard(g)

    def excess(self, x: float) -> tuple[float, float]:
        tail, density = self.tail(x), math.exp(self.log_shape(x) + self.log_scale())
        edge = density * (x * x / (self.shape - 1) if self.inverse else abs(x) / self.rate)
        return max((self.mean() - x) * tail + edge, 0.0), tail

    def log_shape(self, x: float) -> float:
        if self.sign * x <= 0:
            return -math.inf
        g = self.to_standard(x)
        return self.shape * math.log(g) - g - math.log(abs(x)) if 0 < g < math.inf else -math.inf

    def log_scale(self) -> float:
        return -math.lgamma(self.shape)

    def decay(self, x: float) -> float:
        concave = not self.inverse and self.shape >= 1 and self.sign * x > 0
        return max(self.sign * self.rate - (self.shape - 1) / x, 0.0) if concave else 0.0
