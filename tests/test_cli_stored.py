import csv
import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import armwise as aw
from armwise.cli import app, main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, plain):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARMWISE_STORAGE", "runs.db")

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        out, error = capsys.readouterr()
        assert ending.value.code == status, error
        if status:
            assert (out, error.count("\n")) == ("", 1)
            return error
        return json.loads(out) if "--json" in line else out

    return run


def test_the_shell_makes_the_same_choices_as_python(run):
    run("create a b c --goal earn --model gaussian --noise-sd 1 --seed 3")
    twin = aw.Experiment(list("abc"), goal=aw.Earn(), model=aw.Gaussian(noise_sd=1), seed=3)
    for reward in (-1.5, 2, -1e-3, 0.25):
        expected = twin.ask()
        assert run("ask") == f"{expected.id}\t{expected.arm}\n"
        assert run(f"tell {expected.id} {reward} --json") == {"told": 1, "done": False}
        twin.tell(expected.id, reward)
    assert run("report --json")["table"] == twin.result().to_dict()["table"]
    assert [(row["name"], row["goal"], row["asked"], row["told"]) for row in run("list --json")] == [
        ("default", "Earn", 4, 4)
    ]


def test_batches_retries_and_arms_that_are_numbers(run, monkeypatch):
    aw.Experiment([1, 2, 3], storage="runs.db")
    decisions = run("ask -n 3 --key k --eligible 2 --json")
    assert decisions == [{"id": id, "arm": 2, "probability": 1} for id in range(3)]
    assert run("ask -n 3 --key k --eligible 2 --json") == decisions
    assert run("ask --unit u") == run("ask --unit u")
    monkeypatch.setattr(sys, "stdin", io.StringIO("id,reward\n0,1\n\n1\t0.5\n"))
    run("tell --file -")
    run("cancel 2")
    assert aw.Experiment.open("runs.db").history().state.tolist() == ["settled", "settled", "cancelled", "waiting"]


def test_a_split_and_its_totals(run):
    run("create a x=y --model bernoulli")
    assert run("allocate --json") == {"id": 0, "weights": {"a": 0.5, "x=y": 0.5}}
    run("totals 0 a=1000,31 x=y=990,40")
    assert aw.Experiment.open("runs.db").result().table().estimate.to_dict() == pytest.approx(
        {"a": 0.031, "x=y": 40 / 990}
    )
    run("report page.html")
    assert "1,990" in Path("page.html").read_text(encoding="utf-8")


def test_exports_keep_names_as_text_and_replace_nothing(run):
    names = ["=1+1", 'two,\r"lines"\n']
    experiment = aw.Experiment(names, storage="runs.db", seed=0)
    experiment.tell(experiment.ask_many(20)[0].id, 1 / 3)
    arms = experiment.history().arm.tolist()
    for file in ("h.csv", "h.jsonl", "h.parquet"):
        assert run(f"export {file} --json") == {"file": file, "rows": 20}
        assert "already exists" in run(f"export {file}", 2)
        run(f"export {file} --force")
    with Path("h.csv").open(newline="") as stream:
        assert [row["arm"] for row in csv.DictReader(stream)] == [arm.replace("=", "'=") for arm in arms]
    assert [row["arm"] for row in csv.DictReader(io.StringIO(run("export"), newline=""))][1:] == [
        arm.replace("=", "'=") for arm in arms[1:]
    ]
    rows = [json.loads(line) for line in Path("h.jsonl").read_text().splitlines()]
    expected = list(zip(arms, [1 / 3] + [None] * 19, strict=True))
    assert [(row["arm"], row["reward"]) for row in rows] == expected
    assert duckdb.sql("select arm, reward from 'h.parquet'").fetchall() == expected
    assert (rows[0]["told"][-1], rows[1]["told"]) == ("Z", None)


@pytest.mark.parametrize("file", ["h.csv", "h.jsonl", "h.parquet"])
def test_an_empty_history_is_exported(run, file):
    run("create a b")
    assert run(f"export {file} --json")["rows"] == 0


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ask --name other", "no experiment called 'other'"),
        ("list --storage missing.db", "no file"),
        ("ask --storage ''", "ARMWISE_STORAGE"),
        ("ask -n 2 --unit u", "no effect"),
        ("tell 0", "an id and its reward"),
        ("tell 0 yes", "Give a number"),
        ("tell 0 1 9 1", "id 9"),
        ("tell 0 7", "7"),
        ("tell x 1", "not an id"),
        ("tell 0 1 --jsn", "no option --jsn"),
        ("tell --file missing.csv", "cannot be read"),
        ("totals 0 a", "ARM=COUNT,TOTAL"),
        ("totals 0 a=1,1", "belongs to a decision"),
        ("create a b --goal earn", "other settings"),
        ("create a b --horizon 5", "no effect"),
        ("export h.xlsx", ".parquet"),
        ("export no/h.csv", "cannot be written"),
        ("report runs.db --force", ".html"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(run, line, complaint):
    aw.Experiment(["a", "b"], storage="runs.db").ask()
    before = run("export")
    assert complaint in run(line, 2)
    assert run("export") == before


@pytest.mark.parametrize(
    ("command", "name"),
    [("find", "ARM"), ("create", "ARM"), ("plan", "MEAN"), ("tell", "ID REWARD"), ("totals", "ARM=COUNT,TOTAL")],
)
def test_help_writes_a_list_of_arguments_with_dots(capsys, command, name):
    app([command, "--help"], standalone_mode=False)
    usage, _, rest = capsys.readouterr().out.partition("\n\n")
    assert usage.rstrip("]").endswith(f"{name}...")
    assert f"\n  {name}...  " in rest
    assert "<list" not in rest


def test_help_loads_nothing_heavy():
    code = "import sys, armwise.cli as c; c.app(['tell', '--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pandas", "sqlalchemy", "jinja2"} & set(loaded)


def test_outcomes_are_told_as_they_print(run):
    rewards = {"007": 0, (0, 1): 1, 2: 2}
    chances = {"h": {arm: dict.fromkeys(rewards, 1 / 3) for arm in "ab"}}
    experiment = aw.Experiment(["a", "b"], goal=aw.Earn(), model=aw.Hypotheses(chances, rewards), storage="runs.db")
    experiment.ask_many(3)
    run("tell 0 007 1 '(0, 1)' 2 2.0")
    assert experiment.history().outcome.tolist() == list(rewards)
    for name in ("history.csv", "history.jsonl", "history.parquet"):
        assert run(f"export {name} --json")["rows"] == 3


def test_the_manual_s_session_runs(run):
    manual = (Path(__file__).parents[1] / "docs/command-line.md").read_text(encoding="utf-8")
    lines = manual.partition("export ARMWISE_STORAGE")[2].partition("```")[0].splitlines()[1:]
    for line in lines:
        run(line.partition("#")[0].removeprefix("armwise "))
    assert run("report --json")["samples"] == 3001


def test_a_policy_of_one_s_own_is_sent_back_to_python(run):
    policy = type("Mine", (aw.Policy,), {"choose": lambda self, turn, rng: 0})()
    aw.Experiment(["a", "b"], goal=aw.Earn(), policy=policy, storage="runs.db")
    assert "only Python can open it" in run("ask", status=2)


def test_a_context_is_json(run):
    run("create a b --goal earn --model logistic --seed 3")
    twin = aw.Experiment(["a", "b"], goal=aw.Earn(), model=aw.Logistic(), seed=3)
    for context in ({"zip": "007", "age": 31}, {"zip": "7"}, {"age": 50, "zip": "007"}):
        expected = twin.ask(context=context)
        assert run(f"ask --context '{json.dumps(context)}'") == f"{expected.id}\t{expected.arm}\n"
        run(f"tell {expected.id} 1")
        twin.tell(expected.id, 1)
    assert [row["context.zip"] for row in csv.DictReader(io.StringIO(run("export")))] == ["007", "7", "007"]
    assert "must be JSON" in run("ask --context age=3", 2)


@pytest.mark.parametrize("actions", [aw.Subsets(["b", 3, "a"], 2), aw.Paths([("m", "t"), ("s", "m")], "s", "t")])
def test_items_and_unknown_probabilities_are_exported(run, actions):
    experiment = aw.Experiment(actions, goal=aw.Earn(), model=aw.Linear(), storage="runs.db")
    assert run("ask --json")["probability"] is None
    run("export untold.csv")
    experiment.tell(experiment.ask().id, [2, 1])
    for file in ("log.csv", "log.jsonl", "log.parquet"):
        run(f"export {file}")
    rows = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    assert [(row["items"], row["probability"]) for row in rows] == [(None, None), ([2, 1], None)]
    for file in ("log.csv", "log.parquet"):
        assert duckdb.sql(f"SELECT items FROM '{file}'").fetchall() == [(None,), ("(2.0, 1.0)",)]


def test_fields_that_differ_only_in_case_keep_their_names_in_parquet(run):
    import polars

    context = {"Âge": 1, "ÂGE": 2, "age": 3, "Age": 4, "age_1": 5}
    aw.Experiment(["a", "b"], goal=aw.Earn(), model=aw.Linear(), storage="runs.db").ask(context=context)
    run("export log.parquet")
    (row,) = polars.read_parquet("log.parquet").to_dicts()
    assert {name: row[f"context.{name}"] for name in context} == context


def test_a_field_whose_name_is_not_unicode_is_exported(run):
    aw.Experiment(["a", "b"], goal=aw.Earn(), model=aw.Linear(), storage="runs.db").ask(context={"\ud800": 1})
    run("export log.parquet")
    assert "context.\\ud800" in duckdb.sql("SELECT * FROM 'log.parquet'").columns
