import os
from pathlib import Path

import pandas as pd
import pytest

from armwise.errors import ArmwiseError
from armwise.tables import ARM, EXAMPLE, read_list, read_scores

LONG = "model,example_id,score\na,007,0.5\nb,007,0.25\na,7,1\nb,7,0\n"
WIDE = "example,a,b\n007,0.5,0.25\n7,1,0\n"
SCORES = {"a": {"007": 0.5, "7": 1}, "b": {"007": 0.25, "7": 0}}


@pytest.fixture
def write(tmp_path):
    def write(content, name="scores.csv"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LONG, {}),
        (LONG + "a,007,0.5\nb,7,\n", {}),
        (LONG + "c,8,1\n", {"arms": ["a", "b"]}),
        (LONG.replace("model,example_id,score", "who,what,f1"), {"arm": "who", "example": "what", "score": "F1"}),
        (LONG.replace("example_id", "prompt"), {"example": "prompt"}),
        (WIDE, {}),
        (WIDE.replace("example", ""), {}),
        (WIDE.replace("example", "Index"), {}),
        (WIDE.replace("example", "Unnamed: 0"), {}),
        (WIDE.replace("\n", ",\n"), {}),
        (WIDE.replace("example", "qid"), {"example": "qid"}),
        (WIDE.replace("\n", ",remark\n"), {"arms": ["a", "b"]}),
    ],
)
def test_long_and_wide_forms_agree(write, content, options):
    table = read_scores(write(content), **options)
    assert (table.arms, table.examples, table.scores, table.notes) == (["a", "b"], ["007", "7"], SCORES, [])


def test_an_accent_typed_in_two_ways_is_one_name(write):
    path = write(LONG.replace("a,007", "e\u0301,007").replace("a,7", "\xe9,7"))
    assert read_scores(path).scores["\xe9"] == read_scores(path, arms=["e\u0301", "b"]).scores["\xe9"] == SCORES["a"]


def test_wide_rows_without_ids_are_numbered():
    table = read_scores(pd.DataFrame({"a": [0.5, 1], "b": [0, 0.25]}))
    assert (table.examples, table.score("b", "2")) == (["1", "2"], 0.25)


@pytest.mark.parametrize("content", [LONG + "a,8,1\n", LONG + "a,8,1\nb,8,NaN\n", WIDE + "8,1,\n"])
def test_an_example_with_a_gap_is_set_aside_for_all_arms(write, content):
    table = read_scores(write(content))
    assert (table.examples, table.set_aside) == (["007", "7"], ["8"])
    assert table.notes == ["1 of 3 examples were set aside for all arms ('8'), because scores are missing for 'b'."]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LONG + "a,7,0\n", {}, "data row 5, column 'score': 'a' scores 0.0 on example '7', but 1.0 in an earlier row"),
        (WIDE + "7,1,1\n", {}, "data row 3, column 'b': 'b' scores 1.0"),
        (WIDE + "Mean,0.75,0.125\n", {}, "'Mean' looks like a summary"),
        (LONG + "c,8,1\n", {}, "No example .* every arm: 'c' has 1 of 3"),
        (LONG, {"arms": ["a", "z"]}, "no scores for 'z'"),
        (LONG, {"arms": ["a", "b", "a"]}, "The arms repeat 'a'"),
        (LONG.replace("a,7", "A,7"), {}, "'a' has 1 of 2. Check that name's spelling"),
        (LONG, {"arm": "model", "example": "model"}, "named twice"),
        ("model,prompt,id,score\na,p,1,0\n", {}, "any of 'model', 'prompt'. Name it with --arm-column"),
        ("model,score\na,0\n", {}, "--example-column"),
        ("who,what,f1\na,1,0\n", {}, "column 'who': 'a' is not a finite number.*read as a column an arm"),
        ("id,a,,b\n1,0,1,0\n", {}, "column 3 has values but no name"),
        ("id,a,a\n1,0,1\n", {}, "2 columns called 'a'"),
        ("id,a\n1,0\n", {}, "two or more arms"),
    ],
)
def test_a_doubtful_score_table_is_refused(write, content, options, message):
    with pytest.raises(ArmwiseError, match=message):
        read_scores(write(content), **options)


def test_alpaca_eval():
    if "ARMWISE_DATA" not in os.environ:
        pytest.skip("set ARMWISE_DATA to a folder that holds alpaca_eval/scores_long.csv")
    table = read_scores(Path(os.environ["ARMWISE_DATA"], "alpaca_eval", "scores_long.csv"))
    assert (len(table.arms), len(table.examples), len(table.set_aside)) == (58, 797, 8)
    assert sum(table.scores["NullModel"].values()) / 805 == pytest.approx(0.769198, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("arms.txt", '\ufeffBe brief, "please"\r\n\r\n  007 \r\n', None),
        ("arms.CSV", 'Prompt,note\n"Be brief, ""please""",x\n007,y\n', None),
        ("arms.csv", 'prompt\nBe brief, "please"\n007\n', None),
        ("arms.csv", 'text\r\n"Be brief, ""please"""\r\n007\r\n', "text"),
        ("arms.csv", 'Prompt\n\nn,prompt\n1,"Be brief, ""please"""\n2,007\n', None),
        ("arms.json", '[\n  "Be brief, \\"please\\"",\n  "007"\n]', None),
        ("arms.jsonl", '{"text": "Be brief, \\"please\\""}\n{"text": "007"}\n', "text"),
    ],
)
def test_a_list_is_lines_or_a_column(write, name, content, column):
    assert read_list(write(content, name), ARM, column)[0] == ['Be brief, "please"', "007"]


def test_one_column_is_not_split_even_if_every_entry_has_a_comma(write):
    assert read_list(write("question\nWho, me?\nYes, you\n"), EXAMPLE) == (["Who, me?", "Yes, you"], [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.txt", "a\nb\na\n", "repeats 'a'. List each example once"),
        ("list.txt", " \n", "is empty"),
        ("list.txt", "a\0\n\0b\0", "NUL"),
        ("no_header.csv", "q1\nq2\n", "its columns are 'q1'. Name it with --example-column"),
    ],
)
def test_a_doubtful_list_is_refused(write, name, content, message):
    with pytest.raises(ArmwiseError, match=message):
        read_list(write(content, name), EXAMPLE)
