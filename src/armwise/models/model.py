"""What every reward model supplies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.appraisal import Appraiser
from armwise.models.belief import Belief, Family
from armwise.models.independent.posterior import Prior, new_posterior
from armwise.models.reader import Reader, Rewards
from armwise.numerics.state import Flags, Floats, Ints

LARGEST_REWARD = 1e75  # sums of cubes stay finite
PLAIN = frozenset({float, int, bool})


class Scale(NamedTuple):
    """Rewards become scores, for which higher is better and a bounded range is [0, 1]: (reward − origin) / unit."""

    origin: float
    unit: float

    def score(self, reward: Any) -> Any:
        return (reward - self.origin) / self.unit

    def reward(self, score: Any) -> Any:
        return self.origin + score * self.unit


class Model(ABC):
    """How rewards arise. Subclasses are frozen dataclasses of settings."""

    bounded: ClassVar[bool] = False
    binary: ClassVar[bool] = False
    independent: ClassVar[bool] = True  # one arm's rewards say nothing of another's, and its posterior is a `Posterior`
    coded: ClassVar[bool] = False  # users report outcomes, which `check` turns into codes for the ledger
    featured: ClassVar[bool] = False  # its arms have features, which `on` gives it
    sparse: ClassVar[bool] = False  # its posterior on coefficients is sampled, and has no Gaussian factor
    appraises: ClassVar[bool] = False  # it has an `appraiser`, so information-directed sampling suits it

    @property
    def limits(self) -> tuple[float, float]:
        """The least and greatest reward."""
        return -LARGEST_REWARD, LARGEST_REWARD

    @property
    def wanted(self) -> str:
        """The rewards that this model takes, to finish the sentence "a reward must be ..."."""
        return f"a finite number, at most {LARGEST_REWARD:g} in size"

    @property
    @abstractmethod
    def assumption(self) -> str:
        """What a guarantee under this model assumes of the rewards."""

    @property
    def premise(self) -> str:
        """The same for the verdict on a question, which never rests on a prior."""
        return self.assumption

    @property
    def noise_variance(self) -> float:
        """The variance of a score, if the model states it; otherwise NaN."""
        return math.nan

    @property
    def estimates_noise(self) -> bool:
        return False

    @abstractmethod
    def family(self, minimize: bool) -> Family:
        """The compiled formulas, on the scale of scores."""

    @abstractmethod
    def prior_on_scores(self, minimize: bool) -> Prior:
        """What earning policies believe before any data. Verdicts and intervals never use it."""

    @property
    def vague(self) -> bool:
        """Whether the prior takes its scale from the rewards, so that each arm is tried once first."""
        return self.prior_on_scores(False).pooled()

    def posterior(self, arms: int, minimize: bool = False, half_life: float | None = None) -> Any:
        return new_posterior(self.prior_on_scores(minimize), self.belief(arms, minimize), half_life)

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> Appraiser:
        """What works out regrets and gains from the posterior: mutual information or, with `variance`, that form."""
        raise NotImplementedError

    def allows(self, reward: Any) -> Any:
        """Whether a float, or each of an array, can be a reward. NaN cannot."""
        return abs(reward) <= LARGEST_REWARD

    def scale(self, minimize: bool) -> Scale:
        return Scale(0.0, -1.0 if minimize else 1.0)

    def belief(self, arms: int, minimize: bool) -> Belief:
        return Belief(self.family(minimize), *np.zeros((4, arms)))

    def worst(self, minimize: bool) -> float:
        """The worst reward there can be."""
        if not self.bounded:
            raise ArmwiseError(f"{self} has no worst reward. Use Bounded(low, high) to score failures as worst.")
        return self.scale(minimize).origin

    def check(self, reward: Any) -> float:
        """Return `reward` as a float, or refuse it."""
        try:
            value = float(reward) if type(reward) in PLAIN or not isinstance(reward, (str, bytes)) else math.nan
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not self.allows(value):
            shown = reward.item() if isinstance(reward, np.generic) else reward
            raise ArmwiseError(f"Under {self} a reward must be {self.wanted}, not {shown!r}.")
        return value

    def check_many(self, rewards: Any) -> Floats:
        """Return a sequence of rewards as an array, or refuse the first bad one."""
        values = np.asarray(rewards) if isinstance(rewards, np.ndarray) else _as_array(rewards)
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            return np.array([self.check(reward) for reward in rewards], float)
        allowed: Flags = self.allows(values := values.astype(float))
        if not allowed.all():
            self.check(values[allowed.argmin()])
        return values

    def on(self, columns: Floats) -> "Model":
        """The model for arms with these features, which have a row for each feature."""
        raise ArmwiseError(
            f"The arms are a matrix of features, which {self} would ignore. Pass model=aw.Linear() or aw.Logistic(), "
            "or give the arms hashable names."
        )

    def check_arms(self, names: Sequence[Hashable]) -> None:
        """Refuse arms that the model does not describe."""
        return

    def check_possible(self, posterior: Any, arms: Ints, entries: Floats) -> None:
        """For a coded model, refuse new entries that cannot follow what the posterior has heard."""
        return

    def always_possible(self, arm: int, entry: float) -> bool:
        """Whether `check_possible` is sure to pass this one entry, whatever has been heard."""
        return False

    def reader(self) -> Reader:
        return Rewards()

    def decode(self, arms: Ints, entries: Floats) -> dict[str, Any]:
        """The columns of a history that the ledger's entries stand for. An entry that has not come is NaN."""
        return {"reward": entries}

    def show(self, entry: float) -> str:
        """An entry as the user gave it."""
        return f"{entry:.15g}"

    def describe(self, posterior: Any) -> dict[Any, Any]:
        """The posterior's chances, by name."""
        raise ArmwiseError(f"{self} lists no hypotheses. Read each arm's estimate in result().table().")

    def implied_squares(self, count: int, total: float) -> float | None:
        """The sum of squares to use when totals come without one, if the model can do without."""
        return None


def prior_pair(prior: Any, form: str, first_above: float = 1e-3) -> tuple[float, float] | None:
    """Check the two numbers of a user's prior."""
    if prior is None:
        return None
    if not isinstance(prior, tuple | list) or len(prior) != 2:
        raise ArmwiseError(f"prior must be a pair {form}, not {prior!r}.")
    first = real_number(f"The first of prior={form}", prior[0], above=first_above, below=LARGEST_REWARD)
    return first, real_number(f"The second of prior={form}", prior[1], above=1 / LARGEST_REWARD, below=LARGEST_REWARD)


def _as_array(rewards: Any) -> Any:
    try:
        return np.asarray(rewards)
    except ValueError:  # ragged: `check` names the culprit
        return np.empty((0, 0))
