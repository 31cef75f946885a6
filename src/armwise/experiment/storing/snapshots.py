"""A core's state as bytes. A snapshot only saves time: one that does not fit is passed over, and the log is read."""

import hashlib
import json

import numpy as np

from armwise.experiment.core import Core
from armwise.experiment.replay import remember
from armwise.experiment.storing import damage
from armwise.numerics.sources import source_digest
from armwise.numerics.state import widened
from armwise.policies.own.policy import Own
from armwise.storage.stored_log import Snapshot, StoredLog

_STRETCH = 1 << 16


def take(core: Core) -> Snapshot:
    core.advance()
    state = json.dumps(core.terms).encode() + b"\n" + core.state.tobytes()
    return Snapshot(core.mark, _seal(core, core.mark, state), state)


def restore(core: Core, snapshot: Snapshot, log: StoredLog) -> bool:
    """Load a fresh core, with the rows that it has yet to fold."""
    if isinstance(core.definition.policy, Own):  # its state may be Python objects, and its code may have changed
        return False
    if snapshot.seal != _seal(core, snapshot.mark, snapshot.state):
        return False
    terms, _, state = snapshot.state.partition(b"\n")
    if terms != b"[]":
        core.begin(json.loads(terms))
    if len(state) != core.state.nbytes:
        core.begin([])
        return False
    core.state[:] = np.frombuffer(state, core.state.dtype)
    now, mark = core.engine.board.now, snapshot.mark
    core.asked = core.floor = int(now.folded)
    core.make_room(mark.asked - core.floor)
    core.asked, core.heard, core.first_event = mark
    if core.definition.policy.design == "allocations":
        core.unposted = int(now.allocations)
    head, log.mark = log.mark, mark
    try:
        for start in range(core.floor, core.asked, _STRETCH):
            ids = np.arange(start, min(start + _STRETCH, core.asked))
            damage.check_rows(core, rows := log.rows(ids))
            for name, column in rows._asdict().items():
                home = getattr(core.engine.ledger, name)
                home[ids & core.mask] = column if column.ndim == 1 else widened(column, home.shape[1])
        for event in log.splits(core.floor, core.asked):
            remember(core, event)
    finally:
        log.mark = head
    return True


def _seal(core: Core, mark: object, state: bytes) -> str:
    """The state's layout and meaning belong to one version of the code and one set of arms."""
    fit = f"{source_digest()} {mark} {len(core.roster.names)} {sorted(core.roster.retired)} {core.roster.positions}"
    return hashlib.sha256(fit.encode() + state).hexdigest()
