"""`isogloss classify`: which of a model's labels some speech resembles."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import AsJson, LabelOptions
from engine.core.errors import IsoglossError
from engine.core.progress_bar import progress_bar


def classify(
    model: Annotated[Path, typer.Argument(help="A file from `isogloss train`.")],
    audio: Annotated[list[str], typer.Argument(help="One or more audio files.")],
    transcript: Annotated[str | None, typer.Option(help="The words that are spoken.")] = None,
    label: LabelOptions = None,
    as_json: AsJson = False,
) -> None:
    """Give each file's probability for every label. Exits with 1 if any cannot be classified."""
    from engine.formats.audio.decoding import decode
    from engine.hardware.settings import EngineSettings
    from engine.training.model import Model

    trained = Model.load(model)
    trained.columns(label or trained.labels)
    runtime = EngineSettings().runtime(cache=False)
    answers: list[dict[str, Any]] = []
    with progress_bar() as progress:
        for file in audio:
            progress(f"Classifying {file}", len(answers) / len(audio))
            try:
                answer = trained.classify(
                    decode(Path(file)), runtime=runtime, transcript=transcript, labels=label
                )
                answers.append({"file": file, **answer.to_json()})
            except IsoglossError as error:
                answers.append({"file": file, "error": str(error)})
    typer.echo(json.dumps(answers, indent=2) if as_json else "\n".join(map(_as_text, answers)))
    if any("error" in answer for answer in answers):
        raise typer.Exit(1)


def _as_text(answer: dict[str, Any]) -> str:
    if "error" in answer:
        return f"{answer['file']}: {answer['error'].removeprefix(Path(answer['file']).name + ': ')}"
    remarks = list(answer["flags"])
    if answer["synthetic"]:
        remarks.append("the model knows only synthetic speech")
    suffix = f" ({'; '.join(remarks)})" if remarks else ""
    ranked = sorted(answer["probabilities"].items(), key=lambda item: -item[1])
    lines = [f"{answer['file']}: the speech most resembles {answer['label']}{suffix}"]
    return "\n".join(lines + [f"{p:>9.1%}  {label}" for label, p in ranked])
