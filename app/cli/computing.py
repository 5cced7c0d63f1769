"""How `evaluate` and `train` begin: with a device, a progress bar and a checked corpus."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from app.platform.settings import Settings
from engine.compute.runtime import Runtime
from engine.core.progress import Progress
from engine.core.progress_bar import progress_bar
from engine.corpus.check import load_corpus
from engine.corpus.reading_options import ReadingOptions
from engine.corpus.recording import Corpus
from engine.hardware.cluster import on_cluster

_CHECKING = 0.1  # The share of the time.


@contextmanager
def computing_on(
    manifest: Path, options: ReadingOptions, scheduler: str | None, *, training: bool = True
) -> Iterator[tuple[Corpus, Runtime, Progress]]:
    """The progress that it gives fills the rest of the bar."""
    with on_cluster(Settings().runtime(), scheduler) as runtime:
        typer.echo(f"Computing on {runtime.device}.", err=True)
        with progress_bar() as bar:
            corpus = load_corpus(
                manifest,
                options=options,
                training=training,
                progress=lambda stage, share: bar(stage, _CHECKING * share),
            )
            yield (
                corpus,
                runtime,
                lambda stage, share: bar(stage, _CHECKING + (1 - _CHECKING) * share),
            )
