"""The SQL dialects, by name."""

from treerules.formats.code.sql.dialects.base import Dialect
from treerules.formats.code.sql.dialects.mysql import MySql
from treerules.formats.code.sql.dialects.postgres import DuckDb, Postgres, Redshift, Standard
from treerules.formats.code.sql.dialects.spark import Spark
from treerules.formats.code.sql.dialects.sqlite import Sqlite
from treerules.formats.code.sql.dialects.warehouses import BigQuery, Snowflake, SqlServer, Trino
from treerules.model.errors import TreeRulesError, did_you_mean

DIALECTS: dict[str, type[Dialect]] = {
    "standard": Standard,
    "sqlite": Sqlite,
    "duckdb": DuckDb,
    "postgres": Postgres,
    "spark": Spark,
    "bigquery": BigQuery,
    "databricks": Spark,
    "mysql": MySql,
    "redshift": Redshift,
    "snowflake": Snowflake,
    "trino": Trino,
    "tsql": SqlServer,
}
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_named(name: str) -> Dialect:
    key = str(name).lower()
    key = _OTHER_NAMES.get(key, key)
    if key not in DIALECTS:
        message = f"There is no SQL dialect {name!r}; choose from {', '.join(DIALECTS)}. {did_you_mean(name, DIALECTS)}"
        raise TreeRulesError(message.strip())
    return DIALECTS[key](key)
