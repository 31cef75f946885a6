"""Find the best arm, with armwise running the loop."""

import inspect
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal

from armwise.arms.features import read_arms
from armwise.errors import ArmwiseError, whole_number
from armwise.experiment.experiment import Experiment, Storage
from armwise.experiment.opening import briefly
from armwise.experiment.pools.definition import for_budget
from armwise.experiment.pools.pool import Pool
from armwise.goals.earn import Earn
from armwise.goals.question import Question
from armwise.jobs.executors import MOST_JOBS, executor_of
from armwise.jobs.finding.budget import Budget
from armwise.jobs.finding.course import Course, StoredCourse, stored_arms
from armwise.jobs.finding.evaluation import Scorer
from armwise.jobs.finding.examples import by_position
from armwise.jobs.finding.interrupt import Interrupt
from armwise.jobs.finding.progress import live_progress
from armwise.jobs.finding.search import Search
from armwise.models.model import Model
from armwise.policies.catalog import budgeted
from armwise.policies.policy import Strategy
from armwise.results.result import Result
from armwise.scenes.catalog import cast_of


def find(
    arms: Iterable[Hashable] | Mapping[Any, Any] | Pool | None,
    score: Callable[..., Any],
    *,
    examples: Iterable[Any] | None = None,
    exact: bool = False,
    goal: Question | None = None,
    model: Model | None = None,
    policy: str | Strategy = "auto",
    budget: float | None = None,
    max_cost: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    retries: int = 2,
    on_failure: Literal["stop", "worst"] = "stop",
    progress: bool | None = None,
    storage: Storage | None = None,
    name: str = "default",
    seed: int | None = None,
) -> Result:
    """Name the best arm with a stated chance of error, calling `score` as few times as possible.

    Args:
        arms: The options, or a mapping from names to objects: `score` gets the object and the result shows the name.
            Or a `Pool`, for `TopFraction`. None if the goal lists them, as `BestMove` does.
            Under `Linear`, a matrix of features: `score` gets a row's number.
        score: `score(arm)`, or `score(arm, example)` with examples. Plain or async. It returns a reward, or
            `(reward, cost)` with `max_cost`. Under `BestPerContext` it is `score(arm, context)`.
        examples: A sequence, array, Series or data frame (read by row). The arms are compared on the same examples,
            in a shuffled order, and no pair of arm and example is scored twice.
        exact: Ask for the best total on these very examples, under a scorer without noise. Otherwise they stand for
            future examples, and running out of them leaves the question undecided.
        goal: The question. The default is `Best(delta=0.05)`.
        model: What rewards can be. The default is `Bounded(0, 1)`, or `Real()` for `BestQuantile`.
        policy: How the next arm is chosen.
        budget: The most calls to make or, with `max_cost`, the most to spend. Running and failed calls count.
        max_cost: The most that one call can cost. It is also the charge for a call that reports nothing.
        n_jobs: Calls at once: in threads for a plain function, on one event loop for an async one. With 1, a plain
            function runs in the calling thread. The default is 1 or, with an executor, the number of processors.
        executor: Where a plain function runs instead: a `concurrent.futures` executor or a Dask client. It stays open.
        retries: Further attempts at an evaluation that raises.
        on_failure: After those, "stop" the run, or give the evaluation the model's "worst" reward.
        progress: Show a live line on standard error. By default, in a terminal or a notebook.
        storage: A SQLite file or a database URL, to keep every evaluation in. A search of this `name` there is
            resumed, with these arms and with `budget` as its lifetime total.
        seed: With `n_jobs=1`, the same seed and rewards give the same run.

    Returns:
        The result, whose `stopped` is "decided", "examples", "budget" or, after Ctrl-C, "interrupted".

    Raises:
        EvaluationError: An evaluation kept failing, or gave an unusable value. Its `result` keeps what was learned.
        ArmwiseError: An argument is wrong. Nothing has been evaluated.
    """
    if on_failure not in ("stop", "worst"):
        raise ArmwiseError(f'on_failure must be "stop" or "worst", not {on_failure!r}.')
    if storage is None and name != "default":
        raise ArmwiseError(f"name={name!r:.80} would keep nothing without storage. Give storage= too, or leave it out.")
    arms = getattr(goal, "arms", ()) if arms is None else arms
    indexed = None if examples is None else by_position(examples)
    scorer = Scorer(score, arms if isinstance(arms, Mapping) else None, indexed, bool(getattr(goal, "segments", ())))
    allowance = Budget(budget, max_cost)
    executor = executor_of(executor)
    if executor and inspect.iscoroutinefunction(score):
        raise ArmwiseError("An async function runs on an event loop. Leave executor out, and set n_jobs.")
    if n_jobs is None:
        n_jobs = (os.cpu_count() or 1) if executor else 1
    n_jobs, retries = whole_number("n_jobs", n_jobs, most=MOST_JOBS), whole_number("retries", retries, least=0)
    pool = cast_of(arms, model).scene if isinstance(arms, Pool) else None
    names, features = ((), None) if isinstance(arms, Pool) else read_arms(arms, getattr(model, "featured", False))
    interrupt = Interrupt()
    # Building the experiment loads or compiles machine code, and LLVM's callbacks would swallow a KeyboardInterrupt.
    with interrupt.listening(), briefly():
        size = None if indexed is None else indexed.size
        earlier = None if storage is None else stored_arms(storage, name)
        if earlier is None:
            _require_bound(budget, examples, goal)
            policy = budgeted(for_budget(pool, goal, policy, allowance.calls, examples), allowance.calls)
        settings: dict[str, Any] = {"goal": goal, "model": model, "policy": policy, "examples": size, "exact": exact}
        experiment = Experiment(
            arms if features or pool else earlier or names, storage=storage, name=name, seed=seed, **settings
        )
        _require_bound(budget, examples, experiment.goal)
        if on_failure == "worst" and experiment.goal.next_states:
            raise ArmwiseError('A failed call has no next state, so this goal cannot use on_failure="worst".')
        worst = experiment.model.worst(experiment.goal.minimize) if on_failure == "worst" else None
        objects = {arm: arms[arm] if isinstance(arms, Mapping) else arm for arm in names}
        course = (
            Course(experiment, allowance) if storage is None else StoredCourse(experiment, allowance, objects, indexed)
        )
        search = Search(course, scorer, interrupt, n_jobs=n_jobs, executor=executor, retries=retries, worst=worst)
        with experiment, live_progress(search.status, progress):
            return search.run()


def _require_bound(budget: float | None, examples: object, goal: object) -> None:
    if isinstance(goal, Earn):
        raise ArmwiseError("find answers a question, such as Best. To earn, use Experiment(arms, goal=Earn()).")
    if budget is None and examples is None and (goal is None or (isinstance(goal, Question) and goal.epsilon == 0)):
        raise ArmwiseError(
            "Nothing bounds this run, so two equal arms would be evaluated for ever. "
            "Give a budget, examples, or an epsilon above 0."
        )
