"""Results as users read them."""

import json
import math
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import optimize, special, stats

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")


def result_of(rewards, **settings):
    """The result of one batch in which each arm earned its list of rewards."""
    experiment = aw.Experiment(list(rewards), seed=0, **settings)
    totals = {arm: (len(x), float(np.sum(x)), float(np.sum(np.square(x)))) for arm, x in rewards.items()}
    experiment.tell_totals(experiment.allocate().id, totals)
    return experiment.result()


def coins(ones, n=200):
    return [1] * ones + [0] * (n - ones)


def test_a_verdict_prints_its_claim_and_table():
    headline, *lines = repr(result_of({"old": coins(20), "new": coins(180)}, model=aw.Bernoulli())).splitlines()
    assert headline == "Decided after 400 samples: 'new' is best."
    assert "With at most a 5% chance of error, no arm's mean is higher than that of 'new'" in " ".join(lines)
    assert lines[-3].split() == ["arm", "samples", "estimate", "95%", "interval", "state"]
    assert lines[-2].split()[:3] + lines[-2].split()[-1:] == ["new", "200", "0.900", "winner"]
    assert lines[-1].endswith("ruled out")


@pytest.mark.parametrize(("model", "shortfall"), [(aw.Bounded(2, 5), 3), (aw.Gaussian(), None)])
def test_an_empty_result_names_no_arm(model, shortfall):
    result = aw.Experiment(["a", "b"], model=model).result()
    values = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (values["answer"], values["decided"], values["shortfall"]) == (None, False, shortfall)
    assert [row["estimate"] for row in values["table"]] == [None, None]
    assert repr(result).startswith("Undecided after 0 samples.\n")
    assert result.history().empty


def test_sparse_arms_are_named_and_nothing_is_decided():
    result = result_of({"a": [], "b": [1], "c": coins(6, 12)})
    assert (result.decided, sorted(result.contenders)) == (False, ["a", "b", "c"])
    assert result.notes == ("There is too little data on 'a' and 'b': fewer than 10 rewards.",)


def test_many_arms_print_briefly_and_stay_in_the_table():
    result = aw.Experiment(range(500)).result()
    assert "... and 488 more arms, 488 of them contenders." in repr(result)
    assert len(repr(result).splitlines()) < 25
    assert len(result.table()) == len(result.to_dict()["table"]) == 500


def test_names_cannot_steer_a_terminal_or_break_the_columns():
    text = repr(result_of({"\x1b[2J\r\n\u202e": coins(190), "日本語": coins(10), "x" * 999 + "end": coins(10)}))
    assert text.replace("\n", "").isprintable()
    assert r"'\x1b[2J\r\n\u202e' is" in text
    assert "xend" in text
    (start,) = {cell_len(line[: line.index(" 200 ")]) for line in text.splitlines()[-3:]}
    assert start < 60


def test_names_cannot_add_html():
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.add(tag), texts.append
    parser.feed(result_of({"<script>x</script>": [1], "<i>&amp;": [0]})._repr_html_())
    assert tags == {"p", "b", "table", "tr", "th", "td"}
    assert {"<script>x</script>", "<i>&amp;"} <= set(texts)


def test_any_arm_survives_json_and_the_table():
    result = result_of({("m", 1): coins(190), None: coins(20), frozenset(): coins(10)})
    values = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (values["answer"], values["samples"]) == (["m", 1], 600)
    assert [row["arm"] for row in values["table"]] == [["m", 1], None, "frozenset()"]
    assert result.table().index.tolist() == [("m", 1), None, frozenset()]


@pytest.mark.parametrize("model", [aw.Bernoulli(), aw.Gaussian()])
def test_a_result_survives_pickling(model):
    result = result_of({"a": coins(90), "b": coins(100)}, model=model)
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.to_dict()) == (repr(result), result.to_dict())
    pd.testing.assert_frame_equal(copy.history(), result.history())


@pytest.mark.parametrize("minimize", [False, True])
def test_a_rate_has_the_beta_binomial_interval(minimize):
    row = result_of({"a": coins(30), "b": coins(0)}, model=aw.Bernoulli(), goal=aw.Best(0.1, 0, minimize)).table()

    def excess(p, ones):  # Jeffreys' mixture over the likelihood at p, against 2 arms / δ
        return stats.betabinom.logpmf(ones, 200, 0.5, 0.5) - stats.binom.logpmf(ones, 200, p) - math.log(20)

    ends = [optimize.brentq(excess, *bracket) for bracket in [(1e-3, 0.15, 30), (0.15, 0.9, 30), (1e-9, 0.5, 0)]]
    assert [row.low["a"], row.high["a"], row.high["b"], row.low["b"]] == pytest.approx([*ends, 0], abs=1e-8)


def test_known_noise_has_robbins_interval():
    x = np.random.default_rng(0).normal(7, 2, 50)
    row = result_of({"a": x, "b": x}, model=aw.Gaussian(2)).table().loc["a"]
    radius = 2 * math.sqrt(51 * (math.log(51) + 2 * math.log(40))) / 50
    assert [row.low, row.high] == pytest.approx([x.mean() - radius, x.mean() + radius])


def test_unknown_noise_has_lais_interval():
    x = np.random.default_rng(0).normal(7, 2, 50)
    row = result_of({"a": x, "b": x}, model=aw.Gaussian()).table().loc["a"]
    for end in (row.low, row.high):  # the Bayes factor is a ratio of Student densities at the t statistic
        t = stats.ttest_1samp(x, end).statistic
        assert stats.t.pdf(t, 49, scale=math.sqrt(51)) / stats.t.pdf(t, 49) == pytest.approx(40, rel=1e-5)
    assert row.low < x.mean() < row.high


def test_a_bounded_interval_gains_from_low_variance_and_is_wider_than_a_fixed_sample_one():
    x = np.random.default_rng(0).uniform(14, 16, 400)
    table = result_of({"calm": x, "wild": [10, 20] * 200}, model=aw.Bounded(10, 20)).table()
    width = table.high - table.low
    assert 2 * special.ndtri(0.975) * stats.sem(x) < width["calm"] < width["wild"] / 3
    assert table.low["calm"] < 15 < table.high["calm"]


def test_a_tiny_delta_does_not_print_as_certainty():
    assert "100%" not in repr(aw.Experiment(["a", "b"], goal=aw.Best(1e-9)).result())


@pytest.mark.parametrize("budget", [30, 3000])
def test_prompts_that_share_both_ends_are_told_apart(plain, budget):
    prompts = [f"You are a helpful assistant, who is {tone}.\nGive the answer on the last line." for tone in "ABC"]
    result = aw.find(prompts, lambda prompt: "is B" in prompt, budget=budget, seed=0)
    headline, *rest = str(result).splitlines()
    assert "#2 '...is B. Give the answer" in headline
    assert sorted(line[:10] for line in rest if re.match(r"#\d \.", line)) == ["#1 ...is A", "#2 ...is B", "#3 ...is C"]
    assert repr(prompts[1]) in " ".join(rest)
    assert "#2 …is B. Give the answer" in result.to_html()
