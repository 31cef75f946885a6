"""The loop behind `find`: ask, evaluate and tell, until the question is settled or something stops it."""

import asyncio
import dataclasses
from collections import deque
from concurrent.futures import Executor
from typing import Any, cast

from armwise.errors import ArmwiseError, PoolError, describe_error
from armwise.experiment.decisions import Decision
from armwise.goals.question import Question
from armwise.jobs.finding.course import Course
from armwise.jobs.finding.evaluation import EvaluationError, Scorer, describe_value, split_cost
from armwise.jobs.finding.interrupt import Interrupt
from armwise.jobs.finding.workers import Outcome, Workers
from armwise.results.result import Result
from armwise.results.wording import Labels, counted

# Evidence folds in the order of assignment, so nothing is learned past a slow call. Asks may run ahead of it by this
# many for each worker, or by this share of the asks before it, whichever is more.
AHEAD_PER_JOB = 4
AHEAD_SHARE = 0.05


@dataclasses.dataclass(slots=True)
class _Unsettled:
    position: int
    failures: int = 0


class Search:
    """One run. Only the calling thread touches the experiment.

    A failed decision is never cancelled, since failure may depend on the arm. It is retried, told `worst` if that is
    given, or left pending.
    """

    def __init__(
        self,
        course: Course,
        scorer: Scorer,
        interrupt: Interrupt,
        *,
        n_jobs: int,
        executor: Executor | None,
        retries: int,
        worst: float | None,
    ) -> None:
        self._course = course
        self._experiment = experiment = course.experiment
        core = experiment._keeper.core
        self._arms, self._labels = core.definition.setup.arms, Labels(core.roster.names)
        self._scorer = scorer
        self._budget = course.budget
        self._retries = retries
        self._worst = worst
        self._interrupt = interrupt
        self._workers = Workers(scorer, n_jobs, self._interrupt, executor)
        self._asked = 0
        self._unsettled: dict[int, _Unsettled] = {}  # by decision id, oldest first
        self._to_retry: deque[Decision] = deque()
        self._arms_left = experiment.arms_left
        self._failures = 0
        self._scored_worst = 0
        self._last_failure = ""
        self._last_error: BaseException | None = None
        self._fault: tuple[str, BaseException | None] | None = None

    def run(self) -> Result:
        try:
            self._evaluate()
        finally:
            last_outcomes = self._workers.close()
        for outcome in last_outcomes:
            self._take(outcome)
        all_failed = self._failures and len(self._unsettled) == self._asked
        if all_failed and self._worst is None and self._fault is None and not self._interrupt.requested:
            message = f"Every call failed until the budget ran out. The last error was from {self._last_failure}."
            self._fault = message, self._last_error
        result = self._result()
        if self._fault is not None:
            message, cause = self._fault
            raise EvaluationError(message, result) from cause
        return result

    def status(self) -> str:
        """One line on how far the run has come. Any thread may call this."""
        failed = f", {self._failures:,} failed" if self._failures else ""
        return f"{self._arms_left:,} of {self._arms:,} arms left, {self._budget}{failed}"

    def _evaluate(self) -> None:
        workers = self._workers
        while not self._interrupt.requested:
            if workers.running < workers.n_jobs and (decision := self._next_decision()) is not None:
                workers.start(decision)
            elif not workers.running:
                return
            elif outcome := workers.wait():
                self._take(outcome)

    def _next_decision(self) -> Decision | None:
        if self._fault is not None:
            return None
        if self._to_retry and not self._experiment.done:
            if not self._budget.allows_call():
                return None
            self._course.charge_retry()
            return self._to_retry.popleft()
        if (self._unsettled and self._too_far_ahead()) or (decision := self._ask()) is None:
            return None
        self._unsettled[decision.id] = _Unsettled(self._asked)
        self._asked += 1
        return decision

    def _ask(self) -> Decision | None:
        """A pool's function that raises is tried again, as a scorer is."""
        for attempts_left in range(self._retries, -1, -1):
            try:
                return self._course.next()
            except PoolError as error:
                if self._interrupt.requested:
                    break
                if not (attempts_left and error.__cause__):
                    self._fault = str(error), error.__cause__
                    break
        return None

    def _too_far_ahead(self) -> bool:
        oldest = next(iter(self._unsettled.values())).position
        return self._asked - oldest >= max(AHEAD_PER_JOB * self._workers.n_jobs, AHEAD_SHARE * oldest)

    def _take(self, outcome: Outcome) -> None:
        decision, value, error = outcome
        if error is None:
            self._take_value(decision, value)
        elif isinstance(error, KeyboardInterrupt) or self._interrupt.requested:
            # Ctrl-C also kills a scorer's child processes, so an error after it says nothing about the arm.
            self._interrupt.requested = True
        elif isinstance(error, Exception | asyncio.CancelledError):
            self._take_failure(decision, error)
        else:
            raise error

    def _take_value(self, decision: Decision, value: object) -> None:
        reward, within_max_cost = value, True
        try:
            if self._budget.max_cost is not None:
                reward, cost = split_cost(value)
                within_max_cost = self._budget.settle(cost)
            goal = cast(Question, self._experiment.goal)
            if isinstance(value, tuple) and self._budget.max_cost is None and not goal.next_states:
                raise ArmwiseError("Return one number, or pass max_cost to return (reward, cost).")
            reward = goal.checked(self._experiment.model, reward)
        except ArmwiseError as error:
            self._failures += 1
            self._refuse(decision, value, f"{error} To have a stray reply retried, make the call fail on it.")
            return
        self._tell(decision, reward)
        if not within_max_cost:
            reason = f"The cost is above max_cost={self._budget.max_cost}, which the budget relies on. Raise max_cost."
            self._refuse(decision, value, reason)

    def _take_failure(self, decision: Decision, error: BaseException) -> None:
        unsettled = self._unsettled[decision.id]
        unsettled.failures += 1
        self._failures += 1
        evaluation, cause = self._scorer.describe(decision, self._labels), describe_error(error)
        self._last_failure, self._last_error = f"{evaluation}: {cause}", error
        if self._experiment.done:
            return
        if unsettled.failures <= self._retries:
            self._to_retry.append(decision)
        elif self._worst is not None:
            self._scored_worst += 1
            self._tell(decision, self._worst)
        elif self._fault is None:
            message = (
                f"Scoring {evaluation} failed after {counted(unsettled.failures, 'attempt')}: {cause}. "
                "Fix the cause, allow more retries, or choose to score failures as worst."
            )
            self._fault = message, error

    def _refuse(self, decision: Decision, value: object, reason: str) -> None:
        if self._fault is None:
            evaluation = self._scorer.describe(decision, self._labels)
            self._fault = f"Scoring {evaluation} gave {describe_value(value)}. {reason}", None

    def _tell(self, decision: Decision, reward: Any) -> None:
        self._course.tell(decision, reward)
        del self._unsettled[decision.id]
        self._arms_left = self._experiment.arms_left

    def _result(self) -> Result:
        result = self._experiment.result()
        if self._fault is not None:
            result = dataclasses.replace(result, stopped="failed")
        elif not self._experiment.done:
            result = dataclasses.replace(result, stopped="interrupted" if self._interrupt.requested else "budget")
        notes = list(result.notes)
        if self._last_failure:
            notes.append(f"{counted(self._failures, 'call')} failed. The last error was from {self._last_failure}.")
        if self._scored_worst:
            notes.append(
                f"{counted(self._scored_worst, 'evaluation')} got the worst score, {self._worst:g}, by failing."
            )
        return dataclasses.replace(result, spent=float(self._budget.spent), failures=self._failures, notes=tuple(notes))
