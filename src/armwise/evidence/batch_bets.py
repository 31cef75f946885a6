"""Rule 1 on a batch's totals.

A batch may be far larger than all before it, so no single bet is trusted. Each arm's wealth is spread over opponents,
centres and stakes with weights that the batch's rewards play no part in, and each bet is settled from the totals.
"""

import math

from armwise.board import Board
from armwise.evidence.pair_bets import bet_on_pair, hunch_of, mixed
from armwise.evidence.standings import Standings
from armwise.evidence.wealth import Wealth
from armwise.models.belief import Belief
from armwise.numerics.factor import fill
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

_OPPONENTS = 32  # with more arms than this, only so many of the most promising are opponents
_LEAST_CHANCE = 1e-3
_HOLDERS, _LIKELY = 4, 0.02  # besides the likely leader, so many arms with such a chance get accounts, as they may lead


@kernel
def bet_on_totals(
    batch: Belief, weights: Floats, standings: Standings, wealth: Wealth, chance: Floats, board: Board
) -> None:
    """Settle every arm's bets on the batch."""
    draws = batch.draws()
    _weigh_opponents(weights, board, chance)
    # The accounts, and the gap at which a gain is made linear, may follow the batch: each bounds the same wealth.
    favourite, others = _likely_leader(batch, standings, board), 0
    for holder in range(len(weights)):
        if holder != favourite and chance[holder] > _LIKELY and others < _HOLDERS:
            others += 1
            _settle(holder, False, draws, batch, weights, standings, wealth, chance, board)
    _settle(favourite, True, draws, batch, weights, standings, wealth, chance, board)


@kernel
def _settle(
    holder: int,
    pay: bool,
    draws: float,
    batch: Belief,
    weights: Floats,
    standings: Standings,
    wealth: Wealth,
    chance: Floats,
    board: Board,
) -> None:
    """Add the batch's gains to one opponent's account and, if `pay`, its winnings to each arm's wealth."""
    slot = wealth.account(holder, board)
    for arm in range(len(weights)):
        if board.out[arm] or weights[arm] == 0:
            continue
        gap = wealth.epsilon if wealth.epsilon > 0 else _margin_of_error(arm, holder, batch, standings)
        mixture, total = (-math.inf, -math.inf, 0.0), 0.0
        for opponent in range(len(weights)):
            if opponent != arm and chance[opponent] > 0:
                edge, need = standings.edge(arm, opponent, board), wealth.threshold * board.need[arm]
                hunch = hunch_of(arm, opponent, edge, need, draws, weights, standings, board)
                plain, raised, slope = bet_on_pair(arm, opponent, 0.0, gap, draws, batch, weights, hunch)
                bet = (plain, raised, slope) if opponent == holder else (plain, plain, 0.0)
                mixture, total = mixed(mixture, chance[opponent], bet), total + chance[opponent]
        if total > 0:
            plain, raised, slope = mixture
            wealth.log[arm] += plain - math.log(total) if pay else 0.0
            wealth.exposure[slot, arm] += slope
            wealth.offset[slot, arm] += raised - plain - slope * gap


@kernel
def _weigh_opponents(weights: Floats, board: Board, chance: Floats) -> None:
    """Give the most promising arms that have traffic a weight like their chance of being best."""
    fill(chance, 0.0)
    for _ in range(min(_OPPONENTS, len(weights))):
        best, least = -1, math.inf
        for arm in range(len(weights)):
            distance = board.distance(arm, 0.0)
            if chance[arm] == 0 and weights[arm] > 0 and distance < least:
                best, least = arm, distance
        if best >= 0:
            chance[best] = max(math.erfc(math.sqrt(least)), _LEAST_CHANCE)


@kernel
def _likely_leader(batch: Belief, standings: Standings, board: Board) -> int:
    """The arm that will probably lead once the standings have taken the batch in."""
    draws, excess = batch.draws(), 0.0
    for arm in range(len(board.out)):
        excess += batch.pulls[arm] * (batch.average[arm] - board.estimate[arm])
    best, highest = board.now.leader, -math.inf
    for arm in range(len(board.out)):
        weight = batch.pulls[arm] / (batch.pulls[arm] + standings.variance[arm] / board.error[arm])
        estimate = board.estimate[arm] + weight * (batch.average[arm] - board.estimate[arm] - excess / draws)
        if arm == board.now.leader:
            estimate += standings.epsilon / 2
        if estimate > highest:
            best, highest = arm, estimate
    return best


@kernel
def _margin_of_error(arm: int, holder: int, batch: Belief, standings: Standings) -> float:
    rate = (batch.pulls[holder] * batch.average[holder] + 1) / (batch.pulls[holder] + 2)
    counts = standings.sums[0, arm] + batch.pulls[arm] + 1, standings.sums[0, holder] + batch.pulls[holder] + 1
    return 2.5 * math.sqrt(rate * (1 - rate) * (1 / counts[0] + 1 / counts[1]))
