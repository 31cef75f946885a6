"""Windows, retries, units, eligibility, changes of arms and warm starts, on stored experiments."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")
DAY = 86_400.0


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def start(storage, now):
    def start(arms=("a", "b", "c"), **settings):
        return aw.Experiment(arms, model=aw.Bernoulli(), storage=storage, seed=0, clock=lambda: now[0], **settings)

    return start


def run(experiment, rates, batches, size=25):
    rng = np.random.default_rng(batches)
    for _ in range(batches):
        asked = list(experiment.ask_many(size))
        experiment.tell_many([one.id for one in asked], [rng.random() < rates[one.arm] for one in asked])
    return Counter(one.arm for one in asked)


def test_a_reward_counts_once_and_bad_input_changes_nothing(start):
    first, _ = start().ask_many(2)
    for id, reward in [(0, float("nan")), (0, -1), (0, 1000), (2, 1)]:
        with pytest.raises(aw.ArmwiseError):
            start().tell(id, reward)
    for _ in range(3):
        start().tell(0, 1)
    with pytest.raises(aw.ConflictError, match="already has the reward 1"):
        start().tell_many([1, 0], [0, 0])
    assert start().history().dropna()[["arm", "reward"]].to_numpy().tolist() == [[first.arm, 1]]


def test_a_window_settles_silence_and_refuses_late_rewards(start, now):
    experiment = start(goal=aw.Earn(), reward_window="24h")
    assert all(0 < decision.probability < 1 for decision in experiment.ask_many(3))
    experiment.tell(0, 1)
    experiment.cancel(1)
    now[0] = DAY
    with pytest.raises(aw.LateRewardError, match="counts as 0"):
        start().tell(2, 1)
    assert experiment.history().state.tolist() == ["settled", "cancelled", "expired"]


def test_early_clicks_do_not_steer_before_the_silence_is_counted(start):
    experiment = start(goal=aw.Earn(), reward_window="24h")
    clicks = [decision.id for decision in experiment.ask_many(90)[1:] if decision.arm == "a"]
    experiment.tell_many(clicks, [1] * len(clicks))
    assert experiment.ask().probability == pytest.approx(1 / 3, abs=0.01)


def test_only_successes_decide_nothing_and_the_result_says_why(start):
    experiment = start()
    clicks = [decision.id for decision in experiment.ask_many(300) if decision.arm == "a"]
    experiment.tell_many(clicks, [1] * len(clicks))
    assert 70 < len(clicks) < 130  # a third of 300, within 3.6 standard errors
    assert not start().result().decided
    assert "Only successes" in start().result().notes[0]


def test_a_unit_counts_once_and_a_key_serves_one_request(start):
    first = start().ask(unit=7, key="request")
    start().tell(first.id, 1)
    assert start().ask(unit="7") == start().ask(unit=7, key="request") == first
    with pytest.raises(aw.ConflictError, match="another unit"):
        start().ask(unit=8, key="request")
    assert len(start().history()) == 1


@pytest.mark.parametrize("goal", [aw.Best(), aw.Earn()], ids=str)
def test_eligible_arms_get_their_true_probability_and_prove_nothing(start, goal):
    experiment = start(goal=goal, policy="thompson" if goal == aw.Earn() else "auto")
    asked = list(experiment.ask_many(200, eligible=["b", "c"]))
    assert {(one.arm, round(one.probability, 2)) for one in asked} == {("b", 0.5), ("c", 0.5)}
    experiment.tell_many([one.id for one in asked], [one.arm == "b" for one in asked])
    assert goal == aw.Earn() or len(experiment.result().contenders) == 3
    with pytest.raises(aw.ArmwiseError, match="No arm in play is eligible"):
        experiment.ask(eligible=[])


def test_keen_users_who_can_see_only_one_arm_do_not_make_it_win_on_counts(start):
    experiment = start(["a", "b"], policy="top-two")
    experiment.tell_many(experiment.ask_many(300, eligible=["a"]).ids, [1] * 300)
    run(experiment, {"a": 0.1, "b": 0.1}, 6)
    assert len(experiment.result().contenders) == 2


def test_a_new_and_better_arm_takes_over(start):
    experiment, rates = start(["a", "b"], goal=aw.Earn()), {"a": 0.2, "b": 0.1, "c": 0.9}
    run(experiment, rates, 12)
    start(["a", "b"]).add_arm("c")
    assert run(experiment, rates, 6)["c"] > 20


def test_arms_that_a_retired_leader_beat_come_back(start):
    experiment = start()
    run(experiment, {"a": 1, "b": 0, "c": 0}, 8)
    assert experiment.result().decided
    start().retire_arm("a")
    assert set(experiment.result().contenders) == {"b", "c"}


def test_an_arm_loses_nothing_while_it_is_retired(start):
    """Late rewards keep an old allocation in force. Bets on it would take the arm's absence for failure."""
    experiment = start()
    experiment.ask_many(40)
    for id in range(20):
        experiment.tell(id, 0)
        experiment.ask()
    experiment.retire_arm("c")
    last = experiment.ask_many(200)[-1].id
    experiment.add_arm("c")
    assert sum({one.arm: one.probability for one in experiment.ask_many(50)}.values()) == pytest.approx(1)
    experiment.tell_many(range(20, last + 1), [id >= 60 for id in range(20, last + 1)])  # all arms rise together
    assert "c" in experiment.result().contenders


def test_nothing_is_ruled_out_within_the_least_duration(start, now):
    rates = {"a": 1, "b": 0, "c": 0}
    run(start(goal=aw.Best(min_duration="1d")), rates, 8)
    now[0] = DAY
    assert len(start().result().contenders) == 3  # time alone is no data
    run(start(), rates, 2)
    assert start().result().decided


def test_history_steers_once_and_is_no_proof(start, sql):
    history = pd.DataFrame({"arm": ["a", "b", "c"] * 500, "reward": [0, 1, 0] * 500})
    experiment, stale = start(), start()
    experiment.warm_start(history)
    weights = experiment.allocate().weights
    assert (max(weights, key=weights.get), experiment.result().samples, experiment.arms_left) == ("b", 0, 3)
    experiment.add_arm("d")
    start().warm_start(history)
    assert sql("SELECT count(*) FROM armwise_events WHERE kind = 'warm start'") == [(1,)]
    stale.warm_start(pd.DataFrame({"arm": ["d"], "reward": [1]}))


def test_history_may_spell_accents_either_way(start):
    experiment = start(["tea", "caf\u00e9"], goal=aw.Earn())
    experiment.warm_start(pd.DataFrame({"arm": ["tea", "cafe\u0301"] * 50, "reward": [0, 1] * 50}))
    assert experiment.ask().arm == "caf\u00e9"


def test_an_arm_that_cannot_be_stored_cancels_nothing(start):
    experiment = start(examples=10)
    experiment.ask()
    with pytest.raises(aw.ArmwiseError, match="cannot be stored"):
        experiment.add_arm(object())
    assert experiment.history().state.tolist() == ["waiting"]


def test_a_refused_warm_start_names_a_remedy_that_works(plain):
    history = pd.DataFrame({"arm": ["a", "b"], "reward": [3, 1]})
    with pytest.raises(aw.ArmwiseError, match=r"use Bounded\(low, high\)"):
        aw.Experiment(["a", "b"], model=aw.Poisson()).warm_start(history)
    aw.Experiment(["a", "b"], model=aw.Bounded(0, 10)).warm_start(history)
