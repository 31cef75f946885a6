"""The simulator's compiled loop: the live engine, fed by a problem's world."""

import math
from typing import NamedTuple

from armwise.experiment.engine import Engine
from armwise.numerics.boxes import opened
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats, Ints, Words, copy_words
from armwise.problems.problem import Streams, Truth, World


class Timing(NamedTuple):
    budget: int
    batch: int
    delay_above: int  # asks before a reward above its arm's mean arrives
    delay_below: int

    @property
    def most_waiting(self) -> int:
        return min(self.batch + max(self.delay_above, self.delay_below), self.budget) + 1


class Bench(NamedTuple):
    """An engine and a world, with what resets them."""

    engine: Engine
    world: World
    truth: Truth
    timing: Timing
    sign: float  # −1 when minimising
    discount: float
    marks: Ints  # the numbers of asks after which regret is noted, ending with one that is never reached
    held: Floats  # rewards on their way, by the ledger's rows
    states: tuple[Words, Words]  # the engine's and the world's
    starts: tuple[Words, Words]


def run_trials(box: Bench, means: Floats, streams: Streams, outcomes: Ints, curves: Floats) -> None:
    """One run for each row of `means`. An outcome is (samples, answer or best guess, decided)."""
    bench = opened(box)
    engine = bench.engine
    now = engine.board.now
    for run in range(len(means)):
        copy_words(bench.starts[0], bench.states[0])
        copy_words(bench.starts[1], bench.states[1])
        bench.truth.begin(means[run], streams[run])
        _play(bench, means[run], streams[run], curves[run])
        outcomes[run, 0] = now.asked
        outcomes[run, 1] = now.answer if now.answer >= 0 else engine.best_guess()
        outcomes[run, 2] = now.answer >= 0


@kernel
def _play(bench: Bench, means: Floats, streams: Streams, curve: Floats) -> None:
    engine, timing = bench.engine, bench.timing
    now, ledger = engine.board.now, engine.ledger
    above = below = 0  # the next id that may hold an undelivered reward of each kind
    prompt = timing.batch == 1 and timing.delay_above == 0 and timing.delay_below == 0
    best, regret, worth, mark = -math.inf, 0.0, 1.0, 0
    for mean in means:
        best = max(best, bench.sign * mean)
    while now.answer < 0 and now.asked < timing.budget and not now.exhausted:
        id, arm = now.asked, engine.decide()
        mean = bench.truth.mean_now(arm, means[arm])
        reward = bench.world.pay(arm, mean, id, now.tag >> 1, streams)
        regret += worth * (best - bench.sign * mean)
        worth = worth * bench.discount if worth > 1e-100 else 0.0
        if now.asked == bench.marks[mark]:
            curve[mark] = regret
            mark += 1
        if prompt:
            engine.receive(id, reward)
            continue
        bench.held[ledger.row(id)] = reward
        last = now.asked == timing.budget or now.exhausted
        if last or now.asked % timing.batch == 0:
            above = _deliver(bench, means, above, now.asked - (0 if last else timing.delay_above), True)
            below = _deliver(bench, means, below, now.asked - (0 if last else timing.delay_below), False)


@kernel
def _deliver(bench: Bench, means: Floats, start: int, end: int, above: bool) -> int:
    ledger = bench.engine.ledger
    for id in range(start, end):
        arm, reward = ledger.arm[ledger.row(id)], bench.held[ledger.row(id)]
        if (bench.engine.reader.reward(arm, reward) > means[arm]) == above:
            bench.engine.receive(id, reward)
    return max(start, end)
