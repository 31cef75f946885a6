import csv
import json
import os
import select
import shlex
import sys

import pytest

from armwise.cli.journal import saving
from armwise.cli.scoring_command import ScoringCommand
from armwise.errors import ArmwiseError


def python(code, arguments="{arm}"):
    return f"{shlex.quote(sys.executable)} -S -c {shlex.quote(code)} {arguments}"


def command(template, *, has_examples=False, has_cost=False, timeout=60):
    return ScoringCommand(template, has_examples=has_examples, has_cost=has_cost, timeout=timeout)


@pytest.mark.parametrize("arm", ["two words", 'it\'s "quoted"', "{example} {0} {", "$HOME; `x` * \\1", "é\nb"])
def test_an_arm_stays_one_argument(tmp_path, arm):
    code = f"import sys, json; json.dump(sys.argv[1:], open({str(tmp_path / 'seen')!r}, 'w')); print(1)"
    assert command(python(code, "{arm} --on={example} {other}"), has_examples=True)(arm, "{arm}") == 1
    assert json.loads((tmp_path / "seen").read_text()) == [arm, "--on={arm}", "{other}"]


def test_the_last_line_is_the_score_and_may_carry_a_cost():
    assert command(python("print('step 1'); print(' 2.5e-1 '); print()"))("a") == 0.25
    assert command(python(r"print('10%\r100%\r0.5\r')"))("a") == 0.5
    assert command(python("print(0.5, 0.002)"), has_cost=True)("a") == (0.5, 0.002)


@pytest.mark.parametrize(
    ("code", "has_cost", "message"),
    [
        ("pass", False, "printed nothing"),
        ("print('score: 1')", False, "ended its output with 'score: 1'"),
        ("print(1, 2)", False, "--max-cost"),
        ("print(1)", True, "a score and a cost"),
        ("print(1); raise KeyError('token')", False, "exited with status 1, saying \"KeyError: 'token'\""),
        ("import os; os.kill(os.getpid(), 9)", False, "killed by signal 9"),
    ],
)
def test_a_failed_run_names_its_cause(code, has_cost, message):
    with pytest.raises(ArmwiseError, match=message):
        command(python(code), has_cost=has_cost)("a")


@pytest.mark.parametrize(
    ("template", "has_examples", "message"),
    [
        ("echo 1", False, "has no {arm}"),
        ("echo {arm}", True, "has no {example}"),
        ("echo {arm} {example}", False, "there are no examples"),
        ("echo '{arm}", False, "Check its quotes"),
        ("echo {arm} | cat", False, "uses no shell"),
        ("./no-such-scorer {arm}", False, "no such program"),
    ],
)
def test_a_bad_template_is_refused_before_any_run(template, has_examples, message):
    with pytest.raises(ArmwiseError, match=message):
        command(template, has_examples=has_examples)


def test_a_timeout_kills_what_the_command_started(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(ArmwiseError, match="--timeout of 2 s"):
        command("""sh -c '(echo started; sleep 300) > "$0" & wait' {arm}""", timeout=2)(str(pipe))
    assert os.read(reader, 100) == b"started\n"
    assert select.select([reader], [], [], 60)[0]
    assert os.read(reader, 100) == b""  # no process holds the other end
    os.close(reader)


def test_a_process_left_holding_the_output_is_named_as_the_cause():
    with pytest.raises(ArmwiseError, match="a process that it started held its output open"):
        command("sh -c 'sleep 300 & echo 1' {arm}", timeout=1)("a")


def test_each_call_is_saved_at_once_and_formulas_stay_text(tmp_path):
    with saving(lambda arm, example: (-1 / len(example), 0.25), path := tmp_path / "log.csv") as score:
        score("=SUM(A1)", "é,\n")
        with pytest.raises(ZeroDivisionError):
            score("@a", "")
        with path.open(encoding="utf-8-sig", newline="") as stream:
            assert list(csv.reader(stream)) == [
                ["arm", "example", "score", "cost", "error"],
                ["'=SUM(A1)", "é,\n", str(-1 / 3), "0.25", ""],
                ["'@a", "", "", "", "division by zero"],
            ]


def test_json_lines_keep_text_exactly(tmp_path):
    with saving(lambda arm: 0.5, path := tmp_path / "log.jsonl") as score:
        score("=007")
    assert json.loads(path.read_text()) == {"arm": "=007", "example": None, "score": 0.5, "cost": None, "error": None}


def test_saved_results_are_never_overwritten(tmp_path):
    (path := tmp_path / "log.csv").write_text("paid for")
    with pytest.raises(ArmwiseError, match="File exists"), saving(float, path):
        pass
    assert path.read_text() == "paid for"


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_resumed_search_adds_to_its_own_file_and_no_other(tmp_path, name):
    def save(path, arms, resuming):
        with saving(len, path, resuming=resuming) as score:
            for arm in arms:
                score(arm)

    save(whole := tmp_path / f"whole-{name}", ["a", "bé"], False)
    (tmp_path / name).touch()
    for arms in (["a"], [], ["bé"]):
        save(path := tmp_path / name, arms, True)
    assert path.read_bytes() == whole.read_bytes()
    for other in (b"arm,score\na,1\n", b"5\n", b"\xff\n", whole.read_bytes()[:-3]):
        path.write_bytes(other)
        with pytest.raises(ArmwiseError, match="File exists, and is not as --save left it"):
            save(path, ["c"], True)
        assert path.read_bytes() == other
