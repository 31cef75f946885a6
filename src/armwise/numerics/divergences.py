"""Divergences between reward laws, and bounds on the growth of bets."""

import math

from armwise.numerics.parts import kernel


@kernel
def bernoulli_divergence(p: float, q: float) -> float:
    """KL(Bernoulli(p), Bernoulli(q)), infinite where q excludes an outcome that p allows."""
    if (q <= 0 and p > 0) or (q >= 1 and p < 1):
        return math.inf
    ones = p * math.log(p / q) if p > 0 else 0.0
    zeros = (1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0
    return max(ones + zeros, 0.0)


@kernel
def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@kernel
def log_add(a: float, b: float) -> float:
    """ln(eᵃ + eᵇ)."""
    high, low = max(a, b), min(a, b)
    return high if math.isinf(high) else high + math.log1p(math.exp(low - high))


@kernel
def least_growth(n: float, mean: float, squares: float, slope: float, centre: float) -> float:
    """The least Σ ln(1 + slope·(x − centre)) over n values in [0, 1] with this mean and sum of squared deviations.

    The third derivative keeps its sign, so the minimum puts the values on the losing end and on one other point.
    It is exact for 0/1 rewards and for a single one.
    """
    if slope < 0:
        mean, slope, centre = 1 - mean, -slope, 1 - centre
    worst = math.log1p(-slope * centre)
    if mean <= 0 or n == 0:
        return n * worst
    other = min(mean + squares / (n * mean), 1.0)
    share = mean / other
    return n * (share * math.log1p(slope * (other - centre)) + (1 - share) * worst)
