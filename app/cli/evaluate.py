"""`isogloss evaluate`: test a recipe, or a trained model, on a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import (
    CorpusPath,
    LabelOptions,
    RecipeName,
    SchedulerAddress,
    Seed,
    reads_corpus,
)
from engine.corpus.manifest_options import ManifestOptions


@reads_corpus
def evaluate(
    manifest: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)],
    recipe: RecipeName = None,
    seed: Seed = 0,
    model: Annotated[Path | None, typer.Option(help="Test this trained model instead.")] = None,
    label: LabelOptions = None,
    scheduler: SchedulerAddress = None,
) -> None:
    """Cross-validate a recipe, and write results.json, scores.csv and report.html."""
    from app.cli.computing import computing_on
    from app.cli.results_summary import print_results
    from engine.operations.evaluate import check_choice, evaluate_and_report
    from engine.training.model import Model
    from engine.training.recipe import load_recipe

    check_choice(has_recipe=bool(recipe), has_model=bool(model), has_labels=bool(label))
    subject = Model.load(model) if model else load_recipe(recipe or "auto")
    computing = computing_on(manifest, options, scheduler, training=not model)
    with computing as (corpus, runtime, bar):
        results, _ = evaluate_and_report(
            corpus, subject, labels=label or (), seed=seed, out=out, runtime=runtime, progress=bar
        )
    print_results(results)
    typer.echo(f"Report: {out / 'report.html'}")
