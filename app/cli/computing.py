"""How `evaluate` and `train` begin: with a device, a progress bar and a checked corpus."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from engine.compute.runtime import Runtime
from engine.core.progress import Progress, between
from engine.core.progress_bar import progress_bar
from engine.corpus.check import load_corpus
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Corpus
from engine.hardware.cluster import on_cluster
from engine.hardware.settings import EngineSettings


@contextmanager
def computing_on(
    manifest: Path, options: ManifestOptions, scheduler: str | None, *, training: bool = True
) -> Iterator[tuple[Corpus, Runtime, Progress]]:
    """Checking the corpus fills a tenth of the bar, and the yielded callback fills the rest."""
    with on_cluster(EngineSettings().runtime(), scheduler) as runtime:
        typer.echo(f"Computing on {runtime.device}.", err=True)
        with progress_bar("Reading the corpus") as bar:
            checking = between(bar, 0, 0.1)
            corpus = load_corpus(
                manifest, options=options, training=training, cache=runtime.cache, progress=checking
            )
            yield corpus, runtime, between(bar, 0.1, 1)
