"""How a test was run, and the tightest rule that this supports under the rewards' model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.analysis.chances import floors
from armwise.errors import ArmwiseError, real_number
from armwise.evidence.exports.contrast import Contrast, Totals
from armwise.evidence.exports.one_look import Fisher, StudentT
from armwise.evidence.exports.period_bets import PeriodBets
from armwise.evidence.exports.t_tests import SequentialT
from armwise.models.belief import Belief
from armwise.models.cells import Cells
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model
from armwise.numerics.state import Floats, Ints
from armwise.tables.outcomes import DAY, Metric, Outcomes
from armwise.tables.reader import listing

_BLOCK = 50  # rows for each arm, before an hour ends a period

_MOST_EXACT = 1e6  # successes, and rows of the second largest arm, past which Fisher's test is too slow

_SPLIT = "each row is a new unit, assigned at random with the stated split"
_LOGGED = "each row is a new unit, and each arm's least logged chance is a fixed floor under its chance"
_PERIODS = (
    "each row is a new unit, assigned at random, and within a period (an hour to a day) the means are steady and the "
    "split does not follow the results"
)
_FIXED = "each row is a new unit, assigned at random with a split that never changed"
ONCE = ", and that this is the only look at a test whose size did not depend on its results"
_SET = ", nor those of earlier periods (if it does, this is approximate)"
_DRIFT = "; all means may drift together"


@dataclass(frozen=True, eq=False)
class Design:
    split: Floats | None = None
    final: bool = False

    def by_period(self, outcomes: Outcomes) -> bool:
        """Whether arms are compared within periods, at the shares that those turned out to have."""
        return outcomes.times is not None and self.split is None and outcomes.chances is None

    def contrast(self, outcomes: Outcomes, metric: Metric, minimize: bool) -> Contrast:
        model, cells = metric.model, metric.cells.scored(metric.model.scale(minimize))
        known = cells.belief(model, minimize), model
        blocks, unstated = blocks_of(outcomes), self.split is None and outcomes.chances is None
        words = _PERIODS if self.by_period(outcomes) else _FIXED if unstated else _SPLIT
        compared = cells.merged(blocks) if self.by_period(outcomes) else cells.pooled()
        if not (model.bounded or isinstance(model, Gaussian)) or (
            unstated and not self.final and outcomes.times is None
        ):
            return Totals(*known)
        if self.final:
            exact = model.binary and not _too_large(compared)
            rough = " (by a t-test, which is approximate)" if model.bounded and not exact else ""
            return (Fisher if exact else StudentT)(*known, compared, words + ONCE + rough)
        if not model.bounded:
            hourly = outcomes.chances is not None
            return SequentialT(
                *known, cells if hourly else compared, words if self.split is not None else _PERIODS + _SET
            )
        if outcomes.chances is not None:
            return _on_whole_periods(known, cells, floors(outcomes), outcomes, _LOGGED, _DRIFT)
        if self.split is not None:
            return PeriodBets(*known, cells, np.tile(self.split, (len(cells.counts), 1)), _SPLIT + _DRIFT)
        shares = compared.counts / compared.counts.sum(axis=1, keepdims=True)
        return _on_whole_periods(known, compared, shares, outcomes, words)


def _on_whole_periods(
    known: tuple[Belief, Model], cells: Cells, shares: Floats, outcomes: Outcomes, words: str, tail: str = ""
) -> PeriodBets:
    """For shares that are read from a period's rows. One that is still filling would be bet on anew at each look."""
    shares[-1] *= not outcomes.clocked
    dated = outcomes.times is not None and not outcomes.clocked
    return PeriodBets(*known, cells, shares, words + ", and each day is whole" * dated + tail)


def _too_large(cells: Cells) -> bool:
    counts, ones = cells.counts.sum(axis=0), (cells.counts * cells.averages).sum()
    return bool(min(np.sort(counts)[-2], ones, counts.sum() - ones) > _MOST_EXACT)


def blocks_of(outcomes: Outcomes) -> Ints:
    """The first hour of each period. One ends with its day, or with the hour that fills it, whatever comes later."""
    starts, filled = [0], 0.0
    days = [0.0] if outcomes.times is None else (outcomes.times // DAY).tolist()
    for hour, rows in enumerate(outcomes.counts.sum(axis=1).tolist()):
        if filled >= _BLOCK * len(outcomes.arms) or days[hour] != days[starts[-1]]:
            starts, filled = [*starts, hour], 0.0
        filled += rows
    return np.array(starts)


def stated(split: Any, outcomes: Outcomes, final: bool) -> tuple[Design, Outcomes]:
    """The design, and the outcomes with any planned arm that has no rows."""
    if outcomes.chances is not None and (split is not None or final):
        raise ArmwiseError(
            "probability= is for chances that changed, so it goes with neither split= nor final=. For a finished "
            "test whose split changed on a schedule, give time= and final=."
        )
    if split is None:
        return Design(None, final), outcomes
    if isinstance(split, str) and split.lower() == "even":
        split = dict.fromkeys(outcomes.arms, 1)
    if not isinstance(split, Mapping):
        raise ArmwiseError(
            f'split must be "even" or a share for each arm, as in {{"a": 90, "b": 10}}, not {split!r:.80}.'
        )
    shares = {str(arm).strip(): real_number(f"The share of {arm!r}", share, above=0) for arm, share in split.items()}
    if unplanned := [arm for arm in outcomes.arms if arm not in shares]:
        raise ArmwiseError(f"The split has no share for {listing(unplanned)}. Give one for each arm in the data.")
    outcomes = outcomes.with_arms([arm for arm in shares if arm not in outcomes.arms])
    weights = np.array([shares[arm] for arm in outcomes.arms])
    return Design(weights / weights.sum(), final), outcomes
