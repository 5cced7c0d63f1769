"""`isogloss evaluate`, `train`, `classify` and `compare`: analyses of files, without the app."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.garbage import rare_collections
from app.cli.options import (
    AsJson,
    ColumnOptions,
    CorpusPath,
    LabelOptions,
    RecipeName,
    RowOptions,
    ScaleToFit,
    SchedulerAddress,
    Seed,
    reads_corpus,
)
from engine.core.errors import IsoglossError
from engine.core.progress import Stage, Step
from engine.core.progress_bar import progress_bar
from engine.corpus.manifest_options import ManifestOptions
from engine.formats.tables.mapping import ColumnMapping

if TYPE_CHECKING:
    from engine.training.recipe import Recipe


def _recipe(name: str | None, scale_to_fit: bool) -> "Recipe":
    from engine.training.recipe import load_recipe

    recipe = load_recipe(name or "auto")
    return recipe.scaling_to_fit() if scale_to_fit else recipe


@reads_corpus
def evaluate(
    manifest: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)],
    recipe: RecipeName = None,
    scale_to_fit: ScaleToFit = False,
    seed: Seed = 0,
    model: Annotated[Path | None, typer.Option(help="Test this trained model instead.")] = None,
    label: LabelOptions = None,
    scheduler: SchedulerAddress = None,
) -> None:
    """Cross-validate a recipe, and write results.json, scores.csv and report.html."""
    from app.cli.computing import computing_on
    from engine.operations.evaluate import check_choice, evaluate_and_report
    from engine.reports.experiment.text import results_text
    from engine.training.model import Model

    check_choice(has_recipe=bool(recipe), has_model=bool(model), has_labels=bool(label))
    if model and scale_to_fit:
        raise IsoglossError("--scale-to-fit changes a recipe, so it cannot be given with --model.")
    subject = Model.load(model) if model else _recipe(recipe, scale_to_fit)
    computing = computing_on(manifest, options, scheduler, training=not model)
    with computing as (corpus, runtime, bar):
        results, _ = evaluate_and_report(
            corpus, subject, labels=label or (), seed=seed, out=out, runtime=runtime, progress=bar
        )
    typer.echo(results_text(results))
    typer.echo(f"Report: {out / 'report.html'}")


@reads_corpus
def train(
    manifest: CorpusPath,
    options: ManifestOptions,
    out: Annotated[Path, typer.Option(help="The model file to write.", dir_okay=False)],
    recipe: RecipeName = None,
    scale_to_fit: ScaleToFit = False,
    seed: Seed = 0,
    scheduler: SchedulerAddress = None,
) -> None:
    """Train and calibrate a model on a corpus, leaving out any test split."""
    from app.cli.computing import computing_on
    from engine.operations.train import prepare_model_path, refuse_sweep, training_notes
    from engine.training import trainer

    chosen = _recipe(recipe, scale_to_fit)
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


def classify(
    model: Annotated[Path, typer.Argument(help="A file from `isogloss train`.")],
    audio: Annotated[list[str], typer.Argument(help="One or more audio files.")],
    transcript: Annotated[str | None, typer.Option(help="The words that are spoken.")] = None,
    label: LabelOptions = None,
    corpus: Annotated[
        Path | None, typer.Option(help="The training corpus, to name the nearest speakers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give each file's probability for every label. Exits with 1 if any cannot be classified."""
    from engine.corpus.check import load_corpus
    from engine.formats.audio.decoding import decode
    from engine.hardware.settings import EngineSettings
    from engine.reports.classification import classification_text
    from engine.training.model import Model
    from engine.training.model_map import speaker_names

    trained = Model.load(model)
    trained.columns(label or trained.labels)
    names: dict[str, str] = {}
    settings = EngineSettings()
    if corpus:
        with progress_bar("Reading the corpus") as progress:
            known = load_corpus(corpus, training=False, cache=settings.cache_dir, progress=progress)
        names = speaker_names(known.recordings)
    runtime = settings.runtime(cache=False)
    replies: list[dict[str, Any]] = []
    texts = []
    with progress_bar() as progress:
        for done, file in enumerate(audio):
            step = Step("Classifying", done / len(audio), last=True)
            progress(Stage.of(f"Classifying {file}", step), step.share)
            try:
                answer = trained.classify(
                    decode(Path(file)),
                    runtime=runtime,
                    transcript=transcript,
                    labels=label,
                    explain=as_json,
                    name=model.name,
                ).named(names)
                replies.append({"file": file, **answer.to_json()})
                texts.append(classification_text(answer, file))
            except IsoglossError as error:
                replies.append({"file": file, "error": str(error)})
                texts.append(f"{file}: {str(error).removeprefix(Path(file).name + ': ')}")
    typer.echo(json.dumps(replies, indent=2) if as_json else "\n".join(texts))
    if any("error" in reply for reply in replies):
        raise typer.Exit(1)


@rare_collections()
def compare(
    judgements: Annotated[
        Path,
        typer.Argument(
            help="A table with listener, recording and answer columns, or the results of jsPsych, "
            "Gorilla, PsychoPy, PCIbex or Qualtrics as saved. It may be a folder of files."
        ),
    ],
    scores: Annotated[Path, typer.Argument(help="A scores.csv, from a study or an experiment.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    system: Annotated[
        str, typer.Option(help="The system to compare with the listeners. By default, fused.")
    ] = "",
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Count the rows marked as excluded too.")
    ] = False,
    columns: ColumnOptions = None,
    rows: RowOptions = None,
    codes: Annotated[
        list[str] | None,
        typer.Option(
            "--code",
            metavar="CODE=LABEL",
            help="The label that a button or key stands for. CODE= means no answer. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write comparison.json, report.html, a methods paragraph, and every figure and table."""
    from engine.operations.compare import compare_tables
    from engine.reports.comparison.outputs import comparison_text, write_files

    mapping = ColumnMapping.from_options(columns, rows, codes)
    with progress_bar("Comparing") as progress:
        comparison = compare_tables(
            judgements, scores, mapping=mapping, system=system, include_flagged=include_flagged
        )
        write_files(comparison, out, progress)
    typer.echo(comparison_text(comparison))
    typer.echo(f"Report: {out / 'report.html'}")
