"""Models in which arms have features, so that one reward teaches about all of them."""

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from armwise.errors import ArmwiseError
from armwise.models.belief import Family
from armwise.models.bernoulli import Bernoulli
from armwise.models.features.contest import RowAppraiser, new_appraiser
from armwise.models.features.regression import Regression, new_regression
from armwise.models.features.rows import Rows, new_survey
from armwise.models.gaussian import Gaussian
from armwise.models.independent.posterior import Prior
from armwise.models.model import Model, Scale
from armwise.numerics.state import Floats

IDS_DRAWS = 1000
_LARGEST = 1e60


class FeatureModel(Model):
    """The rewards themselves are those of a model without features, `plain`. `on` gives a copy its rows."""

    prior_variance: Any
    prior_mean: Any
    effects: str
    _columns: Floats | None = None
    _sizes: Floats | None = None

    featured = True
    independent = False
    vague = False
    logistic: ClassVar[bool] = False
    most_features: ClassVar[int] = 5000  # the posterior takes memory in proportion to their square

    @property
    def plain(self) -> Model:
        raise NotImplementedError

    def __post_init__(self) -> None:
        if not isinstance(self.effects, str) or self.effects not in ("both", "own", "shared"):
            raise ArmwiseError(f'effects must be "both", "own" or "shared", not {self.effects!r:.80}.')
        object.__setattr__(self, "prior_mean", _setting("prior_mean", self.prior_mean, 1))
        if self.prior_variance is not None:
            object.__setattr__(self, "prior_variance", _setting("prior_variance", self.prior_variance, 2))
            self.prior_root(np.ones(len(np.atleast_1d(self.prior_variance))))

    def on(self, columns: Floats, sizes: Floats | None = None) -> Self:
        """The model for a matrix with a row for each feature and a column for each arm. `sizes` replaces its own."""
        if len(columns) > self.most_features:
            raise ArmwiseError(
                f"{self} takes 1 to {self.most_features:,} columns of features, and the arms have {len(columns):,}. "
                "Use fewer or, if few of them matter, SparseLinear()."
            )
        for name in ("prior_mean", "prior_variance"):
            if isinstance(given := getattr(self, name), tuple) and len(given) != len(columns):
                raise ArmwiseError(
                    f"{name} is for {len(given):,} features, and the arms have {len(columns):,}. Make them agree."
                )
        bound = copy.copy(self)
        object.__setattr__(bound, "_columns", columns)
        object.__setattr__(bound, "_sizes", sizes)
        return bound

    @property
    def noise_variance(self) -> float:
        return self.plain.noise_variance

    @property
    def estimates_noise(self) -> bool:
        return self.plain.estimates_noise

    @property
    def columns(self) -> Floats:
        if self._columns is None:
            raise ArmwiseError(f"{self} needs features. Give the arms as a matrix, with a row of numbers for each.")
        return self._columns

    @property
    def sizes(self) -> Floats:
        return feature_sizes(self.columns) if self._sizes is None else self._sizes

    def require_unlisted(self, dimension: int) -> None:
        """Refuse so many features, for actions that are not the rows of one fixed matrix."""

    def require_contexts(self, named: bool = True) -> None:
        """Refuse contexts for named arms, or else for rows of features, if the model cannot take them."""

    def check_arms(self, names: Sequence[Hashable]) -> None:
        assert self.columns.shape[1] == len(names)

    def prior_root(self, sizes: Floats) -> Floats:
        """The upper triangular root of the prior's precision. By default coefficient j has variance 1 / sizes[j]²."""
        if self.prior_variance is None:
            return np.diag(sizes)
        variance = np.array(self.prior_variance)
        if variance.ndim < 2 and variance.min() > 1 / _LARGEST:
            return np.diag(np.broadcast_to(variance, len(sizes)) ** -0.5)
        if variance.shape == (len(sizes),) * 2 and np.allclose(variance, variance.T, 0, 1e-9 * np.abs(variance).max()):
            try:  # reversing the order makes the covariance UUᵀ, for an upper triangular U
                upper = np.linalg.cholesky(variance[::-1, ::-1])[::-1, ::-1]
                return np.asarray(scipy.linalg.solve_triangular(upper, np.eye(len(sizes))), float)
            except np.linalg.LinAlgError:
                pass
        raise ArmwiseError(
            "prior_variance must be a positive number, one for each feature, or a symmetric positive definite matrix, "
            f"not {self.prior_variance!r:.80}."
        )

    def regression(self, sizes: Floats, minimize: bool = False, half_life: float | None = None) -> Regression:
        """The posterior before any data. `sizes` scales a default prior: see `feature_sizes`."""
        mean = np.broadcast_to(self.prior_mean, len(sizes)) * (-1.0 if minimize else 1.0)
        noise, default = 1.0 if self.logistic else self.noise_variance, self.prior_variance is None
        root = self.prior_root(sizes)
        return new_regression(mean, root, noise, logistic=self.logistic, learns_spread=default, half_life=half_life)

    def posterior(self, arms: int, minimize: bool = False, half_life: float | None = None) -> Rows:
        regression = self.regression(self.sizes, minimize, half_life)
        return Rows(regression, self.columns, -1.0 if minimize else 1.0, np.zeros(arms), self.belief(arms, minimize))

    def describe(self, posterior: Any) -> dict[Any, Any]:
        if not hasattr(posterior, "regression"):
            raise ArmwiseError("A question uses no prior, so it has no posterior. Read result().table().")
        regression = posterior.regression
        inverse = scipy.linalg.solve_triangular(regression.factor.root[:, :-1], np.eye(len(regression.theta)))
        noise = {} if self.logistic else {"noise_sd": math.sqrt(regression.fit.noise)}
        return {"mean": posterior.sign * regression.theta, "covariance": inverse @ inverse.T, **noise}

    @property
    def wanted(self) -> str:
        return "0 or 1 (for other rewards use Linear())" if self.logistic else self.plain.wanted

    def family(self, minimize: bool) -> Family:
        return self.plain.family(minimize)

    def prior_on_scores(self, minimize: bool) -> Prior:
        return self.plain.prior_on_scores(minimize)


def feature_sizes(columns: Floats) -> Floats:
    """The varying features share a default prior's variance equally, whatever their units. An intercept has it all."""
    varying = np.ptp(columns, axis=1) > 0
    sizes = np.sqrt(np.einsum("jk,jk->j", columns, columns) / columns.shape[1] * np.where(varying, varying.sum(), 1))
    return np.where(sizes > 1 / _LARGEST, sizes, 1.0)


def _setting(name: str, value: Any, most_axes: int) -> Any:
    """A number, or nested tuples of them, so that models can be compared and stored."""
    try:
        array = np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "iuf" or array.ndim > most_axes or not array.size or not (abs(array) < _LARGEST).all():
        forms = "one for each feature" + (", or a covariance matrix" if most_axes > 1 else "")
        raise ArmwiseError(f"{name} must be a finite number, or {forms}, not {value!r:.80}.")
    listed = array.astype(float).tolist()
    return listed if array.ndim == 0 else tuple(listed if array.ndim == 1 else map(tuple, listed))


@dataclass(frozen=True)
class Linear(FeatureModel):
    """An arm's mean reward is x·θ, for its features x. For an intercept, include a column of ones.

    Args:
        noise_sd: The standard deviation of a reward about its mean. By default it is learned.
        prior_variance: Of θ: a number, one for each feature, or a covariance matrix. By default it takes its scale from
            the features and the rewards, so that their units do not matter.
        prior_mean: Of θ: a number, or one for each feature.
        effects: With contexts, what sets arms apart: their features ("shared"), effects of their "own", or "both".
    """

    noise_sd: float | None = None
    prior_variance: Any = None
    prior_mean: Any = 0.0
    effects: str = "both"

    appraises = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "noise_sd", self.plain.noise_sd)

    def __str__(self) -> str:
        return "Linear()" if self.noise_sd is None else f"Linear(noise_sd={self.noise_sd:g})"

    @property
    def plain(self) -> Gaussian:
        return Gaussian(self.noise_sd)

    @property
    def stated(self) -> bool:
        """Whether the noise and the prior are both given, as confidence ellipsoids need in order to be exact."""
        return self.noise_sd is not None and self.prior_variance is not None

    @property
    def assumption(self) -> str:
        if not self.stated:
            return "rewards are linear in the features (approximately, as the noise or the prior is estimated)"
        return f"rewards are linear in the features, θ is drawn from the prior and {self.plain.assumption}"

    @property
    def premise(self) -> str:
        learned = "all rows' rewards have one spread (exact for Gaussian noise, approximate otherwise)"
        return f"means are linear in the features and {learned if self.noise_sd is None else self.plain.assumption}"

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> RowAppraiser:
        if not variance:
            raise ArmwiseError(f"Under {self} information is measured in its variance form only. Pass variance=True.")
        return new_appraiser(new_survey(self.columns), IDS_DRAWS)


@dataclass(frozen=True)
class Logistic(FeatureModel):
    """Rewards are 0 or 1, with log odds x·θ. The posterior is a Gaussian approximation, updated in O(d²).

    Args:
        prior_variance: Of θ: a number, one for each feature, or a covariance matrix. By default it takes its scale from
            the features, so that their units do not matter.
        prior_mean: Of θ: a number, or one for each feature.
        effects: With contexts, what sets arms apart: their features ("shared"), effects of their "own", or "both".
    """

    prior_variance: Any = None
    prior_mean: Any = 0.0
    effects: str = "both"

    logistic = bounded = binary = True
    limits = (0.0, 1.0)
    plain = Bernoulli()
    assumption = "the log odds of rewards are linear in the features (approximately, as the posterior is not exact)"

    def __str__(self) -> str:
        return "Logistic()"

    def allows(self, reward: Any) -> Any:
        return self.plain.allows(reward)

    def scale(self, minimize: bool) -> Scale:
        return self.plain.scale(minimize)

    def implied_squares(self, count: int, total: float) -> float:
        return self.plain.implied_squares(count, total)
