"""The calls that a live experiment makes into its compiled engine."""

import math

from armwise.experiment.engine import Engine
from armwise.models.belief import Belief
from armwise.numerics.boxes import opened
from armwise.numerics.state import Floats


def advance(box: Engine, heard: int, asks: int) -> int:
    """Take in the ledger's arrivals up to number `heard`, then make up to `asks` decisions. Return the next id."""
    engine = opened(box)
    now, ledger = engine.board.now, engine.ledger
    while now.heard < heard:
        id = ledger.arrival[ledger.row(now.heard)]
        engine.receive(id, ledger.reward[ledger.row(id)])
    for _ in range(asks):
        if now.exhausted or (engine.finite and now.answer >= 0):
            break
        engine.decide()
    return now.asked


def fold_totals(box: Engine, batch: Belief, weights: Floats) -> None:
    opened(box).fold_totals(batch, weights)


def write_shares(box: Engine, out: Floats) -> bool:
    engine = opened(box)
    return engine.policy.shares(engine.belief, engine.board, out)


def review(box: Engine) -> float:
    """Bring the board up to date with the best guess as its leader, and bound that arm's shortfall."""
    engine = opened(box)
    guess = engine.best_guess()
    if engine.board.now.answer >= 0:
        return math.nan
    return engine.evidence.shortfall(guess, engine.belief, engine.board)
