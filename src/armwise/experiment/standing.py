"""What an experiment would choose if it learned no more. It is all worked out on a copy."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment import asking, slates, splits, steps
from armwise.experiment.experiment import Experiment
from armwise.experiment.keeper import Keeper
from armwise.experiment.seating import dealer_for
from armwise.log import SPLIT
from armwise.numerics.compilation import compiled
from armwise.numerics.state import Flags, Floats
from armwise.policies.slates.dealer import Dealer
from armwise.scenes.contexts import Contexts
from armwise.scenes.scene import Cue

_TELLING = 20  # decisions that must agree, for a log to pass as this experiment's


class Standing:
    """An experiment, frozen. `fields` says of each field of its contexts whether it is a category."""

    def __init__(self, experiment: Experiment) -> None:
        self._keeper, self.name = experiment._keeper, experiment.name
        with self._keeper.reading:
            self._keeper.core.advance()
            self._twin = Keeper(self._keeper.core.fork())
        core = self._twin.core
        setup = core.definition.setup
        if not setup.scene.listed or setup.examples is not None:
            raise ArmwiseError(
                f"The experiment {experiment.name!r} does not choose from one list of arms for each visitor, so it "
                "cannot be backtested as it stands. Pass a function that gives its answer for a context."
            )
        known = setup.scene.fields if isinstance(setup.scene, Contexts) else {}
        self.fields = {name: field.codes is not None for name, field in known.items()}
        self.arms: tuple[Hashable, ...] = core.roster.active
        self.minimize, self.learned = setup.goal.minimize, core.heard > 0
        self._dealer: Dealer | None = None
        self._write: Any = None

    def made(self, decisions: Mapping[int, str]) -> bool:
        """Whether a log with these arms, by id, is by all appearances the experiment's own."""
        ids = np.array([id for id in decisions if 0 <= id < self._twin.core.asked], int)
        if len(ids) < _TELLING:
            return False
        with self._keeper.reading:
            slots, names = self._keeper.rows(ids).arm.tolist(), self._keeper.core.roster.names
        return all(slot != SPLIT and str(names[slot]) == decisions[id] for id, slot in zip(ids, slots, strict=True))

    def read(self, contexts: list[dict[Any, Any]]) -> Floats:
        """The detail of each context. This comes before any shares are asked for."""
        core = self._twin.core
        if not core.staged:
            return np.zeros((len(contexts), 0))
        staging = core.definition.setup.scene.read(Cue(None, contexts), core.definition.setup.model, core.asked)
        asking.stage(self._twin, staging._replace(details=staging.details[:1]))
        return staging.details

    def shares(self, detail: Floats, eligible: Flags) -> Floats:
        """Each arm's chance in this context or, if there are no contexts, its share of the next split."""
        core = self._twin.core
        if earns := core.definition.setup.earns:
            core.engine.detail[:], core.engine.board.eligible[:] = detail, eligible
        if not (earns and core.staged):
            return splits.shares_among(core, eligible)
        weights = np.zeros(len(eligible))
        self._write = self._write or compiled(steps.write_shares, core.box, weights)
        self._write(core.box, weights)
        return weights

    def slates(self, detail: Floats, eligible: Flags, k: int, draws: int) -> Floats:
        """A row for each of `k` positions: each arm's share of it in so many slates."""
        core, counts = self._twin.core, np.zeros((k, len(eligible)))
        if self._dealer is None:
            slates.require_rankable(core)
            self._dealer = dealer_for(core.definition.policy, core.engine)
        core.engine.detail[:], core.engine.board.eligible[:] = detail, eligible
        k = min(k, int(eligible.sum()))
        for _ in range(draws):
            self._dealer.deal(k)
            counts[np.arange(k), self._dealer.slate[:k]] += 1
        return counts / draws
