"""Exports that could draw a wrong or misleading verdict from `analyze`."""

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.cli import main
from armwise.cli.options import as_options
from armwise.jobs.backtesting.intervals import betting_interval

pytestmark = pytest.mark.usefixtures("plain")


def drawn(chance, rate, lift=0.0, **columns):
    """Rows for which 'b' has this `chance`, and the control this `rate`."""
    rng = np.random.default_rng(0)
    b = rng.random(len(chance)) < chance
    reward = (rng.random(len(b)) < rate + lift * b) * 1
    rows = {"arm": np.where(b, "b", "control"), "p": np.where(b, chance, 1 - chance), "reward": reward}
    return pd.DataFrame(rows | columns)


def totals(**columns):
    arms = ["control", "b", "c"][: len(columns["reward"])]
    return pd.DataFrame({"arm": arms, "n": 10_000} | columns)


def hours(numbers):
    return pd.Timestamp("2026-01-01") + pd.to_timedelta(numbers, "h")


def states(result):
    return {check.name: check.state for check in result.health}


def test_bets_are_not_sized_by_which_arms_turned_up_in_a_small_hour():
    hour = np.repeat(np.arange(600), 4)
    frame = drawn(np.where(hour % 2, 0.2, 0.8), np.where(hour % 2, 0.9, 0.1), t=hours(hour))
    lift = aw.analyze(frame, time="t", probability="p").lifts().loc["b"]
    assert lift.difference_low < 0 < lift.difference_high


def test_an_arm_that_some_rows_could_not_get_has_no_floor():
    late = np.arange(6000) >= 3000
    frame = drawn(late * 0.5, np.where(late, 0.1, 0.6), 0.1, t=hours(24 * late))
    assert aw.analyze(frame, probability="p").verdict == "withheld"
    result = aw.analyze(frame, probability="p", time="t")
    assert result.ship == ["b"]
    assert result.lifts().difference.item() == pytest.approx(0.1, abs=0.04)  # three standard errors


def test_a_split_that_differs_by_segment_is_no_simpsons_paradox():
    phone = np.arange(8000) % 2
    frame = drawn(np.where(phone, 0.8, 0.2), np.where(phone, 0.1, 0.6), 0.1, phone=phone)
    result = aw.analyze(frame, by="phone", final=True)
    assert (result.verdict, [part.ship for part in result.by.values()]) == ("withheld", [["b"], ["b"]])
    assert aw.analyze(frame, by="phone", probability="p").ship == ["b"]
    assert "split by segment" not in states(aw.analyze(frame.assign(t=hours(24 * phone)), by="phone", time="t"))


def test_segments_do_not_escape_a_failed_check():
    frame = drawn(np.full(2000, 0.5), 0.1, 0.3, who=np.arange(2000) % 1800, land="DE")
    result = aw.analyze(frame, unit="who", by="land")
    assert result.by["DE"].verdict == "withheld"
    assert result.table().low.isna().all()


def test_arms_that_never_ran_together_are_not_compared():
    late = np.arange(400) >= 200
    assert aw.analyze(drawn(late * 1.0, 0.3, t=hours(24 * late)), time="t").verdict == "withheld"


def test_an_uneven_split_without_times_and_a_column_of_zeros_are_pointed_out():
    result = aw.analyze(totals(n=[900, 100], reward=[0, 0]), count="n")
    assert states(result).items() >= {"split": "warning", "values": "warning"}.items()


def test_a_broken_guardrail_is_never_a_reason_to_wait():
    options = {"count": "n", "split": "even", "guardrails": {"kept": 0.01}}
    result = aw.analyze(totals(reward=[1000, 1001], kept=[5000, 4000]), **options)
    assert (result.verdict, result.decided, result.next_split) == ("drop", False, {"b": 0, "control": 1})
    assert "in 'kept' rewards are 0 or 1" in result.guarantee
    result = aw.analyze(totals(reward=[1000, 1001, 1002], kept=[5000, 4000, 5000]), **options)
    assert (result.verdict, result.recommendation[1]) == ("wait", "The guardrail 'kept' is broken by 'b'.")
    result = aw.analyze(totals(reward=[1000, 3000, 2000], kept=[5000, 4000, 5000]), **options)
    assert (result.verdict, "also beaten by 'c'" in result.recommendation[-1]) == ("drop", True)


def test_a_relative_margin_is_a_share_of_the_size_of_a_negative_mean():
    frame = drawn(np.full(2000, 0.5), 0.1, 0.3)
    frame["profit"] = np.random.default_rng(1).normal(-100, 1, 2000) - (frame.arm == "b")
    rail = aw.analyze(frame, split="even", guardrails={"profit": "5%"}).guardrails().iloc[0]
    assert (rail.state, round(rail.limit)) == ("holds", -5)


def test_a_quantiles_report_shows_its_guardrails():
    frame = drawn(np.full(200, 0.5), 0.5, kept=1)
    assert 'id="guardrails"' in aw.analyze(frame, goal=aw.BestQuantile(0.5), guardrails={"kept": 0.1}).to_html()


@pytest.mark.parametrize("goal", [aw.Top(2), aw.Above(0.15)], ids=str)
def test_a_set_that_the_control_leads_says_so(goal):
    result = aw.analyze(totals(reward=[3000, 2000, 1000]), count="n", goal=goal, final=True)
    assert result.recommendation == ["Ship 'b'.", "The control does better than 'b'."]
    assert result.next_split == {"b": 0.5, "c": 0, "control": 0.5}
    assert "the only look" in result.guarantee


def test_the_forecast_is_of_a_verdict():
    near = aw.analyze(totals(reward=[1000, 1050]), count="n", split="even", goal=aw.Best(epsilon=0.01))
    assert (near.decided, near.verdict) == (True, "wait")
    assert near.more_samples > near.samples
    clear = totals(reward=[1000, 2000], t=hours([0, 0]))
    assert aw.analyze(clear, count="n", time="t", goal=aw.Best(min_duration="7d")).more_days == 6
    assert aw.analyze(clear.assign(t=hours([5, 5])), count="n", time="t").more_samples is not None


def test_a_model_that_no_design_helps_is_not_told_to_state_one():
    assert not aw.analyze(drawn(np.full(100, 0.5), 0.5), model=aw.Poisson()).notes


def test_huge_inputs_end_quickly():
    result = aw.analyze(totals(n=10**12, reward=[10**11, 10**11 + 10**7]), count="n", final=True)
    assert (result.ship, "approximate" in result.guarantee) == (["b"], True)
    with pytest.raises(aw.ArmwiseError, match="250,000 pairs"):
        aw.analyze(pd.DataFrame({"arm": range(1000), "reward": 1}), goal=aw.Top(500))


@pytest.mark.parametrize("name", ["a time= b", "kids' final=True x", 'say split="even" now', "x (count=0)"])
def test_names_are_never_written_as_options(name, tmp_path, capsys):
    assert as_options(f"No {name!r} in a/arm=0/b.csv. Give time=.") == f"No {name!r} in a/arm=0/b.csv. Give --time."
    totals(n=[5, 900], reward=[1, 100]).replace({"control": name}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", str(tmp_path / "a.csv"), "--count", "n"])
    out = " ".join(capsys.readouterr().out.split())
    assert out.count(name) >= 4  # the guess, the table, the next split and a warning
    assert as_options(name) not in out.replace(name, "")
    assert "Give --time" in out


@pytest.mark.parametrize("options", [["--split", "b=1,b=2,control=1"], ["--force"], ["--report", "a.pdf"]])
def test_options_that_would_be_ignored_are_refused(options, tmp_path, capsys):
    totals(reward=[1, 2]).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit, match="2"):
        main(["analyze", str(tmp_path / "a.csv"), "--count", "n", *options])
    assert not capsys.readouterr().out


def test_a_backtests_guarantee_allows_for_slates_whose_rows_move_together():
    rng, missed = np.random.default_rng(0), 0
    for _ in range(20):
        weights, scores = (np.repeat(rng.random(50) < 0.5, 10) * size for size in (2.0, 1.0))
        low, high = betting_interval(weights, scores, np.tile(np.arange(10), 50), 0.05)
        missed += not low <= 0.5 <= high
    assert missed <= 1  # 5% of them


def test_totals_that_are_read_as_units_get_a_warning():
    totals = pd.DataFrame({"variant": ["a", "b"] * 3, "Visitors": 1000, "Conversions": [30, 41, 35, 47, 28, 44]})
    assert any("whatever 'Visitors' says" in check.message for check in aw.analyze(totals, reward="conversions").health)
    result = aw.analyze(totals, count="visitors")
    assert (result.samples, [check for check in result.health if check.name == "totals"]) == (6000, [])
