"""The connection to SQLite or PostgreSQL, the ORM's base classes, and messages for outages."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    Dialect,
    Engine,
    MetaData,
    Text,
    TypeDecorator,
    Update,
    create_engine,
    event,
    make_url,
    update,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, InvalidatePoolError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from engine.core.errors import IsoglossError

MAX_ID = 2**31 - 1
_BUSY_SECONDS = 30
_CHECKPOINT_MS = 25
_TRUSTED_SECONDS = 0.25
"""Less than a restart of PostgreSQL takes."""
log = logging.getLogger("isogloss")


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """A datetime that is stored and returned in UTC, since SQLite stores no time zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


class Numbered(Base):
    """A table whose ids are never reused, so that an old URL cannot reach a new row."""

    __abstract__ = True
    __table_args__: Any = {"sqlite_autoincrement": True}  # noqa: RUF012

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


RowType = TypeVar("RowType", bound=Base)


def noun_for(table: type[Base]) -> str:
    return table.__name__.removeprefix("Stored").lower()


def find(db: Session, table: type[RowType], row_id: int) -> RowType:
    """The row with this id. Raises NotFoundError if there is none."""
    row = db.get(table, row_id) if 0 < row_id <= MAX_ID else None
    if row is None:
        raise NotFoundError(f"There is no {noun_for(table)} {row_id}. It may have been deleted.")
    return row


def locking(table: type[Numbered]) -> Update:
    """An update that locks the rows it matches until the transaction ends, and changes nothing.

    It sets a column to itself, but never a key: SQLite would read every row that refers to that.
    """
    plain = (c for c in table.__table__.c if not (c.primary_key or c.foreign_keys or c.unique))
    column = next(plain)
    return update(table).values({column: column}).execution_options(synchronize_session=False)


def lock(db: Session, row: Numbered) -> None:
    """Lock a row until the transaction ends, and reload it."""
    table, row_id = type(row), row.id
    db.execute(locking(table).where(table.id == row_id))
    db.expire(row)
    find(db, table, row_id)


def commit_erasure(db: Session) -> None:
    """Commit, then clear the deleted rows out of the write-ahead log. Upkeep retries that."""
    db.commit()
    with suppress(OperationalError):
        truncate_wal(db.get_bind().engine, attempts=10)


def truncate_wal(engine: Engine, attempts: int = 1) -> bool:
    """Empty SQLite's write-ahead log into the database file. False if a reader still needs it.

    A truncating checkpoint blocks all writers while it waits for readers. So it is tried only after
    a passive checkpoint has shown that no reader is far behind, and with a short timeout.
    """
    if engine.dialect.name != "sqlite":
        return True
    with engine.connect() as connection:
        execute = connection.exec_driver_sql
        execute(f"PRAGMA busy_timeout={_CHECKPOINT_MS}")
        try:
            for attempt in range(attempts):
                if attempt:
                    time.sleep(_CHECKPOINT_MS / 1000)
                busy, pages, copied = execute("PRAGMA wal_checkpoint(PASSIVE)").one()
                if not busy and copied == pages:
                    busy, *_ = execute("PRAGMA wal_checkpoint(TRUNCATE)").one()
                    if not busy:
                        return True
        finally:
            execute(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")
    return False


class Database:
    """The connection pool of one process. Its sessions never commit automatically."""

    def __init__(self, settings: Settings) -> None:
        settings.make_data_dir()
        self.settings = settings
        self.engine = _connect(settings.database_url)
        event.listen(self.engine, "reset", _roll_back)

    def single_query(self) -> Connection:
        """A connection outside any transaction, which spares PostgreSQL two round trips."""
        connection = self.engine.connect()
        if connection.dialect.name == "postgresql":
            connection.execution_options(isolation_level="AUTOCOMMIT")
        return connection

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False, info={"settings": self.settings})


def _connect(database_url: str) -> Engine:
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in {"sqlite", "postgres", "postgresql"}:
        raise IsoglossError("ISOGLOSS_DATABASE_URL must begin with sqlite:/// or postgresql://")
    # Query parameters include people's answers and ids, so they must not be logged.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 20, "max_overflow": 5}
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, **options)
        event.listen(engine, "connect", _set_up_sqlite)
        return engine
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_use_lifo=True,
            connect_args={"connect_timeout": 10},
            **options,
        )
    except ImportError:
        raise IsoglossError("PostgreSQL needs an extra: pip install '.[postgres]'") from None
    event.listen(engine, "checkout", partial(_ping_if_idle, engine.dialect))
    return engine


def _ping_if_idle(dialect: Dialect, connection: Any, record: Any, _: object) -> None:
    """Replace a connection that was dropped while idle. A busy server is spared the round trip."""
    last_used, record.info["used"] = record.info.get("used"), time.monotonic()
    if last_used and record.info["used"] - last_used > _TRUSTED_SECONDS:
        try:
            dialect.do_ping(connection)
        except dialect.loaded_dbapi.Error as error:
            raise InvalidatePoolError(str(error)) from error


def _roll_back(connection: Any, _record: object, _state: object) -> None:
    """Without this, SQLAlchemy pools a connection with its transaction open if a commit fails."""
    connection.rollback()


def _set_up_sqlite(connection: Any, _: object) -> None:
    """Make commits survive a power cut, enforce foreign keys, and overwrite deleted rows."""
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def driver_message(error: DatabaseError) -> str:
    """The first line of the driver's message, for the operator. Later lines can quote a row."""
    return str(error.orig).partition("\n")[0]


def describe_outage(error: OperationalError | OSError) -> str:
    """A sentence with no path, address or value in it, so that it is safe to show to anyone."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The server's disk is full."
        return f"The server could not use a file ({error.strerror or type(error).__name__})."
    if any(words in str(error.orig) for words in ("disk is full", "No space left")):
        return "The database's disk is full."
    return "The database is not answering."


@contextmanager
def logging_outages(consequence: str) -> Iterator[None]:
    """Log a disk or database failure instead of raising it.

    For tidying up after a commit, when an error would wrongly suggest that nothing was done.
    """
    try:
        yield
    except (OperationalError, OSError) as error:
        log.warning("%s %s", consequence, describe_outage(error))
