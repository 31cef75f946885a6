"""Past each limit the refusal is quick, and names the figure that docs/limits.md gives."""

import itertools
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import armwise as aw
from armwise import problems

ENDLESS, ROOM = range(10**12), 500_000_000
COINS, LOG = problems.bernoulli([0.5, 0.4]), pd.DataFrame({"arm": [0, 1], "reward": 1, "probability": 0.5})
PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")


def halves(*shape):
    """An array of any size that takes no memory."""
    return np.broadcast_to(0.5, shape)


def earning(arms=(0, 1), model=None, **settings):
    return aw.Experiment(arms, goal=aw.Earn(), model=model, **settings)


def linear(arms=(0, 1)):
    return earning(arms, aw.Linear())


CASES = {
    "arms": (lambda: earning(ENDLESS), 1_000_000),
    "asks": (lambda: earning().ask_many(10**7 + 1), 10_000_000),
    "rewards": (lambda: earning().tell_many([0], itertools.repeat(1)), 10_000_000),
    "eligible": (lambda: earning().ask(eligible=itertools.repeat(0)), 1_000_000),
    "examples": (lambda: aw.Experiment([0, 1], examples=10**8 + 1), 100_000_000),
    "slate": (lambda: earning(range(200)).rank(129), 128),
    "key": (lambda: earning().ask(key="x" * 201), 200),
    "IDS": (lambda: earning(range(2001), policy="ids"), 2000),
    "structured": (lambda: earning(range(1001), policy="structured"), 1000),
    "tails": (lambda: aw.Experiment(range(2001), goal=aw.BestQuantile(0.5)), 2000),
    "arms in a context": (lambda: aw.Experiment(range(201), goal=aw.BestPerContext(["a", "b"])), 200),
    "contexts": (lambda: aw.BestPerContext(ENDLESS), 10_000),
    "leaves": (lambda: aw.BestMove(list(range(20_001))), 20_000),
    "states": (lambda: aw.BestMDPPolicy([2] * 101, 0.5), 100),
    "actions": (lambda: aw.BestMDPPolicy([ENDLESS, ENDLESS], 0.5), 2000),
    "candidates": (lambda: aw.Experiment(aw.Pool(ENDLESS), goal=aw.TopFraction(1e-9, 0.1)), 50_000),
    "features": (lambda: linear(halves(3, 5001)), 5000),
    "sparse features": (lambda: earning(halves(3, 50_001), aw.SparseLinear()), 50_000),
    "features of a question": (lambda: aw.Experiment(halves(501, 501), model=aw.Linear(1.0)), 500),
    "matrix": (lambda: linear(halves(10**6, 501)), ROOM),
    "offer": (lambda: linear(None).ask(arms=halves(10**9, 2)), ROOM),
    "context": (lambda: linear().ask(context=halves(2000)), 2000),
    "huge context": (lambda: linear().ask(context=halves(10**6)), 2000),
    "batch of offers": (lambda: linear(None).ask_many(10**7, arms=halves(3, 100)), ROOM),
    "batch of contexts": (lambda: linear().ask_many(10**7, context=halves(100)), ROOM),
    "batch of subsets": (lambda: linear(aw.Subsets(100, 3)).ask_many(10**7), ROOM),
    "batch per context": (lambda: aw.Experiment(range(99), goal=aw.BestPerContext([0, 1])).ask_many(10**7), ROOM),
    "items": (lambda: aw.Subsets(5001, 3), 5000),
    "edges": (lambda: aw.Paths(itertools.pairwise(ENDLESS), 0, 5), 5000),
    "sparse constraints": (lambda: aw.Polytope(sparse.eye(10**5), np.ones(10**5)), ROOM),
    "polytope": (lambda: aw.Polytope(halves(161, 500), halves(161)), 80_000),
    "random polytope": (lambda: problems.polytope(500, 100_000), 80_000),
    "means": (lambda: problems.bernoulli(ENDLESS), ROOM),
    "scores": (lambda: problems.table(halves(10**6, 10**4)), ROOM),
    "drawn features": (lambda: problems.linear(10**6, 5000), ROOM),
    "runs": (lambda: aw.simulate(COINS, runs=10**8 + 1), 100_000_000),
    "curves": (lambda: aw.simulate(COINS, goal=aw.Earn(1000), runs=10**8), ROOM),
    "waiting": (lambda: aw.simulate(COINS, budget=10**9, delay=5 * 10**7), 50_000_000),
    "waiting subsets": (lambda: aw.simulate(problems.subsets(100, 3), goal=aw.Earn(10**8), delay=10**7), ROOM),
    "policies": (lambda: aw.simulate(COINS, policies=itertools.repeat("auto")), 10_000),
    "threads": (lambda: aw.simulate(COINS, n_jobs=10_001), 10_000),
    "calls at once": (lambda: aw.find([0, 1], float, budget=10, n_jobs=10_001), 10_000),
    "arms of a log": (lambda: aw.backtest(LOG, "uniform", arms=ENDLESS), 1_000_000),
}


@pytest.mark.parametrize(("call", "limit"), CASES.values(), ids=CASES)
def test_past_a_limit_the_refusal_is_quick_and_names_it(plain, call, limit):
    figure, start = rf"(?<![\d,]){limit:,}(?!,?\d)", time.process_time()
    with pytest.raises(aw.ArmwiseError, match=figure):
        call()
    assert time.process_time() - start < 5  # ten times the slowest, with its imports
    assert re.search(figure, PAGE)
