"""An experiment whose loop the user runs."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from math import isnan
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from armwise.arms.pool_candidates import copied
from armwise.errors import ArmwiseError, whole_number
from armwise.experiment import asking, opening, settling, slates
from armwise.experiment.core import Core
from armwise.experiment.decisions import Decision, Decisions, Split
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading.best_action import Estimate, estimated, rehearsal
from armwise.experiment.reading.confidence_set import confidence_set_of
from armwise.experiment.reading.contextual import coefficients
from armwise.experiment.reading.fitted import confidence_ellipsoid
from armwise.experiment.reading.inclusion import sparse_posterior
from armwise.experiment.reading.information import information_of
from armwise.experiment.reading.reversals import Reversals
from armwise.experiment.reading.verdict import effects_of, history_of, is_done, result_of
from armwise.experiment.replay import apply
from armwise.experiment.seeds import Seeds
from armwise.log import CANCELLED, SPLIT, Event
from armwise.models.features.ellipsoid import Ellipsoid
from armwise.models.positions import MOST_POSITIONS
from armwise.numerics.state import Ints, widened
from armwise.results.confidence_set import ConfidenceSet
from armwise.results.information import Information
from armwise.results.result import Result
from armwise.scenes.catalog import cast_of
from armwise.scenes.contexts import Contexts
from armwise.scenes.pooled import Pooled
from armwise.scenes.scene import Cue
from armwise.scenes.segments import Segments
from armwise.storage.blocks import block

if TYPE_CHECKING:
    import pandas as pd

MOST_ASKS = 10_000_000  # in one call

Storage = str | os.PathLike[str]


class Experiment:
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
        definition, setup = keeper.core.definition, keeper.core.definition.setup
        self.name, self.goal, self.model, self.policy = name, setup.goal, setup.model, definition.policy
        self.reward_window, self.examples = setup.window, setup.examples
        self._keeper, self._clock = keeper, clock
        self._lookup = None if keeper.core.stated else keeper.probabilities  # a stated NaN is final
        self._order = None if setup.examples is None else seeds.examples().permutation(setup.examples)
        self._reversals, self._itemised = Reversals(), setup.scene.items > 0

    def __repr__(self) -> str:
        arms = self._keeper.core.definition.sampled.arms
        return f"<Experiment {self.name!r}: {arms:,} arms, {self.goal}, {self.model}, policy {self.policy.name!r}>"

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
        keeper = self._keeper
        with keeper.writing:
            core, clock = keeper.core, self._clock()
            if self.reward_window:
                settling.expire(core, clock)
            if not (context is arms is eligible is unit is key is self._order is None) or core.staged:
                return self._decision(asking.decide(keeper, Cue(1, context, arms), clock, eligible, unit, key))
            id = core.advance(1, clock)
            row = id & core.mask
            return Decision(id, core.roster.names[core.arm[row]], core.probability[row], None, self._lookup)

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
        n = None if n is None and context is not None else whole_number("n", n, least=0, most=MOST_ASKS)
        with self._writing() as clock:
            return self._decisions(asking.decide(self._keeper, Cue(n, context, arms), clock, eligible, None, key))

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
        k = whole_number("k", k, most=MOST_POSITIONS)
        with self._writing() as clock:
            return self._decisions(slates.rank(self._keeper, k, Cue(1, context, arms), clock, eligible, unit, key))

    def tell(self, id: int, reward: Any) -> None:
        """Report a decision's reward. Reporting the same one again does nothing; a different one is an error."""
        if self._itemised:
            with self._writing() as clock:
                settling.tell_items(self._keeper, id, reward, clock)
            return
        keeper, model = self._keeper, self.model
        reward = model.check(reward)
        with keeper.writing:
            core, clock = keeper.core, self._clock()
            if self.reward_window:
                settling.expire(core, clock)
            row = id & core.mask if type(id) is int and core.floor <= id < core.asked and not model.coded else -1
            if row >= 0 and core.arm[row] != SPLIT and isnan(core.reward[row]):
                core.settle(id, reward, clock)
            else:
                settling.tell(keeper, [id], np.array([reward]), clock)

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
        with self._writing() as clock:
            settling.tell(self._keeper, listed, values, clock)

    def cancel(self, id: int) -> None:
        """Withdraw a decision or split that was never used. The reason must not depend on the arm or its reward."""
        with self._writing() as clock:
            settling.cancel(self._keeper, id, clock)

    def allocate(self, *, key: Any = None) -> Split:
        """Shares for a batch of traffic that is randomised elsewhere. Report the batch with `tell_totals`."""
        with self._writing() as clock:
            (id, weights), roster = asking.allocate(self._keeper, clock, key), self._keeper.core.roster
        shares = zip(roster.names, weights.tolist(), strict=False)
        return Split(
            id, {arm: share for slot, (arm, share) in enumerate(shares) if share or slot not in roster.retired}
        )

    def tell_totals(self, id: int, totals: Mapping[Any, tuple[float, ...]]) -> None:
        """Report all of a split's traffic as {arm: (count, total, sum of squares)}. Only Gaussian needs the last.

        Counts that the split could not plausibly have given are refused.
        """
        with self._writing() as clock:
            settling.tell_totals(self._keeper, id, totals, clock)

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
        with self._writing() as clock:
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
        from armwise.experiment.warm_start import read_history

        with self._keeper.reading:
            core = self._keeper.core
        if core.staged:
            raise ArmwiseError("warm_start takes arms and rewards alone, which is too little for this experiment.")
        table = read_history(core, history, arm, reward, most)
        with self._writing():
            keeper, key = self._keeper, asking.digest_key("warm start", table)
            if keeper.recall(key) is None:
                keeper.state_all()
                keeper.core.advance()
                apply(keeper.core, Event(keeper.core.asked, keeper.core.heard, "warm start", {"table": table}))
                keeper.core.keys[key] = 0, 0

    @property
    def arms(self) -> tuple[Hashable, ...]:
        """The arms in play or, of a pool, the candidates drawn so far."""
        with self._keeper.reading:
            if isinstance(scene := self._keeper.core.definition.setup.scene, Pooled):
                return tuple(map(copied, scene.drawn.values()))
            return scene.options if isinstance(scene, Segments) else self._keeper.core.roster.active

    @property
    def done(self) -> bool:
        """Whether the question is decided, the horizon is reached, or every example has been used and scored."""
        with self._reading() as core:
            return is_done(core)

    @property
    def can_ask(self) -> bool:
        """Whether another decision could help: it is not done, and examples (if any) are left."""
        with self._reading() as core:
            return not (is_done(core) or core.engine.board.now.exhausted)

    @property
    def arms_left(self) -> int:
        """How many arms are still being tested."""
        with self._reading() as core:
            board = core.engine.board
            return 1 if board.now.answer >= 0 else int(np.count_nonzero(board.open))

    def result(self) -> Result:
        """The verdict so far. Looking changes nothing, and the guarantee holds however often you look."""
        with self._reading() as core, slates.best_fit(core):
            return result_of(self._keeper, self._order, self._reversals)

    def history(self, *, times: bool = False) -> "pd.DataFrame":
        """A row for each decision, and for each arm of each split. With `times`, when it was asked and told."""
        with self._reading():
            history = history_of(self._keeper, self._order)
        return history.frame(times)

    def position_effects(self) -> "pd.DataFrame":
        """What each position of a slate does to a reward, against position 0, with a rough 95% interval.

        It multiplies a rate, a count or a time. It is added to a Gaussian reward, or to x·θ.
        """
        import pandas as pd

        with self._reading() as core, slates.best_fit(core):
            return pd.DataFrame(effects_of(core))

    def information(self, *, variance: bool | None = None) -> Information:
        """For `Earn`, each arm's expected regret, information gain and chance of being best.

        `variance` chooses the variance form of the gain. By default it is used if the policy uses it.
        """
        with self._reading() as core, slates.best_fit(core):
            return information_of(core, core.roster.objects[core.roster.slots], variance)

    def confidence_set(self, *, delta: float | None = None) -> ConfidenceSet:
        """Under `Hypotheses`, those near the least-squares fit. `delta` is by default the policy's, or else 0.05."""
        with self._reading() as core:
            return confidence_set_of(core, delta)

    def ellipsoid(self, delta: float = 0.05, norm: float | None = None) -> Ellipsoid:
        """For arms with features, a set that holds θ at all times with chance 1 − `delta`. See `policies.OFUL`."""
        with self._reading() as core, slates.best_fit(core):
            return confidence_ellipsoid(core, delta, norm)

    def estimate_probability(self, id: int, draws: int = 1000) -> Estimate:
        """For a set with an optimiser, the chance that a decision's action had: a `value` and its `standard_error`.

        The log is replayed to that moment, and the policy chooses so many times. The experiment does not change.
        """
        with self._reading():
            twin = rehearsal(self._keeper, id)
        return estimated(*twin, draws)

    def posterior(self) -> dict[Any, Any]:
        """Under `Hypotheses`, the chance of each, by name. With features, θ's "mean" and "covariance".

        Under `SparseLinear`, each feature's chance of mattering is in "inclusion", and "r_hat" says how well it mixed.
        """
        with self._reading() as core, slates.best_fit(core):
            core.definition.setup.scene.require_features()
            if isinstance(core.definition.setup.scene, Contexts) and not self.model.sparse:
                return coefficients(core)
            return sparse_posterior(core) if self.model.sparse else self.model.describe(core.engine.knowledge)

    @block
    def _writing(self) -> Iterator[float]:
        with self._keeper.writing:
            clock = self._clock()
            if self.reward_window:
                settling.expire(self._keeper.core, clock)
            yield clock

    @block
    def _reading(self) -> Iterator[Core]:
        """A reader takes the lock only if windows have ended."""
        keeper = self._keeper
        if self.reward_window:
            with keeper.reading:
                due = settling.due(keeper.core, self._clock())
            if due:
                with self._writing():
                    pass
        with keeper.reading:
            keeper.core.advance()
            yield keeper.core

    def _decision(self, ids: Ints) -> Decision:
        core = self._keeper.core
        if (id := int(ids[0])) < core.floor or self._order is not None or not core.definition.setup.scene.listed:
            return self._decisions(ids)[0]
        row = id & core.mask
        return Decision(id, core.roster.names[core.arm[row]], core.probability[row], None, self._lookup)

    def _decisions(self, ids: Ints) -> Decisions:
        rows, core = self._keeper.rows(ids), self._keeper.core
        examples, scene = None if self._order is None else self._order[rows.tag >> 1], core.definition.setup.scene
        arms = scene.arms(core.roster.objects[rows.arm], details := widened(rows.detail, scene.details))
        arms = np.fromiter(map(copied, arms), object, len(arms)) if scene.pooled and len(arms) > 1 else arms
        positions = rows.tag if core.roster.positions > 1 else None
        return Decisions(ids, arms, rows.probability, examples, self._lookup, positions, scene.occasions(details))
