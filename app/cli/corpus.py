"""`isogloss corpus` and `isogloss align`: work with a corpus before anything is trained on it."""

import json
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.options import AsJson, CorpusPath, PerSpeaker, open_session, reads_corpus
from app.platform.display_names import corpus_name
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.core.progress_bar import progress_bar
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Corpus

if TYPE_CHECKING:
    from engine.corpus.check import CorpusCheck

group = typer.Typer(help="Work with a corpus of labelled recordings.", no_args_is_help=True)
_MOST_LISTED = 40
_EXTREMES = 5


@group.command()
@reads_corpus
def check(manifest: CorpusPath, options: ManifestOptions, as_json: AsJson = False) -> None:
    """Read a corpus and all its audio, and list every problem. Exits with 1 if there is any."""
    with progress_bar() as progress:
        report = _check(manifest, options, progress, training=True)
    if as_json:
        typer.echo(json.dumps(report.to_json(), indent=2))
    else:
        list_counts(report)
        list_findings(report)
    if report.problems:
        raise typer.Exit(1)


def _check(
    source: Path, options: ManifestOptions, progress: Progress, *, training: bool
) -> "CorpusCheck":
    from engine.corpus.check import check_manifest
    from engine.hardware.settings import EngineSettings

    cache = EngineSettings().cache_dir
    return check_manifest(
        source, options=options, training=training, cache=cache, progress=progress
    )


@group.command("manifest")
@reads_corpus
def write_manifest_file(
    source: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The CSV file to make. It must not exist yet.")],
) -> None:
    """Write a manifest of a corpus's usable recordings, to use as it is or to edit."""
    from engine.corpus.export import write_manifest

    if out.exists():
        raise IsoglossError(f"{out} already exists; choose another name")
    with progress_bar() as progress:
        report = _check(source, options, progress, training=False)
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
    from engine.hardware.settings import EngineSettings

    cache = EngineSettings().cache_dir
    with progress_bar() as progress:
        corpus = load_corpus(manifest, options=options, cache=cache, progress=progress)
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
    home = mirror or openslr.HOME
    typer.echo(openslr.CREDIT)
    with progress_bar() as progress:
        report = openslr.fetch(
            folder, home=home, labels=labels, per_speaker=per_speaker, progress=progress
        )
    for problem in report.problems:
        typer.echo(f"Left out: {problem}")
    for note in (*report.notes, *openslr.speaker_counts(report.usable)):
        typer.echo(note)
    typer.echo(f"The manifest is {folder / 'manifest.csv'}")
    corpus = Corpus(report.usable, notes=report.notes)
    _store(corpus, "UK and Ireland accents (OpenSLR 83, CC BY-SA 4.0)")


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


@reads_corpus
def align(
    manifest: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the TextGrids.")],
    lexicon: Annotated[
        Path | None, typer.Option(help="Your own pronunciations: in ARPAbet, IPA or X-SAMPA.")
    ] = None,
) -> None:
    """Write a TextGrid for each recording. Exits with 1 if any cannot be aligned."""
    from engine.analysis.phones.alignment import Aligner
    from engine.formats.lexicon_file import read_lexicon
    from engine.hardware.settings import EngineSettings
    from engine.operations.align import write_textgrids

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise IsoglossError(f"{out} is not empty. Choose another folder, so that no edit is lost.")
    aligner = Aligner(lexicon=read_lexicon(lexicon) if lexicon else {})
    runtime = EngineSettings().runtime()
    with progress_bar() as progress:
        check = _check(manifest, options, progress, training=False)
        failed = write_textgrids(check.usable, aligner, out=out, runtime=runtime, progress=progress)
    typer.echo(f"Wrote {len(check.usable) - len(failed):,} TextGrids in {out}")
    for note in check.notes:
        typer.echo(f"Note: {note}")
    for problem in (*check.problems, *failed):
        typer.echo(f"  {problem}")
    if check.problems or failed:
        raise typer.Exit(1)


def list_counts(report: "CorpusCheck") -> None:
    counts = report.to_json()
    if not counts["recordings"]:
        return
    kind = "synthetic speech" if counts["synthetic"] else "audio"
    typer.echo(
        f"Recordings: {counts['recordings']:,}, with {counts['seconds'] / 60:,.1f} minutes of "
        f"{kind}\nSpeakers: {counts['speakers']:,}\nRecordings of each label:"
    )
    for label, count in counts["labels"].items():
        typer.echo(f"{count:>8,}  {label}")
    _list_speakers(report.speaker_seconds)


def list_findings(report: "CorpusCheck") -> None:
    for note in report.notes:
        typer.echo(f"Note: {note}")
    typer.echo(f"Problems: {len(report.problems) or 'none'}")
    for problem in report.problems:
        typer.echo(f"  {problem}")


def _list_speakers(seconds: dict[str, float]) -> None:
    """If there are many speakers, name only those with the least and the most audio."""

    def show(speakers: Iterable[str]) -> None:
        for speaker in speakers:
            typer.echo(f"{seconds[speaker] / 60:>8,.2f}  {speaker}")

    typer.echo("Minutes of each speaker:")
    if len(seconds) <= _MOST_LISTED:
        show(seconds)
        return
    ranked = sorted(seconds, key=seconds.__getitem__)
    show(ranked[:_EXTREMES])
    typer.echo(
        f"{median(seconds.values()) / 60:>8,.2f}  (the median; --json lists the other "
        f"{len(ranked) - 2 * _EXTREMES:,} speakers)"
    )
    show(ranked[-_EXTREMES:])
