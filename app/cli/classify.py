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
    from engine.reports.classification import classification_text
    from engine.training.model import Model

    trained = Model.load(model)
    trained.columns(label or trained.labels)
    runtime = EngineSettings().runtime(cache=False)
    replies: list[dict[str, Any]] = []
    texts = []
    with progress_bar() as progress:
        for done, file in enumerate(audio):
            progress(f"Classifying {file}", done / len(audio))
            try:
                answer = trained.classify(
                    decode(Path(file)), runtime=runtime, transcript=transcript, labels=label
                )
                replies.append({"file": file, **answer.to_json()})
                texts.append(classification_text(answer, file))
            except IsoglossError as error:
                replies.append({"file": file, "error": str(error)})
                texts.append(f"{file}: {str(error).removeprefix(Path(file).name + ': ')}")
    typer.echo(json.dumps(replies, indent=2) if as_json else "\n".join(texts))
    if any("error" in reply for reply in replies):
        raise typer.Exit(1)
