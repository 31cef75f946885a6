import os
import signal
import uuid

import numba
import pytest
import sqlalchemy as sa

from armwise.numerics.patience import hurry

# A shell starts its background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
hurry()  # whether a test compiles must not depend on those before it


@pytest.fixture
def plain(monkeypatch):
    """Run kernels as plain Python. Compiling takes seconds for each combination of parts, so few tests do it."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    monkeypatch.setattr("armwise.models.sparse.census._KEPT", 16)  # a full one is 300,000 moves


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, tmp_path):
    """An empty place to store experiments, as text, on each kind of database."""
    return str(tmp_path / "runs.db") if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def postgres():
    """The URL of a schema of this test's own, on the server that ARMWISE_TEST_POSTGRES names."""
    if not (server := os.environ.get("ARMWISE_TEST_POSTGRES")):
        pytest.skip("PostgreSQL is not tested: set ARMWISE_TEST_POSTGRES to a server's URL, or use .ci/with-postgres")
    url, schema = sa.make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.execute(sa.schema.CreateSchema(schema))
        query = {"options": f"-csearch_path={schema}", "application_name": schema}
        yield url.update_query_dict(query).render_as_string(hide_password=False)
        # Pools outlive a test, and would use up the server's connections.
        ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = :schema"
        connection.execute(sa.text(ending), {"schema": schema})
        connection.execute(sa.schema.DropSchema(schema, cascade=True))


@pytest.fixture
def sql(storage):
    """Run a statement on the test's database, behind armwise's back, and return its rows."""
    engine = sa.create_engine(storage if "://" in storage else f"sqlite:///{storage}", poolclass=sa.NullPool)

    def run(statement, **values):
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None

    return run
