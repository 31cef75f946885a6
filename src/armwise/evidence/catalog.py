"""Evidence rules by name, and what each assumes of how the data was gathered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from armwise.board import Setup
from armwise.evidence.betting import betting
from armwise.evidence.counts import THRESHOLDS, counts
from armwise.evidence.paired import paired
from armwise.evidence.rule import Evidence

_STEADY = "they are independent and each arm's mean is steady"
_DRIFTING = "each comes from a new unit and one arm is best at every moment (all means may drift)"


@dataclass(frozen=True)
class Rule:
    design: str  # of the policies that it suits
    build: Callable[[Setup], Evidence]

    def assumption(self, setup: Setup, had_totals: bool) -> str:
        if setup.exact:
            return "an arm always gets the same score on the same example"
        if setup.examples is not None:
            return "the examples are a random sample of those to come"
        drifts = self.design == "allocations" or (self.design == "rounds" and setup.model.bounded and not had_totals)
        return _DRIFTING if drifts else _STEADY


def _counts(threshold: str, setup: Setup) -> Evidence:
    return counts(setup, setup.goal.delta, threshold)


RULES = {
    "betting": Rule("allocations", betting),
    "paired": Rule("rounds", paired),
    **{name: Rule("free", partial(_counts, name)) for name in THRESHOLDS},
}


def rule_for(design: str) -> Rule:
    """The strongest proven rule for a design. The choice never depends on results."""
    return RULES[{"allocations": "betting", "rounds": "paired", "free": "counts"}[design]]
