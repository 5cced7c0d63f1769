"""`isogloss corpus`: work with a corpus before anything is trained on it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.corpus_summary import list_counts, list_findings
from app.cli.options import Columns, PerSpeaker, Rows, Tier, reading_options
from app.platform.names import corpus_name
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar

if TYPE_CHECKING:
    from engine.corpus.recording import Corpus

group = typer.Typer(help="Work with a corpus of labelled recordings.", no_args_is_help=True)

Source = Annotated[
    Path,
    typer.Argument(
        help="A manifest (CSV, .xlsx or JSON Lines, with a path, a speaker and a label in each "
        "row), or a corpus's folder: LABEL/SPEAKER folders, Kaldi, Common Voice, VCTK and others."
    ),
]


@group.command()
def check(
    manifest: Source,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    column: Columns = None,
    rows: Rows = None,
    per_speaker: PerSpeaker = None,
    tier: Tier = "",
) -> None:
    """Read a corpus and all its audio, and list every problem. Exits with 1 if there is any."""
    from engine.corpus.check import check_manifest

    options = reading_options(column, rows, per_speaker, tier)
    with progress_bar() as progress:
        checked = check_manifest(manifest, options=options, progress=progress)
    if as_json:
        typer.echo(json.dumps(checked.to_json(), indent=2))
    else:
        list_counts(checked)
        list_findings(checked)
    if checked.problems:
        raise typer.Exit(1)


@group.command("manifest")
def write(
    source: Source,
    out: Annotated[Path, typer.Option(help="The CSV file to make. It must not exist yet.")],
    column: Columns = None,
    rows: Rows = None,
    per_speaker: PerSpeaker = None,
    tier: Tier = "",
) -> None:
    """Write a manifest of a corpus's usable recordings, to use as it is or to edit."""
    from engine.corpus.check import check_manifest
    from engine.corpus.export import write_manifest

    if out.exists():
        raise IsoglossError(f"{out} already exists; choose another name")
    options = reading_options(column, rows, per_speaker, tier)
    with progress_bar() as progress:
        checked = check_manifest(source, options=options, training=False, progress=progress)
    list_findings(checked)
    if not checked.usable:
        raise IsoglossError("no recording is usable, so no manifest was written")
    write_manifest(out, checked.usable, synthetic=checked.synthetic)
    typer.echo(f"Wrote {out}, which lists the {len(checked.usable):,} usable recordings.")


@group.command("import")
def add(
    manifest: Source,
    name: Annotated[str, typer.Option(help="What the app calls it. By default, its file.")] = "",
    column: Columns = None,
    rows: Rows = None,
    per_speaker: PerSpeaker = None,
    tier: Tier = "",
) -> None:
    """Copy a corpus into the app, all of it or none. This has no limit on size, as uploads do."""
    from engine.corpus.check import load_corpus

    options = reading_options(column, rows, per_speaker, tier)
    with progress_bar() as progress:
        corpus = load_corpus(manifest, options=options, progress=progress)
    for note in corpus.notes:
        typer.echo(f"Note: {note}")
    _store(corpus, name or corpus_name(manifest))


@group.command()
def fetch(
    name: Annotated[
        Literal["openslr-83"],
        typer.Argument(help="openslr-83: six accents of the UK and Ireland, about 11 GB."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Where to keep the files. By default, ./NAME.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="Fetch just this accent. Give it twice or more.")
    ] = None,
    per_speaker: PerSpeaker = None,
    mirror: Annotated[str, typer.Option(help="Another web folder with the same files.")] = "",
) -> None:
    """Download an open corpus and import it. If it is broken off, run it again to carry on."""
    from engine.corpus import openslr
    from engine.corpus.recording import Corpus

    labels = sorted({text.strip().lower() for text in label or openslr.LABELS})
    if len(labels) < 2:
        raise IsoglossError("give --label at least twice: a corpus needs labels to tell apart")
    folder = out or Path(name)
    typer.echo(openslr.CREDIT)
    with progress_bar() as progress:
        checked = openslr.fetch(
            folder,
            home=mirror or openslr.HOME,
            labels=labels,
            per_speaker=per_speaker,
            progress=progress,
        )
    for problem in checked.problems:
        typer.echo(f"Left out: {problem}")
    for note in (*checked.notes, *openslr.speaker_counts(checked.usable)):
        typer.echo(note)
    typer.echo(f"The manifest is {folder / 'manifest.csv'}")
    _store(
        Corpus(checked.usable, notes=checked.notes),
        "UK and Ireland accents (OpenSLR 83, CC BY-SA 4.0)",
    )


def _store(corpus: "Corpus", name: str) -> None:
    from sqlalchemy import select

    from app.corpora.importing import import_corpus
    from app.corpora.orm import StoredCorpus
    from app.platform.settings import Settings
    from app.workflows.schema import open_database

    settings = Settings()
    with open_database(settings).session() as db:
        same = select(StoredCorpus).filter_by(digest=corpus.digest, name=name)
        if stored := db.scalars(same).first():
            typer.echo(f"The app already has it, as corpus {stored.id}.")
            return
        with progress_bar() as progress:
            stored = import_corpus(db, settings, corpus, name, progress=progress)
    count = len(corpus.recordings)
    typer.echo(f"Imported {count:,} recordings as corpus {stored.id}, {stored.name!r}.")
