"""Evidence rules by name, and what each assumes of how the data was gathered."""

from collections.abc import Callable
from dataclasses import dataclass

from armwise.board import Setup
from armwise.errors import ArmwiseError
from armwise.evidence.betting import betting
from armwise.evidence.contrasts import contrasts
from armwise.evidence.counts import counts
from armwise.evidence.paired import paired
from armwise.evidence.pools.bets import pool_bets
from armwise.evidence.pools.heats import METHODS, heats
from armwise.evidence.rivals import rivals
from armwise.evidence.rule import Evidence
from armwise.evidence.sets.betting import set_betting
from armwise.evidence.sets.rounds import set_rounds
from armwise.evidence.sides import sides
from armwise.evidence.watch import watch
from armwise.goals.above import Above
from armwise.goals.judge import THRESHOLDS

_STEADY = "they are independent and each arm's mean is steady"
_DRIFTING = "each comes from a new unit and one arm is best at every moment (all means may drift)"
_TOGETHER = "each comes from a new unit and the gaps between arms are steady (all means may drift together)"


@dataclass(frozen=True)
class Rule:
    design: str  # of the policies that it suits
    build: Callable[[Setup], Evidence]

    def assumption(self, setup: Setup, had_totals: bool, gaps: bool) -> str:
        """`gaps` says that the claim bounds the size of a gap, and not only its sign."""
        if setup.exact:
            return "an arm always gets the same score on the same example"
        if not (setup.earns or setup.question.of_means):
            return "they are independent and each arm's distribution is steady"
        if setup.examples is not None:
            return "the examples are a random sample of those to come"
        counted = had_totals and not isinstance(setup.goal, Above)
        drifts = self.design == "allocations" or (self.design == "rounds" and setup.model.bounded and not counted)
        if drifts and not setup.goal.single:
            return f"each comes from a new unit and {setup.question.drift}"
        return (_TOGETHER if gaps else _DRIFTING) if drifts else _STEADY


def _counts(setup: Setup) -> Evidence:
    if setup.stopping.threshold == "pool-bets":
        return pool_bets(setup)
    if setup.stopping.threshold in METHODS:
        return heats(setup)
    if setup.model.featured and setup.stopping.threshold != "counts":
        raise ArmwiseError(f"The evidence rule {setup.stopping.threshold!r} is for independent arms. Leave it out.")
    if setup.model.featured and setup.goal.single:
        return contrasts(setup)
    return counts(setup, setup.goal.delta) if setup.duelling else rivals(setup)


def _betting(setup: Setup) -> Evidence:
    return betting(setup) if setup.goal.single else set_betting(setup)


def _paired(setup: Setup) -> Evidence:
    if isinstance(setup.goal, Above):
        return sides(setup)
    return paired(setup) if setup.goal.single else set_rounds(setup)


RULES = {
    "betting": Rule("allocations", _betting),
    "paired": Rule("rounds", _paired),
    **{name: Rule("free", _counts) for name in THRESHOLDS},
}


def rule_for(design: str, setup: Setup) -> Rule:
    """The strongest proven rule for a design. The choice never depends on results."""
    if setup.earns:
        return Rule("free", watch)
    return RULES[{"allocations": "betting", "rounds": "paired", "free": "counts"}[design]]
