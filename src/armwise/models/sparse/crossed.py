"""A sparse posterior for named arms whose rewards depend on a context."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.contexts.encoding import Encoder, new_encoder
from armwise.models.features.summary import GROWTH
from armwise.models.sparse.chains import Chains
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, scalars


class Due:
    rows: float  # at which the numbers are next standardised


@part
class Crossed(NamedTuple):
    """Each column of the context has a coefficient that all arms share, and then one for each arm.

    So a new column adds features at the end, and until it has come they are out of play. Numbers are standardised.
    Columns of 0 and 1 are not, so that one arm's edge in one category takes one coefficient.
    """

    detail: Floats  # the context in hand
    encoder: Encoder
    regression: Chains
    sign: float  # −1 when minimising, as θ is on the scale of scores
    moments: Belief
    columns: Floats  # each arm's features in the context that was last staged
    centre: Floats  # of each of the encoder's columns
    unit: Floats
    due: Due
    spare: Floats

    def stage(self) -> None:
        self.encoder.encode(self.detail, False)
        self.cross(self.encoder.x, self.columns)

    def cross(self, x: Floats, out: Floats) -> None:
        """Write the entries that are not always 0."""
        arms = out.shape[1]
        for column in range(self.encoder.tally.used):
            value, shared = (x[column] - self.centre[column]) / self.unit[column], column * (arms + 1)
            for arm in range(arms):
                out[shared, arm] = out[shared + 1 + arm, arm] = value

    def hear(self, arm: int, score: float) -> bool:
        _hear(self, arm, score)
        return True

    def hear_totals(self, batch: Belief) -> None:
        """Totals have no context, so the scene refuses them."""

    def rows_change(self) -> bool:
        return True

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess


@kernel
def _hear(self: Crossed, arm: int, score: float) -> None:
    encoder, chains = self.encoder, self.regression
    encoder.encode(self.detail, True)
    if encoder.tally.stretched or encoder.tally.rows >= self.due.rows:
        _standardise(self)
    self.cross(encoder.x, self.columns)
    self.moments.learn(arm, score)
    chains.fade(1.0)
    chains.note(self.columns[:, arm], -1, score, 1.0, 0.0)
    chains.follow()


@inlined
def _standardise(self: Crossed) -> None:
    """Restate the data so far in the new units. A number's unit is √(sd · range), as in `Encoder.measure`."""
    encoder, tally, width = self.encoder, self.regression.tally, self.columns.shape[1] + 1
    self.regression.outdate()
    encoder.measure(self.spare, self.spare)
    tally.sums.features, self.due.rows = encoder.tally.used * width, GROWTH * encoder.tally.rows
    for column in range(1, encoder.tally.used):
        if encoder.measured[column] < math.inf:
            unit = math.sqrt(math.sqrt(encoder.squares[column] / encoder.tally.rows) * encoder.measured[column])
            shift = (self.centre[column] - encoder.mean[column]) / unit
            for base in range(width):
                tally.restate(column * width + base, self.unit[column] / unit, base, shift)
            self.centre[column], self.unit[column] = encoder.mean[column], unit


def new_crossed(
    model: SparseLinear, arms: int, categorical: tuple[bool, ...], room: int, minimize: bool, half_life: float | None
) -> Crossed:
    """The posterior before any data, with room for so many columns of context."""
    d = room * (arms + 1)
    chains: Chains = model.regression(np.ones(d), minimize, half_life)
    chains.tally.sums.features = arms + 1
    detail, encoder = np.full(len(categorical), math.nan), new_encoder(categorical, room)
    learned = chains, -1.0 if minimize else 1.0, model.belief(arms, minimize), np.zeros((d, arms))
    return Crossed(detail, encoder, *learned, np.zeros(room), np.ones(room), scalars(Due), np.zeros(room))
