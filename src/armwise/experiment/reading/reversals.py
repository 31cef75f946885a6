"""Notice that two arms traded places over time.

Arms are compared only within a stratum: the draws of one allocation, one round or one split. Their probabilities are
fixed there, so which of the two a draw went to says nothing about when it came, and a common drift cancels. Strata add
up with Mantel-Haenszel weights into stretches that grow with the data. The scan resumes where it left off.
"""

from typing import NamedTuple

import numpy as np

from armwise.board import NO_TAG
from armwise.experiment.core import Core
from armwise.log import CANCELLED, SPLIT, Log
from armwise.numerics.compilation import compiled
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats, Ints

_SHORTEST = 32  # samples in a stretch
_GROWTH = 8  # a stretch is at least this fraction of the samples before it
_STRETCHES = 400  # enough for more samples than an integer counts
_AHEAD = 2.25  # standard errors by which each arm must have led
_CHANGE = 4.0  # and by which the gap must have moved, which a steady gap of any size seldom does
_READ = 1 << 16  # rows at a time
_PAIRS = 8  # whose scans are kept

_ROW, _STRATUM, _STRETCH, _SAMPLES, _START = range(5)  # a scan's place


class Reversal(NamedTuple):
    early: int  # the arm with the higher rewards at first
    late: int
    turn: int  # roughly how many samples came before the change


class Reversals:
    """Scans of one experiment's ledger. They save time, and the answer does not depend on when they were made."""

    def __init__(self) -> None:
        self._scans: dict[tuple[int, int], _Scan] = {}

    def between(self, core: Core, log: Log, one: int, other: int) -> Reversal | None:
        """The arms are given by slot."""
        if core.definition.policy.design == "free" and not core.engine.board.now.batches:
            return None  # only totals could be compared, so the log need not be read
        pair = min(one, other), max(one, other)
        scan = self._scans.pop(pair) if pair in self._scans else _Scan(*pair)
        self._scans[pair] = scan  # the most recently used comes last
        if len(self._scans) > _PAIRS:
            del self._scans[next(iter(self._scans))]
        try:
            scan.catch_up(core, log)
        except BaseException:  # Ctrl-C may leave a split half counted
            del self._scans[pair]
            raise
        return scan.reversal()


class _Scan:
    def __init__(self, first: int, second: int) -> None:
        self.pair = first, second
        self.place = np.zeros(5, np.int64)
        self.moments = np.zeros((3, 3))  # count, mean and squared deviations of each arm in the open stratum
        self.stretches = np.zeros((_STRETCHES, 4))  # weighted gap, its variance, weight, and samples before it

    def catch_up(self, core: Core, log: Log) -> None:
        """Read on to the first id that is waiting, so that quick rewards cannot bias the comparison."""
        end, design = int(core.engine.board.now.folded), core.definition.policy.design
        # A free policy's choices follow the rewards draw by draw, so only its splits can be compared.
        pair = (-2, -2) if design == "free" else self.pair
        state = self.place, self.moments, self.stretches
        while (start := int(self.place[_ROW])) < end:
            stop = min(start + _READ, end)
            arguments = *log.outcomes(start, stop), start, *pair, design == "rounds", *state
            read = compiled(_read, *arguments)
            while (id := int(read(*arguments))) < stop:
                for event in log.splits(id, id + 1)[1:]:
                    self._take_totals(np.asarray(event.data["table"]))
                self.place[_ROW] += 1

    def _take_totals(self, table: Floats) -> None:
        state = self.place, self.moments, self.stretches
        _close(*state)
        for side, slot in enumerate(self.pair):
            count, total, squares = table[:, slot].tolist() if slot < table.shape[1] else (0, 0, 0)
            mean = total / max(count, 1)
            self.moments[side] = count, mean, max(squares - total * mean, 0) + 1e-15 * squares
        self.place[_SAMPLES] += int(table[0].sum())
        _close(*state)

    def reversal(self) -> Reversal | None:
        """Compare all the data before each cut with every run of stretches that starts there."""
        stretches = self.stretches[: self.place[_STRETCH] + 1].copy()
        _add(self.moments, stretches[-1])
        gap, variance, weight = stretches[:, :3].cumsum(axis=0).T
        cuts = np.flatnonzero((gap * gap >= _AHEAD**2 * variance) & (variance > 0))[:, None]
        if len(cuts) == 0:
            return None
        later_gap, later_variance, later_weight = gap - gap[cuts], variance - variance[cuts], weight - weight[cuts]
        behind = (later_gap * np.sign(gap[cuts]) < 0) & (later_gap * later_gap >= _AHEAD**2 * later_variance)
        found = behind & (later_variance > 0) & (later_weight > 0)
        if not found.any():
            return None
        cut = cuts[np.nonzero(found)[0], 0]
        change = gap[cut] / weight[cut] - later_gap[found] / later_weight[found]
        error = np.sqrt(variance[cut] / weight[cut] ** 2 + later_variance[found] / later_weight[found] ** 2)
        best = np.argmax(np.abs(change) / error)
        if abs(change[best]) < _CHANGE * error[best]:
            return None
        early, late = self.pair if change[best] > 0 else self.pair[::-1]
        return Reversal(early, late, int(stretches[cut[best] + 1, 3]))


def _read(
    arm: Ints,
    tag: Ints,
    reward: Floats,
    start: int,
    first: int,
    second: int,
    rounds: bool,
    place: Ints,
    moments: Floats,
    stretches: Floats,
) -> int:
    """Take in rows from id `start` up to their end or the next split, and return the id that stopped it."""
    id = place[_ROW] - start
    while id < len(arm) and arm[id] != SPLIT:
        if reward[id] != CANCELLED:
            stratum = tag[id] >> 1 if rounds else tag[id]
            if stratum != place[_STRATUM] or (not rounds and _full(place)):
                _close(place, moments, stretches)
                place[_STRATUM] = stratum
            place[_SAMPLES] += 1
            if tag[id] != NO_TAG:
                side = 2 - 2 * (arm[id] == first) - (arm[id] == second)  # a third row for other arms saves a branch
                step = reward[id] - moments[side, 1]
                moments[side, 0] += 1
                moments[side, 1] += step * (1 / moments[side, 0])
                moments[side, 2] += step * (reward[id] - moments[side, 1])
        id += 1
    place[_ROW] = start + id
    return int(start + id)


@kernel
def _full(place: Ints) -> bool:
    return bool(place[_SAMPLES] - place[_START] >= max(place[_START] // _GROWTH, _SHORTEST))


@kernel
def _close(place: Ints, moments: Floats, stretches: Floats) -> None:
    """End the stratum, and the stretch if it is long enough."""
    _add(moments, stretches[place[_STRETCH]])
    for side in range(3):
        moments[side, 0] = moments[side, 1] = moments[side, 2] = 0.0
    if _full(place):
        place[_STRETCH] += 1
        place[_START] = place[_SAMPLES]
        stretches[place[_STRETCH], 3] = place[_SAMPLES]


@kernel
def _add(moments: Floats, stretch: Floats) -> None:
    """Add a stratum's gap. Its variance is that under shuffled labels or, if greater, the sum of its terms' squares.

    The second keeps a few lucky rewards of a seldom drawn arm from looking like a lead.
    """
    m, n = moments[0, 0], moments[1, 0]
    if m > 0 and n > 0:
        gap, w = moments[0, 1] - moments[1, 1], n / (m + n)
        own, other = moments[0, 2] + m * (w * gap) ** 2, moments[1, 2] + n * ((1 - w) * gap) ** 2
        stretch[0] += m * w * gap
        stretch[1] += max(m * w * (own + other) / (m + n - 1), w * w * own + (1 - w) ** 2 * other)
        stretch[2] += m * w
