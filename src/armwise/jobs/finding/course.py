"""Where a search gets its decisions and leaves its rewards: in memory, or in storage that outlives it."""

import hashlib
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any

from armwise.errors import ConflictError, UnknownIdError
from armwise.experiment.decisions import Decision
from armwise.experiment.experiment import Experiment
from armwise.experiment.storing.notebook import Notebook
from armwise.jobs.finding.budget import Budget
from armwise.jobs.finding.examples import Examples
from armwise.results.wording import quoted

_REUSED_AT_ONCE = 2000  # stored scores in one commit


class Course:
    def __init__(self, experiment: Experiment, budget: Budget) -> None:
        self.experiment, self.budget = experiment, budget

    def next(self) -> Decision | None:
        """A decision whose call has been charged, if one is wanted and the budget allows it."""
        if not (self.budget.allows_call() and self.experiment.can_ask):
            return None
        decision = self.experiment.ask()
        self.budget.charge()
        return decision

    def charge_retry(self) -> None:
        self.budget.charge()

    def tell(self, decision: Decision, reward: float) -> None:
        self.experiment.tell(decision.id, reward)


class StoredCourse(Course):
    """A call's charge is stored before the call starts, so a crash cannot take the lifetime spend past the budget."""

    def __init__(
        self, experiment: Experiment, budget: Budget, arms: Mapping[Hashable, Any], examples: Examples | None
    ) -> None:
        super().__init__(experiment, budget)
        self._notebook, self._examples = Notebook(experiment), examples
        self._marked: set[int] = set()  # examples whose fingerprints are stored
        if experiment.reward_window or (examples is None) != (experiment.examples is None):
            kind = "has a reward window" if experiment.reward_window else "is on shared examples, and none are given"
            raise ConflictError(f"The stored experiment {experiment.name!r} {kind}. Use another name.")
        objects = {repr(name): _fingerprint(arm) for name, arm in arms.items()}
        for memo in self._notebook.memos():
            self._check(memo, objects, arms)
        pooled = not arms  # a pool's candidates never change
        with self._notebook.page():
            if not pooled and set(experiment.arms) != arms.keys():
                experiment.change_arms(add=list(arms), retire=[arm for arm in experiment.arms if arm not in arms])
            self._note(arms=objects, costs=budget.max_cost is not None)
        waiting, self._scores = self._notebook.past()
        self._scores = {} if pooled else self._scores
        self._waiting = [decision for decision in reversed(waiting) if pooled or decision.arm in arms]
        with self._notebook.page():
            for decision in waiting:
                if not pooled and decision.arm not in arms:
                    experiment.cancel(decision.id)

    def next(self) -> Decision | None:
        while not self.experiment.done:
            with self._notebook.page():
                if self._find_unpaid():
                    if not (self._waiting and self.budget.allows_call()):
                        return None
                    decision = self._waiting.pop()
                    self.budget.charge()
                    self._note(**self._mark(decision.example))
                    return decision
        return None

    def charge_retry(self) -> None:
        self.budget.charge()
        with self._notebook.page():
            self._note()

    def tell(self, decision: Decision, reward: float) -> None:
        with self._notebook.page():
            self.experiment.tell(decision.id, reward)
            if self.budget.max_cost is not None:
                self._note()

    def _find_unpaid(self) -> bool:
        """Tell stored scores until a decision needs a call or there is none. Return False if there may be more."""
        for _ in range(_REUSED_AT_ONCE):
            if self._waiting or not (self.experiment.can_ask and (self._scores or self.budget.allows_call())):
                return True
            decision = self.experiment.ask()
            reward = self._scores.pop((decision.arm, decision.example or 0), None) if self._scores else None
            if reward is None:
                self._waiting.append(decision)
            else:
                self.experiment.tell(decision.id, reward)
        return False

    def _note(self, **more: Any) -> None:
        self._notebook.write({"spent": str(self.budget.spent)} | more)

    def _mark(self, position: int | None) -> dict[str, Any]:
        if position is None or self._examples is None or position in self._marked:
            return {}
        self._marked.add(position)
        return {"example": [position, _fingerprint(self._examples.at(position))]}

    def _check(self, memo: dict[str, Any], objects: dict[str, str], arms: Mapping[Hashable, Any]) -> None:
        """Stored scores hold only for the arms and examples that they were paid for."""
        self.budget.spent = Fraction(memo["spent"])
        name, costs = self.experiment.name, self.budget.max_cost is not None
        if memo.get("costs", costs) != costs:
            unit = "counts calls, so leave max_cost out" if costs else "counts costs, so give max_cost"
            raise ConflictError(f"The budget of the search {name!r} {unit}, or use another name.")
        for arm in arms if "arms" in memo else ():
            if memo["arms"].get(repr(arm), objects[repr(arm)]) != objects[repr(arm)]:
                raise ConflictError(f"{quoted(arm)} has changed since {name!r} scored it. Give the new one a new name.")
        if "example" in memo and self._mark(memo["example"][0]).get("example", memo["example"]) != memo["example"]:
            raise ConflictError(
                f"Example {memo['example'][0]} is not the one that the search {name!r} scored. Give the same examples "
                "in the same order, or use another name."
            )


def stored_arms(storage: Any, name: str) -> tuple[Hashable, ...] | None:
    try:
        with Experiment.open(storage, name) as experiment:
            return experiment.arms
    except UnknownIdError:
        return None


def _fingerprint(value: Any) -> str:
    return hashlib.sha256(_content(value, 20).encode(errors="backslashreplace")).hexdigest()[:16]


def _content(value: Any, depth: int) -> str:
    """Text, numbers, and containers and arrays of them. Any other object is known by its type alone."""
    if hasattr(value, "tolist") and hasattr(value, "shape"):
        value = value.tolist()
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if depth and isinstance(value, Mapping):
        return str(sorted(_content(item, depth - 1) for item in value.items()))
    if depth and isinstance(value, list | tuple):
        return f"[{', '.join(_content(item, depth - 1) for item in value)}]"
    return type(value).__name__
