"""What an experiment holds, and all that can be read of it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.arms.pool_candidates import copied
from armwise.experiment import settling, slates
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading.best_action import Estimate, estimated, rehearsal
from armwise.experiment.reading.confidence_set import confidence_set_of
from armwise.experiment.reading.contextual import coefficients
from armwise.experiment.reading.fitted import confidence_ellipsoid
from armwise.experiment.reading.inclusion import sparse_posterior
from armwise.experiment.reading.information import information_of
from armwise.experiment.reading.reversals import Reversals
from armwise.experiment.reading.verdict import effects_of, history_of, is_done, result_of
from armwise.experiment.seeds import Seeds
from armwise.models.features.ellipsoid import Ellipsoid
from armwise.results.confidence_set import ConfidenceSet
from armwise.results.information import Information
from armwise.results.result import Result
from armwise.scenes.contexts import Contexts
from armwise.scenes.pooled import Pooled
from armwise.scenes.segments import Segments
from armwise.storage.blocks import block

if TYPE_CHECKING:
    import pandas as pd


class Readings:
    """The half of `Experiment` that only looks."""

    def __init__(self, keeper: Keeper, seeds: Seeds, name: str, clock: Callable[[], float]) -> None:
        definition, setup = keeper.core.definition, keeper.core.definition.setup
        self.name, self.goal, self.model, self.policy = name, setup.goal, setup.model, definition.policy
        self.reward_window, self.examples = setup.window, setup.examples
        self._keeper, self._clock, self._reversals = keeper, clock, Reversals()
        self._order = None if setup.examples is None else seeds.examples().permutation(setup.examples)

    def __repr__(self) -> str:
        arms = self._keeper.core.definition.sampled.arms
        return f"<Experiment {self.name!r}: {arms:,} arms, {self.goal}, {self.model}, policy {self.policy.name!r}>"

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
        with self._after_windows():
            return is_done(self._keeper.core)

    @property
    def can_ask(self) -> bool:
        """Whether another decision could help: it is not done, and examples (if any) are left."""
        with self._after_windows():
            return not (is_done(core := self._keeper.core) or core.engine.board.now.exhausted)

    @property
    def arms_left(self) -> int:
        """How many arms are still being tested."""
        with self._after_windows():
            self._keeper.core.advance()
            board = self._keeper.core.engine.board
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

    def _now(self) -> float:
        """The time, once the windows that have ended by then are closed. Call it while writing."""
        clock = self._clock()
        if self.reward_window:
            settling.expire(self._keeper.core, clock)
        return clock

    def _after_windows(self) -> AbstractContextManager[Any]:
        """A block for reading. It takes the lock first only if windows have ended."""
        keeper = self._keeper
        if self.reward_window:
            with keeper.reading:
                due = settling.due(keeper.core, self._clock())
            if due:
                with keeper.writing:
                    self._now()
        return keeper.reading

    @block
    def _reading(self) -> Iterator[Core]:
        with self._after_windows():
            self._keeper.core.advance()
            yield self._keeper.core
