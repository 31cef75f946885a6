"""An experiment whose loop the user runs."""

import math
import operator
import threading
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.arms.names import arm_names
from armwise.errors import ArmwiseError, ConflictError, UnknownIdError, whole_number
from armwise.experiment.chances import Chances
from armwise.experiment.core import Core
from armwise.experiment.decisions import Decision, Decisions, Split, as_objects
from armwise.experiment.definition import define
from armwise.experiment.information import information_of
from armwise.experiment.ledger import CANCELLED, SPLIT
from armwise.experiment.reversals import Reversals
from armwise.experiment.seeds import Seeds
from armwise.experiment.totals import read_totals
from armwise.experiment.verdict import history_of, is_done, result_of
from armwise.models.model import Model
from armwise.numerics.state import Floats, Ints
from armwise.results.information import Information
from armwise.results.result import Result

if TYPE_CHECKING:
    import pandas as pd

MOST_ASKS = 10_000_000  # in one call


class Experiment:
    """Says what to try next, takes rewards in any order, and says when to stop. Threads may share one.

    A call that raises `ArmwiseError` has changed nothing.

    Args:
        arms: Two or more names, or any other hashable values.
        goal: A question, or `Earn()`. The default is `Best(delta=0.05)`.
        model: What rewards can be. The default is `Bounded(0, 1)`.
        policy: How arms are chosen: "auto", a name, or an object from `aw.policies`.
        seed: The same seed and rewards give the same decisions.
        examples: How many examples the arms can be compared on. Each decision then names one by its position.
        exact: Ask for the best total on these very examples, under a scorer without noise.
    """

    def __init__(
        self,
        arms: Iterable[Hashable],
        *,
        goal: Any = None,
        model: Any = None,
        policy: Any = "auto",
        seed: int | None = None,
        examples: int | None = None,
        exact: bool = False,
    ) -> None:
        self.arms = arm_names(arms)
        definition, seeds = define(len(self.arms), goal, model, policy, examples, exact), Seeds(seed)
        self.goal, self.model, self.policy = definition.setup.goal, definition.setup.model, definition.policy
        self.model.check_arms(self.arms)
        self._names = as_objects(self.arms)
        self._order = None if examples is None else seeds.examples().permutation(examples)
        self._core = Core(definition, seeds.policy())
        self._reversals = Reversals(self._core)
        self._lock = threading.Lock()
        self._lookup = Chances(self._core, self._lock).between

    def __repr__(self) -> str:
        return f"<Experiment: {len(self.arms):,} arms, {self.goal}, {self.model}, policy {self.policy.name!r}>"

    def ask(self) -> Decision:
        """The arm to try next. Once the question is decided it is the answer, unless there are examples."""
        core = self._core
        with self._lock:
            id = core.advance(1)
            example = None
            if self._order is not None:
                self._require_asked(id)
                example = int(self._order[core.tag[id] >> 1])
            return Decision(id, self.arms[core.arm[id]], core.probability[id], example, self._lookup)

    def ask_many(self, n: int) -> Decisions:
        """`n` decisions, or fewer if the examples run out."""
        n, core = whole_number("n", n, least=0, most=MOST_ASKS), self._core
        with self._lock:
            first = core.advance(n)
            if n > 0:
                self._require_asked(first)
            ledger, rows = core.engine.ledger, slice(first, core.asked)
            examples = None if self._order is None else self._order[ledger.tag[rows] >> 1]
            ids = np.arange(first, core.asked)
            return Decisions(
                ids, self._names[ledger.arm[rows]], ledger.probability[rows].copy(), examples, self._lookup
            )

    def tell(self, id: int, reward: float) -> None:
        """Report a decision's reward. Reporting the same one again does nothing; a different one is an error."""
        core, reward = self._core, self.model.check(reward)
        with self._lock:
            if type(id) is not int or not 0 <= id < core.asked or core.arm[id] == SPLIT:
                id = self._known(id, split=False)
            if (earlier := core.reward[id]) != earlier:
                if self.model.coded:
                    self._check_possible(np.array([id]), np.array([reward]))
                core.settle(id, reward)
            elif earlier != reward:
                raise _conflict(id, earlier, reward, self.model)

    def tell_many(self, ids: Iterable[int], rewards: Iterable[float]) -> None:
        """Report several rewards: all of them or, if any is refused, none."""
        core, values = self._core, self.model.check_many(_listed("rewards", rewards))
        listed = _listed("ids", ids)
        if len(listed) != len(values):
            raise ArmwiseError(f"There are {len(listed):,} ids and {len(values):,} rewards. Give one reward for each.")
        with self._lock:
            fresh = self._unheard(self._known_many(listed), values)
            if self.model.coded:
                self._check_possible(*fresh)
            core.settle_many(*fresh)

    def cancel(self, id: int) -> None:
        """Withdraw a decision or split that was never used. The reason must not depend on the arm or its reward."""
        core = self._core
        with self._lock:
            id = self._known(id, split=None)
            if math.isnan(core.reward[id]):
                core.settle(id, CANCELLED)
            elif core.reward[id] != CANCELLED:
                raise ConflictError(f"Id {id} already has its reward or totals, so it cannot be cancelled.")

    def allocate(self) -> Split:
        """Shares for a batch of traffic that is randomised elsewhere. Report the batch with `tell_totals`."""
        if self._order is not None:
            raise ArmwiseError("Totals cannot compare arms on shared examples. Use ask, or leave examples out.")
        if self.model.coded:
            raise ArmwiseError(f"{self.model} learns from each outcome, which totals lack. Use ask_many and tell_many.")
        with self._lock:
            id = self._core.split()
            return Split(id, dict(zip(self.arms, self._core.weights[id].tolist(), strict=True)))

    def tell_totals(self, id: int, totals: Mapping[Any, tuple[float, ...]]) -> None:
        """Report all of a split's traffic as {arm: (count, total, sum of squares)}. Bounded rewards may omit the last.

        Counts that the split could not plausibly have given are refused.
        """
        core = self._core
        with self._lock:
            id = self._known(id, split=True)
            table = read_totals(totals, self.arms, core.weights[id], self.model)
            if math.isnan(core.reward[id]):
                core.settle_totals(id, table)
            elif not np.array_equal(core.totals.get(id, ()), table):
                state = "has other totals" if id in core.totals else "was cancelled"
                raise ConflictError(f"Split {id} {state} already. Call allocate for each new batch.")

    @property
    def done(self) -> bool:
        """Whether the question is decided, the horizon is reached, or every example has been used and scored."""
        with self._lock:
            return is_done(self._core)

    @property
    def can_ask(self) -> bool:
        """Whether another decision could help: the question is open, and examples (if any) are left."""
        with self._lock:
            return not (is_done(self._core) or self._core.engine.board.now.exhausted)

    @property
    def arms_left(self) -> int:
        """How many arms are still being tested."""
        with self._lock:
            self._core.advance()
            board = self._core.engine.board
            return 1 if board.now.answer >= 0 else int(np.count_nonzero(board.open))

    def result(self) -> Result:
        """The verdict so far. Looking changes nothing, and the guarantee holds however often you look."""
        with self._lock:
            return result_of(self._core, self._names, self._order, self._reversals, self._lookup)

    def history(self) -> "pd.DataFrame":
        """A row for each decision, and for each arm of each split."""
        with self._lock:
            history = history_of(self._core, self._names, self._order, self._lookup)
        return history.frame()

    def information(self, *, variance: bool | None = None) -> Information:
        """For `Earn`, each arm's expected regret, information gain and chance of being best.

        `variance` chooses the variance form of the gain. By default it is used if the policy uses it.
        """
        with self._lock:
            return information_of(self._core, self._names, variance)

    def posterior(self) -> dict[Any, float]:
        """Under `Hypotheses`, the chance of each, by name."""
        with self._lock:
            self._core.advance()
            return self.model.describe(self._core.engine.knowledge)

    def _check_possible(self, ids: Ints, entries: Floats) -> None:
        self._core.advance()
        engine = self._core.engine
        self.model.check_possible(engine.knowledge, engine.ledger.arm[ids], entries)

    def _require_asked(self, id: int) -> None:
        if id == self._core.asked:
            reason = "is decided" if self._core.engine.board.now.answer >= 0 else "has handed out every example"
            raise ArmwiseError(f"There is nothing left to ask: the experiment {reason}. Check can_ask first.")

    def _known(self, id: Any, split: bool | None) -> int:
        """Return `id` as an int if it was handed out, for a split or not as required."""
        core = self._core
        whole = hasattr(id, "__index__") and not isinstance(id, bool)
        if not whole or not 0 <= (number := operator.index(id)) < core.asked:
            shown = id.item() if isinstance(id, np.generic) else id
            raise UnknownIdError(
                f"No decision or split has the id {shown!r}. Pass the .id of what ask or allocate gave."
            )
        if split is not None and split != (core.arm[number] == SPLIT):
            kind, method = ("decision", "tell") if split else ("split", "tell_totals")
            raise ArmwiseError(f"Id {number} belongs to a {kind}. Report it with {method}.")
        return number

    def _known_many(self, ids: Any) -> Ints:
        core = self._core
        if isinstance(ids, np.ndarray) or set(map(type, ids)) == {int}:
            numbers = np.asarray(ids)
            whole = numbers.dtype.kind == "i" and numbers.ndim == 1 and len(numbers) > 0
            if whole and numbers.min() >= 0 and numbers.max() < core.asked and not self._any_split(numbers):
                return numbers
        return np.array([self._known(id, split=False) for id in ids], np.int64)

    def _any_split(self, ids: Ints) -> bool:
        return bool(self._core.weights) and bool((self._core.engine.ledger.arm[ids] == SPLIT).any())

    def _unheard(self, ids: Ints, rewards: Floats) -> tuple[Ints, Floats]:
        """Drop repeats of rewards that are known, from earlier calls or from this one, and refuse conflicts."""
        earlier = self._core.engine.ledger.reward[ids]
        fresh = np.isnan(earlier)
        if not (ids[1:] > ids[:-1]).all():
            _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
            earlier = np.where(fresh, rewards[first][inverse], earlier)
            fresh &= first[inverse] == np.arange(len(ids))
        if fresh.all():
            return ids, rewards
        for k in np.flatnonzero(~fresh & (earlier != rewards))[:1]:
            raise _conflict(ids[k], earlier[k], rewards[k], self.model)
        return ids[fresh], rewards[fresh]


def _conflict(id: int, earlier: float, reward: float, model: Model) -> ConflictError:
    state = "was cancelled" if earlier == CANCELLED else f"already has the reward {model.show(earlier)}"
    return ConflictError(
        f"Decision {id} {state}, so it cannot take {model.show(reward)}. Each decision has one reward."
    )


def _listed(name: str, values: Any) -> Any:
    unsuited = isinstance(values, str | bytes | Mapping | set | frozenset)  # a set would pair them in any order
    if unsuited or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise ArmwiseError(f"{name} must be a list or a flat array, not {type(values).__name__}.")
    if isinstance(values, np.ndarray) and type(values) is not np.ndarray:
        return values.tolist()  # a masked entry becomes None, where asarray would uncover it
    return np.asarray(values) if hasattr(values, "__array__") else list(values)
