"""What information-directed sampling can lose when θ is sparse. The documentation derives the constants."""

import math
from typing import Any

import numpy as np

from armwise.arms.features import feature_rows
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.policies.sparse.commit import exploring, greatest_mean
from armwise.results.sparse_bounds import SparseBounds


def sparse_bounds(
    rows: Any, sparsity: int, *, noise_sd: float = 1.0, norm: float = 1.0, candidates: Any = None
) -> SparseBounds:
    """Bounds on the regret of information-directed sampling, on average over any prior on sparse θ.

    Args:
        rows: A matrix with a row of features for each action.
        sparsity: The most entries of θ that are not 0.
        noise_sd: The noise is sub-Gaussian with this scale.
        norm: The greatest length of θ.
        candidates: The numbers of the rows that can be best; by default all. The data-poor bound is free of the
            dimension only if these rows are sparse.
    """
    columns = feature_rows(rows).columns
    d, arms = columns.shape
    sparsity = whole_number("sparsity", sparsity, most=d)
    noise_sd = real_number("noise_sd", noise_sd, least=0, below=1e30)
    norm = real_number("norm", norm, above=0, below=1e30)
    if not (candidates is None or np.iterable(candidates)):
        raise ArmwiseError(f"candidates must be a list of row numbers, not {candidates!r:.80}.")
    listed = range(arms) if candidates is None else candidates
    if not (best := list({whole_number("A candidate", row, least=0, most=arms - 1) for row in listed})):
        raise ArmwiseError("No row can be best. Give at least one row, and at least one of the candidates.")
    reach, entropy, (_, c_min) = norm * greatest_mean(columns, sparsity), math.log(len(best)), exploring(columns)
    variance, length = noise_sd**2 + reach**2, float((columns[:, best] ** 2).sum(axis=0).max())
    poor = math.cbrt(32 * reach * variance * entropy * (length / c_min)) if c_min > 0 else None
    return SparseBounds(math.sqrt(2 * variance * d * entropy), poor)


def gaussian_bounds(arms: int, dimension: int, sparsity: int, noise_sd: float) -> SparseBounds:
    """The same on average over rows with standard normal entries, for θ of length 1. Their best rows are not sparse."""
    variance = noise_sd**2 + sparsity * (2 * math.log(arms * dimension) + 2)  # E max g² ≤ 2 ln N + 2, for N normals
    return SparseBounds(math.sqrt(2 * variance * dimension * math.log(arms)), None)
