"""Every table, and the migrations that bring a database up to them."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy.exc import DatabaseError

import app.accounts.orm
import app.comparison.orm
import app.corpora.orm
import app.experiments.orm
import app.platform.jobs.orm
import app.platform.ledger
import app.platform.web.orm
import app.studies.listeners.orm
import app.studies.orm  # noqa: F401 (importing a module of tables adds them to the metadata)
from app.platform.database import Base, Database, driver_message
from app.platform.settings import MIGRATIONS, Settings
from app.workflows.ledger.entries import watch_sessions
from engine.core.errors import IsoglossError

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
                # SQLite alters a table by copying and dropping it, which must not cascade.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN")  # Or the driver commits each table separately.
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DatabaseError as error:
        raise IsoglossError(f"The database cannot be opened: {driver_message(error)}") from None
    except CommandError as error:
        raise IsoglossError(
            f"The database was made by a later release of Isogloss; upgrade to open it. ({error})"
        ) from None
    finally:
        database.engine.dispose()
    return database
