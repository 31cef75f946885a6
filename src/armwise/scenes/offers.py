"""Rows of features that change from one ask to the next. Only the chosen row is logged."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.arms.features import LARGEST_FEATURE, MOST_FEATURES, Features
from armwise.arms.names import MOST_ARMS
from armwise.arms.offer import LONGEST_NAME, Listing, name_of, read_offer
from armwise.errors import ArmwiseError
from armwise.models.features.offered import Offered, Shelf
from armwise.models.linear import FeatureModel, feature_sizes
from armwise.models.model import Model
from armwise.numerics.factor import new_factor
from armwise.numerics.state import Floats, scalars
from armwise.scenes.scene import Cue, Scene, Staging, Terms, require_batch


@dataclass(frozen=True)
class Offers(Scene):
    default: Features | None = None  # offered when an ask brings no rows
    sizes: tuple[float, ...] = ()  # of the first rows' features, which scale a default prior
    fields: tuple[str, ...] | None = None
    rows: int = 0  # that there is room for
    words: int = 0  # in a row's label
    simulated: bool = False  # a world writes each offer into the model's columns

    plain = listed = named = False
    borrows = True

    @property
    def details(self) -> int:
        return 1 + max(len(self.sizes), 1) + self.words

    @property
    def room(self) -> tuple[int, ...]:
        return len(self.sizes), self.rows, self.words

    def record(self) -> dict[str, Any]:
        return {"kind": "offers"}

    def model_for(self, model: Model) -> FeatureModel:
        """The model on as many rows as there is room for. Until features are seen, a stand-in of one."""
        if not isinstance(model, FeatureModel):
            raise ArmwiseError(f"{model} cannot learn from rows that change. Use aw.Linear() or aw.Logistic().")
        sizes = np.array(self.sizes or (1.0,))
        model = model if self.sizes else type(model)()
        return model.on(np.broadcast_to(0.0, (len(sizes), max(self.rows, 1))), sizes)

    def posterior(self, model: Any, arms: int, minimize: bool, half_life: float | None) -> Offered:
        roomy = self.model_for(model)
        d, rows = roomy.columns.shape
        fixed = np.zeros((d, 1)) if self.default is None else self.default.columns
        fixed.flags.writeable = False
        columns = model.columns if self.simulated else np.zeros((d, rows))
        learned = roomy.regression(roomy.sizes, minimize, half_life), -1.0 if minimize else 1.0
        shelf, moments = scalars(Shelf, rows=rows), model.belief(arms, minimize)
        detail, labels = np.zeros(self.details), np.zeros((rows, self.words))
        return Offered(*learned, moments, fixed, new_factor(0 if roomy.sparse else d), detail, shelf, columns, labels)

    def require_features(self) -> None:
        if not self.sizes:
            raise ArmwiseError("No rows have been offered, so the features are not known. Call ask(arms=) first.")

    def read(self, cue: Cue, model: Any, asked: int) -> Staging:
        if cue.context is not None:
            raise ArmwiseError("Rows that change take no context=. Put it in the rows, such as times their features.")
        if cue.arms is not None:
            offer = read_offer(cue.arms, self._fields)
        elif self.default is not None:
            offer = Listing(self.default.columns)
        else:
            raise ArmwiseError("This experiment has no arms of its own. Pass rows of features: ask(arms=matrix).")
        news = self._news(offer) if self.sizes else self._first_news(offer, model)
        terms = {"offers": news} if news else None
        width = (self.after(terms) if terms else self).details
        require_batch(cue.n, width)
        return Staging(np.zeros((cue.n or 0, width)), terms, offer, choices=offer.columns.shape[1])

    def _first_news(self, offer: Listing, model: FeatureModel) -> Terms:
        first = offer.columns if self.default is None else self.default.columns
        model.require_unlisted(len(first))
        sizes = feature_sizes(model.on(first).columns).tolist()
        return {"sizes": sizes} | replace(self, sizes=tuple(sizes))._news(offer)

    def _news(self, offer: Listing) -> Terms:
        """What the offer needs that earlier ones did not."""
        (d, rows), known = offer.columns.shape, len(self.sizes)
        news: Terms = {}
        if d != known:
            raise ArmwiseError(f"The offer has {d:,} features, and earlier rows had {known:,}. Give the same ones.")
        if offer.fields != self.fields and offer.fields is not None:
            news["fields"] = list(offer.fields)
        if rows > self.rows:  # an offer that keeps growing makes few rebuilds
            news["rows"] = min(max(rows, self.rows * 5 // 4), MOST_ARMS)
        if offer.labels is not None and offer.labels.shape[1] > self.words:
            news["words"] = offer.labels.shape[1]
        return news

    def after(self, terms: Terms) -> "Offers":
        news = dict(terms["offers"])
        sizes, fields = tuple(map(float, news.get("sizes", self.sizes))), news.get("fields", self.fields)
        rows, words = int(news.get("rows", self.rows)), int(news.get("words", self.words))
        known = len(self.sizes) or len(sizes if self.default is None else self.default.columns)
        shaped = 0 < len(sizes) == known == len(fields or sizes) <= MOST_FEATURES and min(sizes) > 0
        if not (shaped and max(self.rows, 1) <= rows <= MOST_ARMS and self.words <= words <= LONGEST_NAME):
            raise ValueError("the terms do not fit")
        return replace(self, sizes=sizes, fields=fields and tuple(map(str, fields)), rows=rows, words=words)

    def stage_usual(self, context: Any, arms: Any, knowledge: Offered, detail: Floats) -> bool:
        if context is not None or arms is None or not self.sizes or self._news(offer := read_offer(arms, self._fields)):
            return False
        self._shelve(knowledge, offer)
        return True

    def prepare(self, knowledge: Offered, staging: Staging) -> None:
        self._shelve(knowledge, staging.offer)

    def _shelve(self, knowledge: Offered, offer: Listing) -> None:
        columns, _, labels = offer
        rows, shelf = columns.shape[1], knowledge.shelf
        knowledge.columns[:, :rows] = columns
        if rows < self.rows:
            knowledge.columns[:, rows:] = 0.0
        if self.words:
            knowledge.labels[:rows] = 0.0
        if labels is not None:
            knowledge.labels[:rows, : labels.shape[1]] = labels
        shelf["rows"] = rows  # type: ignore[index]  # by name it is several times faster
        shelf["offers"] += 1  # type: ignore[index]

    def withdrawn(self, staging: Staging, slot: int, detail: Floats) -> Any:
        """A name stands for the same thing whatever its features. A row number does so only while they are the same."""
        columns, _, labels = staging.offer
        arm, features = self.arm(slot, detail), self._features(detail[None])[0]
        if self.words and name_of(detail[-self.words :]) is not None:
            return None if labels is not None and arm in map(name_of, labels) else arm
        if self.default is not None and math.isnan(detail[0]):
            features = self.default.columns[:, slot]
        kept = labels is None and arm < columns.shape[1] and np.array_equal(columns[:, arm], features)
        return None if kept else arm

    def sound(self, details: Floats) -> bool:
        offered = details if self.default is None else details[~np.isnan(details[:, 0])]
        numbered = (offered[:, 0] >= 0) & (offered[:, 0] < self.rows)
        try:
            self.arms(np.zeros(len(offered)), offered[numbered])
        except (ValueError, IndexError):
            return False
        return bool(numbered.all() and (abs(self._features(offered)) <= LARGEST_FEATURE).all())

    def arm(self, name: Any, detail: Floats) -> Any:
        if math.isnan(row := detail[0]):
            return name
        label = name_of(detail[-self.words :]) if self.words else None
        return int(row) if label is None else label

    def arms(self, names: NDArray[Any], details: Floats) -> NDArray[Any]:
        return np.fromiter(map(self.arm, names.tolist(), details), object, len(details))

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        return {f"features.{name}": values for name, values in zip(self.names, self._features(details).T, strict=True)}

    @property
    def names(self) -> tuple[Any, ...]:
        """Of the features."""
        return self._fields or tuple(range(len(self.sizes)))

    @property
    def _fields(self) -> tuple[str, ...] | None:
        return self.fields or (self.default.fields if self.default else None)

    def _features(self, details: Floats) -> Floats:
        return details[:, 1 : len(self.sizes) + 1]
