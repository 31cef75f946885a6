"""Summing an export, by each of the routes that its repeats select."""

import numpy as np
import pandas as pd
import pytest

from armwise.errors import ArmwiseError
from armwise.tables import cells, repeats
from armwise.tables.export import read_export
from armwise.tables.outcomes import Columns

BY_UNIT = Columns(arm="arm", reward="x", unit="id", by="place", repeats="sum")


def export(users, extra):
    """Sorted by arm, so that the first rows do not show every arm. Every tenth extra row is in another arm."""
    rng = np.random.default_rng(0)
    ids = np.concatenate([np.arange(users), rng.integers(users, size=extra)])
    arms = np.array(["a name of more than twelve bytes", "b", "it's c"])[(ids + (rng.random(len(ids)) < 0.1)) % 3]
    frame = pd.DataFrame({"id": [f"{id:06}" for id in ids], "arm": arms, "place": ids % 2, "x": rng.random(len(ids))})
    return frame.sort_values("arm")


@pytest.mark.parametrize("extra", [0, 60, 9000])
def test_units_are_summed_as_pandas_sums_them(tmp_path, monkeypatch, extra):
    monkeypatch.setattr(repeats, "_SORTED_AT_ONCE", 2000)
    (frame := export(6000, extra)).to_csv(tmp_path / "export.csv", index=False)
    units = frame.groupby("id").agg(arm=("arm", "min"), arms=("arm", "nunique"), x=("x", "sum"), rows=("x", "size"))
    kept = units[units.arms == 1]
    found = read_export(tmp_path / "export.csv", BY_UNIT, None)
    assert (found.units.repeated, found.units.crossed) == ((kept.rows > 1).sum(), len(units) - len(kept))
    assert found.counts[0].tolist() == kept.groupby("arm").size().tolist()
    assert found.metrics[0].cells.averages[0] == pytest.approx(kept.groupby("arm").x.mean().to_numpy())


@pytest.mark.parametrize("extra", [0, 60, 9000])
def test_an_empty_id_is_refused(extra):
    frame = export(3000, extra)
    frame.iloc[2500, 0] = " "
    with pytest.raises(ArmwiseError, match="data row 2,501, column 'id'"):
        read_export(frame, BY_UNIT, None)


def test_a_query_that_cannot_spill_gets_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_MEGABYTES_A_THREAD", 2)
    export(3000, 0).to_csv(tmp_path / "export.csv", index=False)
    assert read_export(tmp_path / "export.csv", BY_UNIT, None).counts.sum() == 3000


@pytest.mark.parametrize("mark", ",. ")
def test_counts_and_successes_with_thousands_marks(tmp_path, mark):
    (path := tmp_path / "totals.csv").write_text(f"arm;n;x\na;12{mark}500;1{mark}250\nb;10{mark}000;950\n")
    found = read_export(path, Columns(arm="arm", reward="x", count="n"), None)
    assert found.metrics[0].cells.averages[0] == pytest.approx([0.1, 0.095])


def test_an_accent_saved_either_way_is_one_arm():
    frame = pd.DataFrame({"arm": ["caf\u00e9", "cafe\u0301", "tea"], "reward": [0, 1, 1]})
    assert read_export(frame, Columns(), None).arms == ["caf\u00e9", "tea"]


def test_a_row_of_totals_is_not_an_arm():
    with pytest.raises(ArmwiseError, match="data row 3, column 'arm': 'Total' looks like a summary"):
        read_export(pd.DataFrame({"arm": ["a", "b", "Total"], "reward": [1, 1, 2]}), Columns(), None)


@pytest.mark.parametrize("extra", [0, 60, 9000])
def test_an_empty_reward_is_refused_however_units_are_grouped(extra):
    frame = export(3000, extra)
    frame.iloc[2500, 3] = np.nan
    with pytest.raises(ArmwiseError, match="data row 2,501, column 'x': the empty cell has no value"):
        read_export(frame, BY_UNIT, None)


def test_ids_that_share_a_hash_stay_apart():
    """DuckDB hashes eight bytes at a time, and changes to the last byte of two blocks can cancel."""
    ids = [f"abcdef{i % 100:02}-xyzw{i // 100:03}" for i in range(10_000)]
    frame = pd.DataFrame({"id": ids, "arm": ["a", "b"] * 5000, "reward": 1})
    found = read_export(frame, Columns(unit="id"), None)
    assert (found.counts.sum(), found.units.repeated, found.units.crossed) == (10_000, 0, 0)


def test_an_outlier_is_placed_in_its_own_arm():
    frame = pd.DataFrame({"arm": ["a"] * 100 + ["b"] * 100, "reward": [500, 2] * 50 + [1, 2] * 49 + [1, 500]})
    assert read_export(frame, Columns(), None).metrics[0].outliers == (("b", 500, 2, "data row 200"),)


def test_a_list_is_not_a_column():
    with pytest.raises(ArmwiseError, match="Name one column as text"):
        read_export(export(10, 0), Columns(reward=["x", "place"]), None)
