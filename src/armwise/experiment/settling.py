"""Check ids and rewards against the log, and settle them."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from armwise.durations import spoken
from armwise.errors import ArmwiseError, ConflictError, LateRewardError, UnknownIdError, at_most
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.splits import settle_split
from armwise.experiment.totals import read_totals
from armwise.log import CANCELLED, SPLIT, Rows
from armwise.numerics.state import Flags, Floats, Ints, widened

MOST_ASKS = 10_000_000  # in one call, and as many rewards


def listed(name: str, values: Any) -> Any:
    unsuited = isinstance(values, str | bytes | Mapping | set | frozenset)  # a set would pair them in any order
    if unsuited or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise ArmwiseError(f"{name} must be a list or a flat array, not {type(values).__name__}.")
    if isinstance(values, np.ndarray) and type(values) is not np.ndarray:
        return values.tolist()  # a masked entry becomes None, where asarray would uncover it
    return np.asarray(values) if hasattr(values, "__array__") else at_most(name, values, MOST_ASKS)


def tell(keeper: Keeper, given: Any, rewards: Any, clock: float) -> None:
    """Drop repeats of rewards that are known, from earlier calls or from this one, and refuse conflicts.

    `rewards` is a checked array or, in a scene with items, the user's own list.
    """
    core, model, scene = keeper.core, keeper.core.definition.setup.model, keeper.core.definition.setup.scene
    ids, rows = _known(keeper, given, split=False)
    if scene.items:
        rewards, items = scene.feedback(model, widened(rows.detail, scene.details), rewards)
    earlier, fresh = rows.reward, np.isnan(rows.reward)
    if not (ids[1:] > ids[:-1]).all():
        _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
        earlier = np.where(fresh, rewards[first][inverse], earlier)
        fresh &= first[inverse] == np.arange(len(ids))
    for k in np.flatnonzero(~fresh & (earlier != rewards))[:1]:
        expired = not math.isnan(rows.reward[k]) and _expired(core, rows, k)
        raise _conflict(core, ids[k], earlier[k], rewards[k], expired)
    if scene.items:
        _put_items(core, ids, items, widened(rows.items, scene.items), fresh, np.isnan(rows.reward))
    if model.coded:
        core.advance()
        model.check_possible(core.engine.knowledge, rows.arm[fresh], rewards[fresh])
    core.settle_many(ids[fresh], rewards[fresh], clock)


def tell_one(keeper: Keeper, id: Any, reward: Any, clock: float) -> None:
    """As `tell`, for one reward. A decision that is waiting needs none of the checks for repeats."""
    core, setup = keeper.core, keeper.core.definition.setup
    scene, model = setup.scene, setup.model
    row = id & core.mask if type(id) is int and core.floor <= id < core.asked else -1
    waiting = row >= 0 and core.arm[row] != SPLIT and math.isnan(core.reward[row])
    if not waiting or (model.coded and not model.always_possible(core.arm[row], reward)):
        tell(keeper, [id], [reward] if scene.items else np.array([reward], float), clock)
        return
    if scene.items:
        ledger = core.engine.ledger
        reward, ledger.items[row] = scene.outcome(model, ledger.detail[row], reward)
    core.settle(id, reward, clock)


def _put_items(core: Core, ids: Ints, items: Floats, earlier: Floats, fresh: Flags, waiting: Flags) -> None:
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    earlier = np.where(waiting[:, None], items[first][inverse], earlier)
    for k in np.flatnonzero(~np.isclose(earlier, items, 0, 0, equal_nan=True).all(axis=1))[:1]:
        raise ConflictError(f"Decision {ids[k]} already has that reward, with other items or another next state.")
    core.engine.ledger.items[ids[fresh] & core.mask] = items[fresh]


def cancel(keeper: Keeper, id: Any, clock: float) -> None:
    ids, rows = _known(keeper, [id], split=None)
    if math.isnan(rows.reward[0]):
        keeper.core.settle(int(ids[0]), CANCELLED, clock)
    elif rows.reward[0] != CANCELLED:
        state = "its window has ended" if _expired(keeper.core, rows, 0) else "it already has its reward or totals"
        raise ConflictError(f"Id {ids[0]} cannot be cancelled: {state}.")


def tell_totals(keeper: Keeper, given: Any, totals: Any, clock: float) -> None:
    core = keeper.core
    ids, rows = _known(keeper, [given], split=True)
    id, names = int(ids[0]), core.roster.names
    split, *told = (np.asarray(*event.data.values()) for event in keeper.log.splits(id, id + 1))
    table = read_totals(totals, names, np.pad(split, (0, len(names) - len(split))), core.definition.setup.model)
    if math.isnan(rows.reward[0]):
        settle_split(core, id, table, clock)
    elif not told or not np.array_equal(told[0], table[:, : told[0].shape[1]]):
        state = "has other totals" if told else "was cancelled"
        raise ConflictError(f"Split {id} {state} already. Call allocate for each new batch.")


def due(core: Core, clock: float) -> bool:
    """Whether a decision that is still silent has come to the end of its window."""
    window, id = core.definition.setup.window or math.inf, max(core.swept, core.floor)
    while id < core.asked and (core.arm[id & core.mask] == SPLIT or not math.isnan(core.reward[id & core.mask])):
        id += 1
    core.swept = id
    return id < core.asked and core.time[id & core.mask] + window <= clock


def expire(core: Core, clock: float) -> None:
    while due(core, clock):
        core.settle(core.swept, core.definition.default_reward, clock)


def _expired(core: Core, rows: Rows, k: int) -> bool:
    return bool(rows.arm[k] != SPLIT and rows.time[k] + (core.definition.setup.window or math.inf) <= rows.told[k])


def _known(keeper: Keeper, given: Any, split: bool | None) -> tuple[Ints, Rows]:
    """Ids that were handed out, for splits or not as required."""
    asked = keeper.core.asked
    ids = np.asarray(given) if isinstance(given, np.ndarray) or set(map(type, given)) == {int} else np.zeros(0)
    if ids.dtype.kind != "i" or len(ids) == 0 or ids.min() < 0 or ids.max() >= asked:
        ids = np.array([_handed_out(id, asked) for id in given], np.int64)
    ids = ids.astype(np.int64, copy=False)
    rows = keeper.rows(ids)
    if split is not None and (wrong := (rows.arm == SPLIT) != split).any():
        kind, method = ("decision", "tell") if split else ("split", "tell_totals")
        raise ArmwiseError(f"Id {ids[wrong][0]} belongs to a {kind}. Report it with {method}.")
    return ids, rows


def _handed_out(id: Any, asked: int) -> int:
    whole = hasattr(id, "__index__") and not isinstance(id, bool | np.ndarray)
    if not whole or not 0 <= operator.index(id) < asked:
        shown = id.item() if isinstance(id, np.generic) else id
        mistyped = isinstance(shown, str | bytes | float)
        advice = "An id is an int, so convert it." if mistyped else "Pass the .id of what ask or allocate gave."
        raise UnknownIdError(f"No decision or split has the id {shown!r:.80}. {advice}")
    return operator.index(id)


def _conflict(core: Core, id: int, earlier: float, reward: float, expired: bool) -> ConflictError:
    setup = core.definition.setup
    show = setup.model.show
    if expired and setup.window:
        return LateRewardError(
            f"The reward for decision {id} came after its window of {spoken(setup.window)}, so the decision counts as "
            f"{show(earlier)} and not {show(reward)}. If this is common, use a longer reward_window."
        )
    state = "was cancelled" if earlier == CANCELLED else f"already has the reward {show(earlier)}"
    return ConflictError(f"Decision {id} {state}, so it cannot take {show(reward)}. Each decision has one reward.")
