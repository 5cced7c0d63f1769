"""`isogloss corpus`: work with a corpus before anything is trained on it."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.corpus_summary import list_counts, list_findings
from app.cli.options import AsJson, CorpusPath, PerSpeaker, reads_corpus
from app.cli.session import open_session
from app.platform.display_names import corpus_name
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Corpus

group = typer.Typer(help="Work with a corpus of labelled recordings.", no_args_is_help=True)


@group.command()
@reads_corpus
def check(manifest: CorpusPath, options: ManifestOptions, as_json: AsJson = False) -> None:
    """Read a corpus and all its audio, and list every problem. Exits with 1 if there is any."""
    from engine.corpus.check import check_manifest

    with progress_bar() as progress:
        report = check_manifest(manifest, options=options, progress=progress)
    if as_json:
        typer.echo(json.dumps(report.to_json(), indent=2))
    else:
        list_counts(report)
        list_findings(report)
    if report.problems:
        raise typer.Exit(1)


@group.command("manifest")
@reads_corpus
def write_manifest_file(
    source: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The CSV file to make. It must not exist yet.")],
) -> None:
    """Write a manifest of a corpus's usable recordings, to use as it is or to edit."""
    from engine.corpus.check import check_manifest
    from engine.corpus.export import write_manifest

    if out.exists():
        raise IsoglossError(f"{out} already exists; choose another name")
    with progress_bar() as progress:
        report = check_manifest(source, options=options, training=False, progress=progress)
    list_findings(report)
    if not report.usable:
        raise IsoglossError("no recording is usable, so no manifest was written")
    write_manifest(out, report.usable, synthetic=report.synthetic)
    typer.echo(f"Wrote {out}, which lists the {len(report.usable):,} usable recordings.")


@group.command("import")
@reads_corpus
def import_into_app(
    manifest: CorpusPath,
    options: ManifestOptions,
    name: Annotated[str, typer.Option(help="Its name in the app. By default, the file's.")] = "",
) -> None:
    """Copy a corpus into the app, whole or not at all. Unlike an upload, it has no size limit."""
    from engine.corpus.check import load_corpus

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
    mirror: Annotated[str, typer.Option(help="The URL of another copy of the files.")] = "",
) -> None:
    """Download an open corpus and import it. If it is interrupted, run it again to resume."""
    from engine.corpus import openslr

    labels = sorted({text.strip().lower() for text in label or openslr.LABELS})
    if len(labels) < 2:
        raise IsoglossError("give --label at least twice: a corpus needs labels to tell apart")
    folder = out or Path(name)
    typer.echo(openslr.CREDIT)
    with progress_bar() as progress:
        report = openslr.fetch(
            folder,
            home=mirror or openslr.HOME,
            labels=labels,
            per_speaker=per_speaker,
            progress=progress,
        )
    for problem in report.problems:
        typer.echo(f"Left out: {problem}")
    for note in (*report.notes, *openslr.speaker_counts(report.usable)):
        typer.echo(note)
    typer.echo(f"The manifest is {folder / 'manifest.csv'}")
    _store(
        Corpus(report.usable, notes=report.notes),
        "UK and Ireland accents (OpenSLR 83, CC BY-SA 4.0)",
    )


def _store(corpus: Corpus, name: str) -> None:
    from sqlalchemy import select

    from app.corpora.importing import import_corpus
    from app.corpora.orm import StoredCorpus

    with open_session() as (db, settings):
        existing = select(StoredCorpus).filter_by(digest=corpus.digest, name=name)
        if stored := db.scalars(existing).first():
            typer.echo(f"The app already has it, as corpus {stored.id}.")
            return
        with progress_bar() as progress:
            stored = import_corpus(db, settings, corpus, name, progress=progress)
    count = len(corpus.recordings)
    typer.echo(f"Imported {count:,} recordings as corpus {stored.id}, {stored.name!r}.")
