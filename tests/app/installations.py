"""Filling an installation, running commands on it, and seeing all that it holds."""

import subprocess

from sqlalchemy import select
from typer.testing import CliRunner

from app.cli import main
from app.comparison.orm import StoredComparison
from app.comparison.uploads.stored import JUDGEMENTS, SCORES
from app.studies.listeners.orm import Answer, Listener, Trial
from app.workflows.schema import metadata, open_database
from tests.app.processes import environment

TWO_SCORES = (
    "recording,speaker,label,system,p_US,p_Scottish\n"
    "synthetic-f2-us,synthetic-f2,US,mine,0.75,0.25\nb.wav,s2,Scottish,mine,0.125,0.875\n"
)


def run(settings, *words):
    return CliRunner(env=environment(settings)).invoke(main, list(map(str, words)))


def everything(settings):
    """Every row, and the bytes of every file that is worth keeping."""
    engine = open_database(settings).engine
    with engine.connect() as connection:
        rows = {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }
    engine.dispose()
    files = {
        file.relative_to(settings.data_dir): file.read_bytes()
        for file in settings.data_dir.glob("*/**/*")
        if file.is_file() and file.relative_to(settings.data_dir).parts[0] not in ("cache", "locks")
    }
    return rows, files


def add_listener(db, study, key, reply=30):
    db.add(listener := Listener(study_id=study.id, key_digest=key, about={"age": reply}))
    db.flush()
    db.add(trial := Trial(listener_id=listener.id, block="test", kind="clip", number=1))
    db.flush()
    times = {"plays": 1, "heard_seconds": 2.5, "response_seconds": 4.0}
    db.add(Answer(trial_id=trial.id, answer="Ynys Môn", extra={}, **times))
    db.commit()
    return listener


def add_comparison(db, name, *listeners):
    """Each of them has judged a recording of synthetic-f2's, and one of somebody else's."""
    (folder := db.info["settings"].data_dir / "comparisons" / name).mkdir(parents=True)
    rows = (f"{one},synthetic-f2-us,US\n{one},b.wav,US\n" for one in listeners)
    (folder / JUDGEMENTS).write_text("listener,recording,answer\n" + "".join(rows))
    (folder / SCORES).write_text(TWO_SCORES)
    db.add(stored := StoredComparison(name=name, folder=f"comparisons/{name}"))
    db.commit()
    return stored


def holding(settings, text):
    """The files of the data folder that have this text anywhere in them."""
    # Closing any file of SQLite's would give up this process's locks on it, so another one reads.
    search = ["grep", "--recursive", "--files-with-matches", "--fixed-strings", text, "."]
    return subprocess.run(search, cwd=settings.data_dir, capture_output=True).stdout.split()
