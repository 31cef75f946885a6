"""The linear model in which few features matter."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.gaussian import Gaussian
from armwise.models.linear import FeatureModel
from armwise.models.sparse.chains import Chains, new_chains
from armwise.models.sparse.gibbs import new_gibbs
from armwise.models.sparse.langevin import new_langevin
from armwise.models.sparse.panel import SparseAppraiser, new_poll
from armwise.models.sparse.rows import SparseRows
from armwise.models.sparse.slab import Slab
from armwise.models.sparse.tally import MOST_SQUARE, new_tally
from armwise.numerics.state import Floats

_LEAST_ROOM = 128
_MOST_SPARSITY = 500


@dataclass(frozen=True)
class SparseLinear(FeatureModel):
    """An arm's mean reward is x·θ, and most of θ is 0. There may be far more features than rewards.

    A coefficient is 0 or else normal, and the posterior is sampled. For an intercept, include a column of ones.

    Args:
        noise_sd: The standard deviation of a reward about its mean. By default it is learned.
        sparsity: How many features are expected to matter. By default it is learned.
        prior_variance: Of a coefficient that is not 0: a number, or one for each feature. By default it is learned, and
            takes its scale from the features, so that their units do not matter.
        sampler: "gibbs" leaves the exact posterior unchanged. "langevin" is the approximate, empirical-Bayes sampler
            of Hao, Lattimore and Deng (2021).
    """

    noise_sd: float | None = None
    sparsity: float | None = None
    prior_variance: Any = None
    sampler: str = "gibbs"

    prior_mean = 0.0
    effects = "both"
    appraises = sparse = True
    most_features = 50_000
    assumption = "rewards are linear in a few of the features, θ is drawn from the prior and the chains have mixed"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "noise_sd", self.plain.noise_sd)
        if self.sparsity is not None:
            sparsity = real_number("sparsity", self.sparsity, least=1, most=_MOST_SPARSITY)
            object.__setattr__(self, "sparsity", sparsity)
        if np.ndim(self.prior_variance) > 1:
            raise ArmwiseError("Under SparseLinear prior_variance is a number or one for each feature, not a matrix.")
        if not isinstance(self.sampler, str) or self.sampler not in ("gibbs", "langevin"):
            raise ArmwiseError(f'sampler must be "gibbs" or "langevin", not {self.sampler!r:.80}.')

    def __str__(self) -> str:
        given = {"noise_sd": self.noise_sd, "sparsity": self.sparsity}
        return f"SparseLinear({', '.join(f'{name}={value:g}' for name, value in given.items() if value)})"

    @property
    def plain(self) -> Gaussian:
        return Gaussian(self.noise_sd)

    def on(self, columns: Floats, sizes: Floats | None = None) -> Self:
        if (self.sparsity or 0) > len(columns):
            raise ArmwiseError(
                f"sparsity is {self.sparsity:g}, and the arms have only {len(columns):,} features. Lower it, or leave "
                "it out to have it learned."
            )
        return super().on(columns, sizes)

    def require_unlisted(self, dimension: int) -> None:
        if dimension > MOST_SQUARE:
            raise ArmwiseError(
                f"Under {self} only a fixed matrix of arms may have over {MOST_SQUARE:,} features, and these have "
                f"{dimension:,}. Use fewer, or list every row in one matrix and pass eligible= to ask."
            )

    def require_contexts(self, named: bool = True) -> None:
        if not named:
            raise ArmwiseError(
                f"Under {self} context= goes with named arms, and these are rows of features. Name the arms, or put "
                "the context in the rows and pass them as ask(arms=)."
            )
        if self.sampler != "gibbs":
            raise ArmwiseError(f'Named arms and contexts need sampler="gibbs", not {self.sampler!r}. Leave it out.')

    def room(self, dimension: int) -> int:
        """The most features that the exact sampler lets matter at once."""
        return min(dimension, max(_LEAST_ROOM, math.ceil(2 * (self.sparsity or 0))))

    def regression(self, sizes: Floats, minimize: bool = False, half_life: float | None = None, arms: int = 0) -> Any:
        d, learned = len(sizes), self.prior_variance is None
        sizes = sizes if learned else np.broadcast_to(self.prior_variance, d) ** -0.5
        slab = Slab(self.noise_variance, math.nan if learned else 1.0, self.sparsity or math.nan, d)
        sampler = new_gibbs(d, self.room(d)) if self.sampler == "gibbs" else new_langevin(d)
        return new_chains(new_tally(sizes, arms), slab, sampler, half_life)

    def posterior(self, arms: int, minimize: bool = False, half_life: float | None = None) -> Any:
        chains: Chains = self.regression(self.sizes, minimize, half_life, arms)
        return SparseRows(chains, self.columns, -1.0 if minimize else 1.0, self.belief(arms, minimize))

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> SparseAppraiser:
        if not variance:
            raise ArmwiseError(f"Under {self} information is measured in its variance form only. Pass variance=True.")
        return SparseAppraiser(new_poll(len(self.columns), arms), np.zeros(len(self.columns)))
