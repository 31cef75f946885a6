"""`find`, `analyze`, `backtest`, `plan` and the report, for everything.py and scaling.py.

A job is a call, a command that does the same, and a baseline: what one would write without armwise. The baseline is
source text, so that the same lines are timed in this process and as a command of their own.
"""

import contextlib
import io
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from report import SEED, command_seconds, pace, rounded, settle
from workloads import RARELY, rates, rng

import armwise as aw

COINS = aw.Bernoulli()

OPTUNA = """import optuna, pandas
optuna.logging.set_verbosity(optuna.logging.ERROR)
scores = pandas.read_csv({path!r}).to_numpy()
study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
study.optimize(lambda t: scores[t.number % len(scores), t.suggest_int("arm", 0, scores.shape[1] - 1)], {calls})
"""
CHI_SQUARE = """import pandas
from scipy.stats import chi2_contingency
sums = pandas.read_csv({path!r}).groupby("arm")["reward"].agg(["sum", "count"])
print(chi2_contingency([sums["sum"], sums["count"] - sums["sum"]]).pvalue)
"""
WEIGHTING = """import pandas
log = pandas.read_csv({path!r})
weighted = log["reward"] / log["probability"] / log["arm"].nunique()
print(weighted.mean(), weighted.sem())
"""
PYMAB_REPLAY = """import numpy, pandas, pymab
log, rng = pandas.read_csv({path!r}), numpy.random.default_rng(0)
policy = pymab.policies.BernoulliThompsonSamplingPolicy(n_arms=log["arm"].nunique())
for arm, reward in zip(log["arm"].tolist(), log["reward"].tolist()):
    if policy.select_action(rng=rng) == arm:
        policy.update(action=arm, reward=reward)
"""
SLSQP = """import numpy
from scipy.optimize import minimize
from scipy.special import rel_entr
means = numpy.sort({means})[::-1]
kl = lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q)
def slack(x):
    best, others = x[1], x[2:]
    between = (best * means[0] + others * means[1:]) / (best + others)
    return 1e3 * (best * kl(means[0], between) + others * kl(means[1:], between)) - x[0]
rules = {{"type": "ineq", "fun": slack}}, {{"type": "eq", "fun": lambda x: x[1:].sum() - 1}}
start = numpy.r_[0, numpy.full(len(means), 1 / len(means))]
assert minimize(lambda x: -x[0], start, bounds=[(1e-9, None)] * len(start), constraints=rules, tol=1e-9).success
"""
SIMULATION = """import armwise as aw
print(aw.simulate(aw.problems.bernoulli({means}), runs=400, seed=0).summary())
"""
TWO_CHARTS = """import io, pandas
from matplotlib.figure import Figure
log = pandas.read_csv({path!r})
table, page = log.groupby("arm")["reward"].agg(["count", "mean", "sem"]), io.StringIO()
left, right = Figure().subplots(1, 2)
left.errorbar(table["mean"], table.index, xerr=2 * table["sem"], fmt="o")
right.plot(log.pivot_table("reward", log.index * 100 // len(log), "arm", "count").cumsum())
left.figure.savefig(page, format="svg")
page.write(table.to_html())
"""


class Job(NamedTuple):
    size: str
    call: Callable[[], object]
    words: list | None
    baseline: str
    source: str


def log_file(folder, rows, arms=4):
    """An even split, which is both an export and a log."""
    if not (path := folder / f"log-{rows}-{arms}.csv").exists():
        arm = rng.integers(arms, size=rows)
        reward = (rng.random(rows) < rates(arms)[arm]).astype(int)
        pd.DataFrame({"arm": arm, "probability": 1 / arms, "reward": reward}).to_csv(path, index=False)
    return str(path)


def find(folder, calls, arms=None):
    """Scores cost nothing, so all of the time is overhead."""
    arms, path = arms or calls // 100, str(folder / "scores.csv")
    scores = (rng.random((2 * calls // arms, arms)) < rates(arms)).astype(int)
    pd.DataFrame(scores).add_prefix("arm ").to_csv(path, index=False)

    def call():
        settings = {"examples": scores.tolist(), "goal": aw.Best(RARELY), "budget": calls, "seed": SEED}
        assert aw.find(range(arms), lambda arm, row: row[arm], **settings).samples == calls

    words = ["find", "--replay", path, "--delta", RARELY, "--budget", calls, "--seed", SEED]
    source = OPTUNA.format(path=path, calls=calls)
    return Job(f"{calls:,} calls, {arms:,} arms", call, words, "Optuna's random search", source)


def analyze(folder, rows, arms=4):
    path = log_file(folder, rows, arms)
    words, source = ["analyze", path, "--arm", "arm", "--reward", "reward"], CHI_SQUARE.format(path=path)
    return Job(
        f"{rows:,} rows", lambda: str(aw.analyze(path, arm="arm", reward="reward")), words, "pandas and χ²", source
    )


def backtest(policy, baseline, source):
    def job(folder, rows, arms=4):
        path = log_file(folder, rows, arms)
        words = ["backtest", path, "--policy", policy]
        return Job(f"{rows:,} rows", lambda: str(aw.backtest(path, policy)), words, baseline, source.format(path=path))

    return job


def supposed(arms):
    return [0.5, *np.linspace(0.45, 0.2, arms - 1).round(6).tolist()]


def shares(_, arms):
    means = supposed(arms)
    source = SLSQP.format(means=means)
    return Job(f"{arms:,} arms", lambda: aw.plan(means, model=COINS).weights, None, "SciPy's SLSQP", source)


def forecast(_, arms):
    means = supposed(arms)
    words, source = ["plan", *means, "--model", "bernoulli"], SIMULATION.format(means=means)
    return Job(f"{arms:,} arms", lambda: str(aw.plan(means, model=COINS)), words, "400 runs of `simulate`", source)


def report(folder, decisions, arms=4):
    """From storage to a page."""
    storage, path = folder / f"report-{decisions}-{arms}.db", str(folder / "history.csv")
    experiment = aw.Experiment(range(arms), goal=aw.Best(RARELY), model=COINS, storage=storage, seed=SEED)
    for _ in range(decisions // 1000):
        experiment.tell_many(experiment.ask_many(1000).ids, rng.random(1000) < 0.4)
    experiment.history()[["arm", "reward"]].to_csv(path, index=False)

    def call():
        with aw.Experiment.open(storage) as opened:
            opened.result().to_html()

    words = ["report", folder / "page.html", "--force", "--storage", storage]
    return Job(f"{decisions:,} decisions", call, words, "pandas and two charts", TWO_CHARTS.format(path=path))


JOBS = {  # what makes each, and its sizes
    "find": (find, 1000, 10_000),
    "analyze": (analyze, 10_000, 1_000_000),
    "backtest, a split": (backtest("uniform", "pandas, one estimate", WEIGHTING), 10_000, 1_000_000),
    "backtest, a learner": (backtest("thompson", "pymab, replayed", PYMAB_REPLAY), 10_000, 300_000),
    "plan, the shares": (shares, 4, 100),
    "plan, the forecast": (forecast, 4, 40),
    "report": (report, 1000, 200_000),
}


def seconds(call):
    """A quick call is repeated, and a slow one is not."""

    def step():
        with contextlib.redirect_stdout(io.StringIO()):
            call()

    settle()
    start = time.process_time()
    step()
    return pace(step) if (first := time.process_time() - start) < 0.5 else first


def quickest(words):
    """The better of two runs of a command, unless one is long enough."""
    return first if (first := command_seconds(*words)) > 2 else min(first, command_seconds(*words))


def compared(folder):
    for name, (make, *sizes) in JOBS.items():
        for size in sizes:
            job = make(folder, size)
            calls = job.call, lambda source=job.source: exec(source, {})
            if size == sizes[0]:  # to import and compile
                list(map(seconds, calls))
            pairs = {"Python": list(map(seconds, calls)), "command": None}
            if job.words:
                commands = ("-m", "armwise", *job.words), ("-c", job.source)
                pairs["command"] = list(map(quickest, commands))
            cells = {way: f"{rounded(t[0])} ({rounded(t[1] / t[0])}×)" if t else "" for way, t in pairs.items()}
            yield {"job": name, "size": job.size, "baseline": job.baseline, **cells}
