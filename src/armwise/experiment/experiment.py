"""An experiment whose loop the user runs."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from math import isnan
from typing import Any, NoReturn, Self

import numpy as np

from armwise.arms.pool_candidates import copied
from armwise.errors import ArmwiseError, whole_number
from armwise.experiment import asking, opening, settling, slates
from armwise.experiment.decisions import Blank, Decision, Decisions, Split
from armwise.experiment.keeper import Keeper
from armwise.experiment.readings import Readings
from armwise.experiment.seeds import Seeds
from armwise.log import CANCELLED, SPLIT
from armwise.models.model import PLAIN
from armwise.models.positions import MOST_POSITIONS
from armwise.numerics.state import Ints, widened
from armwise.scenes.catalog import cast_of
from armwise.scenes.scene import Cue

Storage = str | os.PathLike[str]


class Experiment(Readings):
    """Says what to try next, takes rewards in any order, and says when to stop.

    Threads may share one, and with `storage` so may processes and hosts. A call that is refused has changed nothing.

    Args:
        arms: Two or more names, or any other hashable values. Or a matrix of features, whose row numbers are the arms.
            Or a `Pool`. None if the goal lists them, as `BestMove` does.
        goal: A question, or `Earn()`. The default is `Best(delta=0.05)`.
        model: What rewards can be. The default is `Bounded(0, 1)`, or `Real()` for `BestQuantile`.
        policy: How arms are chosen: "auto", a name, or an object from `aw.policies`.
        reward_window: How long a decision waits for its reward, such as "24h". Then it gets `default_reward`, or 0.
        storage: A SQLite file, or a database URL. An experiment of this `name` there is resumed; an argument that is
            left out is then taken from it, and one that differs is an error.
        seed: The same seed and rewards give the same decisions.
        examples: How many examples the arms can be compared on. Each decision then names one by its position.
        exact: Ask for the best total on these very examples, under a scorer without noise.
        clock: Gives the time in seconds since 1970. For tests and replays.
    """

    def __init__(
        self,
        arms: Any,
        *,
        goal: Any = None,
        model: Any = None,
        policy: Any = "auto",
        reward_window: Any = None,
        default_reward: float | None = None,
        storage: Storage | None = None,
        name: str = "default",
        seed: int | None = None,
        examples: int | None = None,
        exact: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        chosen = None if isinstance(policy, str) and policy == "auto" else policy
        names, features, scene = cast_of(getattr(goal, "arms", None) or None if arms is None else arms, model)
        request = opening.Request(
            names, goal, model, chosen, seed, examples, exact or None, reward_window, default_reward, features, scene
        )
        self._hold(
            *(opening.start(request) if storage is None else opening.resume(request, storage, name)), name, clock
        )

    @classmethod
    def open(
        cls,
        storage: Storage,
        name: str = "default",
        *,
        policy: Any = None,
        arms: Any = None,
        clock: Callable[[], float] = time.time,
    ) -> Self:
        """Resume a stored experiment. `policy` and `arms` are needed only if they are code of your own."""
        experiment, scene = cls.__new__(cls), None if arms is None else cast_of(arms, None).scene
        experiment._hold(*opening.resume(opening.Request(policy=policy, scene=scene), storage, name), name, clock)
        return experiment

    def _hold(self, keeper: Keeper, seeds: Seeds, name: str, clock: Callable[[], float]) -> None:
        super().__init__(keeper, seeds, name, clock)
        self._lookup = None if keeper.core.stated else keeper.probabilities  # a stated NaN is final
        self._itemised = keeper.core.definition.setup.scene.items > 0
        plain = self.examples is self.reward_window is None and not (self._itemised or self.model.coded)
        # With this lock, `ask` and `tell` take short ways that suit a log in memory, where an id is its own row.
        self._lock = keeper.lock if plain and type(keeper) is Keeper else None
        self._clicks = set(filter(self.model.allows, (0.0, 1.0) if plain else ()))  # rewards that need no check

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "An Experiment cannot be pickled or copied. To use it in another process, give it storage= and call "
            "Experiment.open there. Its result() can be pickled."
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of idle database connections. Nothing is lost without it, and the experiment can still be used."""
        self._keeper.close()

    def transaction(self) -> AbstractContextManager[Any]:
        """Store all the calls in the block with one commit, at its end. Other workers wait until then.

        Act on its decisions only after that. A refused call leaves the others standing; any other error stores none.
        """
        return self._keeper.writing

    def ask(
        self,
        *,
        context: Any = None,
        arms: Any = None,
        eligible: Iterable[Any] | None = None,
        unit: Any = None,
        key: Any = None,
    ) -> Decision:
        """The arm to try next. Once a question is decided it is the answer, unless there are examples.

        Args:
            context: Under `Linear` or `Logistic`, what is known of this occasion, such as {"country": "DE", "age": 31}.
                Under `BestPerContext`, one of its contexts; without one, armwise chooses it.
            arms: Under those models, the rows of features to choose among this time.
            eligible: The only arms that may be chosen this time.
            unit: Who it is for. A unit that returns gets the same decision, so it counts once.
            key: Names this request, so that a retry gets the same decision.
        """
        if (lock := self._lock) is not None and context is arms is eligible is unit is key is None:
            try:  # `with` would add a tenth to a round. No signal is handled between this line and the next
                lock.acquire()
                core, now = self._keeper.core, self._clock
                if not core.staged:
                    decision: Decision = Blank()
                    decision.id = id = core.advance(1, now())
                    decision.arm = core.roster.names[core.arm[id]]
                    decision._probability, decision._lookup = core.probability[id], self._lookup
                    return decision
            finally:
                try:  # noqa: SIM105 (it costs nothing)
                    lock.release()
                except RuntimeError:  # Ctrl-C ended the wait for it
                    pass
        with self._keeper.writing:
            core, clock = self._keeper.core, self._now()
            if context is arms is eligible is unit is key is None and not core.staged:
                asking.require_asked(core, id := core.advance(1, clock))
                return self._decision(id)
            if eligible is unit is key is None and (usual := asking.decide_usual(self._keeper, context, arms, clock)):
                return usual
            ids = asking.decide(self._keeper, Cue(1, context, arms), clock, eligible, unit, key)
            return self._decision(int(ids[0]))

    def ask_many(
        self,
        n: int | None = None,
        *,
        context: Any = None,
        arms: Any = None,
        eligible: Iterable[Any] | None = None,
        key: Any = None,
    ) -> Decisions:
        """`n` decisions, or fewer if the examples run out. A data frame or a list of contexts gets one for each."""
        n = None if n is None and context is not None else whole_number("n", n, least=0, most=settling.MOST_ASKS)
        with self._keeper.writing:
            return self._decisions(asking.decide(self._keeper, Cue(n, context, arms), self._now(), eligible, None, key))

    def rank(
        self,
        k: int,
        *,
        context: Any = None,
        arms: Any = None,
        eligible: Iterable[Any] | None = None,
        unit: Any = None,
        key: Any = None,
    ) -> Decisions:
        """For `Earn`, a slate of `k` distinct arms, best first. Tell each decision's reward on its own.

        The effect of each position is learned. A decision's probability is its arm's chance of that position.
        """
        if type(k) is not int or not 0 < k <= MOST_POSITIONS:
            k = whole_number("k", k, most=MOST_POSITIONS)
        with self._keeper.writing:
            clock, usual = self._now(), context is arms is eligible is unit is key is None
            if usual and (slate := slates.rank_usual(self._keeper.core, k, clock, self._lookup)) is not None:
                return slate
            return self._decisions(slates.rank(self._keeper, k, Cue(1, context, arms), clock, eligible, unit, key))

    def tell(self, id: int, reward: Any) -> None:
        """Report a decision's reward. Reporting the same one again does nothing; a different one is an error."""
        if not ((type(reward) in PLAIN and reward in self._clicks) or self._itemised):
            reward = self.model.check(reward)
        if (lock := self._lock) is not None and type(id) is int:
            try:  # as in `ask`
                lock.acquire()
                core, clock = self._keeper.core, self._clock
                if 0 <= id < core.asked and isnan(core.reward[id]) and core.arm[id] != SPLIT:
                    core.told[id], core.arrival[core.heard] = clock(), id  # as `Core.settle`
                    core.reward[id], core.heard = reward, core.heard + 1
                    return
            finally:
                try:  # noqa: SIM105
                    lock.release()
                except RuntimeError:
                    pass
        with self._keeper.writing:
            settling.tell_one(self._keeper, id, reward, self._now())

    def tell_many(self, ids: Iterable[int], rewards: Iterable[Any]) -> None:
        """Report several rewards: all of them or, if any is refused, none."""
        if self._itemised:
            table = isinstance(rewards, np.ndarray) and rewards.ndim == 2
            values: Any = list(rewards if table else settling.listed("rewards", rewards))
        else:
            values = self.model.check_many(settling.listed("rewards", rewards))
        listed = settling.listed("ids", ids)
        if len(listed) != len(values):
            raise ArmwiseError(f"There are {len(listed):,} ids and {len(values):,} rewards. Give one reward for each.")
        with self._keeper.writing:
            settling.tell(self._keeper, listed, values, self._now())

    def cancel(self, id: int) -> None:
        """Withdraw a decision or split that was never used. The reason must not depend on the arm or its reward."""
        with self._keeper.writing:
            settling.cancel(self._keeper, id, self._now())

    def allocate(self, *, key: Any = None) -> Split:
        """Shares for a batch of traffic that is randomised elsewhere. Report the batch with `tell_totals`."""
        with self._keeper.writing:
            (id, weights), roster = asking.allocate(self._keeper, self._now(), key), self._keeper.core.roster
        shares = zip(roster.names, weights.tolist(), strict=False)
        return Split(
            id, {arm: share for slot, (arm, share) in enumerate(shares) if share or slot not in roster.retired}
        )

    def tell_totals(self, id: int, totals: Mapping[Any, tuple[float, ...]]) -> None:
        """Report all of a split's traffic as {arm: (count, total, sum of squares)}. Only Gaussian needs the last.

        Counts that the split could not plausibly have given are refused.
        """
        with self._keeper.writing:
            settling.tell_totals(self._keeper, id, totals, self._now())

    def add_arm(self, arm: Hashable) -> None:
        """Add an arm, or bring a retired one back. A decided question opens again."""
        self.change_arms(add=[arm])

    def retire_arm(self, arm: Hashable) -> None:
        """Stop using an arm. The evidence won against it is void, so arms that it had ruled out may come back."""
        self.change_arms(retire=[arm])

    def change_arms(self, *, add: Iterable[Hashable] = (), retire: Iterable[Hashable] = ()) -> None:
        """Add and retire several arms at once. δ holds for each set of arms. Shared examples start again."""
        add, retire = (list(settling.listed(name, arms)) for name, arms in (("add", add), ("retire", retire)))
        if (scene := self._keeper.core.first.setup.scene).rigid:
            raise ArmwiseError(f"{scene.rigid} Start a new experiment for other arms.")
        if not scene.named:
            raise ArmwiseError("These arms are not names, so they are fixed. To leave rows out, pass eligible= to ask.")
        if self.model.coded:
            raise ArmwiseError(f"{self.model} lists its arms, so they cannot change. Start a new experiment.")
        with self._keeper.writing:
            clock = self._now()
            core = self._keeper.core
            if (roster := core.roster.changed(add, retire)) != core.roster:
                self._keeper.check(roster)
                if self._order is not None:
                    ids = np.arange(core.floor, core.asked)
                    waiting = ids[np.isnan(core.rows(ids).reward)]
                    core.settle_many(waiting, np.full(len(waiting), CANCELLED), clock)
                self._keeper.change(roster)

    def warm_start(self, history: Any, *, arm: str | None = None, reward: str | None = None, most: int = 1000) -> None:
        """Steer by past rewards, from a file or data frame with a row for each. They never count as proof.

        `arm` and `reward` name its columns. An arm's history counts for at most `most` rewards, so that new ones can
        overrule it. Giving the same history again, as a restarted worker would, changes nothing.
        """
        from armwise.experiment.warm_start import read_history, steer

        with self._keeper.reading:
            core = self._keeper.core
        totals = read_history(core, history, arm, reward, most)
        with self._keeper.writing:
            self._now()
            steer(self._keeper, totals)

    def _decision(self, id: int) -> Decision:
        core = self._keeper.core
        if id < core.floor or not core.definition.setup.scene.listed:
            return self._decisions(np.array([id]))[0]
        row = id & core.mask
        example = None if self._order is None else int(self._order[core.tag[row] >> 1])
        return Decision(id, core.roster.names[core.arm[row]], core.probability[row], example, self._lookup)

    def _decisions(self, ids: Ints) -> Decisions:
        rows, core = self._keeper.rows(ids), self._keeper.core
        examples, scene = None if self._order is None else self._order[rows.tag >> 1], core.definition.setup.scene
        arms = scene.arms(core.roster.objects[rows.arm], details := widened(rows.detail, scene.details))
        arms = np.fromiter(map(copied, arms), object, len(arms)) if scene.pooled and len(arms) > 1 else arms
        positions = rows.tag if core.roster.positions > 1 else None
        return Decisions(ids, arms, rows.probability, examples, self._lookup, positions, scene.occasions(details))
