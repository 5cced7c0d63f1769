"""Test a recipe or a trained model on a corpus, and write the results to a folder if given one."""

from collections.abc import Sequence
from pathlib import Path

from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.corpus.recording import Corpus
from engine.experiments import experiment, transfer
from engine.experiments.results import Evaluation
from engine.reports.experiment.report import write_report
from engine.training.model import Model
from engine.training.recipe import Recipe


def check_choice(*, has_recipe: bool, has_model: bool, has_labels: bool) -> None:
    if has_model and has_recipe:
        raise IsoglossError("Give --recipe or --model, not both: a model holds its own recipe.")
    if has_labels and not has_model:
        raise IsoglossError("--label narrows a trained model's choice, so it needs --model.")


def evaluate_and_report(
    corpus: Corpus,
    subject: Recipe | Model,
    *,
    labels: Sequence[str],
    seed: int,
    out: Path | None,
    runtime: Runtime,
    progress: Progress,
) -> Evaluation:
    """Cross-validate a recipe, or test a trained model that chooses among `labels`."""
    if isinstance(subject, Model):
        evaluation = transfer.evaluate_model(
            corpus, subject, labels=labels, seed=seed, out=out, runtime=runtime, progress=progress
        )
    else:
        evaluation = experiment.evaluate(
            corpus, subject, seed=seed, out=out, runtime=runtime, progress=progress
        )
    if out:
        progress("Writing the report", 1.0)
        write_report(out)
    return evaluation
