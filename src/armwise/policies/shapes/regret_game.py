"""Play the leader of the best fit until there is too little evidence against some rival, and then refute it cheaply."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.shapes.structure import FAINT, Structure
from armwise.numerics.draws import count_true, first_highest
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.features.index import highest
from armwise.policies.shapes.digest import Digest
from armwise.policies.shapes.refuter import Refuter, new_refuter

_LEAD = 0.3  # the share of the leader's rewards that a rival with no evidence against it is owed
_LEFT = 0.1  # and the most that it is owed, as a share of the rounds left
_BASE = 100.0  # below every claim, so that those near 0 can tie


class Plan:
    rounds: float  # when the digest last changed
    kept: bool  # an ask has come since then
    fresh: bool  # the game of all arms has been played on this digest
    drafted: bool  # the refuter has a step to keep
    ties: int


@part
class RegretGame(NamedTuple):
    structure: Structure
    digest: Digest
    refuter: Refuter
    exploration: float
    trust: float
    horizon: float  # 0 if there is none
    patience: float  # the rounds that a discount leaves
    plan: Plan
    everyone: Flags
    fit: Floats
    rival: Floats
    values: Floats
    tied: Ints  # the arms that share the next ask: in row 0 of all, and in row 1 of those eligible

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        row, ties = self.candidates(board.eligible)
        return draw_tied(self.tied[row], ties, board, rng)

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        row, ties = self.candidates(board.eligible)
        share_tied(self.tied[row], ties, out)

    def assigned(self, arm: int, board: Board) -> None:
        """The learner moves once for each digest, in the game of all arms, as a log does not say who was eligible."""
        if not self.plan.kept:
            self.candidates(self.everyone)
            if self.plan.drafted:
                self.refuter.keep()
            self.plan.kept = True
        self.renew(self.digest.assigned(arm, board), board)

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        self.renew(self.digest.learned(arm, belief, board), board)

    def steady(self, board: Board) -> bool:
        return False

    def renew(self, changed: bool, board: Board) -> None:
        if changed:
            self.plan.rounds, self.plan.kept, self.plan.fresh = board.now.rounds, False, False

    def candidates(self, eligible: Flags) -> tuple[int, int]:
        """The row of `tied` that lists them, and their number."""
        if count_true(eligible) < len(eligible):
            return 1, _play(self, eligible, self.tied[1], False)
        if not self.plan.fresh:
            self.plan.drafted, self.plan.fresh = False, True
            self.plan.ties = _play(self, eligible, self.tied[0], True)
        return 0, self.plan.ties

    def backing(self, arm: int) -> float:
        """The rewards that stand behind the arm's fitted mean, plus 1."""
        return float(self.structure.weight(self.digest.points, arm) * self.digest.source.dispersion[arm] + 1)

    def credible(self, arm: int, top: float) -> float:
        """The most evidence that counts against the arm, where `top` is the highest average."""
        if self.digest.shared:
            return math.inf
        points = self.digest.points
        return float(self.trust * points.weight[arm] * points.divergence(points.average[arm], top))

    def owed(self, leader: int) -> float:
        """The count that a rival with no evidence against it is owed."""
        heard, waiting, left = self.digest.heard[leader], self.digest.waiting[leader], self.horizon - self.plan.rounds
        count = self.backing(leader) - 1
        unheard = count * waiting / (heard + waiting) if waiting > 0 else 0.0
        most = _LEFT * min(left if left > 0 else math.inf, self.patience)
        return 1 + unheard + min(_LEAD * (count - unheard), most)


@kernel
def _play(self: RegretGame, eligible: Flags, tied: Ints, learns: bool) -> int:
    digest, points, top = self.digest, self.digest.points, -math.inf
    digest.source.write(digest.waiting, eligible, points)
    self.structure.fit(points, self.fit)
    for arm in range(len(eligible)):
        self.values[arm] = self.fit[arm] if digest.shared or points.weight[arm] > FAINT else -math.inf
        top = max(top, points.average[arm])
    leader = first_highest(self.values, eligible)
    _weigh_claims(self, leader, top, eligible)
    ties = highest(self.values, eligible, tied)
    rival = tied[0]
    if ties > 1 or rival == leader:
        return ties
    if not 1e-9 < self.structure.rival(points, self.fit, leader, rival, self.rival) < self.credible(rival, top):
        return 1  # no other arm's rewards would count against it
    _weigh_gains(self, leader, rival)
    if not learns:
        return highest(self.values, eligible, tied)
    tied[0], self.plan.drafted = self.refuter.draft(leader, rival, self.values), True
    return 1


@inlined
def _weigh_claims(self: RegretGame, leader: int, top: float, eligible: Flags) -> None:
    """Write −(evidence / exploration + ln count) for each rival, or anything lower for one that is not the highest."""
    points, least = self.digest.points, math.log(self.owed(leader))
    self.values[leader] = -_BASE - least
    for arm in range(len(eligible)):
        if arm == leader or not eligible[arm]:
            continue
        claim = math.log(self.backing(arm))
        most = self.credible(arm, top) if claim <= least + 1e-8 else 0.0
        if most > 1e-12:
            claim += min(self.structure.rival(points, self.fit, leader, arm, self.rival), most) / self.exploration
        least, self.values[arm] = min(least, claim), -_BASE - claim


@inlined
def _weigh_gains(self: RegretGame, leader: int, rival: int) -> None:
    """Write what one more reward of each arm would take from the rival's claim, for each unit of regret."""
    points, source, most = self.digest.points, self.digest.source, 0.0
    floor = math.sqrt(points.variance(source.mean[leader]) / self.backing(leader))  # the leader's standard error
    floor *= math.sqrt(source.dispersion[leader])
    worth = self.exploration / self.backing(rival)
    self.structure.lend(rival, self.values)
    for arm in range(len(self.fit)):
        known = self.digest.shared or points.weight[arm] > FAINT
        gain = min(points.divergence(self.fit[arm], self.rival[arm]) / source.dispersion[arm], 1e50) if known else 0.0
        gain += worth * self.values[arm]
        self.values[arm] = gain / (1 + max(self.fit[leader] - self.fit[arm], 0.0) / floor)
        most = max(most, self.values[arm])
    for arm in range(len(self.fit)):
        self.values[arm] = max(self.values[arm], FAINT if arm == rival else 0.0) / max(most, FAINT)


def regret_game(structure: Structure, digest: Digest, setup: Setup, exploration: float, trust: float) -> RegretGame:
    goal, arms = setup.earn, setup.arms
    patience = math.inf if goal.discount is None else 1 / (1 - goal.discount)
    settings = exploration, trust, float(goal.horizon or 0), patience
    fit, rival, values = np.zeros((3, arms))
    plan, everyone, tied = scalars(Plan), np.ones(arms, bool), integers((2, arms))
    return RegretGame(structure, digest, new_refuter(arms), *settings, plan, everyone, fit, rival, values, tied)
