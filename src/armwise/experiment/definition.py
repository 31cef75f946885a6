"""What an experiment is, checked once, and the engine that runs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.board import Setup, new_board
from armwise.errors import ArmwiseError, whole_number
from armwise.evidence.catalog import RULES, Rule, rule_for
from armwise.experiment.engine import Engine
from armwise.experiment.ledger import Ledger
from armwise.goals.best import Best
from armwise.models.bounded import Bounded
from armwise.models.model import Model
from armwise.numerics.state import Words, packed
from armwise.policies.catalog import resolve
from armwise.policies.policy import Strategy

MOST_EXAMPLES = 100_000_000


@dataclass(frozen=True)
class Definition:
    setup: Setup
    policy: Strategy
    rule: Rule

    def engine(self, ledger: Ledger, rng: np.random.Generator) -> tuple[Engine, Words]:
        """A fresh engine, and the buffer that holds all of its state but the ledger and the generator."""
        setup = self.setup
        belief = setup.model.belief(setup.arms, setup.goal.minimize)
        parts, buffer = packed((belief, self.policy.build(setup), self.rule.build(setup), new_board(setup.arms)))
        origin, unit = setup.model.scale(setup.goal.minimize)
        return Engine(origin, unit, setup.examples is not None, *parts, ledger, rng), buffer


def define(
    arms: int, goal: Any, model: Any, policy: Any, examples: Any, exact: Any, evidence: str | None = None
) -> Definition:
    """Check a user's arguments, and resolve the defaults."""
    goal, model = Best() if goal is None else goal, Bounded() if model is None else model
    if not isinstance(goal, Best):
        raise ArmwiseError(f"goal must be a goal such as aw.Best(delta=0.05), not {goal!r}.")
    if not isinstance(model, Model):
        raise ArmwiseError(f"model must be a model such as aw.Bernoulli() or aw.Bounded(0, 1), not {model!r}.")
    if examples is not None:
        examples = whole_number("The number of examples", examples, most=MOST_EXAMPLES)
    if exact and examples is None:
        raise ArmwiseError("exact=True asks for the best total on a list of examples. Give examples, or leave it out.")
    if exact and not model.bounded:
        raise ArmwiseError(
            f"exact=True needs bounds on the scores not yet seen, and {model} has none. Use Bounded(low, high)."
        )
    setup = Setup(arms, model, goal, examples, bool(exact))
    strategy = resolve(policy, setup)
    if evidence is not None and evidence not in RULES:
        raise ArmwiseError(f"There is no evidence rule {evidence!r}. The rules are {', '.join(map(repr, RULES))}.")
    rule = rule_for(strategy.design) if evidence is None else RULES[evidence]
    if rule.design != strategy.design:
        raise ArmwiseError(f"The evidence rule {evidence!r} does not suit the policy {strategy.name!r}. Leave it out.")
    return Definition(setup, strategy, rule)
