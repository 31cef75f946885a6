"""Each set's optimiser against an independent answer, and what each refuses."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

import armwise as aw
from armwise.arms.features import as_text


def best(optimiser, gains):
    x = np.full(len(gains), np.nan)
    optimiser.best(np.asarray(gains, float), x)
    return x


def assignments(n):
    sums = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    return aw.Polytope(A_eq=sums, b_eq=np.ones(2 * n), low=0)


def simple_paths(arcs, path, target):
    if path[-1] == target:
        yield path
        return
    for tail, head in arcs:
        if tail == path[-1] and head not in path:
            yield from simple_paths(arcs, (*path, head), target)


@pytest.mark.parametrize("seed", range(4))
def test_a_polytope_agrees_with_linprog_whatever_its_units(seed):
    rng = np.random.default_rng(seed)
    A, b, units = rng.normal(size=(15, 6)), rng.uniform(0.5, 2, 15), 10.0 ** rng.integers(-6, 7, 6)
    optimiser = aw.Polytope(A / units, b, low=-units, high=2 * units).optimiser()
    for gains in rng.normal(size=(10, 6)):
        expected = linprog(-gains, A, b, bounds=(-1, 2)).x
        assert best(optimiser, gains / units) / units == pytest.approx(expected, abs=1e-9)


def test_a_degenerate_polytope_solves_the_assignment_problem():
    optimiser = assignments(5).optimiser()
    for gains in np.random.default_rng(0).normal(size=(20, 5, 5)):
        expected = np.zeros((5, 5))
        expected[linear_sum_assignment(gains, maximize=True)] = 1
        assert best(optimiser, gains.ravel()) == pytest.approx(expected.ravel(), abs=1e-12)


@pytest.mark.parametrize(
    "polytope",
    [assignments(4), aw.Polytope([np.ones(9)], [3], low=0, high=1), aw.problems.polytope(8, 20).scene.actions],
)
def test_a_warm_start_changes_no_bit_even_at_ties(polytope):
    rng, warm, d = np.random.default_rng(1), polytope.optimiser(), polytope.dimension
    for gains in [np.zeros(d), *rng.integers(-1, 2, (30, d)), *rng.normal(size=(30, d)), *polytope.matrix]:
        x = best(warm, gains)
        assert x.tobytes() == best(polytope.optimiser(), gains).tobytes()
        tight = polytope.matrix @ x > polytope.limits - 1e-9
        assert np.linalg.matrix_rank(polytope.matrix[tight]) == d


@pytest.mark.parametrize("survey", ["kept", "absent", "unreadable", "altered"])
def test_a_stored_polytope_is_surveyed_again_only_if_it_must_be(survey, monkeypatch):
    scene = aw.problems.polytope(4, 12).scene
    first, record = scene.actions, scene.record()
    if survey == "kept":
        monkeypatch.delattr(aw.Polytope, "_survey")
    elif survey == "absent":
        del record["survey"], record["checksum"]
    else:
        record["survey"] = as_text(np.full(12, 1e300)) if survey == "altered" else "x"
    again, gains = aw.Polytope.restored(record), np.array([1.0, -2.0, 0.5, 3.0])
    assert again == first
    assert again.sizes().tobytes() == first.sizes().tobytes()
    assert best(again.optimiser(), gains).tobytes() == best(first.optimiser(), gains).tobytes()


@pytest.mark.parametrize("size", [1, 3, 6])
def test_subsets_agree_with_enumeration(size):
    subsets = aw.Subsets(["a", "b", "c", "d", "e", "f", "g"], size)
    for gains in np.random.default_rng(size).integers(-3, 4, (50, 7)):
        value = dict(zip(subsets.items, gains, strict=True))
        expected = max(itertools.combinations(subsets.items, size), key=lambda some: sum(map(value.get, some)))
        assert subsets.action(best(subsets.optimiser(), gains)) == expected


@pytest.mark.parametrize("form", ["acyclic", "cyclic", "undirected"])
def test_paths_agree_with_enumeration(form):
    rng, cycles = np.random.default_rng(2), 0
    pairs = list((itertools.permutations if form == "cyclic" else itertools.combinations)(range(7), 2))
    for _ in range(40):
        edges = [pairs[k] for k in rng.permutation(len(pairs))[:15]]
        gains = rng.normal(size=15)
        value = dict(zip(edges, gains, strict=True))
        value |= {edge[::-1]: gain for edge, gain in value.items()} if form == "undirected" else {}
        if not (every := list(simple_paths(value, (0,), 6))):
            with pytest.raises(aw.ArmwiseError, match="No path"):
                aw.Paths(edges, 0, 6)
            continue
        paths = aw.Paths(edges, 0, 6, directed=form != "undirected")
        ceiling, cycles = 0 if paths.cyclic else math.inf, cycles + paths.cyclic
        worth = {path: sum(min(value[edge], ceiling) for edge in itertools.pairwise(path)) for path in every}
        x = best(paths.optimiser(), gains)
        assert paths.holds(x)
        assert worth[paths.action(x)] == pytest.approx(max(worth.values()))
    assert (cycles > 0) == (form != "acyclic")


def test_a_cycle_that_no_path_can_use_is_harmless():
    assert not aw.Paths([(0, 1), (1, 2), (2, 0), (1, 1), (1, 3), (3, 4), (4, 3)], 0, 2).cyclic


def test_the_bridge_has_its_published_number_of_paths():
    paths = aw.problems.bridge(20).scene.actions
    ways = {paths.source: 1}
    for tail, head in sorted(paths.edges):
        ways[head] = ways.get(head, 0) + ways[tail]
    assert ways[paths.target] == 184_756


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: aw.Polytope([[1.0], [-1.0]], [0, -1]), "empty"),
        (lambda: aw.Polytope([[1, 0], [-1, 0]], [0, -1]), "empty"),
        (lambda: aw.Polytope([[0, 0]], [-1], low=0, high=1), "empty"),
        (lambda: aw.Polytope([[1, 1]], [1]), "unbounded: variable 0 has no lower"),
        (lambda: aw.Polytope([[1, 0]], [1], low=0), "unbounded: variable 1 has no upper"),
        (lambda: aw.Polytope([[1, 1]], [1, 2]), "shape"),
        (lambda: aw.Polytope([[1, 1], [1]], [1, 2]), "equally long"),
        (lambda: aw.Polytope([[1, math.nan]], [1]), r"nan at \[0, 1\]"),
        (lambda: aw.Polytope([[1, 1]], [math.inf]), "b has inf"),
        (lambda: aw.Polytope([[1, 1]], [1], low=[0, 0, 0]), "each of the 2"),
        (lambda: aw.Polytope([[1, 1]], [1], low=math.nan), "low has nan"),
        (lambda: aw.Polytope([[1, 1]], [1], low="0"), "low must be"),
        (lambda: aw.Polytope([[1, 1]], [1], A_eq=[[1]], b_eq=[1]), "1 and 2"),
        (lambda: aw.Polytope(low=0, high=1), "neither"),
        (lambda: aw.Subsets(3, 3), "limit of 2"),
        (lambda: aw.Subsets(3, 0), "at least 1"),
        (lambda: aw.Subsets(["a", "a", "b"], 1), "listed 2 times"),
        (lambda: aw.Paths([("b", "a")], "a", "b"), "No path"),
        (lambda: aw.Paths([], "a", "b"), "No path"),
        (lambda: aw.Paths([("a", "b")], "a", "a"), "different nodes"),
        (lambda: aw.Paths([("a", "b", 3.0)], "a", "b"), "pair of nodes"),
        (lambda: aw.Paths([("a", math.nan)], "a", "b"), "A node must"),
        (lambda: aw.Paths([("a", "b"), ("b", "a")], "a", "b", directed=False), "twice"),
        (lambda: aw.Argmax("f", 2), "function"),
        (lambda: aw.Argmax(np.sign, 0), "dimension"),
        (lambda: aw.problems.bridge(5), "even"),
        (lambda: aw.problems.polytope(2, 5, feedback="items"), "feedback"),
        (lambda: aw.problems.subsets(4, 2, theta=[1, 2]), "theta has 2"),
    ],
)
def test_bad_sets_are_refused(make, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        make()


def test_a_logistic_action_set_loses_chances_not_log_odds(plain):
    problem = aw.problems.subsets(2, 1, theta=[2, -1], noise_sd=None)
    regret = aw.simulate(problem, goal=aw.Earn(1), policies="thompson", runs=20, seed=0)["thompson"].regret
    assert sorted(set(regret.round(6))) == [0, round(1 / (1 + np.exp(-2)) - 1 / (1 + np.e), 6)]
