"""Actions that an optimiser finds. A decision's detail is its action's vector, and its items are their values."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.arms.action_set import ActionSet, ItemSet
from armwise.arms.argmax import Argmax
from armwise.arms.paths import Paths
from armwise.arms.polytope import Polytope
from armwise.arms.subsets import Subsets
from armwise.errors import ArmwiseError
from armwise.models.linear import FeatureModel
from armwise.models.model import PLAIN, Model
from armwise.numerics.state import Floats, scalars
from armwise.scenes.coefficients import Coefficients, Heard
from armwise.scenes.itemised import itemised
from armwise.scenes.scene import Cue, Scene, Staging

KINDS = {kind.kind for kind in (Argmax, Paths, Polytope, Subsets)}


class Optimised(Scene):
    plain = listed = named = False
    misfit = "needs a list of the actions, and this set gives only its best one for given coefficients"

    def __init__(self, actions: ActionSet) -> None:
        self.actions = actions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Optimised) and self.actions == other.actions

    def __hash__(self) -> int:
        return hash(self.actions)

    def __repr__(self) -> str:
        return repr(self.actions)

    @property
    def details(self) -> int:
        return self.actions.dimension

    @cached_property
    def items(self) -> int:
        return self.details if isinstance(self.actions, ItemSet) else 0

    def featured(self, model: Model) -> FeatureModel:
        if not isinstance(model, FeatureModel):
            raise ArmwiseError(
                f"{model} learns about each arm on its own, and {type(self.actions).__name__} has too many for that. "
                "Pass goal=aw.Earn() with model=aw.Linear() or aw.Logistic()."
            )
        model.require_unlisted(self.details)
        return model.on(np.zeros((self.details, 0)))  # which checks the length of its prior

    def auto(self, model: Model, windowed: bool) -> str:
        self.featured(model)
        return "ts-ucb" if self.items else "thompson"  # which calls a costly optimiser only once

    @property
    def auto_settings(self) -> dict[str, Any]:
        return {"draws": 16} if self.items else {}

    def record(self) -> dict[str, Any]:
        record = self.actions.record()
        try:
            kept = json.loads(json.dumps(record, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ArmwiseError(
                f"{self} cannot be stored: {error}. Name its parts with strings, numbers or tuples of them."
            ) from None
        return {"kind": self.actions.kind, **kept, **self.actions.findings()}

    def posterior(self, model: Model, arms: int, minimize: bool, half_life: float | None) -> Coefficients:
        self.actions.check_direction(minimize)
        regression = self.featured(model).regression(self.actions.sizes(), minimize, half_life)
        origin, sign = model.scale(minimize)
        rows = np.zeros(self.details), np.full(self.items, np.nan), np.zeros(self.items)
        coupled = model.sparse or int(np.count_nonzero(regression.prior[:, :-1])) > self.details
        heard = scalars(Heard, coupled=coupled), model.belief(arms, minimize)
        return Coefficients(regression, self.actions.optimiser(), sign, origin, *heard, *rows)

    def read(self, cue: Cue, model: Model, asked: int) -> Staging:
        if cue.context is not None or cue.arms is not None:
            raise ArmwiseError(
                f"{type(self.actions).__name__} is a fixed set of actions. Leave out context= and arms=."
            )
        return super().read(cue, model, asked)

    def outcome(self, model: Model, detail: Floats, reward: Any) -> tuple[float, Floats | float]:
        if type(reward) in PLAIN or not (isinstance(reward, Mapping | list | tuple) or getattr(reward, "ndim", 0) > 0):
            return model.check(reward), np.nan
        assert isinstance(self.actions, ItemSet)
        items = np.full(len(detail), np.nan)
        return model.check(itemised(self.actions, self.featured(model), detail, reward, items)), items

    def feedback(self, model: Model, details: Floats, rewards: list[Any]) -> tuple[Floats, Floats]:
        totals, items = np.zeros(len(rewards)), np.full(details.shape, np.nan)
        for k, reward in enumerate(rewards):
            if type(reward) in PLAIN:
                totals[k] = model.check(reward)
            else:
                totals[k], items[k] = self.outcome(model, details[k], reward)
        return totals, items

    def sound(self, details: Floats) -> bool:
        return all(map(self.actions.holds, details))

    def arm(self, name: Any, detail: Floats) -> Any:
        return self.actions.action(detail)

    def arms(self, names: NDArray[Any], details: Floats) -> NDArray[Any]:
        return np.fromiter(map(self.actions.action, details), object, len(details))

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        if not isinstance(actions := self.actions, ItemSet):
            return {}
        told = [
            None if np.isnan(row).all() else {item: float(row[actions.places[item]]) for item in actions.members(x)}
            for x, row in zip(details, items, strict=True)
        ]
        return {"items": told}


class Guested(Optimised):
    """The optimiser is the user's."""

    fallible = True


def optimised(actions: ActionSet) -> Optimised:
    return Guested(actions) if isinstance(actions, Argmax) else Optimised(actions)


def restored_set(record: dict[str, Any], given: Scene | None) -> Optimised:
    kind, settings = record["kind"], {name: _tuples(value) for name, value in record.items() if name != "kind"}
    if kind == Polytope.kind:
        return Optimised(Polytope.restored(record))
    if kind != Argmax.kind:
        return Optimised(Paths(**settings) if kind == Paths.kind else Subsets(**settings))
    if not (isinstance(given, Guested) and given.record() == record):
        raise ArmwiseError(
            "This experiment's actions come from a function of your own, which is not stored. Pass it again, as "
            f"arms=aw.Argmax(function, {record['dimension']})."
        )
    return given


def _tuples(value: Any) -> Any:
    """Names are hashable, so each of JSON's lists was a tuple."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
