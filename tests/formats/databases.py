"""Real databases. Each runs SQL expressions over a table of records and returns one list of answers for each."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time
from time import monotonic, sleep

import pytest

from tests.formats.cases import column_type

TYPES = {
    "number": "DOUBLE PRECISION",
    "text": "TEXT",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "naive": "TIMESTAMP",
    "aware": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
}
MYSQL_TYPES = TYPES | {"naive": "DATETIME(6)", "aware": "DATETIME(6)", "time": "TIME(6)"}


def _query(connection, placeholder, case, expressions, types, convert=lambda value: value, defaults=TYPES, quote='"'):
    inputs = case.model.used_inputs
    columns = "".join(
        f", {quote}{item.name.replace(quote, quote * 2)}{quote} {types.get(item.name, defaults[column_type(item)])}"
        for item in inputs
    )
    cursor = connection.cursor()
    cursor.execute("DROP TABLE IF EXISTS records")
    cursor.execute(f"CREATE TABLE records (row_position INTEGER{columns})")
    rows = [[n, *(convert(record[item.name]) for item in inputs)] for n, record in enumerate(case.records)]
    values = ", ".join([f"({', '.join([placeholder] * (len(inputs) + 1))})"] * len(rows))
    cursor.execute(f"INSERT INTO records VALUES {values}", [value for row in rows for value in row])
    cursor.execute(f"SELECT {', '.join(expressions)} FROM records ORDER BY row_position")
    return [list(answers) for answers in zip(*cursor.fetchall(), strict=True)]


def run_sqlite(case, expressions, **types):
    def as_stored(value):
        return value.isoformat(" T"[value.day % 2]) if isinstance(value, datetime) else _iso(value)

    with closing(sqlite3.connect(":memory:")) as connection:
        return _query(connection, "?", case, expressions, types, as_stored)


def _iso(value):
    return value.isoformat() if isinstance(value, date | time) else value


@contextmanager
def duckdb_runner():
    duckdb = pytest.importorskip("duckdb", reason="duckdb is not installed")

    def as_stored(value):
        return "NaN" if value != value else _iso(value)  # the driver would send NaN as NULL

    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'Asia/Kathmandu'")
        yield lambda case, expressions, **types: _query(connection, "?", case, expressions, types, as_stored)


@contextmanager
def postgres_runner():
    """A throwaway cluster that listens only on a socket in its own folder."""
    psycopg = pytest.importorskip("psycopg", reason="psycopg is not installed")
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="treerules-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            path = os.path.join(os.path.dirname(os.path.realpath(initdb)), program)
            command = [path, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "--locale=C")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-F -k {folder} -p 5432 -c listen_addresses=''", "start")
        try:
            with psycopg.connect(host=folder, port=5432, user="tester", dbname="postgres", autocommit=True) as server:
                server.execute("SET TIME ZONE 'Asia/Kathmandu'")
                server.execute("SET jit = off")
                server.execute("CREATE TYPE colour AS ENUM ('red', 'blue')")
                yield lambda case, expressions, **types: _query(server, "%s", case, expressions, types)
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


@contextmanager
def mysql_runner():
    """A throwaway server that listens only on a socket in its own folder. `run.execute` changes its session."""
    pymysql = pytest.importorskip("pymysql", reason="pymysql is not installed")
    program = shutil.which("mysqld", path=os.environ.get("PATH", "") + os.pathsep + "/opt/treerules-mysql/bin")
    if program is None:
        pytest.skip("MySQL is not installed")

    def as_stored(value):
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        return None if value != value else value  # MySQL has no NaN

    with tempfile.TemporaryDirectory(prefix="treerules-mysql-") as folder:
        command = [program, "--no-defaults", *["--user=root"] * (os.geteuid() == 0), f"--datadir={folder}/data"]
        command += ["--innodb-flush-method=nosync", "--performance-schema=OFF", "--skip-log-bin"]
        subprocess.run([*command, "--initialize-insecure"], check=True, stderr=subprocess.DEVNULL)
        command += ["--skip-networking", "--mysqlx=OFF", f"--socket={folder}/socket"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                deadline = monotonic() + 120
                while not os.path.exists(f"{folder}/socket") and server.poll() is None and monotonic() < deadline:
                    sleep(0.1)
                with pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True) as connection:

                    def run(case, expressions, **types):
                        return _query(connection, "%s", case, expressions, types, as_stored, MYSQL_TYPES, "`")

                    run.execute = connection.cursor().execute
                    for statement in ("CREATE DATABASE tests", "USE tests", "SET time_zone = '+05:45'"):
                        run.execute(statement)
                    yield run
            finally:
                server.kill()


def run_spark(spark, case, expressions, **chosen):
    import pyarrow as pa

    types = {
        "number": pa.float64(),
        "text": pa.string(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "naive": pa.timestamp("us"),
        "aware": pa.timestamp("us", "UTC"),
        "time": pa.string(),
        "TEXT": pa.string(),
        "REAL": pa.float32(),
    }
    columns = {"row_position": pa.array(range(len(case.records)))}
    for item in case.model.used_inputs:
        columns[item.name] = pa.array(
            [str(value) if isinstance(value := record[item.name], time) else value for record in case.records],
            types[chosen.get(item.name, column_type(item))],
        )
    with tempfile.TemporaryDirectory() as folder:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pa.table(columns), f"{folder}/records.parquet")
        spark.read.parquet(folder).createOrReplaceTempView("records")
        named = ", ".join(expressions)
        rows = sorted(spark.sql(f"SELECT row_position, {named} FROM records").collect(), key=lambda row: row[0])
    return [list(answers) for answers in zip(*rows, strict=True)][1:]
