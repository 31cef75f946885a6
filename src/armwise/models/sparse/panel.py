"""The draws of θ that a decision rests on, and what they say about each row."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.models.appraisal import Appraisal
from armwise.models.sparse.chains import CHAINS, Chains
from armwise.numerics.draws import same
from armwise.numerics.factor import add_multiple, copy_into, fill
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

DRAWS = 128
_APART = 2  # moves between draws
_REACH = 3.5  # standard deviations. The highest of 128 normal draws is seldom further from their mean


@part
class Panel(NamedTuple):
    """Each chain gives a block of the draws, when one of them is first needed after a reward."""

    lasting: bool  # they serve a whole epoch of the chains instead
    thetas: Floats
    editions: Floats  # of each block
    values: Floats  # x·θ of each row, for the draw in hand

    def edition(self, chains: Chains) -> float:
        """A number that changes whenever the draws do."""
        return float(chains.fit.epoch) if self.lasting else chains.fit.heard

    def take(self, belief: Any, m: int) -> None:
        block = -(-len(self.thetas) // CHAINS)
        if self.editions[m // block] != self.edition(belief.regression):
            _renew(self, belief.regression, m // block, block)
        spread(belief.columns, self.thetas[m], self.values)

    def carry(self, old: Any) -> None:
        """The draws are made again, as the prior may have changed."""


@kernel
def _renew(self: Panel, chains: Chains, chain: int, block: int) -> None:
    chains.branch(chain, 0 if self.lasting else 2 * int(chains.fit.unfollowed))
    chains.draw(_APART, self.thetas[chain * block : (chain + 1) * block], self.lasting)
    self.editions[chain] = self.edition(chains)


@kernel
def spread(columns: Floats, theta: Floats, out: Floats) -> None:
    """`project` for a θ that is mostly zeros."""
    fill(out, 0.0)
    for j in range(len(theta)):
        if theta[j] != 0:
            add_multiple(out, theta[j], columns[j])


class Polled:
    edition: float
    highest: float  # the mean of `best`


@part
class Poll(NamedTuple):
    """The mean and variance of x·θ for every row. A pending ask narrows its own row as if it had returned the mean.

    Draws that last give fewer chances to a row that is good only if some unlikely feature matters. To make up for that,
    a row's standard deviation is raised until its highest draw is within `_REACH` of them.
    """

    panel: Panel
    last: Polled
    mean: Floats
    scatter: Floats  # the variance before pending asks narrow it
    top: Floats  # the highest draw
    variance: Floats
    narrowing: Floats  # the share of its variance that pending asks leave to each row
    best: Floats  # the highest eligible x·θ of each draw
    winner: Ints
    everyone: Flags
    eligible: Flags  # in the last poll

    def refresh(self, belief: Any, pending: Ints) -> None:
        self.among(belief, pending, self.everyone)

    def among(self, belief: Any, pending: Ints, eligible: Flags) -> float:
        """Refresh, and return the mean of the highest eligible x·θ."""
        fit, fresh = belief.regression.fit, self.last.edition == self.panel.edition(belief.regression)
        if belief.rows_change() or not (fresh and same(eligible, self.eligible)):
            _poll(self, belief, eligible)
        for arm in range(len(pending)):
            self.narrowing[arm] = 1 / (1 + pending[arm] * self.scatter[arm] / fit.noise)
            self.variance[arm] = self.scatter[arm] * self.narrowing[arm]
        return float(self.last.highest)


@kernel
def _poll(self: Poll, belief: Any, eligible: Flags) -> None:
    values, mean, variance, draws, highest = self.panel.values, self.mean, self.scatter, len(self.best), 0.0
    fill(mean, 0.0)
    fill(variance, 0.0)
    fill(self.top, -math.inf)
    for m in range(draws):
        self.panel.take(belief, m)
        share, winner, best = 1 / (m + 1), -1, -math.inf
        for arm in range(len(values)):
            step = values[arm] - mean[arm]
            mean[arm] += share * step
            self.top[arm] = max(self.top[arm], values[arm])
            variance[arm] += (1 - share) * step * step
        for arm in range(len(values)):
            if (values[arm] > best or winner < 0) and eligible[arm]:
                winner, best = arm, values[arm]
        self.winner[m], self.best[m], highest = winner, best, highest + best / draws
    for arm in range(len(values)):
        variance[arm], self.eligible[arm] = variance[arm] / draws, eligible[arm]
        if self.panel.lasting and belief.regression.fit.late:
            variance[arm] = max(variance[arm], ((self.top[arm] - mean[arm]) / _REACH) ** 2)
    self.last.edition, self.last.highest = self.panel.edition(belief.regression), highest


@part
class SparseAppraiser(NamedTuple):
    """Group the draws by their best row. A row's gain is the variance of the groups' mean x·θ.

    That is Algorithm 6 of Russo and Van Roy (2018) without its d by d matrix, as Hao, Lattimore and Deng (2021) use it.
    """

    poll: Poll
    centre: Floats  # of a group

    def appraise(self, posterior: Any, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        poll = self.poll
        highest = poll.among(posterior, pending, eligible)
        fill(out.chance, 0.0)
        fill(out.gain, 0.0)
        for m in range(len(poll.winner)):
            if out.chance[poll.winner[m]] == 0:
                _add_group(self, posterior.columns, m, out)
        for arm in range(len(out.gain)):
            out.regret[arm] = max(highest - poll.mean[arm], 0.0)
            out.gain[arm] *= poll.narrowing[arm] ** 2


@inlined
def _add_group(self: SparseAppraiser, columns: Floats, first: int, out: Appraisal) -> None:
    poll, wins = self.poll, 1
    values, winner = poll.panel.values, poll.winner
    copy_into(poll.panel.thetas[first], self.centre)
    for m in range(first + 1, len(winner)):
        if winner[m] == winner[first]:
            add_multiple(self.centre, 1.0, poll.panel.thetas[m])
            wins += 1
    spread(columns, self.centre, values)
    chance = out.chance[winner[first]] = wins / len(winner)
    for arm in range(len(values) if wins < len(winner) else 0):
        out.gain[arm] += chance * (values[arm] * (1 / wins) - poll.mean[arm]) ** 2


def new_panel(dimension: int, arms: int, draws: int = DRAWS, *, lasting: bool = False) -> Panel:
    return Panel(lasting, np.zeros((draws, dimension)), np.full(CHAINS, -1.0), np.zeros(arms))


def new_poll(dimension: int, arms: int, draws: int = DRAWS, *, lasting: bool = False) -> Poll:
    mean, scatter, top, variance, narrowing = np.zeros((5, arms))
    panel, last = new_panel(dimension, arms, draws, lasting=lasting), scalars(Polled, edition=-1)
    rest = np.zeros(draws), integers(draws), np.ones(arms, bool), np.ones(arms, bool)
    return Poll(panel, last, mean, scatter, top, variance, narrowing, *rest)
