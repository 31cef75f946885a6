"""Turn 0/1 scores into a weighted row of least squares, so that a Gaussian posterior can follow the logistic link."""

import math

from armwise.numerics.parts import kernel

_LEAST_WEIGHT = 1e-12


@kernel
def sigmoid(value: float) -> float:
    small = math.exp(-abs(value))
    return (1.0 if value >= 0 else small) / (1 + small)


@kernel
def logistic_row(mean: float, variance: float, average: float, count: float) -> tuple[float, float]:
    """The weight and target that stand for `count` scores, where the log odds have this mean and variance.

    One score is matched by moments (assumed-density filtering), through E σ(f) ≈ σ(κ·mean) with κ² = 1 / (1 + π ·
    variance / 8) (MacKay 1992). It moves the mean by at most 1.6 standard deviations, so nothing can diverge.
    Several are matched at their mode (Laplace's method).
    """
    if count == 1:
        kappa = 1 / math.sqrt(1 + math.pi * variance / 8)
        chance = sigmoid(kappa * mean)
        curvature = kappa * kappa * max(chance * (1 - chance), _LEAST_WEIGHT)
        return curvature / (1 - variance * curvature), mean + kappa * (average - chance) / curvature
    low, mode, high = mean - variance * count, mean, mean + variance * count
    while low < mode < high and high - low > 1e-12:
        low, high = (mode, high) if mode - mean < variance * count * (average - sigmoid(mode)) else (low, mode)
        mode = (low + high) / 2
    slope = max(sigmoid(mode) * sigmoid(-mode), _LEAST_WEIGHT)
    return count * slope, mode + (average - sigmoid(mode)) / slope
