"""`isogloss train`: one model file from a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import (
    Columns,
    Manifest,
    PerSpeaker,
    RecipeName,
    Rows,
    Scheduler,
    Seed,
    Tier,
    reading_options,
)
from engine.core.errors import IsoglossError


def train(
    manifest: Manifest,
    out: Annotated[Path, typer.Option(help="The model file to write.", dir_okay=False)],
    recipe: RecipeName = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    column: Columns = None,
    rows: Rows = None,
    per_speaker: PerSpeaker = None,
    tier: Tier = "",
) -> None:
    """Train and calibrate a model on a corpus, less any test split that its manifest has."""
    from app.cli.computing import computing_on
    from engine.training import trainer
    from engine.training.model import Model
    from engine.training.recipe import load_recipe

    chosen = load_recipe(recipe or "auto")
    if chosen.sweep:
        raise IsoglossError(
            f"Recipe {chosen.name} sweeps {', '.join(chosen.swept)}, and a model has one value "
            "for each setting. Evaluate the sweep, then train with the value that you choose."
        )
    if out.exists() and out.stat().st_size:
        try:
            Model.load(out)
        except IsoglossError:
            raise IsoglossError(f"{out} exists and is no model. Choose another name.") from None
    out.parent.mkdir(parents=True, exist_ok=True)
    options = reading_options(column, rows, per_speaker, tier)
    with computing_on(manifest, options, scheduler) as (corpus, runtime, progress):
        model = trainer.train(corpus, chosen, seed=seed, runtime=runtime, progress=progress)
    model.save(out)
    speech = " of synthetic speech" if model.synthetic else ""
    typer.echo(f"Wrote {out}: {', '.join(model.scorers)}, for {len(model.labels)} labels{speech}.")
    if tests := sum(recording.split == "test" for recording in corpus.recordings):
        typer.echo(f"The {tests} recordings of the test split were not used.")
    for name, why in model.about["left_out"].items():
        typer.echo(f"Left out {name}: {why}")
    for note in model.about["notes"]:
        typer.echo(note)
