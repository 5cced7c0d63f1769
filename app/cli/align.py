"""`isogloss align`: the times of a corpus's words and phones, as Praat TextGrids."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import CorpusPath, reads_corpus
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar
from engine.corpus.manifest_options import ManifestOptions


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
    from engine.corpus.check import check_manifest
    from engine.formats.lexicon_file import read_lexicon
    from engine.hardware.settings import EngineSettings
    from engine.operations.align import write_textgrids

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise IsoglossError(f"{out} is not empty. Choose another folder, so that no edit is lost.")
    aligner = Aligner(lexicon=read_lexicon(lexicon) if lexicon else {})
    runtime = EngineSettings().runtime()
    with progress_bar() as progress:
        check = check_manifest(manifest, options=options, training=False, progress=progress)
        failed = write_textgrids(check.usable, aligner, out=out, runtime=runtime, progress=progress)
    typer.echo(f"Wrote {len(check.usable) - len(failed):,} TextGrids in {out}")
    for note in check.notes:
        typer.echo(f"Note: {note}")
    for problem in (*check.problems, *failed):
        typer.echo(f"  {problem}")
    if check.problems or failed:
        raise typer.Exit(1)
