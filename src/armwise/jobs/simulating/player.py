"""One thread's engine and world, played from Python a breath at a time."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.experiment.definition import Definition
from armwise.experiment.seeds import Seeds
from armwise.jobs.simulating.trials import Bench, Place, Timing, run_trials
from armwise.numerics.compilation import boxed, compiled
from armwise.numerics.patience import hurry
from armwise.numerics.state import Ints, integers, packed, scalars
from armwise.problems.drift import new_tide
from armwise.problems.featured import shown
from armwise.problems.problem import Given, Problem, Stagehand, Truth

_BREATH = 0.05  # seconds in compiled code, which cannot hear Ctrl-C, before it should return


class Player:
    """`marks` are the numbers of asks after which regret is noted."""

    def __init__(self, problem: Problem, definition: Definition, timing: Timing, seeds: Seeds, marks: Ints) -> None:
        setup = replace(definition.setup, simulated=True)
        goal, definition = setup.goal, replace(definition, setup=setup)
        rng, ledger = seeds.policy(), definition.ledger(timing.most_waiting)
        world, world_state = packed(problem.world())
        featured = problem.featured and setup.model.featured
        definition = definition.on(shown(world)) if featured else definition
        engine, state = definition.engine(ledger, rng)
        setup.scene.brief(engine.knowledge)
        self.place, self._now = scalars(Place), engine.board.now
        bench = Bench(
            engine,
            world,
            truth=world if isinstance(world, Truth) else Given(),
            hand=world if isinstance(world, Stagehand) else Given(),
            tide=problem.tide or new_tide(None, problem.arms),
            timing=timing,
            prompt=timing.prompt,
            sign=-1.0 if goal.minimize else 1.0,
            discount=(setup.earns and setup.earn.discount) or 1.0,
            marks=np.append(marks, -1),
            held=np.zeros(len(ledger.arm)),
            high=np.zeros(len(ledger.arm), bool),
            place=self.place,
            states=(state, world_state),
            starts=(state.copy(), world_state.copy()),
        )
        hurry()
        self._box, floats = boxed(bench, setup.compiles), np.zeros((1, 1))
        examples = floats, floats.astype(np.uint64), integers((1, 1)), floats
        self._run = compiled(run_trials, self._box, *examples, 0, nogil=True)
        self.engine, self.state, self.start = engine, state, bench.starts[0]
        self._generator: Any = rng.bit_generator
        self._first_state = self._generator.state
        self._asks, self._length = 16, timing.budget if setup.earns else np.inf

    def begin(self, k: int) -> None:
        """Start slice number k, on its own stretch of the policy's random stream."""
        self._generator.state = self._first_state
        self._generator.advance(k * 0x9E3779B97F4A7C15F39CC0605CEDC835)  # the step of NumPy's own `jumped`
        self.place.run = 0

    def advance(self, *arrays: Any, most: int = 2**60) -> float:
        """Play for about a breath, and say how many of the slice's runs are done."""
        start, asks = time.perf_counter(), min(self._asks, most)
        asked = asks - self._run(self._box, *arrays, asks)  # type: ignore[call-arg]
        pace = max(asked, 1) / max(time.perf_counter() - start, 1e-6)
        self._asks = int(min(pace * _BREATH, 8 * self._asks)) + 1
        return float(self.place.run + self.place.begun * self._now.asked / self._length)
