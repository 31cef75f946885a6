import csv
import gzip
import io
import os
import threading

import duckdb
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise.errors import ArmwiseError
from armwise.tables import open_table

CLEAN = "name,user_id,score\na,007,0.5\né,8,1\nc,9,0.25\n"
ROWS = [("a", "007", 0.5), ("é", "8", 1.0), ("c", "9", 0.25)]
JSON_LINES = (
    '{"name": "a", "user_id": "007", "score": 0.5}\n{"score": true, "name": "é", "user_id": 8}\n\n'
    '{"name": "c", "user_id": 9, "score": "0.25", "extra": {"deep": [1]}}\n'
)
FRAME = pd.DataFrame(ROWS, columns=["name", "user_id", "score"])


def read(source):
    with open_table(source) as table:
        name, user, score = map(table.column, ["name", "user_id", "score"])
        return table.query(f"SELECT {table.text(name)}, {table.text(user)}, {table.numbers([score])[0]} FROM cells")


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("0.25", '"0,25"'),
    "header in words": CLEAN.replace("name,user_id,score", " Name ,User ID,SCORE"),
    "empty rows": CLEAN.replace("é", "\n,,\n   \n,\né") + "\n\n",
    "title": "Results\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "export details": '"Two\nlines"\nExported by,Ada\n\n' + CLEAN,
    "yes": CLEAN.replace(",1\n", ", Yes\n"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, high byte first, in gzip": gzip.compress(("\ufeff" + CLEAN).encode("utf-16-be"), mtime=0),
    "details directly above": "Exported by,Ada\n" + CLEAN,
    "groups above the names": "Who,,What\n" + CLEAN,
    "JSON Lines": JSON_LINES,
    "JSON Lines with a byte-order mark": "\ufeff" + JSON_LINES,
    "JSON Lines in UTF-16": JSON_LINES.encode("utf-16"),
    "JSON Lines in gzip": gzip.compress(JSON_LINES.encode(), mtime=0),
    "JSON array": FRAME.to_json(orient="records", indent=2),
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_rows(write, form):
    assert read(write(SAME[form])) == ROWS


REFUSED = {
    "extra cell": (CLEAN + "d,10,0,5\n", r"line 5: 4 cell\(s\), but the header on line 1 has 3"),
    "extra cell in every row": ("name,user_id,score\na,1,0,5\nb,2,0,7\n", r"line 2: 4 cell\(s\)"),
    "short row": (CLEAN.replace("é,8,1", "é,1"), r"line 3: 2 cell\(s\)"),
    "open quote": (CLEAN.replace("é", '"é'), "line 3: a quoted cell is not closed"),
    "word": (CLEAN.replace("0.25", "high"), "data row 3, column 'score': 'high' is not a finite number"),
    "infinity": (CLEAN.replace("0.5", "inf"), "data row 1, column 'score': 'inf'"),
    "thousands or decimals": ("name;user_id;score\na;1;1,250\n", "'1,250' is not a finite number"),
    "two decimal marks": ("name;user_id;score\na;1;0,5\nb;2;1.25\nc;3;0,7\n", "row 2.*'1.25'.*decimal commas"),
    "empty name": (CLEAN.replace("é", " "), "data row 2, column 'name': the empty cell needs a value"),
    "missing column": (CLEAN.replace("score", "points"), "no column 'score'. Its columns are 'name', 'user_id', 'poi"),
    "repeated column": ("name,user_id,score,score\na,1,0,1\n", "2 columns called 'score'"),
    "header only": ("name,user_id,score\n", "no rows"),
    "empty": ("\n", "is empty"),
    "Latin-1": (CLEAN.encode("latin-1"), "not UTF-8"),
    "Latin-1 far down": ((CLEAN + "a,1,1\n" * 9000).encode() + b"\xe9,1,1\n", "not UTF-8"),
    "UTF-16 without a mark": (CLEAN.replace("é", "e").encode("utf-16-le"), "as UTF-16"),
    "joined files": (CLEAN + CLEAN, "data row 4, column 'score': 'score' repeats the header"),
    "workbook": (b"PK\x03\x04rest", "Excel workbook"),
    "cut gzip": (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged gzip"),
    "cut Parquet": (b"PAR1 and no more", "Cannot read"),
    "cut JSON": (JSON_LINES[:-9], "Malformed JSON"),
    "text above JSON": ("# scores\n" + JSON_LINES, "other text above its JSON"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(write, form):
    content, message = REFUSED[form]
    with pytest.raises(ArmwiseError, match=message):
        read(write(content))


def test_a_long_gzip_file_that_was_cut_is_not_read_in_part(write):
    whole = gzip.compress((CLEAN + "".join(f"a,{n},1\n" for n in range(50_000))).encode())
    for cut in range(len(whole) // 2, len(whole) // 2 + 12):
        with pytest.raises(ArmwiseError, match=r"gzip|GZIP"):
            read(write(whole[:cut]))


def test_rows_that_look_like_comments_or_span_lines_are_kept(write):
    assert read(write('name,user_id,score\n#1,1,0\n"x,\n""y""",2,FALSE\n')) == [("#1", "1", 0), ('x,\n"y"', "2", 0)]


AWKWARD_TEXT = st.text('a,;"\n# ', max_size=4).map(lambda text: f"x{text}".strip())


@settings(deadline=None, max_examples=40, derandomize=True)
@given(
    rows=st.lists(st.tuples(AWKWARD_TEXT, AWKWARD_TEXT, AWKWARD_TEXT), min_size=6, max_size=9),
    start=st.sampled_from(["", "\ufeff", "\n", "Title\n\n"]),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_awkward_text_loses_no_row(tmp_path_factory, rows, start, separator, line_end):
    with (path := tmp_path_factory.getbasetemp() / "awkward.csv").open("w", encoding="utf-8", newline="") as stream:
        stream.write(start)
        csv.writer(stream, delimiter=separator, lineterminator=line_end).writerows(rows)
    with open_table(path) as table:
        assert [tuple(table.header), *table.query("FROM cells")] == rows


def test_missing_numbers_are_null_and_missing_words_stay_text(write):
    assert read(write("name,user_id,score\nNA,null,\nNone,NaN,N/A\n")) == [("NA", "null", None), ("None", "NaN", None)]


def test_one_clear_decimal_comma_settles_the_others(write):
    assert [row[2] for row in read(write("name;user_id;score\na;1;1,250\nb;2;0,125\n"))] == [1.25, 0.125]


def test_skipped_title_lines_are_reported(write):
    with open_table(write(SAME["export details"])) as table:
        assert "the header is on line 5" in table.notes[0]


def test_a_bad_cell_far_down_is_placed(write):
    with pytest.raises(ArmwiseError, match="data row 300,004, column 'score': 'oops'"):
        read(write(CLEAN + "a,1,1\n" * 300_000 + "a,1,oops\n" * 2))


def test_parquet(tmp_path):
    duckdb.from_df(FRAME).write_parquet(str(tmp_path / "table.data"))
    assert read(tmp_path / "table.data") == ROWS


def test_frames_with_a_named_index_booleans_and_gaps():
    assert read(FRAME) == read(FRAME.set_index("name")) == ROWS
    assert [row[2] for row in read(FRAME.assign(score=[True, False, True]))] == [1, 0, 1]
    assert [row[2] for row in read(FRAME.assign(score=[0.5, float("nan"), 1]))] == [0.5, None, 1]


def test_polars_frames():
    frame = pl.DataFrame(ROWS, schema=list(FRAME), orient="row")
    assert read(frame) == read(frame.lazy()) == read(frame.cast({"name": pl.Categorical})) == ROWS


def test_lines_are_whole_wherever_a_block_of_bytes_ends(write):
    for shift in range(10):  # rows of 9 bytes, so that a block ends within the é and within the line end
        rows = read(write("x" * shift + "\r\nname,user_id,score\r\n" + "é,10,1\r\n" * 8000))
        assert rows == [("é", "10", 1)] * 8000


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert read("-") == ROWS


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read(pipe) == ROWS


@pytest.mark.parametrize("name", ["t*.csv", "t[1].csv", "t?.csv", "it's; --.csv", "score=9/t.csv", "plain.gz"])
def test_a_file_name_is_only_a_name(write, name):
    write("name,user_id,score\nother,1,1\n", "t1.csv")
    assert read(write(CLEAN, name)) == ROWS


@pytest.mark.parametrize("content", ['"a\'); ""b",c\n1,2\n', '{"a\'); \\"b": 1, "c": 2}\n'])
def test_a_column_name_is_only_a_name(write, content):
    with open_table(write(content)) as table:
        assert table.query(f"""SELECT {table.text(table.column('''a'); "b'''))} FROM cells""") == [("1",)]


def test_sources_that_are_not_local_tables(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "Is a directory"),
        (f"file://{tmp_path}/table.csv", "only local files"),
        ([1, 2], "not a list"),
    ]:
        with pytest.raises(ArmwiseError, match=message):
            read(source)


@pytest.mark.parametrize(("usual", "rare"), [(1, 0.4), (True, 0.4), (1, "40%"), (1.0, "0.4")])
def test_a_rare_kind_of_value_in_a_column_of_objects_is_read_as_it_is(usual, rare):
    cells = pd.Series([usual] * 4001 + [rare, None] + [usual] * 1999, dtype=object)
    with open_table(pd.DataFrame({"x": cells})) as table:
        assert table.query(f"SELECT sum({table.numbers([0])[0]}) FROM cells") == [(pytest.approx(6000.4),)]
