"""The simulator's compiled loop: the live engine, fed by a problem's world."""

import math
from typing import NamedTuple

from armwise.experiment.engine import Engine
from armwise.numerics.boxes import opened
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Flags, Floats, Ints, Words, copy_words
from armwise.problems.drift import Tide
from armwise.problems.problem import Stagehand, Streams, Truth, World


class Timing(NamedTuple):
    budget: int
    batch: int
    delay_above: int  # asks before a reward above its arm's mean arrives
    delay_below: int

    @property
    def most_waiting(self) -> int:
        return min(self.batch + max(self.delay_above, self.delay_below), self.budget) + 1

    @property
    def prompt(self) -> bool:
        return self.batch + self.delay_above + self.delay_below == 1


class Place:
    """Where the loop is, so that it can return to Python at any ask and go on from there."""

    run: int
    begun: bool
    best: float  # the highest of sign · mean, before any drift
    regret: float
    worth: float  # of the next reward, after discounting
    mark: int
    above: int  # the next id that may hold an undelivered reward of each kind
    below: int


class Bench(NamedTuple):
    """An engine and a world, with what resets them."""

    engine: Engine
    world: World
    truth: Truth
    hand: Stagehand
    tide: Tide
    timing: Timing
    prompt: bool
    sign: float  # −1 when minimising
    discount: float
    marks: Ints  # the numbers of asks after which regret is noted, ending with one that is never reached
    held: Floats  # rewards on their way, by the ledger's rows
    high: Flags  # whether each is above its arm's mean
    place: Place
    states: tuple[Words, Words]  # the engine's and the world's
    starts: tuple[Words, Words]


def run_trials(box: Bench, means: Floats, streams: Streams, outcomes: Ints, curves: Floats, asks: int) -> int:
    """Go on with a run for each row of `means`, for at most so many `asks`. Return how many of those are left.

    A question's outcome is (samples, answer or best guess, decided) and, if it has room, a flag for each arm.
    """
    bench = opened(box)
    engine, place = bench.engine, bench.place
    now = engine.board.now
    while place.run < len(means) and asks > 0:
        run = place.run
        if not place.begun:
            _begin(bench, means[run], streams[run])
        first = now.asked
        _play(box, means[run], streams[run], curves[run], min(first + asks, bench.timing.budget))
        asks -= now.asked - first
        if now.answer >= 0 or now.exhausted or now.asked == bench.timing.budget:
            if not engine.eager:
                _conclude(bench, means[run], outcomes[run])
            place.run, place.begun = run + 1, False
    return asks


@inlined
def _begin(bench: Bench, means: Floats, streams: Streams) -> None:
    place = bench.place
    copy_words(bench.starts[0], bench.states[0])
    copy_words(bench.starts[1], bench.states[1])
    bench.truth.begin(means, streams)
    place.begun, place.best, place.regret, place.worth = True, _best(means, bench.sign), 0.0, 1.0
    place.mark = place.above = place.below = 0


@inlined
def _best(means: Floats, sign: float) -> float:
    best = -math.inf
    for mean in means:
        best = max(best, sign * mean)
    return best


@inlined
def _conclude(bench: Bench, means: Floats, outcome: Ints) -> None:
    """Where arms drift apart, the answer is judged by their means at the last ask."""
    now, tide = bench.engine.board.now, bench.tide
    outcome[0] = now.asked
    outcome[1] = now.answer if now.answer >= 0 else bench.engine.best_guess()
    outcome[2] = now.answer >= 0
    for arm in range(len(outcome) - 3):
        outcome[3 + arm] = bench.engine.board.chosen[arm]
    for arm in range(len(means) if len(tide.shifts) > 1 else 0):
        means[arm] = tide.moved(arm, means[arm], tide.position(now.asked - 1))


@kernel
def _play(box: Bench, means: Floats, streams: Streams, curve: Floats, end: int) -> None:
    bench = opened(box)
    engine, tide, place = bench.engine, bench.tide, bench.place
    now = engine.board.now
    unlogged = bench.prompt and engine.eager  # the log would feed only intervals, which no one reads here
    while now.answer < 0 and now.asked < end and not now.exhausted:
        if bench.hand.stage(means, engine.detail, streams):
            place.best = _best(means, bench.sign)
        id, arm = now.asked, engine.pick()
        mean = bench.hand.outcome(arm, means[arm], engine.detail, engine.items, streams)
        if unlogged:
            engine.assign(arm)
        else:
            engine.record(arm)
        mean, best = bench.truth.mean_now(arm, mean), place.best
        if tide.over > 0:
            position = tide.position(id)
            mean, best = tide.moved(arm, mean, position), tide.best(means, bench.sign, best, position)
        reward = bench.world.pay(arm, mean, id, now.tag >> 1, streams)
        place.regret += place.worth * (best - bench.sign * mean)
        if bench.discount < 1:
            place.worth = place.worth * bench.discount if place.worth > 1e-100 else 0.0
        if id + 1 == bench.marks[place.mark]:
            curve[place.mark] = place.regret
            place.mark += 1
        if not bench.prompt:
            row = engine.ledger.row(id)
            bench.held[row], bench.high[row] = reward, engine.reader.reward(arm, reward) > mean
            _deliver_due(box)
        elif unlogged:
            engine.arrive_for(id, arm, reward)
        else:
            engine.receive(id, reward)


@inlined
def _deliver_due(box: Bench) -> None:
    bench = opened(box)
    now, timing, place = bench.engine.board.now, bench.timing, bench.place
    last = now.asked == timing.budget or now.exhausted
    if last or now.asked % timing.batch == 0:
        place.above = _deliver(box, place.above, now.asked - (0 if last else timing.delay_above), True)
        place.below = _deliver(box, place.below, now.asked - (0 if last else timing.delay_below), False)


@kernel
def _deliver(box: Bench, start: int, end: int, high: bool) -> int:
    bench = opened(box)
    for id in range(start, end):
        row = bench.engine.ledger.row(id)
        if bench.high[row] == high:
            bench.engine.receive(id, bench.held[row])
    return max(start, end)
