"""Compare policies on a problem whose answer is known."""

import math
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from armwise.errors import ArmwiseError, whole_number
from armwise.experiment.definition import Definition, define
from armwise.experiment.ledger import new_ledger
from armwise.experiment.seeds import Seeds
from armwise.goals.earn import Earn
from armwise.jobs.trials import Bench, Timing, run_trials
from armwise.numerics.compilation import boxed, compiled
from armwise.numerics.state import Ints, packed
from armwise.problems.problem import Given, Problem, Truth
from armwise.results.study import Runs, Study

MOST_WAITING = 50_000_000
_SLICES = 32  # runs are seeded in slices, so that results do not depend on how many threads share them
_LARGEST_SLICE = 64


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
) -> Study:
    """Run each policy many times, on the code that runs live experiments. All policies meet the same luck.

    Args:
        problem: One of `aw.problems`.
        goal: The default is `Best(delta=0.05)`.
        model: What the policies assume. The default is the problem's own.
        policies: Names or objects from `aw.policies`, or a mapping from labels to them.
        runs: Runs of each policy.
        budget: For a question, a run that reaches this many samples ends undecided; by default ten million. For
            `Earn`, the length of a run; by default its horizon, or until the discount leaves a ten-thousandth.
        batch: Rewards arrive together, after every so many asks.
        delay: Asks before a reward arrives, or a pair: for rewards above their arm's mean, and for the others.
        exact: For a table of scores, ask for the best total on its examples.
        evidence: For reproducing papers, a threshold on the likelihood ratio to stop "top-two" with:
            "garivier-kaufmann" is ln(2t(K−1)/δ), and "heuristic" is ln((1 + ln t)/δ), which has no proof.
        seed: The same seed gives the same study, whatever `n_jobs` is.
        n_jobs: Threads to use.
    """
    if not isinstance(problem, Problem):
        raise ArmwiseError(
            f"problem must come from aw.problems, such as aw.problems.bernoulli(arms=10), not {problem!r}."
        )
    runs, n_jobs = whole_number("runs", runs, most=100_000_000), whole_number("n_jobs", n_jobs)
    timing, seeds = _timing(_length(goal) if budget is None else budget, batch, delay), Seeds(seed)
    model = problem.model if model is None else model
    definitions = {
        label: define(problem.arms, goal, model, policy, problem.examples, exact, evidence)
        for label, policy in _labelled(policies).items()
    }
    problem = problem.under(model)
    if problem.prompt and timing.batch + timing.delay_above + timing.delay_below > 1:
        raise ArmwiseError("Each action of this problem builds on the last outcome. Leave out batch and delay.")
    if problem.rewards is not None:
        model.check_many(problem.rewards)
    elif model.bounded and not model.coded:
        raise ArmwiseError(f"This problem's rewards have no bounds, so {model} does not suit it. Use Gaussian().")
    size = min(-(-runs // _SLICES), _LARGEST_SLICE)
    results = {}
    for label, definition in definitions.items():
        play = _Player(problem, definition, timing, seeds).play
        slices = Parallel(n_jobs, require="sharedmem")(
            delayed(play)(k, min(size, runs - start)) for k, start in enumerate(range(0, runs, size))
        )
        results[label] = Runs(*map(np.concatenate, zip(*slices, strict=True)))
    return Study(results)


class _Player(threading.local):
    """Each thread gets a bench of its own."""

    def __init__(self, problem: Problem, definition: Definition, timing: Timing, seeds: Seeds) -> None:
        self.problem, self.goal, self.seeds = problem, definition.setup.goal, seeds
        self.rng = seeds.policy()
        self.first_state = self.rng.bit_generator.state
        ledger = new_ledger(timing.most_waiting)
        engine, state = definition.engine(ledger, self.rng)
        world, world_state = packed(problem.world())
        starts = state.copy(), world_state.copy()
        self.marks = _marks(timing.budget) if definition.setup.earns else np.zeros(0, np.int64)
        sign, discount = -1.0 if self.goal.minimize else 1.0, getattr(self.goal, "discount", None) or 1.0
        held, states = np.zeros(len(ledger.arm)), (state, world_state)
        truth = world if isinstance(world, Truth) else Given()
        bench = Bench(engine, world, truth, timing, sign, discount, np.append(self.marks, -1), held, states, starts)
        self.box = boxed(bench, definition.setup.compiles)

    def play(self, k: int, runs: int) -> tuple[Any, ...]:
        generator: Any = self.rng.bit_generator
        generator.state = self.first_state
        generator.advance(k * 0x9E3779B97F4A7C15F39CC0605CEDC835)  # the step of NumPy's own `jumped`
        luck = self.seeds.world(k)
        means = self.problem.means(luck, runs)
        streams = luck.integers(2**64, size=(runs, self.problem.arms + 1), dtype=np.uint64)
        outcomes, curves = np.zeros((runs, 3), np.int64), np.zeros((runs, len(self.marks)))
        arguments = self.box, means, streams, outcomes, curves
        with np.errstate(over="ignore"):  # uncompiled, the streams' arithmetic warns that it wraps round
            compiled(run_trials, *arguments, nogil=True)(*arguments)
        samples, answer, decided = outcomes.T
        scores = -means if self.goal.minimize else means
        behind = scores.max(axis=1) - scores[np.arange(runs), answer]
        return samples, answer, decided == 1, behind <= self.goal.epsilon + 1e-12 * np.abs(scores).max(axis=1), curves


def _length(goal: Any) -> int:
    if not isinstance(goal, Earn):
        return 10_000_000
    if goal.horizon is None and goal.discount is None:
        raise ArmwiseError("This Earn has no horizon, so say how long a run is with budget=.")
    return goal.horizon or math.ceil(math.log(1e-4) / math.log(goal.discount or 0))


def _marks(length: int) -> Ints:
    """Where regret curves have their points: evenly on both a plain and a logarithmic axis."""
    return np.unique(np.r_[np.linspace(1, length, 50), np.geomspace(1, length, 30)].round().astype(np.int64))


def _timing(budget: Any, batch: Any, delay: Any) -> Timing:
    delays = delay if isinstance(delay, tuple | list) and len(delay) == 2 else (delay, delay)
    above, below = (whole_number("delay", steps, least=0, most=2**60) for steps in delays)
    timing = Timing(whole_number("budget", budget, most=2**60), whole_number("batch", batch, most=2**60), above, below)
    if timing.most_waiting > MOST_WAITING:
        raise ArmwiseError(f"batch and delay together keep more than {MOST_WAITING:,} rewards waiting, the limit.")
    return timing


def _labelled(policies: Any) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        labelled = dict(policies)
    else:
        listed = list(policies) if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
        labelled = {getattr(policy, "name", str(policy)): policy for policy in listed}
        if len(labelled) < len(listed):
            raise ArmwiseError("Two policies have the same name. Label them: policies={'label': policy, ...}.")
    if not labelled:
        raise ArmwiseError("policies is empty. Give at least one, such as 'auto'.")
    return labelled
