"""`isogloss train`: one model file from a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import CorpusPath, RecipeName, SchedulerAddress, Seed, reads_corpus
from engine.corpus.manifest_options import ManifestOptions


@reads_corpus
def train(
    manifest: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The model file to write.", dir_okay=False)],
    recipe: RecipeName = None,
    seed: Seed = 0,
    scheduler: SchedulerAddress = None,
) -> None:
    """Train and calibrate a model on a corpus, leaving out any test split."""
    from app.cli.computing import computing_on
    from engine.operations.train import prepare_model_path, refuse_sweep, training_notes
    from engine.training import trainer
    from engine.training.recipe import load_recipe

    chosen = load_recipe(recipe or "auto")
    refuse_sweep(chosen)
    prepare_model_path(out)
    with computing_on(manifest, options, scheduler) as (corpus, runtime, progress):
        model = trainer.train(corpus, chosen, seed=seed, runtime=runtime, progress=progress)
    model.save(out)
    speech = " of synthetic speech" if model.synthetic else ""
    typer.echo(f"Wrote {out}: {', '.join(model.scorers)}, for {len(model.labels)} labels{speech}.")
    if held_back := sum(recording.split == "test" for recording in corpus.recordings):
        typer.echo(f"The {held_back} recordings of the test split were not used.")
    for note in training_notes(model):
        typer.echo(note)
