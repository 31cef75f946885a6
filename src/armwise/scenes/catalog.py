"""The scene that a user's arms call for, and the one that a stored record stands for."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from armwise.arms.action_set import ActionSet
from armwise.arms.features import Features, read_arms
from armwise.arms.pool_sources import Source
from armwise.errors import ArmwiseError
from armwise.goals.earn import Earn
from armwise.goals.question import Question
from armwise.scenes.fixed import Fixed, Rigid
from armwise.scenes.offers import Offers
from armwise.scenes.optimised import KINDS, optimised, restored_set
from armwise.scenes.pooled import Pooled, restored_pool
from armwise.scenes.scene import Scene
from armwise.scenes.segments import Segments
from armwise.scenes.sparse_contexts import contexts_for

STAND_IN = ("action",)  # the arms of a scene that lists none


class Cast(NamedTuple):
    names: tuple[Hashable, ...]
    features: Features | None = None
    scene: Scene | None = None  # if `first_scene` could not tell it from the rest. It is stored, and compared with ==


def cast_of(arms: Any, model: Any) -> Cast:
    if isinstance(source := getattr(arms, "source", None), Source):
        return Cast(STAND_IN, scene=Pooled(source))
    if isinstance(arms, ActionSet):
        return Cast(STAND_IN, scene=optimised(arms))
    if arms is None and getattr(model, "featured", False):
        return Cast(STAND_IN, scene=Offers())
    return Cast(*read_arms(arms, getattr(model, "featured", False)))


def first_scene(cast: Cast, model: Any, goal: Any) -> Scene:
    if isinstance(goal, Question) and goal.segments and not (cast.scene or cast.features):
        return Segments(goal.segments, cast.names)
    if cast.features and not isinstance(goal, Earn):
        return Rigid()
    if getattr(model, "featured", False) and not (cast.scene or cast.features):
        model.require_contexts()
        return contexts_for(model, len(cast.names))
    return cast.scene or (Fixed(cast.features) if cast.features else Scene())


def restored(record: dict[str, Any], given: Scene | None) -> Scene:
    """`given` is the scene that the user passed again, if any."""
    if record["kind"] in KINDS:
        return restored_set(record, given)
    if record["kind"] == "pool":
        return restored_pool(record, given)
    if record["kind"] == "offers":
        return Offers()
    raise ArmwiseError(f"This experiment uses {record['kind']!r} as only a newer armwise has it. Upgrade armwise.")
