import pytest

from tests.formats.databases import duckdb_runner, mysql_runner, postgres_runner, run_sqlite


@pytest.fixture(scope="session")
def run_postgres():
    with postgres_runner() as run:
        yield run


@pytest.fixture(scope="session")
def run_duckdb():
    with duckdb_runner() as run:
        yield run


@pytest.fixture(scope="session")
def run_mysql():
    with mysql_runner() as run:
        yield run


@pytest.fixture
def run(request, database):
    """The runner of the test's `database`."""
    return run_sqlite if database == "sqlite" else request.getfixturevalue(f"run_{database}")
