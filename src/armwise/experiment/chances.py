"""The probabilities of past decisions, worked out when someone asks.

Thompson sampling chooses in a fraction of the time that its probabilities take, and so do many slates. A second engine
follows the log, without choosing, to the moment of the decision.
"""

import copy
import math
from collections.abc import Iterator

import numpy as np

from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.engine import Engine
from armwise.experiment.seating import dealer_for
from armwise.log import SPLIT
from armwise.numerics.boxes import opened
from armwise.numerics.compilation import boxed, call, compiled
from armwise.numerics.state import Floats
from armwise.policies.policy import write_share
from armwise.policies.slates.dealer import Dealer


class Chances:
    """For a log in memory that has had no window, no warm start and no change of arms."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._dealer: Dealer | None = None

    def between(self, core: Core, first: int, end: int) -> Floats:
        """The probability of each id from `first` up to `end`; NaN for a split."""
        ledger = core.engine.ledger
        missing = np.flatnonzero(np.isnan(ledger.probability[first:end]) & (ledger.arm[first:end] != SPLIT))
        if len(missing) and not core.stated:
            self._work_out(core, first + int(missing[0]), first + int(missing[-1]) + 1)
        return ledger.probability[first:end].copy()

    def _work_out(self, core: Core, first: int, end: int) -> None:
        setup, ledger = core.definition.setup, core.engine.ledger
        first -= max(core.tag[first], 0) if setup.positions > 1 else 0  # to the top of its slate
        engine, self._engine = self._engine, None  # an interrupted replay is not resumed
        if engine is None or engine.board.now.asked > first:
            if engine is not None:  # reading backwards would otherwise replay the log for each decision
                first, end = 0, core.asked
            engine, self._state = core.definition.engine(ledger, copy.deepcopy(core.rng))
            self._dealer = None
            self._attach(engine, setup.compiles)
        if engine.ledger is not ledger:
            engine = engine._replace(ledger=ledger)
            self._attach(engine, setup.compiles)
        for top, bottom in _unfinished_slates(core, first, end) if setup.positions > 1 else ():
            self._follow(core, first, top, ledger.heard[top])
            dealer = self._dealer = self._dealer or dealer_for(core.definition.policy, engine)
            k = bottom - top
            dealer.slate[:k], dealer.chances[:k] = ledger.arm[top:bottom], ledger.probability[top:bottom]
            dealer.complete(k, top)
            ledger.probability[top:bottom] = dealer.chances[:k]
        self._follow(core, first, end, 0)
        self._engine = engine

    def _attach(self, engine: Engine, compiles: bool) -> None:
        self._box = boxed(engine, compiles)
        self._replay = compiled(_replay, self._box, 0, 0, 0)

    def _follow(self, core: Core, first: int, end: int, heard: int) -> None:
        while (split := self._replay(self._box, first, end, int(heard))) >= 0:
            for event in core.splits(split, split + 1)[1:]:
                call(steps.arrive_totals, self._box, core.batch(event.data["table"]))


def _unfinished_slates(core: Core, first: int, end: int) -> Iterator[tuple[int, int]]:
    """The range of ids of each slate of two or more that starts in this range, and lacks a probability."""
    for top in (first + np.flatnonzero(core.engine.ledger.tag[first + 1 : min(end + 1, core.asked)] == 1)).tolist():
        bottom = top + 2
        while bottom < core.asked and core.tag[bottom] > 0:
            bottom += 1
        if math.isnan(core.probability[bottom - 1]):
            yield top, bottom


def _replay(box: Engine, first: int, end: int, heard: int) -> int:
    """Follow the log up to id `end`, filling in from `first`, and then until `heard` ids are settled.

    Stop early with the id of any split that arrives.
    """
    engine = opened(box)
    now, ledger, shares = engine.board.now, engine.ledger, engine.board.shares
    fresh = False
    while True:
        id = now.asked
        while now.heard < (ledger.heard[id] if id < end else heard):
            settled, fresh = ledger.arrival[now.heard], False
            engine.arrive(settled, ledger.reward[settled])
            if ledger.arm[settled] == SPLIT:
                return int(settled)
        if id >= end:
            return -1
        arm = ledger.arm[id]
        if id >= first and arm != SPLIT and math.isnan(ledger.probability[id]):
            if not fresh:
                write_share(engine.policy, engine.knowledge, engine.board, arm)
            ledger.probability[id], fresh = shares[arm], engine.policy.steady(engine.board)
        now.tag = ledger.tag[id]
        engine.assign(arm)
