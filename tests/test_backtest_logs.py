"""Backtests on armwise's own logs and on other people's, from Python and from the command line."""

import csv
import io
import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.cli import main

pytestmark = pytest.mark.usefixtures("plain")

GREEDY = aw.policies.EpsilonGreedy(0.0)
RATES = {"=1+1": 0.2, "007": 0.7, "<b>x</b>": 0.4}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        out, error = capsys.readouterr()
        assert ending.value.code == status, error
        return error if status else json.loads(out) if "--json" in line else out

    return run


def served(rows=600, seed=0, policy="uniform", **settings):
    settings = {"model": aw.Bernoulli(), "goal": aw.Earn()} | settings
    experiment, rng = aw.Experiment(list(RATES), policy=policy, seed=seed, **settings), np.random.default_rng(seed + 9)
    batch = experiment.ask_many(rows)
    experiment.tell_many(batch.ids, [rng.random() < RATES[arm] for arm in batch.arms])
    return experiment


def test_an_experiment_its_history_and_its_exports_agree(run):
    experiment = served(storage="runs.db")
    experiment.cancel(experiment.ask_many(3).ids[0].item())
    experiment.tell_totals(experiment.allocate().id, {"=1+1": (100, 20), "007": (100, 70), "<b>x</b>": (100, 40)})
    experiment.allocate()
    result = aw.backtest(experiment, "=1+1")
    assert (result.rows, result.left_out) == (900, {"cancelled": 1, "without a reward": 5})
    mine = experiment.history().query("arm == '=1+1' and state == 'settled'")
    assert result.estimates["inverse_propensity"].value == pytest.approx((mine.reward / mine.probability).sum() / 900)
    assert aw.backtest(experiment, "=1+1", default_reward=0).rows == 902
    assert run("backtest --storage runs.db --policy =1+1 --json") == result.to_dict()
    for file in ("log.csv", "log.jsonl", "log.parquet"):
        run(f"export {file} --storage runs.db")
        assert run(f"backtest {file} --policy =1+1 --json") == result.to_dict()


def test_a_stored_experiment_is_judged_on_another_one_and_left_as_it_was(run):
    log, target = served(storage="runs.db"), served(seed=1, policy=GREEDY, storage="runs.db", name="new")
    before = target.history()
    assert run("backtest --storage runs.db --experiment new --json")["estimate"]["value"] == pytest.approx(
        log.history().query("arm == '007'").reward.mean()
    )
    assert run("backtest --storage runs.db --name new --experiment new --json")["in_sample"]
    assert aw.Experiment.open("runs.db", "new").history().equals(before)


def test_totals_without_a_range_are_left_out():
    experiment = served(model=aw.Gaussian())
    experiment.tell_totals(experiment.allocate().id, dict.fromkeys(RATES, (100, 50, 500)))
    assert aw.backtest(experiment, "007").left_out == {"of totals whose range is unknown": 3}


def test_an_experiment_as_the_policy_is_unchanged_and_knows_its_own_log():
    target, twin = served(policy=GREEDY, seed=1), served(policy=GREEDY, seed=1)
    log = served().history()
    fair = aw.backtest(log, target)
    assert (fair.verdict, fair.in_sample) == ("better", False)
    assert fair.estimate.value == pytest.approx(log.reward[log.arm == "007"].mean())
    for own in (target, target.history(), target.history()[100:]):
        result = aw.backtest(own, target)
        assert (result.in_sample, result.guaranteed) == (True, None)
        assert result.verdict != "better"
    assert list(target.ask_many(20).arms) == list(twin.ask_many(20).arms)
    assert target.history().equals(twin.history())


def test_an_experiment_chooses_by_the_logged_context():
    rng = np.random.default_rng(0)
    visitors = pd.DataFrame({"zip": rng.choice(["10", "20"], 300), "member": rng.random(300) < 0.5})
    target, logger = (aw.Experiment([1, 2], goal=aw.Earn(), model=aw.Linear(), policy=p) for p in ("linucb", "uniform"))
    for experiment, some in ((target, visitors[:60]), (logger, visitors)):
        batch = experiment.ask_many(context=some) if experiment is logger else None
        for k, visitor in enumerate(some.to_dict("records")):
            decision = batch[k] if batch else experiment.ask(context=visitor)
            experiment.tell(decision.id, 5.0 * ((decision.arm == 1) == (visitor["zip"] == "10")))
    log = logger.history()
    assert aw.backtest(log, target).estimates["self_normalised"].value == pytest.approx(5)
    log.loc[0, "context.zip"] = "unseen"
    assert aw.backtest(log, target).verdict == "better"
    assert "unseen" not in str(target.posterior()["columns"])
    with pytest.raises(aw.ArmwiseError, match="chooses by 'member'"):
        aw.backtest(log, target, context=["zip"])


def test_slates_are_judged_position_by_position():
    rng = np.random.default_rng(3)
    arm = np.array(list(RATES))[rng.random((500, 3)).argsort()[:, :2].ravel()]
    log = pd.DataFrame({"item_id": arm, "Position": [1, 2] * 500, "propensity score": 1 / 3})
    log["click"] = rng.random(1000) < log.item_id.map(RATES) / log.Position
    best = ["007", "<b>x</b>"]
    wanted = log.click[log.item_id == best * 500].mean()
    assert aw.backtest(log, lambda row: best[row["position"]]).estimate.value == pytest.approx(wanted)
    ranker = served(policy=GREEDY, seed=1)
    assert aw.backtest(log, ranker).estimate.value == pytest.approx(wanted)
    assert aw.backtest(log, "ucb1").logged == log.click[::2].mean()


def test_a_policy_keeps_to_the_eligible_arms():
    rng = np.random.default_rng(4)
    offers = rng.choice(["a|b", '["b", "c"]'], 800)
    arm = np.where(rng.random(800) < 0.5, "b", np.where(offers == "a|b", "a", "c"))
    log = pd.DataFrame({"arm": arm, "eligible": offers, "reward": arm == "a"})
    even = aw.backtest(log, "uniform", probability="uniform")
    assert (even.estimate.value, even.effective_size) == pytest.approx((log.reward.mean(), 800))
    assert "none of the policy's arms was eligible" in aw.backtest(log, "a", probability="uniform").withheld[0]
    assert aw.backtest(log, "ucb1", probability="uniform").arms().policy_share["a"] > 0.4
    with pytest.raises(aw.ArmwiseError, match=r"data row \d+: the arm 'c' is not among"):
        aw.backtest(log.assign(eligible="a|b"), "b", probability="uniform")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,0,1", "data row 2, column 'pscore': '0' cannot be the chance"),
        ("a,25,1", "data row 2, column 'pscore': '25' cannot be the chance"),
        ("a,0.5,maybe", "data row 2, column 'Click'"),
        (",0.5,1", "data row 2, column 'action'"),
    ],
)
def test_a_bad_cell_is_named(run, tmp_path, row, message):
    (tmp_path / "log.csv").write_text(f"action,pscore,Click\nb,0.5,1\n{row}\n")
    assert message in run("backtest log.csv --policy uniform", status=2)


def test_rows_that_cannot_be_used_are_counted():
    log = served().history().drop(columns="state")
    log.loc[:4, "probability"], log.loc[3:9, "reward"] = np.nan, np.nan
    result = aw.backtest(log, "uniform")
    assert (result.rows, result.left_out) == (590, {"without a reward": 7, "without a chance": 3})
    assert "Left out: 3 rows without a chance" in str(result)
    with pytest.raises(aw.ArmwiseError, match="593 without a chance"):
        aw.backtest(log.assign(probability=np.nan), "uniform")
    with pytest.raises(aw.ArmwiseError, match='say probability="uniform"'):
        aw.backtest(log.drop(columns="probability"), "uniform")


def test_arms_that_look_alike_are_named():
    log = pd.DataFrame({"arm": ["Blue."] + ["blue", "green"] * 50, "probability": 0.5, "reward": 1})
    assert "'Blue.' and 'blue' differ only in" in aw.backtest(log, "blue").notes[0]


def test_the_page_and_the_spreadsheet_keep_names_as_text(run, tmp_path):
    served().history().to_csv("log.csv")
    line = "backtest log.csv --shares '<b>x</b>=20%,007=0.8' --report page.html --csv table.csv"
    assert "read this first" in run(line)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<b>x</b>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    rows = list(csv.DictReader(io.StringIO((tmp_path / "table.csv").read_text("utf-8"))))
    assert [row["arm"] for row in rows[4:]] == ["007", "<b>x</b>", "'=1+1"]
    assert float(rows[0]["value"]) == aw.backtest("log.csv", {"007": 0.8, "<b>x</b>": 0.2}).estimate.value
    assert "already exists" in run(line, status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "one of --policy"),
        ("--policy a --name b", "--name has no effect"),
        ("--policy a --low 1", "--low has no effect"),
        ("--policy a --report page.pdf", "must end in .html"),
        ("--shares a=1,a=0", "each arm once"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    assert message in run(f"backtest log.csv {options}", status=2)


def test_a_fixed_policy_on_a_file_loads_no_engine(tmp_path):
    (path := tmp_path / "log.csv").write_text("arm,probability,reward\n" + "a,0.5,1\nb,0.5,0\n" * 50)
    code = "import sys, armwise as aw; print(aw.backtest(sys.argv[1], 'uniform').rows, *sys.modules)"
    rows, *loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert rows == "100"
    assert not {"armwise.experiment", "armwise.policies", "jinja2", "numba", "sklearn"}.intersection(loaded)
