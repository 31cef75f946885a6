import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy.special import expit

import armwise as aw
from armwise.cli import main
from armwise.policies.catalog import POLICIES
from armwise.policies.slates import dealer
from armwise.server.app import create_app

pytestmark = pytest.mark.usefixtures("plain")

ROWS = np.array([[1, 0.9, 0.1], [1, 0.2, 0.8], [1, -0.5, 0.4], [1, 0.1, -0.7], [1, -0.9, -0.3]])
THETA = np.array([0.2, 1.0, 0.6])
SEEN, LIFT = np.array([1.0, 0.6, 0.3]), np.array([0.0, -0.8, -1.6])


@pytest.fixture(autouse=True)
def few_rehearsals(monkeypatch):
    """Plain Python is slow at them. The tests of probabilities put them back."""
    monkeypatch.setattr(dealer, "REHEARSALS", 3)


def start(arms=range(5), model=None, policy="thompson", goal=None, **more):
    return aw.Experiment(arms, goal=goal or aw.Earn(), model=model or aw.Bernoulli(), policy=policy, seed=0, **more)


def play(experiment, slates, pay, k=3, **cue):
    for _ in range(slates):
        slate = experiment.rank(k, **cue)
        experiment.tell_many(slate.ids, pay(slate.arms.astype(int), slate.positions))
    return experiment


def clicks(seed=1):
    rng = np.random.default_rng(seed)
    return lambda arms, places: rng.random(len(arms)) < np.linspace(0.8, 0.2, 5)[arms] * 0.7**places


def test_a_slate_has_distinct_arms_each_with_its_position():
    experiment = start()
    first = experiment.ask()
    slate = experiment.rank(3, eligible=[0, 2, 3, 4])
    assert first.position == 0
    assert [decision.position for decision in slate] == [0, 1, 2]
    assert len(set(slate.arms)) == 3
    assert 1 not in slate.arms
    assert list(pickle.loads(pickle.dumps(slate[1:]))) == [slate[1], slate[2]]
    assert "position=2" in repr(slate[2])
    experiment.tell(slate[2].id, 1)
    assert experiment.history()["position"].tolist() == [0, 0, 1, 2]
    result = experiment.result()
    assert "corrected to position 0" in " ".join(result.notes)
    assert "earlier set" not in result.guarantee
    assert "position" not in start().history()


MEANS = np.array([0.8, 0.65, 0.5, 0.4, 0.3])
WORLDS = {
    "bernoulli": (aw.Bernoulli(), MEANS, SEEN, lambda rng, m, e: rng.random(3) < m * e),
    "bounded": (aw.Bounded(2, 4), 2 + 2 * MEANS, SEEN, lambda rng, m, e: 2 + rng.binomial(4, (m - 2) / 2 * e) / 2),
    "poisson": (aw.Poisson(), 5 * MEANS, SEEN, lambda rng, m, e: rng.poisson(m * e)),
    "exponential": (aw.Exponential(), 5 * MEANS, SEEN, lambda rng, m, e: rng.exponential(m * e)),
    "gaussian": (aw.Gaussian(), 5 * MEANS, LIFT, lambda rng, m, e: rng.normal(m + e, 0.5)),
    "linear": (aw.Linear(), ROWS @ THETA, LIFT, lambda rng, m, e: rng.normal(m + e, 0.5)),
    "logistic": (
        aw.Logistic(),
        expit(ROWS @ THETA),
        LIFT,
        lambda rng, m, e: rng.random(3) < expit(np.log(m / (1 - m)) + e),
    ),
}


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("world", WORLDS)
def test_effects_and_means_are_recovered(world, minimize):
    model, means, effects, pay = WORLDS[world]
    rng, arms = np.random.default_rng(2), ROWS if model.featured else range(5)
    experiment = start(arms, model, "uniform", aw.Earn(minimize=minimize))
    play(experiment, 500, lambda arms, places: pay(rng, means[arms], effects[places]))
    found = experiment.position_effects()
    assert found["samples"].tolist() == [500] * 3
    # An interval's whole width is about four standard errors.
    assert (abs(found["effect"] - effects) <= found["high"] - found["low"]).all()
    assert (found["high"] - found["low"]).max() < (0.7 if world == "logistic" else 0.25)
    # 300 rewards an arm give about 7%, where ignoring position would be 37% short.
    estimates = experiment.result().table()["estimate"].sort_index()
    assert estimates.tolist() == pytest.approx(means, rel=0.2, abs=0.1)


def test_linear_effects_and_coefficients_are_those_of_least_squares():
    rng, experiment = np.random.default_rng(3), start(ROWS, aw.Linear(noise_sd=0.5, prior_variance=1e6))
    play(experiment, 60, lambda arms, places: rng.normal(ROWS[arms] @ THETA + LIFT[places], 0.5))
    log = experiment.history()
    design = np.column_stack([ROWS[log["arm"]], np.eye(3)[log["position"], 1:]])
    steps = np.sqrt(0.1) * np.array([[0, 0, 0, 1, 0], [0, 0, 0, -1, 1]])  # the prior on neighbouring positions
    fit = np.linalg.lstsq(np.vstack([design, steps]), [*log["reward"], 0, 0])[0]
    assert experiment.posterior()["mean"] == pytest.approx(fit[:3], abs=0.01)
    assert experiment.position_effects()["effect"][1:].tolist() == pytest.approx(fit[3:], abs=0.01)


def test_an_arm_is_not_punished_for_being_shown_low():
    experiment, rng = start(["a", "b", "c"], aw.Poisson(), "uniform"), np.random.default_rng(4)
    means = {"a": 10, "b": 12, "c": 30}
    for _ in range(300):
        for decision in experiment.rank(2):
            if (decision.arm, decision.position) in (("a", 1), ("b", 0)):
                experiment.cancel(decision.id)
            else:
                experiment.tell(decision.id, rng.poisson(means[decision.arm] * 0.3**decision.position))
    assert experiment.result().table().index.tolist() == ["c", "b", "a"]


@pytest.mark.parametrize("name", [name for name, kind in POLICIES.items() if kind.design == "free"])
def test_every_earning_policy_ranks(name):
    for arms, model in [(range(5), aw.Bernoulli()), (ROWS, aw.Linear()), (ROWS, aw.Logistic())]:
        try:
            experiment = start(arms, model, name, aw.Earn(horizon=100))
        except aw.ArmwiseError:
            continue
        log = play(experiment, 2, clicks(), k=2).history()
        assert log["probability"].between(1e-300, 1).all()
        assert (log.groupby(log["id"] // 2)["arm"].nunique() == 2).all()


def test_thompson_ranks_by_one_draw_and_states_marginal_chances(monkeypatch):
    experiment, wins = start(range(4)), np.array([12, 10, 8, 2])
    experiment.tell_totals(experiment.allocate().id, {arm: (20, won) for arm, won in enumerate(wins.tolist())})
    order = np.argsort(-np.random.default_rng(5).beta(1 + wins, 21 - wins, (200_000, 4)))
    truth = (order[:, :, None] == np.arange(4)).mean(axis=0)
    shown = np.array([experiment.rank(3).arms.tolist() for _ in range(1500)])
    assert (shown[:, :, None] == np.arange(4)).mean(axis=0) == pytest.approx(truth[:3], abs=4 * 0.013)
    monkeypatch.setattr(dealer, "REHEARSALS", 1000)
    for decision in itertools.chain(*(experiment.rank(3) for _ in range(4))):
        error = 0.016 if decision.position else 0.0012  # at position 0 it is the brute force's own
        assert decision.probability == pytest.approx(truth[decision.position, decision.arm], abs=4 * error)


@pytest.mark.parametrize(
    ("policy", "share"), [(aw.policies.EpsilonGreedy(0.5), 0), ("ucb1", 0.1), ("ucb1", 0), ("uniform", 0)]
)
def test_exact_chances_match_frequencies(policy, share):
    experiment = start(range(4), policy=policy, goal=aw.Earn(min_share=share))
    experiment.tell_totals(experiment.allocate().id, {0: (20, 12), 1: (20, 12), 2: (20, 8), 3: (20, 2)})
    for _ in range(400):
        for id in experiment.rank(3).ids.tolist():
            experiment.cancel(id)
    cells = experiment.history().query("id > 0").groupby(["position", "arm"])["probability"]
    assert (cells.max() - cells.min()).max() < 1e-12
    assert cells.first().groupby("position").sum().tolist() == pytest.approx([1, 1, 1])
    assert (cells.size() / 400).tolist() == pytest.approx(cells.first().tolist(), abs=4 * 0.025)


def test_rehearsals_that_stop_early_match_drawing_every_arm(monkeypatch):
    monkeypatch.setattr(dealer, "REHEARSALS", 1000)
    experiment, wins = start(range(12)), np.array([2, 9, 14, 9, 11, 13, 5, 12, 9, 9, 10, 1])
    experiment.tell_totals(experiment.allocate().id, {arm: (20, won) for arm, won in enumerate(wins.tolist())})
    order = np.argsort(-np.random.default_rng(5).beta(1 + wins, 21 - wins, (100_000, 12)))
    for decision in itertools.chain(*(experiment.rank(4) for _ in range(5))):
        truth = (order[:, decision.position] == decision.arm).mean()
        assert decision.probability == pytest.approx(truth, abs=4 * (truth / 1000) ** 0.5 + 0.001)


@pytest.mark.parametrize("policy", ["auto", "ucb1", "kl-ucb"])
def test_arms_that_tie_share_their_positions_exactly(policy):
    experiment, wins = start(range(300), policy=policy), [15, 12, 12, 10] + [5] * 296
    experiment.tell_totals(experiment.allocate().id, {arm: (20, won) for arm, won in enumerate(wins)})
    slate = experiment.rank(7)
    assert [wins[arm] for arm in slate.arms] == wins[:7]
    assert slate.probabilities.tolist() == pytest.approx([1, 1 / 2, 1 / 2, 1] + [1 / 296] * 3)


@pytest.mark.parametrize("policy", ["thompson", "epsilon-greedy"])
@pytest.mark.parametrize("order", [1, -1])
def test_late_probabilities_are_the_stored_ones(tmp_path, monkeypatch, policy, order):
    monkeypatch.setattr(dealer, "REHEARSALS", 20)
    monkeypatch.setattr("armwise.experiment.core._FIRST_ROWS", 8)

    def run(experiment):
        made, pay = [experiment.ask()], clicks()
        for turn, k in enumerate([2, 3, 1, 3, 5, 2, 4, 3]):
            slate = experiment.rank(k, eligible=[0, 1, 3] if turn == 5 else None)
            made += [*slate, experiment.ask()]
            experiment.tell_many(slate.ids, pay(slate.arms.astype(int), slate.positions))
            if turn == 6:
                assert made[-2].probability > 0
                experiment.tell_totals(experiment.allocate().id, {arm: (1, arm % 2) for arm in range(5)})
        return made

    experiment = start(policy=policy)
    late, stored = run(experiment), run(start(policy=policy, storage=tmp_path / "runs.db"))
    assert np.isnan(experiment._keeper.core.probability[late[-2].id])
    assert [decision.arm for decision in late] == [decision.arm for decision in stored]
    expected = [decision.probability for decision in stored[::order]]
    assert [decision.probability for decision in late[::order]] == pytest.approx(expected, abs=1e-4)


def test_later_slates_read_as_the_first_does():
    experiment = start([(0, 1), (2, 3), (4, 5)])
    first, later = experiment.rank(2), experiment.rank(2)
    for name in ("ids", "arms", "probabilities", "positions"):
        assert (getattr(later, name).dtype, getattr(later, name).shape) == (getattr(first, name).dtype, (2,))
    assert list(pickle.loads(pickle.dumps(later))) == list(later[:]) == [later[0], later[-1]]
    assert later.examples is later.contexts is None
    with pytest.raises(aw.ArmwiseError, match="only 3 can"):
        experiment.rank(4)


def test_changing_rows_share_the_effects():
    rng, experiment = np.random.default_rng(6), start(ROWS, aw.Linear())
    play(experiment, 5, lambda arms, places: rng.normal(ROWS[arms] @ THETA + LIFT[places], 0.3))
    for turn in range(150):
        rows = np.column_stack([np.ones(4 + turn % 5), rng.normal(size=(4 + turn % 5, 2))])
        slate = experiment.rank(3, arms=rows)
        assert len(set(slate.arms)) == 3
        experiment.tell_many(slate.ids, rng.normal(rows[slate.arms.astype(int)] @ THETA + LIFT, 0.3))
    # Standard errors are about 0.04.
    assert experiment.position_effects()["effect"].tolist() == pytest.approx(LIFT, abs=0.16)
    assert experiment.posterior()["mean"] == pytest.approx(THETA, abs=0.16)
    with pytest.raises(aw.ArmwiseError, match="only 2 can"):
        experiment.rank(3, arms=ROWS[:2])


@pytest.mark.parametrize("policy", ["thompson", "auto"])
def test_contexts_get_their_own_order(policy):
    rng, experiment = np.random.default_rng(7), start(["a", "b", "c"], aw.Linear(), policy)
    means, right = {"x": {"a": 2, "b": 1, "c": 0}, "y": {"a": 0, "b": 1, "c": 2}}, []
    for turn in range(150):
        group = "xy"[turn % 2]
        slate = experiment.rank(3, context={"group": group, "town": str(rng.integers(1 + turn // 15))})
        shown = np.array([means[group][arm] for arm in slate.arms])
        experiment.tell_many(slate.ids, rng.normal(shown + LIFT, 0.3))
        right.append(shown.tolist() == [2, 1, 0])
    found = experiment.position_effects()
    assert np.mean(right[-50:]) > 0.8
    assert (abs(found["effect"] - LIFT) <= found["high"] - found["low"]).all()
    assert found["high"].max() == 0
    assert experiment.result().samples == 450


@pytest.mark.parametrize("goal", [aw.Earn(), aw.Earn(half_life=40)])
@pytest.mark.parametrize(
    ("arms", "model", "cue"),
    [
        (range(5), aw.Bernoulli(), {}),
        (ROWS, aw.Logistic(), {"context": {"age": 3}}),
        (ROWS, aw.Linear(), {"arms": ROWS[::-1]}),
    ],
)
def test_stored_and_reopened_matches_unbroken(storage, arms, model, cue, goal, monkeypatch):
    monkeypatch.setattr("armwise.experiment.storing.stored._SNAPSHOT_EVERY", 20)
    unbroken, other = start(arms, model, goal=goal), start(arms, model, goal=goal, storage=storage)
    pays = clicks(), clicks()
    for turn, k in enumerate([1, 2, 3, 5, 3, 2]):
        stored = other if turn % 2 else aw.Experiment.open(storage)
        for experiment, pay in zip((unbroken, stored), pays, strict=True):
            play(experiment, 3, pay, k, **(cue if turn > 1 else {})).rank(2)
    pd.testing.assert_frame_equal(other.history(), unbroken.history())
    pd.testing.assert_frame_equal(other.position_effects(), unbroken.position_effects())


def test_looking_changes_nothing_and_arms_may_change():
    watched, alone = play(start(), 10, clicks()), play(start(), 10, clicks())
    watched.result(), watched.position_effects()
    assert list(watched.rank(3)) == list(alone.rank(3))
    watched.change_arms(add=["new"], retire=[0])
    assert set(watched.rank(5).arms) == {1, 2, 3, 4, "new"}


def test_a_key_or_a_unit_gets_the_same_slate(storage):
    experiment = start(storage=storage)
    keyed, owned, batch = experiment.rank(3, key="a"), experiment.rank(3, unit=7), experiment.ask_many(3, key="b")
    again = aw.Experiment.open(storage)
    assert list(again.rank(3, key="a")) == list(keyed)
    assert list(again.rank(2, unit=7)) == list(owned[:2])
    for refused in (
        lambda: again.rank(2, key="a"),
        lambda: again.ask_many(3, key="a"),
        lambda: again.rank(3, key="b"),
        lambda: again.rank(4, unit=7),
    ):
        with pytest.raises(aw.ConflictError):
            refused()
    assert again.history()["id"].max() == batch.ids[-1]


@pytest.mark.parametrize(
    ("k", "more", "message"),
    [
        (0, {}, "k must"),
        (1.5, {}, "k must"),
        (129, {}, "past the limit"),
        (6, {}, "only 5 can"),
        (3, {"eligible": [0, 1]}, "only 2 can"),
        (2, {"context": {"age": 3}}, "ignore context"),
        (2, {"key": ""}, "key must"),
    ],
)
def test_bad_input_changes_nothing(k, more, message):
    experiment = start()
    with pytest.raises(aw.ArmwiseError, match=message):
        experiment.rank(k, **more)
    with pytest.raises(aw.ArmwiseError, match="no slate"):
        experiment.position_effects()
    assert experiment.ask() == start().ask()


def test_what_cannot_rank_says_so():
    with pytest.raises(aw.ArmwiseError, match="serves the goal Earn"):
        aw.Experiment(["a", "b"]).rank(2)
    with pytest.raises(aw.ArmwiseError, match="optimiser"):
        start(aw.Subsets(4, 2), aw.Linear()).rank(2)
    with pytest.raises(aw.ArmwiseError, match="no effect of position"):
        start(
            ["a", "b"], aw.Hypotheses({"h": {"a": {0: 1.0}, "b": {1: 1.0}}, "g": {"a": {1: 1.0}, "b": {0: 1.0}}})
        ).rank(2)


def test_the_service_and_the_command_line_rank(tmp_path, capsys):
    path, url = str(tmp_path / "runs.db"), "/experiments/default/rank"
    experiment = start(["a", "b", "c"], storage=path)
    with TestClient(create_app(path), base_url="http://localhost") as client:
        first, again = (client.post(url, json={"k": 2}, headers={"Idempotency-Key": "x"}).json() for _ in range(2))
        assert [client.post(url, json={"k": k}).status_code for k in (0, 4)] == [422, 422]
    with pytest.raises(SystemExit):
        main(["ask", "--storage", path, "--rank", "3", "--json"])
    given, fields = first["decisions"] + json.loads(capsys.readouterr().out), ["id", "arm", "position", "probability"]
    assert first == again
    assert pd.DataFrame(given)[fields].to_dict("list") == experiment.history()[fields].to_dict("list")
