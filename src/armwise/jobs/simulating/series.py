"""All of one policy's runs, shared among threads or the workers of an executor."""

import queue
from concurrent.futures import Executor, as_completed
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from armwise.errors import require_room
from armwise.experiment.definition import Definition
from armwise.experiment.seeds import Seeds
from armwise.jobs.executors import submit
from armwise.jobs.simulating.player import Player
from armwise.jobs.simulating.trials import Timing
from armwise.numerics.state import Floats, Ints, integers
from armwise.problems.problem import Problem
from armwise.results.runs import Earnings, Runs, Verdicts

_SLICES = 32  # runs are seeded in slices, so that results do not depend on how many threads share them
_LARGEST_SLICE = 64
_TASKS = 1024  # at most, for an executor


class Series:
    def __init__(self, problem: Problem, definition: Definition, timing: Timing, seeds: Seeds, runs: int) -> None:
        self.bar = None if problem.reservoir is None else problem.reservoir.bar(definition.setup.goal)
        problem = problem if problem.reservoir is None else problem.reservoir.seated(definition.setup.arms)
        self.problem, self.timing, self.seeds = problem, timing, seeds
        self.runs, self.size = runs, min(-(-runs // _SLICES), _LARGEST_SLICE)
        self.definition, self.setup = definition, definition.setup
        self.marks = _marks(timing.budget) if self.setup.earns else integers(0)
        width, scene = 3 if self.setup.goal.single else 3 + problem.arms, self.setup.scene
        require_room("The results of these runs", (runs, width + len(self.marks)), "Lower runs.")
        require_room("Waiting decisions", (timing.most_waiting, scene.details + scene.items), "Lower batch or delay.")
        self.curves = np.zeros((runs, len(self.marks)))
        self.outcomes, self.correct = integers((runs, width)), np.zeros(runs, bool)
        if not self.setup.earns:  # refuse a problem that cannot be judged before any run is spent on it
            self.setup.question.true_scores(self.setup.model, problem, problem.means(seeds.world(0), 1))
        self.stopped = False
        self._done: list[float] = []  # by each thread

    @property
    def done(self) -> float:
        """Runs so far, with the part of any in hand whose length is known."""
        return sum(self._done)

    def play(self, n_jobs: int, executor: Executor | None = None) -> Runs:
        slices = range(-(-self.runs // self.size))
        if executor is None:
            self._play_here(slices, n_jobs)
        else:
            self._play_elsewhere(slices, n_jobs, executor)
        if self.setup.earns:
            return Earnings(self.marks, self.curves, self.setup.earn.discount)
        samples, answer, decided = self.outcomes[:, :3].T
        answer = answer if self.setup.goal.single else self.outcomes[:, 3:] == 1
        return Verdicts(samples, answer, decided == 1, self.correct)

    def _play_here(self, wanted: range, n_jobs: int) -> None:
        slices: queue.SimpleQueue[int] = queue.SimpleQueue()
        threads = min(n_jobs if self.setup.compiles else 1, len(wanted))
        players = [Player(self.problem, self.definition, self.timing, self.seeds, self.marks) for _ in range(threads)]
        self._done = [0.0] * len(players)
        for k in (*wanted, *[-1] * len(players)):
            slices.put(k)
        try:
            Parallel(len(players), require="sharedmem")(
                delayed(self._work)(player, seat, slices) for seat, player in enumerate(players)
            )
        finally:
            self.stopped = True  # after Ctrl-C or an error, the other threads must not play on

    def _play_elsewhere(self, slices: range, n_jobs: int, executor: Executor) -> None:
        """A task depends on its slices alone, so one that is run again after its worker died gives the same rows."""
        recipe, step = (self.problem, self.definition, self.timing, self.seeds, self.runs), -(-len(slices) // _TASKS)
        tasks = [submit(executor, _task, recipe, slices[k : k + step], n_jobs) for k in slices[::step]]
        try:
            for task in as_completed(tasks):
                rows, (self.curves[rows], self.outcomes[rows], self.correct[rows]) = task.result()
                self._done.append(len(self.correct[rows]))
        finally:
            for task in tasks:
                task.cancel()

    def _work(self, player: Player, seat: int, slices: "queue.SimpleQueue[int]") -> None:
        finished, arms = 0, self.problem.arms
        with np.errstate(over="ignore"):  # uncompiled, the streams' arithmetic warns that it wraps round
            while not self.stopped and (k := slices.get()) >= 0:
                rows = slice(k * self.size, (k + 1) * self.size)
                luck, runs = self.seeds.world(k), len(self.correct[rows])
                means = self.problem.means(luck, runs)
                streams = luck.bit_generator.random_raw((runs, arms + 1))
                player.begin(k)
                while not self.stopped and player.place.run < runs:
                    self._done[seat] = finished + player.advance(means, streams, self.outcomes[rows], self.curves[rows])
                finished += runs
                if not self.setup.earns:
                    self._judge(means, rows)
                elif self.bar is not None:
                    self._from_the_bar(means, rows, self.bar)

    def _from_the_bar(self, means: Floats, rows: slice, bar: float) -> None:
        """On a pool, regret is measured from a quantile, and not from the best of the slots."""
        goal, sign = self.setup.earn, -1 if self.setup.goal.minimize else 1
        rounds = (1 - goal.discount**self.marks) / (1 - goal.discount) if goal.discount else self.marks
        self.curves[rows] -= np.outer((sign * means).max(axis=1) - sign * bar, rounds)

    def _judge(self, means: Floats, rows: slice) -> None:
        setup, problem, outcomes = self.setup, self.problem, self.outcomes[rows]
        chosen = outcomes[:, [1]] == np.arange(setup.arms) if setup.goal.single else outcomes[:, 3:] == 1
        means = means if self.bar is None else np.c_[means, np.full(len(means), self.bar)]
        scores = setup.question.true_scores(setup.model, problem, means)
        self.correct[rows] = setup.question.correct(setup.model, setup.names, scores, chosen)


def _task(recipe: tuple[Any, ...], slices: range, n_jobs: int) -> tuple[slice, list[Any]]:
    series = Series(*recipe)
    series._play_here(slices, n_jobs)
    rows = slice(slices.start * series.size, slices.stop * series.size)
    return rows, [table[rows] for table in (series.curves, series.outcomes, series.correct)]


def _marks(length: int) -> Ints:
    """Where regret curves have their points: evenly on both a plain and a logarithmic axis."""
    points = np.r_[np.linspace(0, length, 51), np.geomspace(1, length, 30)].round().astype(np.int64)
    return np.unique(np.r_[points.clip(1, length), length])
