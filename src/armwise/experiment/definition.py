"""What an experiment is, checked once, and the engine that runs it."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.board import Setup, new_board
from armwise.errors import ArmwiseError, whole_number
from armwise.evidence.catalog import RULES, Rule, rule_for
from armwise.experiment.engine import Engine
from armwise.experiment.ledger import Ledger, new_ledger
from armwise.experiment.seating import positions_for
from armwise.goals.best import Best
from armwise.goals.catalog import Goal
from armwise.goals.earn import Earn
from armwise.goals.judge import THRESHOLDS
from armwise.goals.own_arms import numbered
from armwise.goals.question import Names
from armwise.models.bounded import Bounded
from armwise.models.model import Model
from armwise.numerics.state import Floats, Ints, Words, integers, packed
from armwise.policies.catalog import resolve
from armwise.policies.earning.earner import earner
from armwise.policies.policy import Strategy
from armwise.scenes.scene import Scene
from armwise.scenes.segments import Segments
from armwise.scenes.transitions import Transitions

Parts = tuple[Any, Any, Any, Any, Any, Any]

MOST_EXAMPLES = 100_000_000


@dataclass(frozen=True)
class Definition:
    setup: Setup
    policy: Strategy
    rule: Rule
    default_reward: float = math.nan  # of a decision whose window ends

    def for_arms(self, names: Names, positions: int = 1) -> "Definition":
        """The same for other arms, if it suits them."""
        setup = dataclasses.replace(self.setup, arms=(arms := len(names)), names=names, positions=positions)
        if not setup.earns and setup.model.independent:
            setup.puzzle()
        if setup.earns and setup.earn.min_share * arms > 1:
            raise ArmwiseError(f"{arms:,} arms cannot each have a share of {setup.earn.min_share:g}. Lower min_share.")
        if objection := self.policy.refusal(setup):
            raise ArmwiseError(f"With {arms:,} arms, the policy {self.policy.name!r} {objection}.")
        return dataclasses.replace(self, setup=dataclasses.replace(setup, scene=setup.scene.for_arms(arms)))

    def on(self, columns: Floats) -> "Definition":
        """The same for arms with these features."""
        return dataclasses.replace(self, setup=dataclasses.replace(self.setup, model=self.setup.model.on(columns)))

    def within(self, scene: Scene) -> "Definition":
        """The same in another scene, if the policy suits that."""
        setup = dataclasses.replace(self.setup, scene=scene)
        return dataclasses.replace(self, setup=setup, policy=resolve(self.policy, setup))

    def ledger(self, rows: int) -> Ledger:
        return new_ledger(rows, self.setup.scene.details, self.setup.scene.items)

    @property
    def sampled(self) -> Setup:
        """What the policy is built for."""
        return self.setup

    def parts(self) -> tuple[Parts, Words]:
        """An engine's belief, knowledge, policy, evidence, board and positions, and the buffer that holds them."""
        setup = self.setup
        policy = self.policy.chooser(setup)
        if not setup.earns:
            belief = knowledge = setup.question.belief(setup.model, setup.arms)
        else:
            belief = setup.model.belief(setup.arms, setup.goal.minimize)
            knowledge = setup.scene.posterior(setup.model, setup.arms, setup.goal.minimize, setup.earn.half_life)
            policy = earner(policy, setup)
        board = new_board(setup.arms, getattr(knowledge, "detail", None))
        positions = positions_for(setup, knowledge)
        return packed((belief, knowledge, policy, self.rule.build(setup), board, positions))

    def engine(
        self, ledger: Ledger, rng: np.random.Generator, slots: Ints | None = None, all_slots: int = 0
    ) -> tuple[Engine, Words]:
        """A fresh engine, and the buffer that holds all of its state but the ledger and the generator."""
        setup = self.setup
        slots = np.arange(setup.arms) if slots is None else slots
        places = integers(max(all_slots, setup.arms) + 1, -1)
        places[slots] = np.arange(setup.arms)
        parts, buffer = self.parts()
        parts[4].now.hold = setup.goal.min_duration or 0.0
        origin, unit = setup.model.scale(setup.goal.minimize)
        reader = setup.model.reader()
        finite, eager = setup.examples is not None, setup.earns and setup.window is None
        detail, items = parts[4].detail, getattr(parts[1], "items", np.zeros(0))
        return Engine(origin, unit, reader, finite, eager, *parts, slots, places, detail, items, ledger, rng), buffer


def define(
    arms: int | Names,
    goal: Any,
    model: Any,
    policy: Any,
    examples: Any,
    exact: Any,
    evidence: str | None = None,
    window: float | None = None,
    scene: Scene | None = None,
) -> Definition:
    """Check a user's arguments, and resolve the defaults."""
    goal = Best() if goal is None else goal
    if not isinstance(goal, Goal):
        raise ArmwiseError(f"goal must be a goal such as aw.Best(delta=0.05) or aw.Earn(), not {goal!r}.")
    if model is None:
        model = Bounded() if isinstance(goal, Earn) else goal.default_model()
    if not isinstance(model, Model):
        raise ArmwiseError(f"model must be a model such as aw.Bernoulli() or aw.Bounded(0, 1), not {model!r}.")
    if not isinstance(goal, Earn):
        goal.check(model)
        if model.featured and (examples is not None or not (scene is None or scene.plain)):
            raise ArmwiseError(
                f"Under {model} a question is about one fixed matrix of features, with no shared examples. Give the "
                "arms as its rows, or pass goal=aw.Earn()."
            )
        if not goal.of_means and (examples is not None or evidence not in (None, "counts")):
            raise ArmwiseError(
                f"Shared examples and evidence rules compare means, and this goal compares the {goal.measure}. Leave "
                "them out. If you have examples, let each evaluation draw one at random."
            )
        if goal.next_states:
            if examples is not None or window is not None:
                raise ArmwiseError(
                    f"{type(goal).__name__} needs a fresh next state each time. Leave out examples and reward_window."
                )
            scene = Transitions(goal)
    if examples is not None:
        examples = whole_number("The number of examples", examples, most=MOST_EXAMPLES)
    if isinstance(goal, Earn) and (examples is not None or evidence is not None):
        raise ArmwiseError("Shared examples and evidence rules are for questions such as Best, and Earn asks none.")
    if exact and examples is None:
        raise ArmwiseError("exact=True asks for the best total on a list of examples. Give examples, or leave it out.")
    if exact and not model.bounded:
        raise ArmwiseError(
            f"exact=True needs bounds on the scores not yet seen, and {model} has none. Use Bounded(low, high)."
        )
    names = numbered(arms, goal.arms) if isinstance(arms, int) else arms
    setup = Setup(len(names), model, goal, examples, bool(exact), window, scene=scene or Scene(), names=names)
    if goal.segments or isinstance(scene, Segments):
        from armwise.experiment.segmented import segmented

        return segmented(setup, policy, evidence)
    if goal.of_pool or setup.scene.pooled:
        from armwise.experiment.pools.definition import pooled

        return pooled(setup, policy, evidence)
    return settled(Definition, setup, resolve(policy, setup), evidence)


def settled(kind: type[Definition], setup: Setup, strategy: Strategy, evidence: str | None) -> Definition:
    """With the evidence rule that goes with the policy."""
    if evidence is not None and evidence not in RULES:
        raise ArmwiseError(f"There is no evidence rule {evidence!r}. The rules are {', '.join(map(repr, RULES))}.")
    rule = rule_for(strategy.design, setup) if evidence is None else RULES[evidence]
    if rule.design != strategy.design:
        raise ArmwiseError(f"The evidence rule {evidence!r} does not suit the policy {strategy.name!r}. Leave it out.")
    stopping = strategy.stopping(evidence if evidence in THRESHOLDS else "counts")
    setup = dataclasses.replace(setup, compiles=strategy.compiles, stopping=stopping)
    return kind(setup, strategy, rule).for_arms(setup.names)
