"""Take a core to another set of arms without reading its log, where each arm's state rests on its own rewards alone.

A policy's shortcuts depend on the path that led to them, so they start afresh. A replay starts them afresh at the same
moment, and so reaches the very same state.
"""

import numpy as np

from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.roster import Roster
from armwise.models.independent.posterior import Posterior
from armwise.numerics.compilation import call
from armwise.policies.earning.baselines import Dither, Lottery
from armwise.policies.earning.batching import Batcher
from armwise.policies.earning.horizon_index import Wary
from armwise.policies.earning.ids import Director
from armwise.policies.earning.index import Indexer
from armwise.policies.earning.knowledge_gradient import Gradient
from armwise.policies.earning.lines import Lines
from armwise.policies.earning.thompson import Sampler

# These keep nothing that they cannot work out again from the posterior and the board.
_MEMORYLESS = Batcher, Director, Dither, Gradient, Indexer, Lines, Lottery, Sampler, Wary
_COUNTERS = "asked", "heard", "newest", "folded", "batches", "changed"


def separable(core: Core) -> bool:
    """Wealth, a half-life, position effects and a prior that takes its scale from the data all tie arms together."""
    setup, engine = core.definition.setup, core.engine
    if not setup.earns or core.staged or setup.positions > 1 or setup.examples is not None:
        return False
    apart = type(engine.knowledge) is Posterior and not engine.knowledge.prior.pooled() and not setup.earn.half_life
    return apart and type(getattr(engine.policy, "inner", None)) in _MEMORYLESS


def can_carry(core: Core, roster: Roster) -> bool:
    """Only the log knows the rewards of an arm that returns."""
    return separable(core) and roster.positions == 1 and core.roster.retired <= roster.retired


def carry_to(core: Core, roster: Roster) -> None:
    """Give a separable core a new engine, after `advance`. Its old one is left as it was."""
    old, before = core.engine, core.roster
    core.restart(roster)
    new, staying = core.engine, np.intersect1d(before.slots, roster.slots, assume_unique=True)
    sources, targets = old.places[staying], new.places[staying]
    olds, news = (
        (*engine.belief[1:], *engine.knowledge.moments[1:], engine.board.pending, engine.board.received)
        for engine in (old, new)
    )
    for source, target in zip(olds, news, strict=True):
        target[targets] = source[sources]
    now = new.board.now
    for name in _COUNTERS:
        setattr(now, name, getattr(old.board.now, name))
    rows = np.arange(now.folded, now.asked) & core.mask
    waiting = new.ledger.arm[rows[np.isnan(new.ledger.reward[rows])]]
    now.rounds = new.board.received.sum() + np.count_nonzero(new.places[waiting] >= 0)
    call(steps.steer, core.box, core.batch(np.zeros((3, 0))))  # an empty batch has the policy look at every arm
