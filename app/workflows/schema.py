"""Every table, and the migrations that bring a database up to them."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy.exc import DatabaseError

from app.platform import discovery
from app.platform.database import Base, Database
from app.platform.failure_messages import cause_of
from app.platform.resources import MIGRATIONS
from app.platform.settings import Settings
from app.workflows.ledger.recording import watch_sessions
from engine.core.errors import IsoglossError

discovery.load("orm")
metadata = Base.metadata
watch_sessions()


def open_database(settings: Settings) -> Database:
    """Connect, and migrate if need be. Several processes may do so at once."""
    database = Database(settings)
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with FileLock(settings.data_dir / "migration.lock"), database.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                # To alter a table SQLite copies and drops it, which must not cascade.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN")  # Its driver would commit each table alone.
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DatabaseError as error:
        raise IsoglossError(f"The database cannot be opened: {cause_of(error)}") from None
    except CommandError as error:
        raise IsoglossError(
            f"The database was made by a later release of Isogloss; upgrade to open it. ({error})"
        ) from None
    finally:
        database.engine.dispose()
    return database
