"""The best move of a game tree."""

import itertools
import json
import math
import sys

import numpy as np
import pytest
from scipy import optimize, special

import armwise as aw
from armwise.goals.judge import new_judge
from armwise.goals.question import new_rival

pytestmark = pytest.mark.usefixtures("plain")

DIVERGENCES = {
    aw.Bernoulli(): lambda p, q: special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q),
    aw.Gaussian(0.5): lambda p, q: (p - q) ** 2 / 0.5,
    aw.Poisson(): special.kl_div,
    aw.Exponential(): lambda p, q: p / q - 1 - np.log(p / q),
}
GAME = {"a": {"x": None, "y": None}, "b": ["p", ["q", "r"]], "c": "z"}
RATES = {("a", "x"): 0.8, ("a", "y"): 1.0, "p": 0.6, "q": 0.0, "r": 0.2, "z": 0.3}


def random_tree(rng):
    names = itertools.count()

    def grow(depth):
        return next(names) if depth == 0 or rng.random() < 0.2 else [grow(depth - 1) for _ in range(rng.integers(1, 3))]

    return {move: grow(3) for move in "abc"}


def value(node, means, ours=False):
    return (max if ours else min)(value(c, means, not ours) for c in node) if isinstance(node, list) else means[node]


def certificates(node, at_most, ours=False):
    """Every set of leaves that, all on one side of a bar, puts the node there too."""
    if not isinstance(node, list):
        return [[node]]
    below = [certificates(child, at_most, not ours) for child in node]
    return [[*itertools.chain(*sets)] for sets in itertools.product(*below)] if ours == at_most else sum(below, [])  # noqa: RUF017


def holding(goal, model, means, pulls):
    seen, chosen = goal.belief(model, len(means)), np.zeros(len(means), bool)
    seen.pulls[:], seen.average[:] = pulls, means
    puzzle = goal.puzzle(model, goal.arms)
    puzzle.guess(seen, chosen)
    return puzzle, seen, chosen


@pytest.mark.parametrize(("model", "epsilon"), list(itertools.product(DIVERGENCES, [0, 0.05])), ids=str)
def test_the_closest_rival_is_what_a_general_optimiser_finds(model, epsilon):
    rng = np.random.default_rng(0)
    for _ in range(5):
        goal = aw.BestMove(tree := random_tree(rng), epsilon=epsilon)
        arms = len(goal.arms)
        means, weights, rival = rng.uniform(0.1, 0.9, arms), rng.dirichlet(np.ones(arms)), new_rival(arms)
        puzzle, seen, chosen = holding(goal, model, means, 7)
        best = max(tree, key=lambda move: value(tree[move], means))
        assert goal.answer(np.flatnonzero(chosen).tolist()) == best
        rising = [leaves for move in tree if move != best for leaves in certificates(tree[move], False)]
        found = [
            optimize.minimize(
                lambda x, means=means, weights=weights: weights @ DIVERGENCES[model](means, x),
                means,
                bounds=[(1e-6, 1 - 1e-6 if model.bounded else None)] * arms,
                constraints={"type": "ineq", "fun": lambda x, u=up, d=down: (x[u, None] - x[d]).ravel() - epsilon},
                tol=1e-13,
            ).fun
            for down, up in itertools.product(certificates(tree[best], True), rising)
        ]
        cost = puzzle.closest(seen, weights, chosen, rival)
        assert cost == pytest.approx(min(found), rel=2e-4, abs=1e-10)
        assert cost == pytest.approx(weights @ DIVERGENCES[model](means, rival.means), abs=1e-12)


def test_a_verdict_is_what_a_grid_over_the_proofs_martingales_gives():
    def evidence(node, seen, bars, at_most, ours=False):
        if not isinstance(node, list):
            n, average = seen.pulls[node], seen.average[node]
            means = np.minimum(bars, average) if at_most else np.maximum(bars, average)
            return np.exp(np.minimum(n * n * (average - means) ** 2 / 0.5 / (n + 1), 100)) / math.sqrt(1 + n)
        below = np.array([evidence(child, seen, bars, at_most, not ours) for child in node])
        return (1 + (below - 1) / len(node)).prod(axis=0) if ours == at_most else below.min(axis=0)

    rng, bars, verdicts = np.random.default_rng(1), np.linspace(-1, 2, 3001), []
    for _ in range(60):
        goal = aw.BestMove(tree := random_tree(rng), epsilon=0.05)
        puzzle, seen, chosen = holding(goal, aw.Gaussian(0.5), *rng.uniform([0, 50], [1, 400], (len(goal.arms), 2)).T)
        best = goal.answer(np.flatnonzero(chosen).tolist())
        rising = np.min([evidence(tree[move], seen, bars + 0.05, False) for move in tree if move != best], axis=0)
        least = np.log(evidence(tree[best], seen, bars, True) * rising).min()
        for slack in (-0.3, 0.01) if 1 < least < 60 else ():
            judge = new_judge(math.exp(-least - slack), 1)
            verdicts.append(puzzle.proven(seen, chosen, judge) == (slack < 0))
    assert len(verdicts) > 40
    assert all(verdicts)


def test_the_published_shares_reach_the_published_time():
    means = [0.45, 0.5, 0.55, 0.35, 0.4, 0.6, 0.3, 0.47, 0.52]
    shares = np.array([0.3633, 0.1057, 0.0532, 0.3738, 0, 0, 0.1040, 0, 0])
    puzzle, seen, chosen = holding(aw.BestMove([[None] * 3] * 3), aw.Bernoulli(), means, 1)
    assert 1 / puzzle.closest(seen, shares, chosen, new_rival(9)) == pytest.approx(
        259.9, rel=1e-3
    )  # the shares are rounded


@pytest.mark.parametrize(("minimize", "answer"), [(False, "a"), (True, "c")])
@pytest.mark.parametrize("policy", ["auto", "uniform"])
def test_find_names_the_move(minimize, answer, policy):
    rng, goal = np.random.default_rng(0), aw.BestMove(GAME, minimize=minimize)
    settings = {"goal": goal, "model": aw.Bernoulli(), "policy": policy, "budget": 5000, "seed": 0}
    result = aw.find(None, lambda leaf: rng.random() < RATES[leaf], **settings)
    assert (result.decided, result.answer, result.contenders) == (True, answer, [answer])
    table, truth = result.table(), {"a": 1.0, "b": 0.6, "c": 0.3} if minimize else {"a": 0.8, "b": 0.2, "c": 0.3}
    assert all(table.low[move] <= truth[move] <= table.high[move] for move in truth)
    assert (table.samples.sum(), list(table.state)) == (result.samples, ["winner", "ruled out", "ruled out"])


def test_unknown_noise_is_judged_a_leaf_at_a_time():
    rng = np.random.default_rng(0)
    result = aw.find(
        None, lambda leaf: rng.normal(RATES[leaf], 0.3), goal=aw.BestMove(GAME), model=aw.Gaussian(), budget=2000
    )
    assert (result.decided, result.answer) == (True, "a")


@pytest.mark.parametrize("reward", [0, 0.5, 1])
def test_a_tie_stays_undecided_until_a_tolerance_allows_it(reward):
    result = aw.find(None, lambda leaf: reward, goal=aw.BestMove(GAME), budget=100)
    assert (result.decided, len(result.contenders)) == (False, 3)
    assert aw.find(None, lambda leaf: reward, goal=aw.BestMove(GAME, epsilon=0.3), budget=1000).decided


def test_a_simulation_judges_the_move():
    goal = aw.BestMove([["p", "q"], "r"])
    study = aw.simulate(aw.problems.bernoulli([1, 0.1, 0.8]), goal=goal, runs=2, seed=0)["auto"]
    assert study.answer.tolist() == [[False, False, True]] * 2
    assert (study.correct & study.decided).all()
    assert not goal.correct(aw.Bernoulli(), goal.arms, np.array([[1, 0.1, 0.8]]), ~study.answer[:1]).any()


def test_a_deep_tree_needs_no_recursion(tmp_path):
    line = "end"
    for _ in range(990):
        line = [line]
    goal = aw.BestMove({"long": line, "short": "now"})
    assert aw.find(None, lambda leaf: leaf == "end", goal=goal, model=aw.Bernoulli(), budget=50).answer == "long"
    with pytest.raises(aw.ArmwiseError, match="cannot be stored"):
        aw.Experiment(None, goal=goal, storage=tmp_path / "deep.db")


def test_values_that_are_kept_between_samples_are_the_minimax_values():
    rng = np.random.default_rng(0)
    for _ in range(10):
        goal = aw.BestMove(tree := random_tree(rng))
        arms = len(goal.arms)
        puzzle, seen, chosen = holding(goal, aw.Bernoulli(), rng.random(arms), 1)
        for changes in rng.integers(3, size=30):
            seen.average[rng.integers(arms, size=changes)] = rng.random(changes).round(1)
            puzzle.guess(seen, chosen)
            kept = puzzle.search.values[puzzle.search.shape.starts[:-1]]
            assert kept.tolist() == [value(node, seen.average) for node in tree.values()]


def looped():
    node = ["a"]
    node.append(node)
    return [node, "b"]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("a", "at least two moves"),
        ({"only": ["a", "b"]}, "it has 1"),
        ({"a": [], "b": "c"}, r"empty node at \['a'\]"),
        ([["a", "b"], ["a"]], "'a' is in the tree twice"),
        (looped(), "contains itself"),
        ([{1, 2}, "a"], "Name it with"),
        ([math.nan, "a"], "Name it with"),
        ([1, ["a"]], "number of another move"),
        ([[None] * 1000] * 1000, "more than 20,000 leaves"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_malformed_tree_is_refused(tree, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        aw.BestMove(tree)


def test_the_arms_are_the_leaves():
    goal = aw.BestMove([["a", "b"], "c"])
    with pytest.raises(aw.ArmwiseError, match="'c' is missing"):
        aw.Experiment(["a", "b"], goal=goal)
    with pytest.raises(aw.ArmwiseError, match="'d' is not one"):
        aw.Experiment(["c", "b", "a"], goal=goal).add_arm("d")
    with pytest.raises(aw.ArmwiseError, match="lists 3 arms"):
        aw.simulate(aw.problems.bernoulli(arms=4), goal=goal)


def test_a_command_gets_a_path_as_its_arguments():
    from armwise.cli.scoring_command import ScoringCommand

    run = f"{sys.executable} -S -c 'import sys; print(len(sys.argv))' {{arm}}"
    leaf = aw.BestMove(json.loads('{"e4": {"c5 or so": null}, "d4": null}')).arms[0]
    assert ScoringCommand(run, has_examples=False, has_cost=False, timeout=60)(leaf) == 3


def test_a_plan_of_what_is_left_stops_solving_when_its_time_is_up(monkeypatch):
    from armwise.jobs.planning.bound import Solver

    solves, experiment = [], aw.Experiment(None, goal=aw.BestMove([[0, 1], 2]), model=aw.Bernoulli(), seed=0)
    for turn in range(12):
        experiment.tell(experiment.ask().id, turn % 2)
    plan = aw.plan(experiment, seconds=0.01)
    monkeypatch.setattr(Solver, "shares", lambda *given: solves.append(given) or (0.01, np.full(3, 1 / 3)))
    assert plan.samples.median > 0
    assert 0 < len(solves) < 30


def test_a_plan_shows_a_leaf_that_needs_no_samples_as_0():
    plan = aw.plan([0.5, 0.8, 0.5], goal=aw.BestMove([[0, 1], 2]), model=aw.Bernoulli())
    assert "0.8 0.00%" in " ".join(str(plan).split())
