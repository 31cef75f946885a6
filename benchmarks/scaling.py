"""How time and peak memory grow at ten times the size, beside the growth that the job needs. Linux only.

Run: python benchmarks/scaling.py [arms] [features] [rounds] [others] [feature ...]

A cell is the growth of processor time, and then the milliseconds at the larger size. Memory is the rise in the peak of
the resident set. A star marks growth of more than twice what is needed, unless the larger figure is too small to tell.
"""

import contextlib
import ctypes
import itertools
import re
import sys
import tempfile
import time
from pathlib import Path

import whole_jobs
from report import SEED, rounded, settle, show
from workloads import DIMENSION, FEATURES, rates

import armwise as aw

ARMS, ROUNDS = 100, 2000  # the usual numbers
WIDE = ("Best, rows", "Linear", "Logistic", "SparseLinear", "changing rows", "contexts")
SQUARED = ("Earn, IDS", "Earn, structured", "BestMDPPolicy", "Subsets", "Paths", "Polytope")  # they weigh pairs
TOO_SHORT, TOO_SMALL = 0.02, 10  # seconds, and megabytes
numbers = itertools.count()


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


class Meter:
    """The seconds of each step of a case, and the most memory that they added."""

    def __init__(self):
        settle()
        ctypes.CDLL(None).malloc_trim(0)  # or what an earlier case freed would be used unseen
        Path("/proc/self/clear_refs").write_text("5")  # which starts the peak again
        self.seconds, self._start, self.added = {}, megabytes("VmRSS"), 0.0

    @contextlib.contextmanager
    def __call__(self, step):
        start = time.process_time()
        yield
        self.seconds[step], self.added = time.process_time() - start, megabytes("VmHWM") - self._start


def life(work, rounds, folder):
    """An experiment from its making to its reopening. Stored decisions go in batches of 100."""
    meter, path = Meter(), folder / f"{next(numbers)}.db"
    single = rounds if work.verb == "ask" else rounds // 20  # slates and splits are fewer
    with meter("build"):
        experiment = work.experiment()
    with meter("live"):
        repeat(work.one(experiment), single)
    with meter("result"):
        experiment.result()
    with meter("history"):
        experiment.history()
    with work.experiment(path) as stored, meter("stored"):
        repeat(*((work.many(stored, 100), rounds // 100) if work.verb == "ask" else (work.one(stored), single)))
    with meter("reopen"), aw.Experiment.open(path) as opened:
        work.one(opened)()
    return meter


def repeat(step, times):
    for _ in range(times):
        step()


def growth(case, usual, needs):
    case(usual)  # to import and compile
    small, large = case(usual), case(10 * usual)

    def cell(before, after, least, unit):
        times = after / max(before, least / 100)
        return f"{rounded(times)}×{'*' * (times > 2 * needs and after > least)} ({rounded(max(after, 0) * unit)})"

    cells = {step: cell(small.seconds[step], seconds, TOO_SHORT, 1000) for step, seconds in large.seconds.items()}
    memory = cell(max(small.added, 1), large.added, TOO_SMALL, 1) if large.added > 1 else "under 1"
    return {"from": usual, "needs": f"{needs}×", **cells, "memory (MB)": memory}


def by_arms(names, folder):
    for name in names:
        make, large = FEATURES[name]
        for usual in (large // 10, 10_000) if name in ("Earn", "Best", "Linear") else (large // 10,):
            needs = 100 if name in SQUARED else 10
            yield {"feature": name} | growth(lambda n, make=make: life(make(n), ROUNDS // 4, folder), usual, needs)


def by_features(names, folder):
    for name in [name for name in names if name in WIDE]:
        make, _ = FEATURES[name]
        yield {"feature": name} | growth(lambda d, make=make: life(make(ARMS, d), ROUNDS // 4, folder), DIMENSION, 100)


def by_rounds(names, folder):
    for name in names:
        work = FEATURES[name][0](10)
        for usual in (ROUNDS, 20_000) if name in ("Earn", "Best") else (ROUNDS,):
            yield {"feature": name} | growth(lambda n, work=work: life(work, n, folder), usual, 10)


def timed(call):
    with (meter := Meter())("time"):
        call()
    return meter


def pending(name, stored):
    """So many decisions are asked for, and then told one by one, the newest first."""

    def case(folder, n):
        experiment = FEATURES[name][0](10).experiment(folder / f"{next(numbers)}.db" if stored else None)
        return timed(lambda: [experiment.tell(id, id % 2) for id in [experiment.ask().id for _ in range(n)][::-1]])

    return case


def changes(name, stored):
    """An arm is added and another retired after each 100 decisions."""

    def case(folder, n):
        work = FEATURES[name][0](10)
        experiment = work.experiment(folder / f"{next(numbers)}.db" if stored else None)
        batch = work.many(experiment, 100)
        return timed(lambda: [(batch(), experiment.change_arms(add=[10 + k], retire=[k])) for k in range(n)])

    return case


def simulation(runs=100, horizon=1000, arms=10):
    problem = aw.problems.bernoulli(rates(arms))
    return timed(lambda: aw.simulate(problem, goal=aw.Earn(horizon), runs=runs, seed=SEED).summary())


def job(name, size=None):
    """With a `size`, it is the arms that grow."""
    make = whole_jobs.JOBS[name][0]
    return lambda folder, n: timed((make(folder, size, n) if size else make(folder, n)).call)


OTHERS = {  # a case, its usual size, and the growth that it needs
    "pending decisions, Earn": (pending("Earn", stored=False), 10_000, 10),
    "pending decisions, Best": (pending("Best", stored=False), 10_000, 10),
    "pending decisions, Linear": (pending("Linear", stored=False), 2000, 10),
    "pending decisions, stored": (pending("Best", stored=True), 300, 10),
    "changes of arms, Earn": (changes("Earn", stored=False), 20, 10),
    "changes of arms, Best": (changes("Best", stored=False), 20, 10),
    "changes of arms, stored": (changes("Earn", stored=True), 20, 10),
    "changes of arms, Best, stored": (changes("Best", stored=True), 20, 10),
    "simulate, runs": (lambda _, n: simulation(runs=n), 100, 10),
    "simulate, rounds": (lambda _, n: simulation(horizon=n), 1000, 10),
    "simulate, arms": (lambda _, n: simulation(arms=n), 100, 10),
    "find, calls": (lambda folder, n: timed(whole_jobs.find(folder, n, 40).call), 5000, 10),
    "find, arms": (job("find", 10_000), 100, 10),
    "analyze, rows": (job("analyze"), 300_000, 10),
    "analyze, arms": (job("analyze", 300_000), 20, 10),
    "backtest, rows": (job("backtest, a split"), 100_000, 10),
    "backtest, arms": (job("backtest, a split", 100_000), 100, 10),
    "backtest of a learner, rows": (job("backtest, a learner"), 30_000, 10),
    "plan, arms": (job("plan, the shares"), 1000, 10),
    "report, decisions": (job("report"), 50_000, 10),
    "report, arms": (job("report", 50_000), 100, 10),
}


def others(names, folder):
    for name in names:
        case, usual, needs = OTHERS[name]
        yield {"case": name} | growth(lambda n, case=case: case(folder, n), usual, needs)


if __name__ == "__main__":
    tables = {"arms": by_arms, "features": by_features, "rounds": by_rounds, "others": others}
    if unknown := set(sys.argv[1:]) - {*tables, *FEATURES, *OTHERS}:
        sys.exit(f"There is no {unknown.pop()!r}. Give any of: {'; '.join([*tables, *FEATURES, *OTHERS])}.")
    chosen = [word for word in sys.argv[1:] if word not in tables]
    with tempfile.TemporaryDirectory() as scratch:
        for title in [word for word in sys.argv[1:] if word in tables] or tables:
            known = OTHERS if title == "others" else FEATURES
            show(f"Ten times the {title}", tables[title]([n for n in chosen or known if n in known], Path(scratch)))
