"""Start an experiment, or resume a stored one if it is the one that was asked for."""

import dataclasses
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from armwise.arms.features import Features
from armwise.durations import seconds, spoken
from armwise.errors import ArmwiseError, ConflictError, UnknownIdError, damaged
from armwise.experiment.core import Core
from armwise.experiment.definition import Definition, define
from armwise.experiment.keeper import Keeper
from armwise.experiment.roster import Roster
from armwise.experiment.seeds import Seeds
from armwise.experiment.storing import records
from armwise.numerics.patience import hurry
from armwise.policies.catalog import budgeted, resolve
from armwise.results.wording import quoted
from armwise.scenes import catalog
from armwise.scenes.pooled import Pooled
from armwise.scenes.scene import Scene

_brief = ContextVar("brief", default=False)


@dataclass(frozen=True)
class Request:
    """A user's arguments. Those that are None are left to the defaults, or to what is stored."""

    arms: tuple[Hashable, ...] | None = None
    goal: Any = None
    model: Any = None
    policy: Any = None
    seed: Any = None
    examples: Any = None
    exact: Any = None
    reward_window: Any = None
    default_reward: Any = None
    features: Features | None = None
    scene: Scene | None = None


@contextmanager
def briefly() -> Iterator[None]:
    """An experiment that is opened in here may begin as plain Python, since its job can pause later to compile.

    Any other compiles at once, so that it does not stall in the middle of live traffic.
    """
    token = _brief.set(True)
    try:
        yield
    finally:
        _brief.reset(token)


def start(request: Request) -> tuple[Keeper, Seeds]:
    core, seeds = _first_core(request, stored=False)
    return Keeper(core), seeds


def resume(request: Request, storage: Any, name: str) -> tuple[Keeper, Seeds]:
    """Open the experiment called `name`. If there is none and the request has arms, create it."""
    from armwise.experiment.storing.stored import StoredKeeper, generator_text
    from armwise.storage import directory
    from armwise.storage.database import Database

    directory.checked_name(name)
    database = None
    try:
        found = directory.entries(database := Database(storage, create=False), name)
    except UnknownIdError:
        if request.arms is None:
            raise
        found = []
    if database and not found and request.arms is None:
        names = ", ".join(quoted(entry.name) for entry in directory.entries(database)[:20]) or "none"
        raise UnknownIdError(f"{database.label} has no experiment called {name!r}. It has: {names}.")
    if not found:
        core, seeds = _first_core(request, stored=True)
        record = _record(core, seeds, request.arms or ()) | (
            {"features": request.features.record()} if request.features else {}
        )
        record |= (
            {"scene": (core.first.setup.scene if request.scene.pooled else request.scene).record()}
            if request.scene
            else {}
        )
        database = database or Database(storage, create=True)
        directory.create(database, name, record, generator_text(core.rng))
        found = directory.entries(database, name)
    assert database is not None
    try:
        stored = _stored_request(found[0].definition, request)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged("its definition cannot be read") from error
    core, seeds = _first_core(stored, stored=True)
    _require_same(request, stored, core.definition, name)
    own = any(found[0].definition[part]["kind"] == records.OWN for part in ("model", "policy"))
    keeper = StoredKeeper(core, database, found[0].id, snapshotting=not own, brief=_brief.get())
    with keeper.reading:
        if request.arms is not None:
            entries = core.first.setup.scene.entries
            _require_arms(entries(request.arms), entries(stored.arms or ()), keeper.core.roster, name)
    keeper.renew_snapshot()
    return keeper, seeds


def _first_core(request: Request, stored: bool) -> tuple[Core, Seeds]:
    arms, policy, window = (
        request.arms or (),
        "auto" if request.policy is None else request.policy,
        request.reward_window,
    )
    window = None if window is None else seconds("reward_window", window)
    scene = catalog.first_scene(catalog.Cast(arms, request.features, request.scene), request.model, request.goal)
    seeds = Seeds(request.seed)
    if not _brief.get():
        hurry()
    if isinstance(scene, Pooled):
        scene = dataclasses.replace(scene, entropy=seeds.entropy)
    settings = request.goal, request.model, policy, request.examples, request.exact
    definition = define(scene.entries(arms), *settings, window=window, scene=scene)
    if request.features is not None:
        definition = definition.on(request.features.columns)
    if scene.plain:
        definition.setup.model.check_arms(arms)
    definition = dataclasses.replace(definition, default_reward=_default_reward(request, definition))
    roster = Roster(tuple(definition.setup.names) if scene.pooled else scene.entries(arms))
    return Core(definition, roster, seeds.policy(), stated=stored or window is not None or scene.pooled), seeds


def _default_reward(request: Request, definition: Definition) -> Any:
    model, given = definition.setup.model, request.default_reward
    if request.reward_window is None:
        if given is not None:
            raise ArmwiseError("default_reward is given when a reward_window ends. Set one, or leave it out.")
        return math.nan
    if model.coded:
        raise ArmwiseError(f"{model} needs each decision's outcome, so it takes no reward_window.")
    if given is None and not model.allows(0.0):
        raise ArmwiseError(f"Under {model} silence cannot count as 0. Say what it is worth with default_reward=.")
    return model.check(0.0 if given is None else given)


def _record(core: Core, seeds: Seeds, arms: tuple[Hashable, ...]) -> dict[str, Any]:
    definition, setup = core.definition, core.definition.setup
    parts = {"goal": setup.goal, "model": setup.model, "policy": definition.policy}
    return {name: records.part_record(part) for name, part in parts.items()} | {
        "arms": records.plain(list(arms)),
        "seed": seeds.entropy,
        "examples": setup.examples,
        "exact": setup.exact,
        "reward_window": setup.window,
        "default_reward": setup.window and definition.default_reward,
    }


def _stored_request(record: dict[str, Any], request: Request) -> Request:
    parts: dict[str, Any] = {}
    for name in ("goal", "model", "policy"):
        given = getattr(request, name)
        if record[name]["kind"] != records.OWN:
            parts[name] = records.part_from(record[name])
        elif given is None or isinstance(given, str):
            raise ArmwiseError(
                f"This experiment uses your own {name}, {record[name]['name']!r}, so only Python can open it. "
                f"Pass it as {name}=."
            )
        elif (passed := getattr(given, "name", type(given).__name__)) != record[name]["name"]:
            raise ConflictError(f"This experiment uses your own {name}, {record[name]['name']!r}, not {passed!r}.")
        else:
            parts[name] = given
    parts["arms"] = tuple(records.restored(record["arms"]))
    if "features" in record:
        parts["features"] = Features.restored(record["features"])
        if parts["features"].columns.shape[1] != len(parts["arms"]):
            raise damaged("its features do not fit its arms")
    if "scene" in record:
        parts["scene"] = catalog.restored(record["scene"], request.scene)
    return Request(**record | parts)


def _require_same(request: Request, stored: Request, definition: Definition, name: str) -> None:
    policy = budgeted(request.policy, getattr(stored.policy, "budget", None))
    asked = dataclasses.replace(
        request,
        arms=None,
        policy=None if policy is None else resolve(policy, definition.sampled),
        reward_window=None if request.reward_window is None else seconds("reward_window", request.reward_window),
    )
    differences = []
    for field in dataclasses.fields(Request):
        wanted, found = getattr(asked, field.name), getattr(stored, field.name)
        if wanted is not None and getattr(request, field.name) is not found and wanted != found:
            show = (lambda length: length and spoken(length)) if field.name == "reward_window" else repr
            differences.append(f"its {field.name} is {show(found)}, not {show(wanted)}")
    if differences:
        raise ConflictError(
            f"The experiment {name!r} is stored with other settings: {'; '.join(differences)}. Use the stored ones, "
            "or another name."
        )


def _require_arms(arms: tuple[Hashable, ...], first: tuple[Hashable, ...], roster: Roster, name: str) -> None:
    """A worker may still list the arms of an earlier day, so any list that the changes explain is accepted."""
    unknown = [arm for arm in arms if arm not in roster.slot_of]
    listed = set(arms)
    missing = [arm for arm in first if arm not in listed and roster.slot_of[arm] not in roster.retired]
    if unknown or missing:
        parts = [
            f"{words} {', '.join(map(quoted, some[:10]))}"
            for words, some in (("lacks", unknown), ("has", missing))
            if some
        ]
        raise ConflictError(
            f"The experiment {name!r} is stored with other arms: it {' and '.join(parts)}. Open it with "
            "Experiment.open and call add_arm or retire_arm, or use another name."
        )
