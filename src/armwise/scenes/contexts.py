"""Arms whose rewards depend on what is known of each occasion."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from armwise.arms.features import LARGEST_FEATURE, Features
from armwise.errors import ArmwiseError
from armwise.models.contexts.belief import Contextual, arm_traits, new_contextual
from armwise.models.contexts.encoding import MOST_CATEGORIES
from armwise.models.linear import FeatureModel
from armwise.models.model import Model
from armwise.numerics.state import Floats
from armwise.scenes.contexts_reading import Field, Name, Vector, checked_name, checked_value, coded, contexts_of
from armwise.scenes.scene import Cue, Scene, Staging, Terms, require_batch

MOST_COLUMNS = 2000  # times 1 + the arms' features
_MOST_GIVEN = 100_000  # fields in a context that are worth reading, since those that are None take no column
_MOST_ENTRIES = 1 << 26  # arms × columns², which comes to about 1 GB
_NUMBERS = frozenset((float, int, bool, np.float64, np.float32, np.int64))  # the usual types


@dataclass(frozen=True, eq=False)
class Contexts(Scene):
    """A detail has a float for each field: the number, or the category's code.

    Terms list new `fields` as [name, kind], new `categories` as [name, text], and the names of numbers that have been
    `missing`, which takes a column to say. They may give the `length` of vectors.
    """

    arm_count: int = 2
    arm_traits: Floats | None = None  # if the arms' features are used
    named: bool = True  # type: ignore[misc]
    fields: dict[Name, Field] = field(default_factory=dict)
    gappy: frozenset[Name] = frozenset()
    length: int = 0  # of every context that is a vector
    added: int = 0  # how many more arms are in play than at first

    plain = False
    misfit = "does not use contexts"

    @property
    def details(self) -> int:
        return len(self.fields)

    @property
    def traits(self) -> int:
        return 1 if self.arm_traits is None else int(self.arm_traits.shape[1])

    @cached_property
    def needed(self) -> int:
        """The most columns that the contexts so far can take."""
        sizes = (1 if known.codes is None else len(known.codes) + 1 for known in self.fields.values())
        return 1 + sum(sizes) + len(self.gappy)

    @property
    def limit(self) -> int:
        return min(MOST_COLUMNS // self.traits, math.isqrt(_MOST_ENTRIES // (self.arm_count + self.added)))

    @property
    def room(self) -> tuple[int, int]:
        """Fields, and columns. Those grow in steps, as each step copies the whole state."""
        step = max(1 << max(self.needed.bit_length() - 3, 0), 4)
        return len(self.fields), max(min(-(-self.needed // step) * step, self.limit), self.needed)

    def for_arms(self, arms: int) -> "Contexts":
        scene = replace(self, added=max(arms - self.arm_count, 0))
        if scene.added > self.added:
            scene.require_room()
        return scene

    def auto(self, model: Model, windowed: bool) -> str | None:
        return "thompson" if windowed else "linucb"

    def posterior(self, model: Model, arms: int, minimize: bool, half_life: float | None) -> Contextual:
        assert isinstance(model, FeatureModel)
        replace(self, added=0).check(model)  # a log that has outgrown its added arms still opens
        traits = arm_traits(None, arms) if self.arm_traits is None else self.arm_traits
        categorical = tuple(known.codes is not None for known in self.fields.values())
        return new_contextual(model, traits, categorical, self.room[1], minimize=minimize, half_life=half_life)

    def check(self, model: Model) -> None:
        assert isinstance(model, FeatureModel)
        model.require_contexts(self.named)
        if isinstance(model.prior_variance, tuple) or np.any(model.prior_mean):
            raise ArmwiseError(
                "With named arms or contexts, armwise makes the columns, so prior_variance must be one number and "
                "prior_mean must be left out."
            )
        if model.effects == "shared" and self.traits == 1:
            raise ArmwiseError('Under effects="shared" arms differ by their features alone. Give a matrix of them.')
        self.require_room()

    def require_room(self) -> None:
        if self.needed > self.limit:
            raise ArmwiseError(
                f"The contexts need {self.needed:,} columns, and with these {self.arm_count + self.added:,} arms the "
                f"limit is {self.limit:,}. Use fewer fields, arms or features of arms."
            )

    def read(self, cue: Cue, model: Model, asked: int) -> Staging:
        if cue.arms is not None:
            raise ArmwiseError("An experiment with named arms or contexts takes no arms=. Use eligible= to pick some.")
        contexts, n = contexts_of(cue.context, cue.n)
        rows, terms = self._learn(contexts, model, asked)
        details = np.array(rows, float, ndmin=2)
        require_batch(n, details.shape[1])
        return Staging(details if len(details) == n else np.repeat(details, n, axis=0), terms)

    def stage_usual(self, context: Any, arms: Any, knowledge: Any, detail: Floats) -> bool:
        row = self._known(context if type(context) is dict else contexts_of(context, 1)[0][0]) if arms is None else None
        if row is not None:
            detail[:] = row
        return row is not None

    @cached_property
    def _coded(self) -> list[tuple[int, dict[str, int]]]:
        return [(known.place, known.codes) for known in self.fields.values() if known.codes is not None]

    def _known(self, context: dict[Any, Any]) -> list[float] | None:
        """The detail of a context that has every field, and only ordinary values that are known."""
        if not self.length <= len(context) == len(self.fields):
            return None
        try:
            row = [context[name] for name in self.fields]
            for place, codes in self._coded:
                row[place] = codes[row[place]]
            return row if _NUMBERS.issuperset(map(type, row)) and math.hypot(*row) <= LARGEST_FEATURE else None
        except (KeyError, TypeError, OverflowError):
            return None

    def _learn(self, contexts: list[dict[Any, Any]], model: Model, asked: int) -> tuple[Any, Terms | None]:
        """Take the contexts one by one, so that a batch teaches what single asks would."""
        if (given := max(map(len, contexts), default=0)) > _MOST_GIVEN:
            raise ArmwiseError(f"A context has {given:,} fields, past the limit of {self.limit:,} columns. Give fewer.")
        scene, rows = self, []
        terms: Terms = {"fields": [], "categories": [], "missing": []}
        for k, context in enumerate(contexts):
            if (row := scene._known(context)) is not None:
                rows.append(row)
                continue
            values = {checked_name(name): checked_value(name, value) for name, value in context.items()}
            more, length = scene._news(values, late=asked + k > 0), scene._length_of(context)
            if any(more.values()) or length != scene.length:
                scene = scene.after(more | {"length": length})
                terms = {key: terms[key] + more[key] for key in more} | {"length": length}
                scene.check(model)
            found = ((name, values.get(name), known) for name, known in scene.fields.items())
            rows.append([math.nan if value is None else coded(name, value, known) for name, value, known in found])
        return [row + [math.nan] * (scene.details - len(row)) for row in rows], None if scene is self else terms

    def _news(self, values: dict[Name, Any], late: bool) -> Terms:
        given = {name: value for name, value in values.items() if value is not None}
        new = sorted(given.keys() - self.fields.keys(), key=lambda name: (isinstance(name, str), name))
        _require_distinct([*self.fields, *new] if new else [], new)
        missing = [name for name, known in self.fields.items() if known.codes is None and name not in given]
        missing = [name for name in missing if name not in self.gappy]
        missing += [name for name in new if late and not isinstance(given[name], str)]
        categories: list[list[Name]] = []
        spare = self.limit * 3 // 4 - self.needed  # the rest is kept for new fields
        for name in (*self.fields, *new):
            codes = self.fields[name].codes if name in self.fields else {}
            unseen = codes is not None and isinstance(given.get(name), str) and given[name] not in codes
            if unseen and len(codes or ()) < MOST_CATEGORIES and len(categories) < spare:
                categories.append([name, given[name]])
        fields = [[name, type(given[name]).__name__] for name in new]
        return {"fields": fields, "categories": categories, "missing": missing}

    def _length_of(self, context: dict[Any, Any]) -> int:
        """A vector is matched by position, so one of another length is a mistake."""
        named, were_named = (any(isinstance(name, str) for name in names) for names in (context, self.fields))
        if (named and self.length) or (were_named and isinstance(context, Vector) and context):
            raise ArmwiseError("Contexts with named fields and plain vectors cannot be mixed. Keep to the first kind.")
        if isinstance(context, Vector) and self.length not in (0, len(context)):
            raise ArmwiseError(
                f"This context has {len(context):,} values, and earlier ones had {self.length:,}. Give None for a "
                "value that is missing, or name the fields in a dict."
            )
        return len(context) if isinstance(context, Vector) else self.length

    def after(self, terms: Terms) -> "Contexts":
        fields = dict(self.fields)
        for name, kind in terms.get("fields", ()):
            fields.setdefault(name, Field(len(fields), {} if kind == "str" else None, kind == "bool"))
        for name, text in terms.get("categories", ()):
            if (codes := fields[name].codes) is None or len(codes) >= MOST_CATEGORIES:
                raise ValueError(f"{name!r} takes no more categories")
            fields[name] = fields[name]._replace(codes=codes | {text: codes.get(text, len(codes) + 1)})
        gappy, length = self.gappy.union(terms.get("missing", ())), int(terms.get("length", self.length))
        return replace(self, fields=fields, gappy=gappy, length=length)

    def sound(self, details: Floats) -> bool:
        codes = details[:, [known.codes is not None for known in self.fields.values()]]
        return not ((abs(details) > LARGEST_FEATURE).any() or ((codes < 0) | (codes > MOST_CATEGORIES)).any())

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        return {f"context.{name}": known.shown(details[:, known.place]) for name, known in self.fields.items()}


def _require_distinct(names: list[Name], new: list[Name]) -> None:
    """A history has one column for each name's text."""
    texts = Counter(map(str, names))
    for name in new:
        if texts[str(name)] > 1:
            raise ArmwiseError(f"The contexts name fields both {name} and '{name}'. Keep to one of the two.")


def first_context(features: Features, cue: Cue, model: Model, asked: int) -> Staging:
    """Read the cue that gives a matrix of arms its first context. `after_rows` takes the terms."""
    assert isinstance(model, FeatureModel)
    scene = after_rows(features, terms := {"contexts": model.effects})
    scene.check(model)
    staging = scene.read(cue, model, asked)
    return staging._replace(terms=terms | (staging.terms or {}))


def after_rows(features: Features, terms: Terms) -> Contexts:
    arms = features.columns.shape[1]
    traits = None if terms["contexts"] == "own" else arm_traits(features.columns, arms)
    return Contexts(arms, traits, named=False).after(terms)
