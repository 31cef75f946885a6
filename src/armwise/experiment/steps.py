"""The calls that a live experiment makes into its compiled engine."""

import math

from armwise.experiment.engine import Engine
from armwise.models.belief import Belief
from armwise.models.quadrature import Quadrature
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


def arrive_totals(box: Engine, batch: Belief) -> None:
    opened(box).arrive_totals(batch)


def fold_totals(box: Engine, batch: Belief, weights: Floats) -> None:
    opened(box).fold_totals(batch, weights)


def write_shares(box: Engine, out: Floats) -> None:
    engine = opened(box)
    engine.policy.shares(engine.knowledge, engine.board, out)


def write_chances_of_best(box: Engine, quadrature: Quadrature, out: Floats) -> None:
    engine = opened(box)
    quadrature.chances(engine.knowledge, engine.board.eligible, out)


def review(box: Engine) -> float:
    """Bring the board up to date with the best guess as its leader, and bound that arm's shortfall."""
    engine = opened(box)
    guess = engine.best_guess()
    guess = engine.board.now.leader = engine.knowledge.favourite(guess, engine.board.out, engine.board.estimate)
    if engine.board.now.answer >= 0:
        return math.nan
    return engine.evidence.shortfall(guess, engine.belief, engine.board)
