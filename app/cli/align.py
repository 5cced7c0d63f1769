"""`isogloss align`: a corpus's words and phones in time, as Praat TextGrids."""

import re
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Columns, Manifest, PerSpeaker, Rows, Tier, reading_options
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar


def align(
    manifest: Manifest,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the TextGrids.")],
    lexicon: Annotated[
        Path | None, typer.Option(help="Your own pronunciations: in ARPAbet, IPA or X-SAMPA.")
    ] = None,
    column: Columns = None,
    rows: Rows = None,
    per_speaker: PerSpeaker = None,
    tier: Tier = "",
) -> None:
    """Write a TextGrid for each recording. Exits with 1 if any cannot be aligned."""
    from app.platform.settings import Settings
    from engine.analysis.phones.alignment import Aligner
    from engine.analysis.speech import Speech
    from engine.corpus.annotations.given import write_beside_audio
    from engine.corpus.check import check_manifest
    from engine.formats.lexicons.reader import read_lexicon

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise IsoglossError(f"{out} is not empty. Choose another folder, so that no edit is lost.")
    aligner = Aligner(lexicon=read_lexicon(lexicon) if lexicon else {})
    options = reading_options(column, rows, per_speaker, tier)
    runtime = Settings().runtime()
    taken: set[str] = set()
    with progress_bar() as progress:
        checked = check_manifest(manifest, options=options, training=False, progress=progress)
        problems = [str(problem) for problem in checked.problems]
        speech = [Speech.of_recording(one, runtime.cache) for one in checked.usable]
        out.mkdir(parents=True, exist_ok=True)
        alignments = runtime.device.map(aligner.align, speech)
        for done, (one, alignment) in enumerate(zip(speech, alignments, strict=True), 1):
            progress("Aligning", done / len(speech))
            recording = one.recording
            if not (alignment.words or alignment.phones):
                problems.append(f"{recording.id}: {alignment.problem or 'It has no transcript.'}")
                continue
            # Praat pairs a TextGrid with the sound of the same name.
            names = [recording.path.stem, re.sub(r"[^\w.-]+", "_", recording.id), one.digest]
            name = next(n for n in (*names, f"{one.digest}-{done}") if n.casefold() not in taken)
            taken.add(name.casefold())
            write_beside_audio(out / f"{name}.TextGrid", alignment, recording)
    typer.echo(f"Wrote {len(taken):,} TextGrids in {out}")
    for note in checked.notes:
        typer.echo(f"Note: {note}")
    for problem in problems:
        typer.echo(f"  {problem}")
    if problems:
        raise typer.Exit(1)
