"""Define an experiment on a pool. Its engine answers `Best` or `Top` among a fixed number of slots."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from armwise.board import Setup
from armwise.errors import ArmwiseError
from armwise.experiment.definition import Definition, Parts, settled
from armwise.goals.earn import Earn
from armwise.goals.top_fraction import TopFraction
from armwise.numerics.state import Words
from armwise.policies.catalog import resolve
from armwise.policies.pools.earning import PoolMOSS
from armwise.policies.pools.methods import PoolBets
from armwise.policies.pools.search import Anytime
from armwise.scenes.pooled import MOST_SLOTS, Pooled
from armwise.scenes.scene import Scene

_LEAST_FOR_A_PROOF = 25  # samples a slot, below which "auto" spends a budget on its best guess


@dataclass(frozen=True)
class PoolDefinition(Definition):
    def within(self, scene: Scene) -> Definition:
        return dataclasses.replace(self, setup=dataclasses.replace(self.setup, scene=scene))

    @property
    def among_slots(self) -> Definition:
        """The same engine, with the question that it really answers and the part of δ that is left for that."""
        setup, goal = self.setup, self.setup.goal
        if isinstance(goal, TopFraction) and isinstance(setup.scene, Pooled) and not self.policy.whole:
            setup = dataclasses.replace(setup, goal=goal.among(setup.arms, setup.scene.source.size))
        return Definition(setup, self.policy, self.rule, self.default_reward)

    def parts(self) -> tuple[Parts, Words]:
        return self.among_slots.parts()


def pooled(setup: Setup, policy: Any, evidence: str | None) -> Definition:
    goal, scene = setup.goal, setup.scene
    if not isinstance(scene, Pooled):
        raise ArmwiseError(
            "TopFraction is about a pool of candidates. Pass aw.Pool(...) as the arms or, to simulate, "
            "aw.problems.pool(...). For any k of a short list's best m, use AnyOfTop(k, m)."
        )
    _check(setup)
    room = scene.slots or (goal.k + 1 if isinstance(goal, TopFraction) else 2)
    strategy = resolve(_auto(setup, scene) if policy == "auto" else policy, _with_slots(setup, scene, room))
    slots = scene.slots or strategy.slots(goal, scene.source.size)
    if slots > MOST_SLOTS:
        raise ArmwiseError(
            f"{goal} needs more than {MOST_SLOTS:,} candidates, which is the limit. Raise the fraction or delta."
        )
    setup = _with_slots(setup, scene, slots)
    return settled(PoolDefinition, setup, resolve(policy if policy != "auto" else strategy, setup), evidence)


def for_budget(scene: Scene | None, goal: Any, policy: Any, budget: int | None, examples: Any) -> Any:
    """The policy to start with, when a run will take at most so many samples."""
    if not (isinstance(scene, Pooled) and isinstance(goal, TopFraction) and goal.k == 1 and examples is None):
        return policy
    if budget is None or not (isinstance(policy, str) and policy == "auto"):
        return policy
    short = goal.epsilon == 0 or budget < _LEAST_FOR_A_PROOF * goal.slots(scene.source.size)
    return Anytime() if short else policy


def _auto(setup: Setup, scene: Pooled) -> Any:
    goal = setup.goal
    if not isinstance(goal, TopFraction):
        return PoolMOSS()
    if PoolBets().refusal(setup) is None and goal.betting_slots <= MOST_SLOTS:
        return PoolBets()
    return resolve("auto", _with_slots(setup, scene, goal.slots(scene.source.size)))


def _with_slots(setup: Setup, scene: Pooled, slots: int) -> Setup:
    return dataclasses.replace(setup, arms=slots, names=range(slots), scene=dataclasses.replace(scene, slots=slots))


def _check(setup: Setup) -> None:
    goal, model = setup.goal, setup.model
    if not isinstance(goal, TopFraction | Earn):
        raise ArmwiseError(
            f"{type(goal).__name__} compares every arm, and a pool has too many. Pass "
            "goal=aw.TopFraction(fraction, epsilon) or goal=aw.Earn()."
        )
    if model.featured or not model.independent:
        raise ArmwiseError(f"{model} cannot describe a pool's candidates. Use a model such as Bounded() or Gaussian().")
    if isinstance(goal, Earn) and (goal.half_life or goal.min_share):
        raise ArmwiseError("Most of a pool is never tried, so Earn takes no half_life or min_share there.")
    if model.bounded and setup.epsilon >= 1:
        raise ArmwiseError(f"epsilon={goal.epsilon:g} spans all of {model}, so any candidate would do. Lower it.")
