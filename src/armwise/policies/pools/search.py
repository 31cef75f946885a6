"""Search a pool so that the best guess is good whenever the run is stopped."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.errors import real_number
from armwise.goals.top_fraction import TopFraction
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, scalars
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.top_two import TopTwo

_SEARCH = 60  # samples a slot, after which the rest go to a proof
_DOUBT = 4.0  # rewards' worth of weight for the first guesses at the noise and the spread


class Reach:
    opened: int
    asks: int
    refit: float  # the rewards at which the pool is next fitted
    centre: float  # of the candidates' means
    spread: float  # their variance
    noise: float


@part
class Widening(NamedTuple):
    growth: float
    hope: float
    prover: Chooser
    reach: Reach

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        reach, slots = self.reach, len(board.estimate)
        if reach.asks >= _SEARCH * slots and reach.opened == slots:
            return self.prover.choose(seen, board, rng)
        board.now.tag, board.now.probability = 0, 1.0
        if reach.opened < min(max((reach.asks + 1) ** self.growth, 2), slots):
            return reach.opened
        leader = 0
        for arm in range(reach.opened):
            leader = arm if board.estimate[arm] > board.estimate[leader] else leader
        rival, highest = leader, -math.inf
        for arm in range(reach.opened):
            index = board.estimate[arm] + self.hope * math.sqrt(self.error(seen.pulls[arm] + board.pending[arm]))
            if arm != leader and index > highest:
                rival, highest = arm, index
        behind = seen.pulls[leader] + board.pending[leader] <= seen.pulls[rival] + board.pending[rival]
        return leader if behind else rival

    def error(self, n: float) -> float:
        """The variance of a mean after n rewards."""
        return self.reach.noise / (n + self.reach.noise / self.reach.spread)

    def assigned(self, arm: int, board: Board) -> None:
        self.reach.asks += 1
        self.reach.opened = max(self.reach.opened, arm + 1)
        self.prover.assigned(arm, board)

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        reach, everyone = self.reach, board.now.folded >= self.reach.refit
        if everyone:
            reach.refit = board.now.folded * 1.03
            _fit(reach, seen)
        for one in range(0 if everyone else arm, len(board.estimate) if everyone else arm + 1):
            weight = seen.pulls[one] * self.error(seen.pulls[one]) / reach.noise
            board.estimate[one] = reach.centre + weight * (seen.average[one] - reach.centre)
        self.prover.learned(arm, seen, board)

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _fit(reach: Reach, seen: Any) -> None:
    """By moments. Where rewards have not varied, any scale will do."""
    tried, total, within, repeats, rarity, between = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for arm in range(reach.opened):
        if seen.pulls[arm] > 0:
            tried, total, rarity = tried + 1, total + seen.average[arm], rarity + 1 / seen.pulls[arm]
            within, repeats = within + seen.squares[arm], repeats + seen.pulls[arm] - 1
    reach.centre = total / max(tried, 1.0)
    for arm in range(reach.opened):
        between += (seen.average[arm] - reach.centre) ** 2 / tried if seen.pulls[arm] > 0 else 0.0
    between = between if between > 1e-200 else 1.0
    reach.noise = (within + _DOUBT * between / 2) / (repeats + _DOUBT)
    reach.spread = max(between - reach.noise * rarity / max(tried, 1.0), between / _DOUBT)


@dataclass(frozen=True)
class Anytime(Strategy):
    """After t asks, have t ** `growth` candidates, and sample the best-looking one or its most hopeful rival.

    Means are shrunk towards the pool's by empirical Bayes, and a rival's is raised by `hope` standard errors. It needs
    no budget. Once it has all the candidates that the goal needs and 60 samples for each, top-two takes over and
    rule 3 gives the verdict.
    """

    growth: float = 0.7
    hope: float = 3.0

    name = "anytime"
    pools = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "growth", real_number("growth", self.growth, least=0.3, below=1))
        object.__setattr__(self, "hope", real_number("hope", self.hope, above=0, most=100))

    def objection(self, setup: Setup) -> str | None:
        one = isinstance(setup.goal, TopFraction) and setup.goal.k == 1
        return super().objection(setup) if one else "finds one candidate of a pool, for TopFraction with k=1"

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold, favours=True)

    def build(self, setup: Setup) -> Widening:
        return Widening(self.growth, self.hope, TopTwo().build(setup), scalars(Reach, spread=1.0, noise=1.0))
