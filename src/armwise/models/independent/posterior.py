"""What an earning policy believes of independent arms."""

import math
from typing import NamedTuple, Protocol

from armwise.models.belief import Belief
from armwise.models.independent.laws import Law
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, scalars

_FADES = 16  # old rewards lose their weight in this many steps for each half-life


class Pool:
    """What the arms have shown together. Priors that the user has not set take their scale from it."""

    low: float
    high: float
    middle: float  # the mean score when either end last moved, or when the count last doubled
    scores: float
    total: float
    doubled: float
    unfaded: float  # scores since the weights last fell
    heard: int  # single scores so far; a user's own policy is told the last
    last_arm: int
    last_score: float


class Prior(Protocol):
    def law(self, n: float, average: float, squares: float, pending: float, pool: Pool) -> Law:
        """The posterior after n scores, narrowed as if `pending` more had come at its mean."""

    def noise(self, n: float, average: float, squares: float, pool: Pool) -> float:
        """The variance of one score, as far as it is known."""

    def pooled(self) -> bool:
        """Whether it takes its scale from the pool, so that each arm must be tried before it means much."""


@part
class Posterior(NamedTuple):
    """Everything is in scores: higher is better, and bounded rewards are scaled to [0, 1]."""

    prior: Prior
    moments: Belief
    pulls: Floats  # scores heard from each arm; with a half-life, their weight
    average: Floats
    pool: Pool
    half_life: float  # infinite if nothing is forgotten

    def of(self, arm: int, pending: float = 0.0) -> Law:
        """The distribution of the arm's mean, narrowed as if `pending` more scores had come at its mean."""
        return self.prior.law(self.pulls[arm], self.average[arm], self.moments.squares[arm], pending, self.pool)

    def noise(self, arm: int) -> float:
        return self.prior.noise(self.pulls[arm], self.average[arm], self.moments.squares[arm], self.pool)

    def hear(self, arm: int, score: float) -> bool:
        """Learn from one score, and say whether other arms' posteriors changed too."""
        self.pool.heard, self.pool.last_arm, self.pool.last_score = self.pool.heard + 1, arm, score
        faded = self.fade(1.0)
        self.moments.learn(arm, score)
        return self.widen(1.0, score, score, score) or faded

    def hear_totals(self, batch: Belief) -> None:
        self.fade(batch.draws())
        for arm in range(len(self.pulls)):
            n, average, squares = batch.pulls[arm], batch.average[arm], batch.squares[arm]
            if n > 0:
                self.moments.merge(arm, n, average, squares)
                bottom, top = self.moments.family.support()
                reach = 3 * math.sqrt(squares / n)
                self.widen(n, average, max(average - reach, bottom), min(average + reach, top))

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        """Write each arm's posterior mean, and name the best of those with data that are not ruled out."""
        for arm in range(len(estimate)):
            estimate[arm] = self.of(arm).mean()
        for arm in range(len(estimate)):
            if self.pulls[arm] > 0 and not out[arm] and (self.pulls[guess] == 0 or estimate[arm] > estimate[guess]):
                guess = arm
        return guess

    def widen(self, n: float, average: float, low: float, high: float) -> bool:
        pool = self.pool
        if not self.prior.pooled():
            return False
        first = pool.scores == 0
        pool.scores += n
        pool.total += n * average
        if not first and pool.low <= low and high <= pool.high and pool.scores < 2 * pool.doubled:
            return False
        pool.low, pool.high = (low, high) if first else (min(pool.low, low), max(pool.high, high))
        pool.middle, pool.doubled = pool.total / pool.scores, pool.scores
        return True

    def fade(self, n: float) -> bool:
        self.pool.unfaded += n
        if self.pool.unfaded * _FADES < self.half_life:
            return False
        self.moments.fade(self.kept(self.pool.unfaded))
        self.pool.unfaded = 0.0
        return True

    def kept(self, n: float) -> float:
        """The weight that a score has left after n more."""
        return max(math.pow(0.5, n / self.half_life), 1e-30)


def new_posterior(prior: Prior, moments: Belief, half_life: float | None) -> Posterior:
    return Posterior(prior, moments, moments.pulls, moments.average, scalars(Pool), half_life or math.inf)
