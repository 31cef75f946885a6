"""The estimates, their intervals and the overlap check, against answers worked out another way."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import armwise as aw
from armwise.jobs.backtesting import reward_model
from armwise.jobs.backtesting.intervals import _root, betting_interval, likelihood_interval

ARMS, RATES = np.array(["a", "b", "c"]), np.array([0.1, 0.3, 0.6])


def logged(rows=3000, chances=(0.6, 0.3, 0.1), seed=0):
    rng = np.random.default_rng(seed)
    arm = rng.choice(3, rows, p=chances)
    reward = (rng.random(rows) < RATES[arm]).astype(int)
    return pd.DataFrame({"arm": ARMS[arm], "probability": np.array(chances)[arm], "reward": reward})


def with_countries(rows=3000):
    """'a' pays 8 in DE and 'b' pays 8 elsewhere, on top of a tenth of the age."""
    rng = np.random.default_rng(1)
    log = pd.DataFrame({"country": rng.choice(["DE", "NO"], rows), "age": rng.integers(20, 60, rows)})
    log["arm"] = np.where(rng.random(rows) < 0.8, "a", "b")
    log["probability"] = np.where(log.arm == "a", 0.8, 0.2)
    log["reward"] = 8.0 * ((log.arm == "a") == (log.country == "DE")) + log.age / 10 + rng.normal(0, 0.3, rows)
    return log


def test_the_estimates_follow_their_formulas():
    log = logged()
    result, weights = aw.backtest(log, "uniform"), 1 / 3 / log.probability
    assert result.estimates["inverse_propensity"].value == pytest.approx((weights * log.reward).mean())
    assert result.estimate.value == pytest.approx((weights * log.reward).sum() / weights.sum())
    assert result.effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert (result.recommended, result.verdict) == ("self_normalised", "better")
    for one in result.estimates.values():
        assert one.low < RATES.mean() < one.high
        assert one.difference == pytest.approx(one.value - log.reward.mean())
    assert result.guaranteed[0] < result.estimate.low < result.estimate.high < result.guaranteed[1]
    assert aw.backtest(log, "uniform", minimize=True).verdict == "worse"


def test_an_interval_holds_its_estimate_even_outside_the_range():
    log = logged(400).assign(reward=lambda log: log.reward - 100)
    assert all(one.low <= one.value <= one.high for one in aw.backtest(log, "b").estimates.values())


def test_each_way_of_naming_a_target_agrees():
    log = logged().assign(pick="c", new=lambda log: (log.arm == "c") * 1.0)
    ways = [{"policy": p} for p in ("c", {"c": 1, "a": 0}, lambda _: "c", lambda _: {"c": 1.0})]
    for way in [*ways, {"choice": "pick"}, {"chance": "new"}]:
        assert aw.backtest(log, **way).estimate.value == pytest.approx(log.reward[log.arm == "c"].mean())


def test_the_difference_is_paired():
    same = aw.backtest(logged(), {"a": 0.6, "b": 0.3, "c": 0.1})
    assert same.estimate[3:6] == pytest.approx((0, 0, 0), abs=1e-12)
    assert same.verdict == "unclear"
    near = aw.backtest(logged(), {"a": 0.59, "b": 0.3, "c": 0.11})
    assert near.verdict == "better"
    assert near.estimate.low < near.logged


def test_the_likelihood_interval_for_a_rate_is_the_binomial_one_with_an_added_success():
    def excess(p):
        ratio = stats.beta.logpdf(4 / 500.5, 5, 497.5) - stats.beta.logpdf(p, 5, 497.5)  # 4 clicks, 496.5 misses
        return 2 * ratio - stats.chi2.ppf(0.95, 1)

    _, high = likelihood_interval(1.0 * (np.arange(500) < 3), 0, 1, 0.05)
    assert high == pytest.approx(optimize.brentq(excess, 4 / 501, 0.5), rel=1e-5)


@pytest.mark.parametrize("weight", [1, 40])
def test_intervals_cover_rare_clicks_by_exact_sum(weight):
    counts = np.arange(60)
    clicks = [weight * (np.arange(2000) < k) * 1.0 for k in counts]
    low, high = np.array([likelihood_interval(values, 0, weight, 0.05) for values in clicks]).T
    least = np.array([betting_interval(values, np.ones(2000), np.zeros(2000, int), 0.05)[0] for values in clicks])
    for rate in np.geomspace(1e-5, 0.012, 200):
        chance = stats.binom.pmf(counts, 2000, rate)
        assert chance @ ((low <= weight * rate) & (weight * rate <= high)) >= 0.95
        assert chance @ (least > weight * rate) <= 0.025


def test_copies_of_a_row_down_a_slate_add_no_evidence():
    single = logged(600)
    slates = single.loc[single.index.repeat(4)].assign(position=[1, 2, 3, 4] * 600)
    one, four = (aw.backtest(log, "uniform") for log in (single, slates))
    assert four.estimate[:6] == pytest.approx(one.estimate[:6])
    assert four.guaranteed[0] < one.guaranteed[0] < one.guaranteed[1] < four.guaranteed[1]


@pytest.mark.parametrize("slates", [1, 2, 25])
def test_too_few_slates_give_no_number(slates):
    found = aw.backtest(logged(600).assign(position=np.arange(600) % (600 // slates)), "uniform")
    assert found.verdict == "withheld"
    assert f"only {slates} slate" in found.withheld[0]


def test_a_position_keeps_its_threshold_as_other_positions_grow():
    """Rows of weight 0 add nothing to the lower end, so the top's own bound can be read off it."""
    clicks, tops = np.arange(200) % 2 * 1.0, []
    for below in (1, 200):
        positions = np.repeat([0, 1], [200, below])
        low, _ = betting_interval(1.0 - positions, np.r_[clicks, np.zeros(below)], positions, 0.05)
        tops.append(low * len(positions) / 200)
    assert tops == pytest.approx([betting_interval(np.ones(200), clicks, np.zeros(200, int), 0.025)[0]] * 2)


def test_shares_may_be_percentages():
    assert aw.backtest(logged(), {"a": 80, "c": 20}).estimate == aw.backtest(logged(), {"a": 0.8, "c": 0.2}).estimate


def test_a_column_of_endless_positions_is_refused():
    with pytest.raises(aw.ArmwiseError, match="3,000 positions"):
        aw.backtest(logged().assign(position=range(3000)), "uniform")


@pytest.mark.parametrize("most", [300_000, 1])
def test_a_reward_model_narrows_the_interval(most, monkeypatch):
    monkeypatch.setattr(reward_model, "_MOST_PREDICTED", most)
    log = with_countries().assign(noise=np.random.default_rng(0).random(3000))
    policy = lambda visitor: {"a": 0.95, "b": 0.05} if visitor["country"] == "DE" else "b"  # noqa: E731
    result = aw.backtest(log, policy, context=["country", "age", "noise"])
    weighted, truth = result.estimates["inverse_propensity"], 7.8 + 3.95
    assert result.recommended == "doubly_robust"
    assert result.estimate.low < truth < result.estimate.high
    assert result.estimate.high - result.estimate.low < (weighted.high - weighted.low) / 4
    assert result.guaranteed is None
    assert "only the range seen" in str(result).replace("\n", " ")


def test_no_prediction_has_seen_its_own_row(monkeypatch):
    def memory(cases, rewards, *_):
        return lambda asked: np.isin(asked[:, 1], cases[:, 1]) * 1e6

    monkeypatch.setattr(reward_model, "_trees", memory)
    estimates = aw.backtest(logged(600).assign(row=range(600)), "uniform", context=["row"]).estimates
    assert estimates["doubly_robust"].value == pytest.approx(estimates["inverse_propensity"].value)


@pytest.mark.parametrize(
    ("log", "policy", "reason"),
    [
        (logged(), {"a": 0.5, "new": 0.5}, "50% of its traffic to 'new', for which the log has no result"),
        (logged(chances=(0.699, 0.3, 0.001)), "c", "for which the log has only"),
        (logged().assign(probability=1.0), "uniform", "covers only about 33.3%"),
        (logged().assign(probability=0.25), "uniform", "The mean weight is 1.33"),
        (logged(100), "c", "at least 30 are needed"),
        (logged(1), "uniform", "at least 30 are needed"),
        (logged(chances=(0.695, 0.3, 0.005)), "ucb1", "are needed"),
    ],
)
def test_a_number_that_the_log_cannot_support_is_withheld(log, policy, reason, plain):
    result = aw.backtest(log, policy)
    assert result.verdict == "withheld"
    assert reason in " ".join(result.withheld)
    assert all(math.isnan(one.value) for one in result.estimates.values())
    assert result.to_dict()["estimate"]["value"] is None
    assert "nan" not in str(result) + result.to_html()


def test_a_little_traffic_that_the_log_lacks_widens_the_interval():
    whole, lacking = (aw.backtest(logged(), shares) for shares in ("a", {"a": 0.985, "new": 0.015}))
    assert lacking.estimate.high == pytest.approx(whole.estimate.high + 0.015)
    assert "'new'" in lacking.notes[0]


def test_a_learner_meets_what_it_would_have_met_live(plain):
    log = logged(6000)
    blind, learning = aw.backtest(log, aw.policies.Uniform()), aw.backtest(log, "ucb1")
    assert abs(blind.effective_size - 600) < 4 * math.sqrt(600 * 0.9)  # a tenth of the rows, by the least chance
    assert blind.estimate.low < RATES.mean() < blind.estimate.high
    assert learning.arms().policy_share["c"] > 0.7
    assert (learning.verdict, list(learning.estimates)) == ("better", ["replay"])


def test_replay_corrects_for_a_logger_that_follows_the_context(plain):
    rng = np.random.default_rng(2)
    keen = rng.random(4000) < 0.5
    favoured = rng.random(4000) < 0.8
    log = pd.DataFrame({"arm": np.where(keen == favoured, "a", "b"), "probability": np.where(favoured, 0.8, 0.2)})
    log["reward"] = favoured  # so the log earns 0.8, and any policy that is blind to the context earns 0.5
    for policy in ("ucb1", "a"):
        replay = aw.backtest(log, policy).estimates["replay"]
        assert replay.low < 0.5 < replay.high < 0.6


def test_a_learner_uses_contexts_and_follows_time(plain):
    log = with_countries(700).assign(time=range(700))
    result = aw.backtest(log, "linucb", context=["country"])
    assert result.estimate.value > 10.5  # the best is 11.95, and any one arm gives 7.95
    assert aw.backtest(log[::-1], "linucb", context=["country"]).estimate == pytest.approx(result.estimate)
    with pytest.raises(aw.ArmwiseError, match=r"context=\[\]"):
        aw.backtest(log, "ucb1", context=["country"])


@pytest.mark.parametrize(
    ("policy", "settings", "message"),
    [
        (None, {}, "Say what to backtest"),
        ("a", {"chance": "probability"}, "Say what to backtest"),
        ("z", {}, "neither an arm"),
        ({"z": 1}, {}, "never names 'z'"),
        ({"a": 0.5}, {}, "add up to 0.5"),
        ({"a": 2, "b": -1}, {}, "The share of 'b'"),
        ([0.5, 0.5], {}, "an arm or a dict"),
        (lambda visitor: None, {}, "What the policy returned"),
        (lambda visitor: visitor["age"], {}, "name its columns with context="),
        ("a", {"context": ["reward"]}, "not known before"),
        ("a", {"reward": "probability", "probability": "probability"}, "cannot be both"),
        ("a", {"time": "arm"}, "only to a policy that learns"),
        ("a", {"arms": ["a", "b"]}, "'c', which the list"),
        ("a", {"model": aw.Bernoulli(), "reward": "probability", "probability": "uniform"}, "must be 0 or 1"),
        ("a", {"delta": 0}, "delta"),
        ("a", {"model": aw.Bounded(0, 0.5)}, "outside the rewards' range"),
    ],
)
def test_bad_arguments_are_refused(policy, settings, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        aw.backtest(logged(50), policy, **settings)


@pytest.mark.parametrize("power", [0.1, 1, 9])
def test_roots_are_found_however_bent_the_function(power):
    for sign, root in itertools.product((1, -1), (1e-6, 0.3, 0.999)):
        assert _root(lambda x, s=sign, r=root: s * ((x / r) ** power - 1), 0, 1) == pytest.approx(root, rel=1e-7)


def test_grouping_equal_rows_changes_no_estimate(monkeypatch):
    log, shares = logged(), {"a": 0.2, "b": 0.8}
    grouped = aw.backtest(log, shares).table()
    monkeypatch.setattr("armwise.jobs.backtesting.judging.alike", lambda *_: None)
    assert grouped.to_numpy() == pytest.approx(aw.backtest(log, shares).table().to_numpy())
