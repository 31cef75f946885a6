"""The points that meet a list of linear constraints."""

import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.arms.action_set import ActionSet, finite_numbers
from armwise.arms.features import MOST_FEATURES, as_text, from_text
from armwise.arms.hosted import Handle, Hosted
from armwise.errors import ArmwiseError
from armwise.numerics.state import Floats

if TYPE_CHECKING:
    from armwise.arms.vertices import Vertices

MOST_WORK = 2 * 10**10  # coefficients that are not 0, times the square of the variables: a survey of a few minutes
_FLAT = 1e-6  # a variable whose range is less than this share of its size is scaled as if it were this


class Polytope(ActionSet):
    """The x with Ax ≤ b, which must be a bounded set with a point in it. An action is a vertex, as a tuple of numbers.

    Unlike in `scipy.optimize.linprog`, variables may be negative unless `low` says otherwise.

    Args:
        A_eq, b_eq: Further constraints, A_eq · x = b_eq.
        low, high: Bounds on the variables: a number, or one for each, which may be infinite.
    """

    kind = "polytope"

    def __init__(
        self, A: Any = None, b: Any = None, *, A_eq: Any = None, b_eq: Any = None, low: Any = None, high: Any = None
    ) -> None:
        blocks = [] if A is None and b is None else [_constraints("A", A, "b", b)]
        if A_eq is not None or b_eq is not None:
            matrix, limits = _constraints("A_eq", A_eq, "b_eq", b_eq)
            blocks += [(matrix, limits), (-matrix, -limits)]
        widths = {matrix.shape[1] for matrix, _ in blocks}
        if len(widths) != 1:
            found = f"they have {' and '.join(map(str, sorted(widths)))}" if widths else "neither is given"
            raise ArmwiseError(f"A polytope needs A or A_eq, with a column for each variable, and {found}.")
        self.dimension = widths.pop()
        blocks += [_bounds("low", low, -1.0, self.dimension), _bounds("high", high, 1.0, self.dimension)]
        self.matrix, self.limits = (np.concatenate(pieces) + 0.0 for pieces in zip(*blocks, strict=True))
        self.matrix.flags.writeable = self.limits.flags.writeable = False
        require_surveyable(self.dimension, int(np.count_nonzero(self.matrix)))
        self._surveyed = self._survey()

    def _vertices(self, centre: Floats, scale: Floats) -> "Vertices":
        from armwise.arms.vertices import Vertices  # here, so that experiments without a polytope start sooner

        return Vertices(self.matrix, self.limits, centre, scale)

    def _survey(self) -> Floats:
        """Rows of each variable's centre, scale and size, from its least and greatest values, if it has them."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.ma.masked_invalid(np.log(abs(self.limits[:, None] / self.matrix)))
        guess = np.exp(np.ma.median(logs, axis=0).filled(0.0))  # type: ignore[no-untyped-call]
        solver = self._vertices(np.zeros(self.dimension), guess)
        if not solver.solves(np.zeros(self.dimension)):
            raise ArmwiseError("The polytope is empty: no x meets all of its constraints. Each row means A·x ≤ b.")
        points = []
        for sign, side, bound in ((-1.0, "lower", "low"), (1.0, "upper", "high")):
            for place, direction in enumerate(sign * np.eye(self.dimension)):
                if not solver.solves(direction):
                    raise ArmwiseError(
                        f"The polytope is unbounded: variable {place} has no {side} limit, so there may be no best "
                        f"action. Add a constraint, or pass {bound}=."
                    )
                points.append(solver.point())
        least, most, reach = np.min(points, axis=0), np.max(points, axis=0), np.abs(points).max(axis=0)
        reach = np.where(reach > 1e-12 * guess, reach, guess)
        sizes = reach * max(np.linalg.norm(points / reach) / np.sqrt(len(points)), 1.0)
        return np.array([(least + most) / 2, np.maximum((most - least) / 2, _FLAT * reach), sizes])

    def __repr__(self) -> str:
        total = self.matrix.sum() + self.limits.sum()
        return f"Polytope({self.dimension:,} variables, {len(self.limits):,} constraints that sum to {total:.12g})"

    def sizes(self) -> Floats:
        return np.array(self._surveyed[2])

    def optimiser(self) -> Hosted:
        return Hosted(Handle(self._vertices(*self._surveyed[:2])))

    def record(self) -> dict[str, Any]:
        return {"dimension": self.dimension, "A": as_text(self.matrix), "b": as_text(self.limits)}

    def findings(self) -> dict[str, Any]:
        survey = as_text(self._surveyed)
        return {"survey": survey, "checksum": self._checksum(survey)}

    def _checksum(self, survey: Any) -> int:
        return zlib.crc32(f"{self.record()} {survey}".encode())

    @classmethod
    def restored(cls, record: dict[str, Any]) -> "Polytope":
        """It is surveyed again only if the record has no survey, as older ones do not, or either part is damaged."""
        self = cls.__new__(cls)
        self.dimension, matrix = record["dimension"], from_text(record["A"]).reshape(-1, record["dimension"])
        self.matrix, self.limits = _constraints("A", matrix, "b", from_text(record["b"]))
        whole = record.get("checksum") == self._checksum(record.get("survey"))
        self._surveyed = from_text(record["survey"]).reshape(3, -1) if whole else self._survey()
        return self


def require_surveyable(variables: int, coefficients: int) -> None:
    """A survey solves two programs for each variable, and each of those takes about a step for each variable."""
    if coefficients * variables**2 > MOST_WORK:
        raise ArmwiseError(
            f"The polytope has {coefficients:,} coefficients that are not 0, and with {variables:,} variables the "
            f"limit is {MOST_WORK // variables**2:,}. Use fewer, or give your own solver to Argmax."
        )


def _constraints(left: str, matrix: Any, right: str, limits: Any) -> tuple[Floats, Floats]:
    matrix = finite_numbers(left, matrix, 2)
    limits = finite_numbers(right, limits, 1)
    if len(matrix) != len(limits) or not 0 < matrix.shape[1] <= MOST_FEATURES:
        raise ArmwiseError(
            f"{left} has the shape {matrix.shape} and {right} has {len(limits):,} entries. Give a row and an entry "
            f"for each constraint, and a column for each of 1 to {MOST_FEATURES:,} variables."
        )
    return matrix, limits


def _bounds(name: str, given: Any, sign: float, dimension: int) -> tuple[Floats, Floats]:
    """The finite ones among a user's bounds, as rows of A and b. `sign` is −1 for lower bounds."""
    try:
        limits = np.broadcast_to(np.inf if given is None else sign * np.asarray(given), dimension)
        bounded = limits != np.inf
    except (TypeError, ValueError):
        raise ArmwiseError(
            f"{name} must be a number, or one for each of the {dimension:,} variables, not {given!r:.80}."
        ) from None
    checked = sign * finite_numbers(name, np.where(bounded, sign * limits, 0.0), 1)
    return sign * np.eye(dimension)[bounded], checked[bounded]
