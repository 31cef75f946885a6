"""What every question supplies: its answer, and that answer's closest rival.

An answer is a set of arms, marked in `chosen`. A **rival** is a world in which that answer is wrong. Moving an arm
to its place in that world costs a divergence for each sample, and the cheapest rival sets both the lower bound and
the evidence (Garivier and Kaufmann 2016). Everything here is in scores.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self, cast

import numpy as np

from armwise.durations import seconds
from armwise.errors import ArmwiseError, real_number
from armwise.goals.judge import Judge
from armwise.goals.source import Source, Words
from armwise.goals.supposing import hold_means, hold_rows
from armwise.models.bounded import Bounded
from armwise.models.features.fit import new_fit
from armwise.models.linear import Linear
from armwise.models.model import Model
from armwise.numerics.state import Flags, Floats

Names = Sequence[Hashable]
FIT_SHARE = 0.1  # of δ goes to the confidence set of θ when the best row is sought, and the rest to the bets


class Rival(NamedTuple):
    means: Floats  # each arm's value in it
    gains: Floats  # what one sample of each arm is expected to tell against it


def new_rival(arms: int) -> Rival:
    return Rival(np.zeros(arms), np.zeros(arms))


class Puzzle(Protocol):
    """A question's compiled form. `seen` is its belief. Its own arrays are scratch, and never affect an outcome."""

    def guess(self, seen: Any, chosen: Flags) -> None:
        """Mark the answer that the estimates give."""

    def closest(self, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
        """Write the rival with the least Σ weight · gain, and return that sum. Every arm is trusted.

        It is concave in the weights, which need not sum to 1, and the gains are a supergradient.
        """

    def proven(self, seen: Any, chosen: Flags, judge: Judge) -> bool:
        """Whether every rival is excluded. This sets `decided`, so no search that could miss one will do."""

    def doubt(self, seen: Any, chosen: Flags, judge: Judge, open: Flags) -> None:
        """Mark the arms whose place in or out of the answer is not yet proven."""


class Union(NamedTuple):
    """A wrong verdict needs one of `sets` sets of arms, fixed by the truth, to mislead. Each has at most `rank`."""

    sets: float
    rank: int = 2


class Wording(NamedTuple):
    """An arm's state in a table."""

    inside: str
    likely_inside: str
    likely_outside: str
    outside: str


@dataclass(frozen=True, kw_only=True)
class Question(ABC):
    """Wrong with chance at most `delta`. `epsilon` is a tolerance in the rewards' own units."""

    delta: float = 0.05
    epsilon: float = 0.0
    minimize: bool = False
    min_duration: Any = None

    # It asks for the arm with the highest `average`, and faster rules for that may replace its puzzle. For any other
    # answer of one arm, leave this False and override `answer`.
    single: ClassVar[bool] = False
    designs: ClassVar[tuple[str, ...]] = ("free",)  # of the policies whose evidence can settle it
    linear: ClassVar[bool] = False  # its puzzle is of duels or a `Bar`, so rows of features can answer it
    of_means: ClassVar[bool] = True  # otherwise it needs each reward, and brings its own martingales
    of_pool: ClassVar[bool] = False  # its arms are drawn from a `Pool`
    separate: ClassVar[bool] = False  # each arm is judged alone, and not against the others
    spares: ClassVar[bool] = False  # its duels leave out some arms that may yet be needed
    rough: ClassVar[str] = ""  # if `closest` is an approximation, and so bounds nothing: the note that a plan gives
    states: ClassVar[Wording] = Wording("in", "likely in", "likely out", "out")

    @property
    def arms(self) -> tuple[Hashable, ...]:
        """The arms, if the question lists them itself."""
        return ()

    @property
    def segments(self) -> tuple[Hashable, ...]:
        """The contexts, if it is asked of each of them apart."""
        return ()

    @property
    def next_states(self) -> tuple[Hashable, ...]:
        """If an outcome is a reward and one of these, and not a reward alone."""
        return ()

    @property
    def places(self) -> int:
        """How many arms it names, if they are those with the highest means. Otherwise 0."""
        return 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, below=1))
        object.__setattr__(self, "epsilon", real_number("epsilon", self.epsilon, least=0))
        if self.min_duration is not None:
            object.__setattr__(self, "min_duration", seconds("min_duration", self.min_duration))

    @abstractmethod
    def puzzle(self, model: Model, names: Names) -> Puzzle:
        """Also refuses arms that the question does not fit."""

    @abstractmethod
    def union(self, model: Model, names: Names) -> Union: ...

    @abstractmethod
    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        """Whether each row of `chosen` is a right answer for that row of true `scores`."""

    @abstractmethod
    def claim(self, answer: str) -> str:
        """What a verdict promises, given the answer as `spelled` ("" for no arm)."""

    @abstractmethod
    def headline(self, answer: str) -> str:
        """The same in a few words."""

    def default_model(self) -> Model:
        return Bounded()

    def assumption(self, model: Model) -> str:
        """What a verdict assumes of the rewards."""
        return model.premise

    def overhead(self, model: Model) -> float:
        """Roughly the evidence that a verdict needs beyond its threshold and its union's rank. For forecasts."""
        return 1.0

    def checked(self, model: Model, outcome: Any) -> Any:
        """Return an outcome as `tell` takes it, or refuse it."""
        return model.check(outcome)

    def stated(self, source: Source, means: Floats) -> Any:
        """What `supposing` is given for a problem with these means, or None if they will do. It may refuse one."""
        return source.truth

    def true_scores(self, model: Model, source: Source, means: Floats) -> Floats:
        """What `correct` compares, for a problem with a row of means for each run."""
        return np.asarray(model.scale(self.minimize).score(means))

    def laws(self, model: Model, truth: Any) -> list[Any]:
        """Each arm's law under the truth given to `plan`, if its means are not enough to simulate it."""
        return []

    def check(self, model: Model) -> None:
        """Refuse a model that cannot answer the question."""
        if model.featured and not (isinstance(model, Linear) and self.linear):
            raise ArmwiseError(
                f"{model} cannot answer {type(self).__name__}. Linear() answers Best, Top, BetterThan and Above about "
                "rows of features. Otherwise name the arms and use a model such as Bernoulli(), or pass goal=aw.Earn()."
            )
        if not (model.independent or model.featured):
            raise ArmwiseError(f"{model} serves the goal Earn, not {self}. Pass goal=aw.Earn().")

    def belief(self, model: Model, arms: int) -> Any:
        """What is kept of the scores. It has the fields and methods of a `Belief`, and `average` is what is ranked."""
        if isinstance(model, Linear):
            return new_fit(model.columns, model.noise_variance, self.delta * (FIT_SHARE if self.single else 1.0))
        return model.belief(arms, self.minimize)

    def supposing(self, model: Model, truth: Any) -> Any:
        """A belief that holds the truth given to `plan`, with every arm trusted. By default that is a list of means."""
        if model.featured:
            return hold_rows(self.belief(model, len(truth)), model, self.minimize, truth)
        return hold_means(self.belief(model, len(truth)), model, self.minimize, truth)

    def rescaled(self, shift: float, stretch: float) -> Self:
        """The same question, of rewards that have been multiplied by `stretch` and then moved by `shift`."""
        return replace(self, epsilon=self.epsilon * stretch)

    def challenger(self, puzzle: Any) -> Puzzle:
        """The puzzle that top-two samples by. Its gains may favour arms that are worth exploring."""
        return cast(Puzzle, puzzle)

    def answer(self, chosen: list[Any]) -> Any:
        """What users get for these arms, which come best first."""
        return chosen[0] if self.single else chosen

    def spelled(self, chosen: list[Any], words: Words) -> str:
        """The same for `claim` and `headline`."""
        return words.listed(chosen)

    def size(self, model: Model, gap: float) -> float:
        """A gap between rewards, in scores."""
        return gap / abs(model.scale(self.minimize).unit)

    def crowded(self, arms: int) -> str | None:
        """Why so many arms are too many to bet on, to follow a policy's name in a sentence."""
        return None

    @property
    def drift(self) -> str:
        """What bets on an answer of several arms assume of means that move."""
        return "the gaps between arms are steady (all means may drift together)"

    @property
    def measure(self) -> str:
        """What is compared between arms."""
        return "mean"

    @property
    def better(self) -> str:
        return "lower" if self.minimize else "higher"

    @property
    def tolerance(self) -> str:
        return f" by more than {self.epsilon:g}" if self.epsilon else ""


def slack(scores: Floats) -> Floats:
    """For each row, a gap that is only rounding."""
    return np.asarray(1e-12 * np.abs(scores).max(axis=1, keepdims=True))
