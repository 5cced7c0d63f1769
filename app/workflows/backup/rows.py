"""Copies every row from one database to another, each of which may be SQLite or PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, func, select, text

from app.platform.database import Database
from app.workflows.schema import metadata

_BATCH = 2000


@contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """A connection that sees the database at one moment, and blocks no writer."""
    with database.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def copy_rows(source: Connection, target: Connection) -> None:
    """Copy the rows and the id counters, so that the target does not reuse deleted rows' ids."""
    for table in metadata.sorted_tables:
        rows = source.execute(select(table).execution_options(yield_per=_BATCH))
        for batch in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in batch])
        if "id" in table.columns and (last := _last_id(source, table)):
            _set_last_id(target, table, last)


def count_rows(connection: Connection) -> dict[str, int]:
    return {
        table.name: connection.execute(select(func.count()).select_from(table)).scalar_one()
        for table in metadata.sorted_tables
    }


def _last_id(connection: Connection, table: Table) -> int | None:
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    last: int | None = connection.scalar(text(query), {"name": table.name})
    return last


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"name": table.name, "last": last})
