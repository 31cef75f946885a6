"""Rule 3 for the best arm: rule out each arm that the leader beats on their totals alone."""

import math
from typing import NamedTuple

from armwise.board import Board, Setup
from armwise.goals.judge import Judge
from armwise.models.belief import Belief
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats


@part
class Counts(NamedTuple):
    judge: Judge
    epsilon: float
    eliminates: bool
    favours: bool

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if math.isnan(score):
            return
        self.judge.last.draws += 1
        if self.overtakes(arm, board.now.leader, seen, board):
            board.now.leader = arm
        if self.eliminates and self.judge.ends_round(board.open):
            self.review(seen, board)
        _try_verdict(self, seen, board)

    def overtakes(self, arm: int, leader: int, seen: Belief, board: Board) -> bool:
        """An arm that has left a race is sampled no more, so it must not lead it."""
        ahead = seen.pulls[arm] > 0 and (seen.average[arm] > seen.average[leader] or seen.pulls[leader] == 0)
        return bool(ahead and not (self.eliminates and board.out[arm]))

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        self.judge.last.draws += batch.draws()
        self.review(seen, board)
        _try_verdict(self, seen, board)

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Belief, board: Board) -> None:
        leader = board.now.leader
        if board.now.answer < 0:
            for arm in range(len(board.out)):
                if self.overtakes(arm, leader, seen, board):
                    leader = arm
            board.now.leader = leader
        for arm in range(0 if board.now.held else len(board.out)):
            if arm != leader and not board.out[arm] and self.judge.beats(leader, arm, 0.0, seen):
                board.rule_out(arm)
        if self.favours and board.now.answer < 0:
            board.now.leader = _favourite(seen, board)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        worst = 0.0
        for rival in range(len(board.out)):
            if rival == arm or board.out[rival] or self.judge.beats(arm, rival, worst, seen):
                continue
            if not (seen.trusts(arm) and seen.trusts(rival)):
                return math.inf
            low, high = worst, max(2 * worst, abs(seen.average[arm] - seen.average[rival]), 1e-9)
            while not self.judge.beats(arm, rival, high, seen):
                low, high = high, 4 * high
                if high > 1e80:
                    return math.inf
            for _ in range(10):
                middle = (low + high) / 2
                low, high = (low, middle) if self.judge.beats(arm, rival, middle, seen) else (middle, high)
            worst = high
        return worst


@kernel
def _try_verdict(self: Counts, seen: Belief, board: Board) -> None:
    if board.now.held:
        return
    leader = board.now.leader
    rival = _blocker(self, leader, seen, board)
    if rival < 0:
        board.now.answer = leader
    elif seen.pulls[rival] > 0 and seen.average[rival] > seen.average[leader]:
        board.now.leader = rival
    if rival >= 0 and self.favours:
        favourite = _favourite(seen, board)
        if favourite != leader and _blocker(self, favourite, seen, board) < 0:
            board.now.answer = board.now.leader = favourite


@inlined
def _blocker(self: Counts, leader: int, seen: Belief, board: Board) -> int:
    """A rival that is not beaten, or −1. The search starts at the last one, which usually still is not."""
    for _ in range(len(board.out)):
        rival = self.judge.last.blocker
        if rival != leader and not board.out[rival] and not self.judge.beats(leader, rival, self.epsilon, seen):
            return rival
        self.judge.last.blocker = (rival + 1) % len(board.out)
    return -1


@kernel
def _favourite(seen: Belief, board: Board) -> int:
    """The arm with the best standing, and then the best average."""
    found, best = board.now.leader, (-math.inf, -math.inf)
    for arm in range(len(board.out)):
        if seen.pulls[arm] > 0 and not board.out[arm] and (board.estimate[arm], seen.average[arm]) > best:
            found, best = arm, (board.estimate[arm], seen.average[arm])
    return found


def counts(setup: Setup, delta: float) -> Counts:
    return Counts(setup.judge(delta), setup.epsilon, setup.stopping.eliminates, setup.stopping.favours)
