"""`isogloss backup` and `isogloss restore`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.progress_bar import progress_bar

if TYPE_CHECKING:
    from app.workflows.backup.replay import AppliedLedger
    from app.workflows.backup.service import BackupContents


def backup(
    file: Annotated[Path, typer.Argument(help="The zip to make. It must not exist yet.")],
) -> None:
    """Check the database, audio and models, and copy them into one file. The app may be running."""
    from app.platform.settings import Settings
    from app.workflows.backup.service import back_up

    with progress_bar() as progress:
        contents = back_up(Settings(), file, progress)
    typer.echo(f"Backed up to {file}: {_counts(contents)}.")
    _fail_on_faults(contents)


def restore(
    file: Annotated[Path, typer.Argument(help="A zip made by isogloss backup.")],
    ledger: Annotated[
        Path | None,
        typer.Option(help="A later ledger of erasures: ledger.json, a data folder or a backup."),
    ] = None,
) -> None:
    """Restore a backup into an empty installation, and repeat the erasures made since."""
    from app.platform.settings import Settings
    from app.workflows.backup import service

    settings = Settings()
    with progress_bar() as progress:
        restored = service.restore(settings, file, progress, ledger)
    typer.echo(f"Restored to {settings.data_dir}: {_counts(restored)}.")
    _report_ledger(restored.applied)
    _fail_on_faults(restored)


def _counts(contents: "BackupContents") -> str:
    tables = ("corpora", "models", "studies", "listeners", "answers")
    counts = ", ".join(f"{table} {contents.rows[table]:,}" for table in tables)
    return f"{counts}, files {contents.files:,}"


def _report_ledger(applied: "AppliedLedger") -> None:
    from app.workflows.ledger.kinds import PASSWORD

    if applied.done:
        done = ", ".join(f"{kind} {count:,}" for kind, count in applied.done.items())
        typer.echo(f"Erased or revoked again: {done}.")
    if applied.done[PASSWORD.name]:
        typer.echo("Anyone whose old password no longer works needs `isogloss account link NAME`.")
    typer.echo(
        f"Erasures and removals are up to date as of {_moment(applied.ledger.good_to)}, from "
        f"{applied.newest}. Repeat any later ones, or restore with a later --ledger."
    )
    for gap in applied.ledger.gaps:
        typer.echo(
            f"No ledger covers {_moment(gap.start)} to {_moment(gap.end)}, when an earlier restore "
            "or upgrade was made. Repeat any erasures from that time too."
        )
    for path in applied.unreadable:
        typer.echo(f"Warning: {path} cannot be read, so any ledger in it was not used.", err=True)


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _fail_on_faults(contents: "BackupContents") -> None:
    if contents.faults:
        typer.echo(
            "Error: these files cannot be used, though everything else was copied:", err=True
        )
        for fault in contents.faults:
            typer.echo(f"  {fault}", err=True)
        raise typer.Exit(1)
