"""The best vertex of Ax ≤ b, by HiGHS's simplex method, started from the last vertex.

HiGHS is given the dual, min b·y with Aᵀy = gains and y ≥ 0. New gains change only its right-hand side, so the dual
simplex method goes on from the last basis. The multipliers y also show whether the best vertex is the only one.
"""

from typing import Any

import highspy
import numpy as np
from scipy import sparse
from scipy.linalg import lapack, lstsq

from armwise.errors import ArmwiseError
from armwise.numerics.state import Flags, Floats

_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
_NUDGE = 1e-7  # the gains are moved by this share of the largest, in a fixed direction, to break ties
_CLEAR = 1e-9  # a smaller multiplier leaves a tie, and a smaller slack means that the constraint is met exactly


class Vertices:
    """What it returns depends on the gains alone, to the last bit, whatever was solved before.

    A tie that the nudge leaves is solved again from a cold start, and each vertex is worked out afresh from the
    constraints that meet there. HiGHS sees (x − centre) / scale, which should be about 1 in size.
    """

    def __init__(self, matrix: Floats, limits: Floats, centre: Floats, scale: Floats) -> None:
        lengths = np.linalg.norm(matrix * scale, axis=1)
        lengths[lengths == 0] = 1.0
        self._matrix, self._limits, self._centre, self._scale = matrix, limits, centre, scale
        self._rows, self._room = matrix * scale / lengths[:, None], (limits - matrix @ centre) / lengths
        self._offsets = limits / lengths
        self._bounds = np.count_nonzero(matrix, axis=1) == 1
        self._places = np.arange(len(scale), dtype=np.int32)
        self._nudge = _NUDGE * (1 + np.sin(1.0 + self._places**2.0) / 2)
        self._highs = self._cold()

    def _cold(self) -> Any:
        highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
        count, dimension = self._rows.shape
        columns, nothing = sparse.csr_array(self._rows), np.zeros(dimension)
        highs.addRows(dimension, nothing, nothing, 0, [], [], [])
        entries = columns.nnz, columns.indptr[:-1], columns.indices, columns.data
        highs.addCols(count, self._room, np.zeros(count), np.full(count, np.inf), *entries)
        return highs

    def solves(self, direction: Floats) -> bool:
        """Whether there is a farthest point in this direction. At 0, that is whether there is any point."""
        self._highs.changeRowsBounds(len(direction), self._places, direction, direction)
        self._highs.run()
        return bool((status := self._highs.getModelStatus()) == type(status).kOptimal)

    def point(self) -> Floats:
        """The one that `solves` has found, with the solver's rounding."""
        return np.asarray(self._centre + self._scale * self._highs.getSolution().row_dual)

    def __call__(self, gains: Floats) -> Floats:
        direction = gains * self._scale
        direction = direction / (abs(direction).max() or 1.0) + self._nudge
        solution = self._highs.getSolution() if self.solves(direction) else None
        if solution is None or np.count_nonzero(np.array(solution.col_value) > _CLEAR) < len(gains):
            self._highs = self._cold()
            if not self.solves(direction):
                raise ArmwiseError(
                    f"HiGHS found no best vertex of the polytope ({self._highs.getModelStatus().name}). "
                    "Remove constraints that are nearly parallel, or rescale the variables."
                )
            solution = self._highs.getSolution()
        x = self._meeting(np.array(solution.col_dual) < _CLEAR)
        return self.point() if x is None else x + 0.0  # which turns −0 into 0

    def _meeting(self, tight: Flags) -> Floats | None:
        """The only point where these constraints meet, if there is one. A variable at a bound is there exactly."""
        rows, offsets, x = self._rows[tight], self._offsets[tight], np.zeros(len(self._scale))
        free = np.ones(len(x), bool)
        if (bounds := self._bounds[tight]).any():
            at, places = np.flatnonzero(tight & self._bounds), abs(rows[bounds]).argmax(axis=1)
            x[places], free[places] = self._limits[at] / self._matrix[at, places], False
            rows, offsets = rows[~bounds][:, free], offsets[~bounds] - rows[~bounds] @ (x / self._scale)
        count, unknowns = rows.shape
        if unknowns == 0 or count < unknowns:
            return None if unknowns else x
        if count == unknowns:
            *_, scaled, singular = lapack.dgesv(rows, offsets)
        else:
            scaled, _, rank, _ = lstsq(rows, offsets, check_finite=False, lapack_driver="gelsy")
            singular = rank < unknowns
        x[free] = scaled * self._scale[free]
        return None if singular else x
