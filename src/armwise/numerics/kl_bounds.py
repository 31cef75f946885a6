"""The ends of KL intervals."""

import math

from armwise.numerics.divergences import bernoulli_divergence
from armwise.numerics.parts import kernel

_CLOSE = 1e-5  # a Newton step this small, relative to the distance gone, leaves an error of about its square


@kernel
def kl_upper(p: float, radius: float) -> float:
    """The greatest q with KL(Bernoulli(p), Bernoulli(q)) ≤ radius. Newton's method descends to it from above."""
    if p >= 1:
        return 1.0
    if p <= 0:
        return -math.expm1(-radius)
    # The divergence is at least (q − p)² / 2v, where v is the greatest variance between p and q.
    q = p + min(
        math.sqrt(2 * radius * (p * (1 - p) if p > 0.5 else 0.25)), radius + math.sqrt(radius * (radius + 2 * p))
    )
    if 2 * q > 1 + p:
        q = min(q, 1 - (1 - p) * math.exp((p * math.log(p) - radius) / (1 - p)))
    for _ in range(50):
        if not p < q < 1:
            break
        step = (bernoulli_divergence(p, q) - radius) * q * (1 - q) / (q - p)
        q -= step
        if step <= _CLOSE * min(q - p, 1 - q):
            break
    return max(q, p)


@kernel
def log_ratio(radius: float, upper: bool) -> float:
    """The positive or the negative y with eʸ − 1 − y = radius."""
    y = radius + math.sqrt(2 * radius)
    y = math.log1p(y) if upper else -y
    for _ in range(50 if radius > 1e-20 else 0):
        slope = math.expm1(y)
        step = (slope - y - radius) / slope
        y -= step
        if abs(step) <= _CLOSE * min(abs(y), 1.0):
            break
    return y
