"""Compare policies on a problem whose answer is known."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from armwise.errors import ArmwiseError, at_most, whole_number
from armwise.experiment.definition import Definition, define
from armwise.experiment.pools.definition import for_budget
from armwise.experiment.seeds import Seeds
from armwise.goals.earn import Earn
from armwise.jobs.executors import MOST_JOBS, executor_of
from armwise.jobs.finding.progress import live_progress
from armwise.jobs.simulating.optimism import oful_bounds
from armwise.jobs.simulating.series import Series
from armwise.jobs.simulating.sparsity import regime_bounds
from armwise.jobs.simulating.trials import Timing
from armwise.models.sparse.model import SparseLinear
from armwise.policies.catalog import budgeted
from armwise.policies.own.policy import Policy
from armwise.problems.problem import Problem
from armwise.results.study import Study, Theory

MOST_WAITING = 50_000_000
MOST_POLICIES = 10_000
_BOUNDED = {"thompson", "ids", "variance-ids"}  # the policies that the information ratio bounds


def simulate(
    problem: Problem,
    *,
    goal: Any = None,
    model: Any = None,
    policies: Any = "auto",
    runs: int = 1000,
    budget: int | None = None,
    batch: int = 1,
    delay: int | tuple[int, int] = 0,
    exact: bool = False,
    evidence: str | None = None,
    seed: int | None = None,
    n_jobs: int = 1,
    executor: Any = None,
    progress: bool | None = None,
) -> Study:
    """Run each policy many times, on the code that runs live experiments. All policies meet the same luck.

    Args:
        problem: One of `aw.problems`.
        goal: The default is `Best(delta=0.05)`.
        model: What the policies assume. The default is the problem's own.
        policies: Names, objects from `aw.policies` or your own `aw.Policy`, or a mapping from labels to them.
        runs: Runs of each policy.
        budget: For a question, a run that reaches this many samples ends undecided; by default ten million. For
            `Earn`, the length of a run; by default its horizon, or until the discount leaves a ten-thousandth.
        batch: Rewards arrive together, after every so many asks.
        delay: Asks before a reward arrives, or a pair: for rewards above their arm's mean, and for the others.
        exact: For a table of scores, ask for the best total on its examples.
        evidence: For reproducing papers, a threshold on the likelihood ratio to stop a sampling rule with:
            "garivier-kaufmann" is ln(2t(K−1)/δ), and "heuristic" is ln((1 + ln t)/δ), which has no proof.
        seed: The same seed gives the same study, whatever `n_jobs` and `executor` are.
        n_jobs: Threads to use.
        executor: A Dask client or a `concurrent.futures` executor, to spread the runs over.
        progress: Show a bar on standard error. By default it shows in a terminal or a notebook.
    """
    if not isinstance(problem, Problem):
        raise ArmwiseError(
            f"problem must come from aw.problems, such as aw.problems.bernoulli(arms=10), not {problem!r}."
        )
    if getattr(goal, "min_duration", None) is not None:
        raise ArmwiseError("A simulation has no clock, so it cannot honour min_duration. Leave it out.")
    runs, n_jobs = whole_number("runs", runs, most=100_000_000), whole_number("n_jobs", n_jobs, most=MOST_JOBS)
    executor = executor_of(executor)
    timing, seeds = _timing(_length(goal) if budget is None else budget, batch, delay), Seeds(seed)
    model = problem.model if model is None else model
    if isinstance(model, SparseLinear):  # its contexts have a scene of their own
        problem = problem.under(model)
    cap = None if budget is None else timing.budget
    definitions = {
        label: define(
            problem.arms,
            goal,
            model,
            budgeted(for_budget(problem.scene, goal, policy, cap, problem.examples), cap),
            problem.examples,
            exact,
            evidence,
            scene=problem.scene,
        )
        for label, policy in _labelled(policies).items()
    }
    problem = problem.under(model)
    if problem.prompt and not timing.prompt:
        raise ArmwiseError("Each action of this problem builds on the last outcome. Leave out batch and delay.")
    if problem.rewards is not None:
        model.check_many(problem.rewards)
    series = {label: Series(problem, definition, timing, seeds, runs) for label, definition in definitions.items()}

    def share() -> float:
        return sum(one.done for one in series.values()) / (runs * len(series))

    def status() -> str:
        return f"{share():4.0%} {next((label for label, one in series.items() if one.done < runs), 'done')}"

    with live_progress(status, progress, share):
        results = {label: one.play(n_jobs, executor) for label, one in series.items()}
    return Study(results, _theory(problem, list(definitions.values()), timing))


def _theory(problem: Problem, definitions: list[Definition], timing: Timing) -> Theory:
    """The lines whose assumptions hold."""
    setup = definitions[0].setup
    if not setup.earns or setup.earn.discount or problem.tide is not None:
        return Theory()
    factor = problem.lai_robbins(setup.goal.minimize) if problem.lai_robbins else 0.0
    plain = timing.prompt and not (setup.earn.half_life or setup.earn.min_share)
    bayesian = setup.model == problem.model and plain
    bounded = bayesian and any(definition.policy.name in _BOUNDED for definition in definitions)
    oful = oful_bounds(problem, definitions) if plain else None
    directed = plain and not setup.goal.minimize and any("ids" in one.policy.name.split("-") for one in definitions)
    sparse = regime_bounds(problem) if directed and setup.model.featured else None
    return Theory(factor if 0 < factor < math.inf else None, problem.information if bounded else None, oful, sparse)


def _length(goal: Any) -> int:
    if not isinstance(goal, Earn):
        return 10_000_000
    if goal.horizon is None and goal.discount is None:
        raise ArmwiseError("This Earn has no horizon, so say how long a run is with budget=.")
    return goal.horizon or math.ceil(math.log(1e-4) / math.log(goal.discount or 0))


def _timing(budget: Any, batch: Any, delay: Any) -> Timing:
    delays = delay if isinstance(delay, tuple | list) and len(delay) == 2 else (delay, delay)
    above, below = (whole_number("delay", steps, least=0, most=2**60) for steps in delays)
    timing = Timing(whole_number("budget", budget, most=2**60), whole_number("batch", batch, most=2**60), above, below)
    if timing.most_waiting > MOST_WAITING:
        raise ArmwiseError(f"batch and delay together keep more than {MOST_WAITING:,} rewards waiting, the limit.")
    return timing


def _name(policy: Any) -> str:
    return str(getattr(policy, "name", type(policy).__name__ if isinstance(policy, Policy) else policy))


def _label(policy: Any, shared: bool) -> str:
    """Policies that share a name go by their settings, if they have any."""
    return repr(policy) if shared and is_dataclass(policy) and fields(policy) else _name(policy)


def _labelled(policies: Any) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        labelled = dict(policies)
    else:
        several = isinstance(policies, Iterable) and not isinstance(policies, str)
        listed = at_most("policies", policies, MOST_POLICIES) if several else [policies]
        names = Counter(map(_name, listed))
        labelled = {_label(policy, names[_name(policy)] > 1): policy for policy in listed}
        if len(labelled) < len(listed):
            raise ArmwiseError("Two policies have the same name. Label them: policies={'label': policy, ...}.")
    if not labelled:
        raise ArmwiseError("policies is empty. Give at least one, such as 'auto'.")
    return labelled
