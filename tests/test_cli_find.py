import csv
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from armwise.cli import main

ECHO = "echo {arm}"  # each arm scores its own name


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"q{n},{int(n % 10 > 0)},{int(n % 3 == 0)},{int(n % 20 == 0)}\n" for n in range(300))
    Path("scores.csv").write_text(f"id,good,fair,poor\n{rows}gap,1,,0\n")
    Path("examples.txt").write_text("".join(f"question {n}\n" for n in range(200)))
    Path("arms.txt").write_text("0.1\n0.9\n")


@pytest.fixture
def armwise(capsys):
    def armwise(line):
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        return ending.value.code, *capsys.readouterr()

    return armwise


def saved(name="log.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_version(armwise):
    assert armwise("--version") == (0, f"armwise {version('armwise')}\n", "")


@pytest.mark.parametrize("arguments", [["--help"], ["find", "--help"]])
def test_help_loads_no_heavy_library(arguments):
    run = subprocess.run(
        [sys.executable, "-v", "-m", "armwise", *arguments], capture_output=True, text=True, check=True
    )
    loaded = set(re.findall(r"^import '(\w+)", run.stderr, re.MULTILINE))
    assert "Usage: armwise" in run.stdout
    assert "typer" in loaded
    assert not loaded & {"numba", "numpy", "duckdb", "pandas", "scipy", "rich"}


def test_replay_reports_the_answer_its_cost_and_the_gaps(armwise):
    code, out, err = armwise("find --replay scores.csv --seed 0 --json --save log.csv")
    result = json.loads(out)
    assert (code, result["answer"], result["decided"], result["contenders"]) == (0, "good", True, ["good"])
    assert result["samples"] == result["replay"]["evaluations"] == len(saved()) < 900
    assert (result["replay"]["full_table"], result["replay"]["set_aside"]) == (900, ["gap"])
    assert "1 of 301 examples were set aside" in err
    assert f"used {result['samples']} of the table's 900 scores" in armwise("find --replay scores.csv --seed 0")[1]


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("--replay scores.csv --minimize", "poor"),
        ("fair poor --replay scores.csv --exact --model bernoulli", "fair"),
        (f"--arms-file arms.txt --run '{ECHO}' --budget 500 --jobs 3", "0.9"),
        (f"2 9 --run '{ECHO}' --low 1 --high 10 --epsilon 0.5", "9"),
        (f"20 90 --run '{ECHO}' --model gaussian --noise-sd 10 --budget 500", "90"),
        ("0.1 0.9 --run 'sh -c \"echo $0\" {arm} {example}' --examples examples.txt", "0.9"),
        (f"0.9 broken --run '{ECHO}' --budget 500 --retries 0 --on-failure worst", "0.9"),
    ],
)
def test_options_reach_the_search(armwise, line, answer):
    code, out, _ = armwise(f"find {line} --seed 0 --json")
    assert (code, json.loads(out)["answer"], json.loads(out)["decided"]) == (0, answer, True)


def test_reported_costs_count_against_the_budget(armwise):
    code, out, _ = armwise("find 0.5 0.6 --run 'echo {arm} 0.25' --max-cost 0.5 --budget 2.6 --json")
    result = json.loads(out)
    assert (code, result["decided"], result["stopped"], result["samples"]) == (0, False, "budget", 9)
    assert result["spent"] == 2.25


def test_a_failure_keeps_what_was_paid_for(armwise):
    Path("score.sh").write_text('echo >> calls; [ $(wc -l < calls) -le 5 ] && echo 0.5 || { echo "no quota"; exit 3; }')
    code, out, err = armwise("find a b --run 'sh score.sh {arm}' --budget 50 --retries 1 --save log.csv --json")
    assert (code, json.loads(out)["samples"]) == (2, 5)
    assert "2 attempts: the command exited with status 3, saying 'no quota'" in err
    assert [row["score"] for row in saved()] == ["0.5"] * 5 + [""] * 2


@pytest.mark.parametrize(
    ("line", "advice"),
    [("7 8", "--low X --high X"), ("a b", "--on-failure worst"), ("0 1 --max-cost 10", "is --max-cost")],
)
def test_advice_names_options_and_not_only_python_arguments(armwise, line, advice):
    code, _, err = armwise(f"find {line} --run '{ECHO}' --budget 9")
    assert code == 2
    assert advice in err


@pytest.mark.parametrize(("ending", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 2)])
def test_a_signal_keeps_the_scores_and_leaves_no_command_running(ending, jobs):
    os.mkfifo("pipe")
    Path("score.sh").write_text(
        "echo >> calls; if [ $(wc -l < calls) -le 4 ]; then echo 0.5; else exec > pipe; echo hung; sleep 300; fi"
    )
    line = f"find a b --run 'sh score.sh {{arm}}' --budget 50 --jobs {jobs} --save log.csv --json"
    # Python leaves Ctrl-C ignored if it starts that way, as it does under a shell's background job.
    code = "import signal, armwise.cli; signal.signal(signal.SIGINT, signal.default_int_handler); armwise.cli.main()"
    hung = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen([sys.executable, "-c", code, *shlex.split(line)], stdout=subprocess.PIPE) as search:
        started = select.select([hung, search.stdout], [], [], 300)[0]
        search.send_signal(ending)
        out, _ = search.communicate(timeout=60)
    assert (started, search.returncode) == ([hung], 128 + ending)
    while select.select([hung], [], [], 60)[0] and os.read(hung, 100):
        pass
    assert os.read(hung, 100) == b""  # no process holds the other end
    os.close(hung)
    assert {row["score"] for row in saved()} == {"0.5"}
    if ending == signal.SIGINT:
        assert json.loads(out)["stopped"] == "interrupted"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a b", "one source of scores"),
        (f"--replay scores.csv --run '{ECHO}'", "one source of scores"),
        ("--replay absent.csv", "Cannot read absent.csv"),
        ("--replay scores.csv --delta 2", "delta"),
        ("--replay scores.csv --policy nonsense", "nonsense"),
        ("--replay scores.csv --model nonsense", "bernoulli"),
        ("--replay scores.csv --high 0.5", "data row 1, column 'fair'"),
        ("--replay scores.csv --noise-sd 1", "--noise-sd has no effect with --model bounded"),
        ("--replay scores.csv --model gaussian --low 0", "--low has no effect with --model gaussian"),
        ("--replay scores.csv --timeout 5 --retries 0", "--timeout and --retries have no effect with --replay"),
        ("--replay scores.csv --examples examples.txt", "--examples has no effect"),
        ("--replay - --arms-file -", "only once"),
        (f"--run '{ECHO}' --budget 9", "There are no arms"),
        (f"1 --run '{ECHO}' --budget 9", "two"),
        (f"1 1 --run '{ECHO}' --budget 9", "'1'"),
        (f"0 1 --run '{ECHO}'", "Nothing bounds this run"),
        (f"0 1 --run '{ECHO}' --budget 9.5", "whole number"),
        (f"0 1 --run '{ECHO}' --budget 9 --timeout 0", "--timeout must be"),
        (f"0 1 --run '{ECHO}' --budget 9 --exact", "--exact has no effect"),
        (f"0 1 --run '{ECHO}' --budget 9 --score-column x", "--score-column has no effect"),
        (f"0 1 --run '{ECHO}' --budget 9 --arm-column x", "--arm-column has no effect"),
        (f"0 1 --run '{ECHO}' --budget 9 --arms-file arms.txt", "--arms-file has no effect"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_no_file(armwise, line, message):
    code, out, err = armwise(f"find {line} --save log.csv")
    assert (code, out, err.count("Error: ")) == (2, "", 1)
    assert message in err.splitlines()[-1]
    assert not Path("log.csv").exists()


def test_a_named_search_is_kept_where_the_variable_says(armwise, monkeypatch):
    line = "find 0.4 0.6 --run 'echo {arm}' --json --budget"
    monkeypatch.setenv("ARMWISE_STORAGE", "runs.db")
    armwise(f"{line} 3")
    assert not Path("runs.db").exists()
    assert [json.loads(armwise(f"{line} {budget} --name bot")[1])["spent"] for budget in (5, 3)] == [5, 5]
