"""The weights w on rows a that give Σ w aaᵀ the greatest least eigenvalue, by a primal-dual interior-point method.

The rows are first whitened to q, so that the features' units cost no accuracy. For a diagonal C the programme is then

    min Σu  where  S = Σ u qqᵀ − C ⪰ 0, u ≥ 0,     and its dual is     max tr(CZ)  where  qᵀZq ≤ 1, Z ⪰ 0.

Each constraint has rank one, so Newton's matrix is the entrywise product of two K × K Gram matrices.
"""

from typing import NamedTuple

import numpy as np
import scipy

from armwise.numerics.state import Floats

MOST_RANK = 2000
_WORKING = 600  # rows that are solved for at once, or four for each dimension if that is more
_MOST_WORKING = 5000
_PASSES = 25
_STEPS = 60
_INSIDE = 0.95  # of the way to the boundary


class Span(NamedTuple):
    """The singular value decomposition of a matrix of rows, without the directions that only rounding reaches."""

    rows: Floats
    sizes: Floats
    axes: Floats


class Solution(NamedTuple):
    weights: Floats
    lower: float  # the least eigenvalue that they reach, within the span
    upper: float
    root: Floats  # of a matrix Z with trace 1, such that no row has aᵀZa above `upper`


def span_of(rows: Floats) -> Span:
    left, sizes, axes = scipy.linalg.svd(rows, full_matrices=False)
    rank = np.count_nonzero(sizes > sizes[0] * max(rows.shape) * np.finfo(float).eps)
    return Span(np.ascontiguousarray(left[:, :rank]), sizes[:rank], axes[:rank])


def solve(span: Span, tolerance: float) -> Solution:
    """Stop when the bounds agree to this share. Many rows are taken a few at a time, adding those that Z favours."""
    q, (count, rank) = span.rows, span.rows.shape
    floor, unit = (span.sizes[-1] / span.sizes) ** 2, float(span.sizes[-1]) ** 2
    batch = min(max(_WORKING, 4 * rank), _MOST_WORKING)
    basis = scipy.linalg.qr(q.T, mode="r", pivoting=True)[1][:rank] if count > batch else np.arange(count)
    working = np.union1d(basis, np.argsort(-_lengths(q))[: batch - rank])
    best = Solution(np.zeros(count), 0.0, np.inf, np.zeros((0, 0)))
    for _ in range(_PASSES):
        shares, root = _interior(q[working], floor, tolerance if count <= batch else tolerance / 2)
        root /= np.sqrt(floor @ _lengths(root))
        worth = unit * _lengths(q @ root)
        if (lower := unit / _greatest(np.diag(floor), _gram(q[working], shares))) >= best.lower:
            best = best._replace(weights=np.bincount(working, shares, count).astype(float), lower=lower)
        if worth.max() < best.upper:
            best = best._replace(upper=float(worth.max()), root=(span.axes.T * np.sqrt(floor)) @ root)
        better = np.flatnonzero(worth > worth[working].max())
        if best.upper - best.lower <= tolerance * best.upper or not len(better):
            break
        better = better[np.argsort(-worth[better])[: batch // 2]]
        room = min(_MOST_WORKING - rank - len(better), max(2 * np.count_nonzero(shares > 0.01 / len(shares)), batch))
        working = np.unique(np.r_[basis, better, working[np.argsort(-shares)[:room]]])
    return best._replace(upper=max(best.upper, best.lower))


def _interior(q: Floats, floor: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Weights that sum to 1, and a root of Z. Both are feasible throughout, so rounding can only stop it early."""
    u = np.full(len(q), 2 * _greatest(np.diag(floor), q.T @ q))
    root = np.eye(len(floor)) / np.sqrt(2 * _lengths(q).max())
    for _ in range(_STEPS):
        if floor @ _lengths(root) >= (1 - tolerance) * u.sum() * _lengths(q @ root).max():
            break
        try:
            u, root = _step(q, floor, u, root)
        except scipy.linalg.LinAlgError:
            break
    return u / u.sum(), root


def _step(q: Floats, floor: Floats, u: Floats, root: Floats) -> tuple[Floats, Floats]:
    """Mehrotra's predictor and corrector, in the direction of Helmberg, Rendl, Vanderbei and Wolkowicz."""
    s, z = _gram(q, u) - np.diag(floor), root @ root.T
    inverse_root = scipy.linalg.solve_triangular(scipy.linalg.cholesky(s), np.eye(len(s)))
    inverse, by_s, by_z = inverse_root @ inverse_root.T, q @ inverse_root, q @ root
    if (slack := 1 - _lengths(by_z)).min() <= 0:
        raise scipy.linalg.LinAlgError
    newton = by_s @ by_s.T
    newton *= by_z @ by_z.T
    newton[np.diag_indices(len(u))] += slack / u
    factor = scipy.linalg.cho_factor(newton.T, overwrite_a=True)

    def direction(right: Floats, drift: Floats) -> tuple[Floats, Floats, Floats, Floats, float, float]:
        du = scipy.linalg.cho_solve(factor, right)
        ds = _gram(q, du)
        dz = drift - z - z @ ds @ inverse
        dz = (dz + dz.T) / 2
        dslack = -_forms(q, dz)
        primal = max(_greatest(-ds, s), (-du / u).max(), _INSIDE)
        dual = max(_greatest(-dz, z), (-dslack / slack).max(), _INSIDE)
        return du, ds, dz, dslack, _INSIDE / primal, _INSIDE / dual

    du, ds, dz, dslack, primal, dual = direction(-np.ones(len(u)), np.zeros_like(z))
    gap = u.sum() - floor @ np.diag(z)
    left = gap + primal * du.sum() - dual * floor @ np.diag(dz)
    aim, curve = gap * (left / gap) ** 2 / (len(u) + len(z)), dz @ ds @ inverse
    right = aim * (_lengths(by_s) + 1 / u) - 1 - _forms(q, curve) - du * dslack / u
    du, _, dz, _, primal, dual = direction(right, aim * inverse - curve)
    return u + primal * du, scipy.linalg.cholesky(z + dual * dz, lower=True)


def _greatest(matrix: Floats, metric: Floats) -> float:
    """The greatest eigenvalue of metric⁻¹ · matrix."""
    return float(scipy.linalg.eigvalsh(matrix, metric)[-1])


def _gram(rows: Floats, weights: Floats) -> Floats:
    return (rows.T * weights) @ rows


def _forms(rows: Floats, matrix: Floats) -> Floats:
    return np.asarray(np.einsum("kj,kj->k", rows @ matrix, rows))


def _lengths(rows: Floats) -> Floats:
    """Squared."""
    return np.asarray(np.einsum("kj,kj->k", rows, rows))
