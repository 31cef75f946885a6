"""What is stored, and what happens when it is old, new, damaged or not what was asked for."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import armwise as aw
from armwise.arms.features import as_text
from armwise.experiment.storing import snapshots, stored
from armwise.storage import schema
from armwise.storage.database import Database

pytestmark = pytest.mark.usefixtures("plain")


def filled(storage, **settings):
    experiment = aw.Experiment(["a", "b"], model=aw.Bernoulli(), storage=storage, seed=0, **settings)
    experiment.ask_many(12)
    experiment.tell_many(range(10), [0, 1] * 5)
    return experiment


def test_the_schema_is_what_the_migrations_make(storage):
    with Database(storage, create=True).connected() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.FORMAT_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.FORMAT


def test_a_newer_format_is_refused_untouched(storage, sql):
    filled(storage).close()
    sql("UPDATE armwise_format SET version_num = '99'")

    def contents():
        tables = [schema.FORMAT_TABLE, *schema.metadata.tables]
        return [sql(f"SELECT * FROM {name}") for name in tables] if "://" in storage else Path(storage).read_bytes()

    before = contents()
    for name in ("default", "new"):
        with pytest.raises(aw.ArmwiseError, match=r"format 99.*Upgrade"):
            aw.Experiment(["a", "b"], storage=storage, name=name)
    assert contents() == before


@pytest.mark.parametrize("format", range(1, int(schema.FORMAT) + 1))
def test_a_file_of_each_format_resumes(tmp_path, format):
    """The figures are those that fixtures/make_stored_file.py puts in."""
    path = shutil.copy(Path(__file__).parent / "fixtures" / f"format_{format}.db", tmp_path)
    best, earn = (aw.Experiment.open(path, name, clock=lambda: 100.0) for name in ("best", "earn"))
    assert (best.goal, best.arms, best.result().samples) == (aw.Best(0.01), ("a", "b", ("d", 1)), 30)
    assert (best.ask(unit="ada").id, best.ask_many(20, key="first")[0].id) == (20, 0)
    assert (earn.reward_window, earn.policy.name) == (60, "thompson")
    assert earn.history().state.tolist() == ["settled", "cancelled", "expired", "waiting"]
    earn.tell(3, 1)
    assert (earn.ask().id, earn.history().reward.sum()) == (4, 2)


@pytest.mark.parametrize("format", range(2, int(schema.FORMAT) + 1))
def test_details_of_each_format_are_read(tmp_path, format):
    path = shutil.copy(Path(__file__).parent / "fixtures" / f"format_{format}.db", tmp_path)
    contexts, rows, paths = (aw.Experiment.open(path, name) for name in ("contexts", "rows", "paths"))
    contexts.tell(2, 1)
    history = contexts.history()
    assert (history["context.age"][0], history["context.country"][2], history.position[2]) == (31, "DE", 1)
    assert history.reward.sum() == 3.5
    assert (rows.history().arm[0], rows.posterior()["mean"] @ [1, 2] > 0) == ("only", True)
    assert paths.history()["items"][0] == {("s", "m"): 4, ("m", "t"): 5}


def test_other_settings_are_refused_with_the_difference(storage):
    filled(storage)
    with pytest.raises(aw.ConflictError, match=r"delta=0\.05.*not Best\(delta=0\.1.*model is Bernoulli"):
        aw.Experiment(["a", "b"], goal=aw.Best(0.1), model=aw.Gaussian(), storage=storage)
    with pytest.raises(aw.ConflictError, match=r"lacks .c. and has .b."):
        aw.Experiment(["a", "c"], storage=storage)
    with pytest.raises(aw.UnknownIdError, match=r"It has: .default."):
        aw.Experiment.open(storage, "other")


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE armwise_asks SET arm = 1000000 WHERE id = 3",
        "UPDATE armwise_asks SET arm = -2 WHERE id = 11",
        "UPDATE armwise_asks SET heard = 99 WHERE id = 3",
        "UPDATE armwise_asks SET tag = -5",
        "DELETE FROM armwise_asks WHERE id = 3",
        "UPDATE armwise_tells SET id = 500 WHERE id = 3",
        "UPDATE armwise_tells SET reward = 7 WHERE id = 3",
        "UPDATE armwise_events SET asked = 500",
        "UPDATE armwise_events SET data = '[1, 2'",
        """UPDATE armwise_events SET data = '{"weights": [0.2, 0.3, 0.5]}'""",
        "DELETE FROM armwise_events",
        "UPDATE armwise_heads SET arms_event = 0",
        "UPDATE armwise_heads SET generator = '{}'",
        *(f"UPDATE armwise_experiments SET definition = '{text}'" for text in ("{", "[]", "{}")),
    ],
)
def test_a_damaged_log_is_refused(storage, sql, harm):
    filled(storage)
    sql(harm)
    with pytest.raises(aw.StorageError, match="damaged"):
        aw.Experiment.open(storage)


@pytest.mark.parametrize(
    ("arms", "model", "part", "changes", "said"),
    [
        ([[1, 0], [0, 1]], aw.Linear(), None, {"arms": [0, 1, 2]}, "damaged"),
        ([[1, 0], [0, 1]], aw.Linear(), "features", {"data": "x"}, "damaged"),
        (aw.Pool(range(9)), None, "scene", {"slots": -1}, "damaged"),
        (aw.Polytope([[1]], [1], low=0), aw.Linear(), "scene", {"dimension": 0}, "damaged"),
        (aw.Polytope([[1]], [1], low=0), aw.Linear(), "scene", {"A": as_text(np.ones(2))}, "unbounded"),
    ],
)
def test_a_damaged_definition_is_refused_on_opening(storage, sql, arms, model, part, changes, said):
    aw.Experiment(arms, goal=aw.Earn(), model=model, storage=storage)
    record = json.loads(sql("SELECT definition FROM armwise_experiments")[0][0])
    record.get(part, record).update(changes)
    sql("UPDATE armwise_experiments SET definition = :text", text=json.dumps(record))
    with pytest.raises(aw.ArmwiseError, match=said):
        aw.Experiment.open(storage)


@pytest.mark.parametrize("more", [{"repeats": [10**6]}, {"slot": 7}, {"paused_until": -1}])
def test_a_damaged_pause_of_a_pool_is_refused(storage, sql, more):
    aw.Experiment(aw.Pool(range(500)), goal=aw.TopFraction(0.3, 0.1), storage=storage, seed=0).ask_many(8)
    sql("UPDATE armwise_events SET data = :text WHERE number = 1", text=json.dumps({"paused_until": 9} | more))
    with pytest.raises(aw.StorageError, match="damaged"):
        aw.Experiment.open(storage)


@pytest.mark.parametrize(
    "change", ["state = substr(state, 9)", "seal = 'of another version'", "asked = 3", "heard = 99"]
)
def test_a_snapshot_that_does_not_fit_is_passed_over_and_renewed(monkeypatch, storage, sql, change):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", 7)
    expected, outcomes, restore = repr(filled(storage).result()), [], snapshots.restore
    sql(f"UPDATE armwise_snapshots SET {change}")
    assert repr(aw.Experiment.open(storage).result()) == expected
    monkeypatch.setattr(snapshots, "restore", lambda *given: outcomes.append(restore(*given)) or outcomes[-1])
    assert repr(aw.Experiment.open(storage).result()) == expected
    assert outcomes == [True]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:top@secret@127.0.0.1/db",
        "postgresql:/me:secret@127.0.0.1/db",
        "host=127.0.0.1 password=secret",
        "mysql://me:secret@127.0.0.1/db",
        b"postgresql://me:secret@127.0.0.1/db",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(monkeypatch, tmp_path, text):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(aw.ArmwiseError) as caught:
        aw.Experiment(["a", "b"], storage=text)
    assert "secret" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_a_path_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("text " * 100)
    for wrong in (path, tmp_path / "missing" / "runs.db"):
        with pytest.raises(aw.StorageError, match="Check the path"):
            aw.Experiment(["a", "b"], storage=wrong)
    assert path.read_text() == "text " * 100


def test_closing_lets_go_of_the_file(tmp_path):
    for name in ("first", "second"):
        aw.Experiment(["a", "b"], storage=tmp_path / "runs.db", name=name).close()
        assert [path.name for path in tmp_path.iterdir()] == ["runs.db"]  # SQLite's last connection removes its log
