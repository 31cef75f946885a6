"""The calls that a live experiment makes into its compiled engine."""

import math

from armwise.experiment.engine import Engine
from armwise.goals.question import Puzzle
from armwise.goals.shares import Oracle
from armwise.log import SPLIT, Asks, Tells
from armwise.models.belief import Belief
from armwise.models.independent.quadrature import Quadrature
from armwise.numerics.boxes import opened
from armwise.numerics.factor import fill
from armwise.numerics.state import Flags, Floats, copy_padded
from armwise.policies.policy import write_share
from armwise.policies.questions.sampling import optimal_split


def advance(box: Engine, heard: int, asks: int, clock: float, stated: bool) -> int:
    """Take in the ledger's arrivals up to number `heard`, then make up to `asks` decisions. Return the next id.

    With `stated`, probabilities that the policy leaves for later are worked out now.
    """
    engine = opened(box)
    board, ledger = engine.board, engine.ledger
    now, fresh = board.now, False
    while now.heard < heard:
        id = ledger.arrival[ledger.row(now.heard)]
        engine.receive(id, ledger.reward[ledger.row(id)])
    for _ in range(asks):
        if now.exhausted or (engine.finite and now.answer >= 0):
            break
        now.clock = clock
        engine.recall(ledger.row(now.asked))
        arm = engine.pick()
        if stated and math.isnan(now.probability):
            if not fresh:
                write_share(engine.policy, engine.knowledge, board, arm)
            now.probability, fresh = board.shares[arm], engine.policy.steady(board)
        engine.record(engine.slots[arm])
    return int(now.asked)


def follow(box: Engine, asks: Asks, tells: Tells, first_ask: int, first_tell: int) -> bool:
    """Take in a stretch of a log without choosing. Return False if it stopped early for totals to be folded."""
    engine = opened(box)
    now, ledger = engine.board.now, engine.ledger
    while True:
        k = now.asked - first_ask
        while now.heard < (asks.heard[k] if k < len(asks.arm) else first_tell + len(tells.id)):
            j = now.heard - first_tell
            ledger.told[ledger.row(tells.id[j])] = tells.time[j]
            copy_padded(tells.items[j], ledger.items[ledger.row(tells.id[j])])
            engine.receive(tells.id[j], tells.reward[j])
        if k == len(asks.arm):
            return True
        row = ledger.row(now.folded)
        if now.folded < now.asked and ledger.arm[row] == SPLIT and not math.isnan(ledger.reward[row]):
            return False
        now.tag, now.probability, now.clock = asks.tag[k], asks.probability[k], asks.time[k]
        copy_padded(asks.detail[k], engine.detail)
        fill(engine.items, math.nan)
        engine.record(asks.arm[k])


def arrive_totals(box: Engine, batch: Belief) -> None:
    opened(box).arrive_totals(batch)


def fold_totals(box: Engine, batch: Belief, weights: Floats) -> None:
    opened(box).fold_totals(batch, weights)


def steer(box: Engine, batch: Belief) -> None:
    """Let history guide the choices. It never reaches the belief or the wealth that verdicts rest on."""
    engine = opened(box)
    engine.evidence.steer(batch, engine.board)
    engine.teach_totals(batch)


def write_shares(box: Engine, out: Floats) -> None:
    engine = opened(box)
    engine.policy.shares(engine.knowledge, engine.board, out)


def write_optimal_split(box: Engine, puzzle: Puzzle, oracle: Oracle, chosen: Flags, out: Floats) -> None:
    engine = opened(box)
    optimal_split(puzzle, oracle, engine.knowledge, engine.board, chosen, out)


def write_chances_of_best(box: Engine, quadrature: Quadrature, out: Floats) -> None:
    engine = opened(box)
    quadrature.chances(engine.knowledge, engine.board.eligible, out)


def fit_positions(box: Engine) -> None:
    engine = opened(box)
    engine.positions.review(engine.knowledge)


def review(box: Engine) -> float:
    """Bring the board up to date with the best guess as its leader, and bound that arm's shortfall."""
    engine = opened(box)
    guess = engine.best_guess()
    guess = engine.board.now.leader = engine.knowledge.favourite(guess, engine.board.out, engine.board.estimate)
    if engine.board.now.answer >= 0:
        return math.nan
    return engine.evidence.shortfall(guess, engine.belief, engine.board)
