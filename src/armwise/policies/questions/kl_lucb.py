"""Sample the two arms whose intervals overlap the most."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.goals.duels import Duels, Pairing
from armwise.goals.judge import Judge
from armwise.numerics.factor import fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.sampling import compares_pairs, count_asks, rarest, starved


@part
class Overlap(NamedTuple):
    pairing: Pairing
    judge: Judge
    chosen: Flags
    asks: Floats
    lower: Floats  # NaN until it is needed
    upper: Floats

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        total = count_asks(seen, board, self.asks)
        arm = starved(seen, board, self.asks, -1.0)
        if arm >= 0:
            return arm
        self.judge.last.draws = seen.draws()
        self.pairing.guess(seen, self.chosen)
        fill(self.lower, math.nan)
        fill(self.upper, math.nan)
        for unproven in (False, True):  # the worst overlap is nearly always in a duel that is not proven
            duel = _worst(self, seen, unproven)
            if duel >= 0:
                high, low, margin = self.pairing.duel(duel, self.chosen)
                arm = low if total % 2 else high
                if board.eligible[arm] and not self.judge.beats(high, low, margin, seen):
                    return arm
        return rarest(self.asks, board.eligible)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        pass

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _worst(self: Overlap, seen: Any, unproven: bool) -> int:
    """The duel whose intervals overlap the most, narrowed as they will be by the asks that are pending."""
    bottom, top = seen.family.support()
    level, found, most = self.judge.level(), -1, -math.inf
    for duel in range(self.pairing.arrange(self.chosen)):
        high, low, margin = self.pairing.duel(duel, self.chosen)
        if math.isnan(self.lower[high]):
            self.lower[high] = interval_end(seen, high, level * seen.pulls[high] / self.asks[high], bottom)
        if math.isnan(self.upper[low]):
            self.upper[low] = interval_end(seen, low, level * seen.pulls[low] / self.asks[low], top)
        overlap = self.upper[low] - margin - self.lower[high]
        if overlap > most and not (unproven and self.judge.beats(high, low, margin, seen)):
            found, most = duel, overlap
    return found


@kernel
def interval_end(seen: Any, arm: int, level: float, limit: float) -> float:
    """The mean on the way to `limit` whose divergence is `level`. The root of a divergence is nearly linear."""
    centre = float(seen.average[arm])
    sign, inside, outside = 1.0 if limit > centre else -1.0, 0.0, abs(limit - centre)
    reach = min(max(abs(centre), 1e-3) / math.sqrt(seen.pulls[arm]), outside / 2)
    for _ in range(40):
        ratio = math.sqrt(seen.divergence(arm, centre + sign * reach) / level)
        if abs(ratio - 1) < 1e-4 or reach == 0:
            break
        inside, outside = (reach, outside) if ratio < 1 else (inside, reach)
        better = reach / max(ratio, 1e-3)
        # Steps that overshoot may circle without closing in, so none goes past the middle of the bracket.
        reach = min(better, (inside + outside) / 2) if ratio < 1 else max(better, (inside + outside) / 2)
    return centre + sign * reach


@dataclass(frozen=True)
class KLLUCB(Strategy):
    """Take in turn the chosen arm with the lowest KL bound and the other arm with the highest.

    This is Kaufmann and Kalyanakrishnan's (2013) rule. With a paper's threshold it stops as they do, when those
    intervals part. Otherwise it weighs each pair jointly, which is proven and sooner.
    """

    name = "kl-lucb"
    split = "optimal"

    def objection(self, setup: Setup) -> str | None:
        if objection := super().objection(setup):
            return objection
        return None if compares_pairs(setup) else "compares independent arms' means in pairs, as in Best or Top"

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold, intervals=threshold != "counts")

    def build(self, setup: Setup) -> Chooser:
        pairing, judge = cast(Duels, setup.puzzle()).pairing, setup.judge(setup.goal.delta)
        return Overlap(pairing, judge, np.zeros(setup.arms, bool), *np.zeros((3, setup.arms)))
