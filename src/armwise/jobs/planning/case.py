"""What is to be planned: supposed means, a problem, or an experiment as it stands."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from armwise.arms.names import MOST_ARMS, arm_names
from armwise.errors import ArmwiseError
from armwise.experiment.definition import Definition, define
from armwise.goals.earn import Earn
from armwise.goals.question import Question
from armwise.models.belief import Belief
from armwise.models.model import Model
from armwise.numerics.state import Floats, Words
from armwise.problems.distributions import distributions
from armwise.problems.featured import shown
from armwise.problems.problem import Problem, Truth
from armwise.problems.problem import numbers as numbers_of
from armwise.problems.segmented import divided
from armwise.problems.supposed import supposed


@dataclass(frozen=True)
class Case:
    definition: Definition
    seen: Any  # a belief that holds the truth, or the estimates
    named: bool = False
    problem: Problem | None = None  # to simulate, if there is one
    so_far: int | None = None  # the rest are for an experiment
    decided: bool = False
    waiting: int = 0
    state: Words | None = None  # its engine's, with nothing waiting
    notes: tuple[str, ...] = ()

    @property
    def plain(self) -> bool:
        """Whether the arms' means and sds say all that matters."""
        setup = self.definition.setup
        return type(self.seen) is Belief and setup.model.independent and setup.scene.plain

    @property
    def sds(self) -> Floats | None:
        """In rewards, where the model leaves them open."""
        model = self.definition.setup.model
        if not (self.plain and _leaves_spread(model)):
            return None
        return np.asarray(np.sqrt(self.seen.squares / self.seen.pulls) * abs(model.scale(False).unit))

    @property
    def steadier(self) -> bool:
        """Whether bounded rewards vary less than their range allows."""
        if not (self.plain and self.definition.setup.model.bounded):
            return False
        return bool((self.seen.squares < 0.99 * self.seen.pulls * self.seen.average * (1 - self.seen.average)).any())


def case_of(truth: Any, goal: Any, model: Any, policy: Any) -> Case:
    refuse_earning(goal)
    if isinstance(truth, Problem):
        return _of_problem(truth, goal, truth.model if model is None else model, policy)
    named = isinstance(truth, Mapping) or (hasattr(truth, "items") and hasattr(truth, "index"))  # a pandas Series
    if (
        isinstance(truth, str | bytes | set | frozenset)
        or not isinstance(truth, Iterable)
        or not getattr(truth, "ndim", 1)
    ):
        raise ArmwiseError(
            f"plan needs means such as [0.5, 0.4] or {{'a': 0.5, 'b': 0.4}}, a problem or an experiment, "
            f"not {truth!r:.80}."
        )
    entries = list(islice((entry for _, entry in truth.items()) if named else truth, MOST_ARMS + 1))  # type: ignore[attr-defined]
    if isinstance(goal, Question) and goal.segments:
        return _of_table(truth, goal, model, policy)
    names = arm_names(truth.keys() if named else range(len(entries)))  # type: ignore[attr-defined]
    definition = define(names if named else len(names), goal, model, policy, None, False)
    model = definition.setup.model
    if model.featured:
        raise ArmwiseError(f"Under {model} a plan needs the features. Pass aw.problems.linear(rows, theta=...).")
    case = Case(definition, definition.setup.question.supposing(model, entries), named)
    if case.plain:
        means = np.clip(model.scale(definition.setup.goal.minimize).reward(case.seen.average), *model.limits)
        return dataclasses.replace(case, problem=supposed(model, means, case.sds))
    if laws := definition.setup.question.laws(model, entries):
        return dataclasses.replace(case, problem=distributions(laws))
    if model.independent and all(isinstance(entry, numbers.Real) for entry in entries):
        return dataclasses.replace(case, problem=supposed(model, np.array(entries, float), None))
    return case


def _of_table(rows: Any, goal: Question, model: Any, policy: Any) -> Case:
    """A row of means for each context, in the goal's order."""
    table = numbers_of(f"For {type(goal).__name__}, the means", rows, 2)
    flat = problem_of(table.ravel().tolist(), model)
    return _of_problem(divided(flat, len(table)), goal, flat.model, policy)


def problem_of(means: Any, model: Any) -> Problem:
    """Independent arms with these supposed means."""
    problem = case_of(means, None, model, "uniform").problem
    assert problem is not None
    return dataclasses.replace(problem, rewards=np.array(problem.model.limits) if problem.model.bounded else None)


def _of_problem(problem: Problem, goal: Any, model: Any, policy: Any) -> Case:
    definition = define(problem.arms, goal, model, policy, problem.examples, False, scene=problem.scene)
    problem = problem.under(model)
    if problem.rewards is not None:
        model.check_many(problem.rewards)
    (means, world), (again, _) = _drawn(problem, 0), _drawn(problem, 1)
    if problem.tide is not None or not np.array_equal(means, again):
        raise ArmwiseError("This problem's means are drawn anew or drift, and a plan needs fixed ones. Use simulate.")
    if problem.featured and model.featured:
        definition = definition.on(shown(world))
    question, model = definition.setup.question, definition.setup.model
    if (truth := question.stated(problem, means)) is None:
        sds = _sds(problem, means) if model.independent and _leaves_spread(model) else None
        truth = means.tolist() if sds is None else list(zip(means.tolist(), sds.tolist(), strict=True))
    return Case(definition, question.supposing(model, truth), problem=problem)


def _drawn(problem: Problem, seed: int) -> tuple[Floats, Any]:
    rng, world = np.random.default_rng(seed), problem.world()
    means = problem.means(rng, 1)[0]
    if isinstance(world, Truth):
        with np.errstate(over="ignore"):
            world.begin(means, rng.bit_generator.random_raw(problem.arms + 1))
    return means, world


def _leaves_spread(model: Model) -> bool:
    return model.estimates_noise or (model.bounded and not model.binary)


def _sds(problem: Problem, means: Floats) -> Floats | None:
    if problem.sds is not None or not problem.model.independent:
        return problem.sds
    family = problem.model.family(False)
    return np.sqrt([family.variance(1.0, np.nan, mean) for mean in means.tolist()])


def refuse_earning(goal: Any) -> None:
    if isinstance(goal, Earn):
        raise ArmwiseError("A plan is for a question such as Best, and Earn asks none. Forecast regret with simulate.")
