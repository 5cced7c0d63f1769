"""`isogloss model import` and `isogloss experiment import`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import open_session
from app.platform.display_names import upload_name
from engine.core.progress_bar import progress_bar

model = typer.Typer(help="The app's models.", no_args_is_help=True)
experiment = typer.Typer(help="The app's experiments.", no_args_is_help=True)

Name = Annotated[str, typer.Option(help="Its name in the app. By default, the file's.")]


@model.command("import")
def model_import(
    file: Annotated[Path, typer.Argument(help="A file from isogloss train.")],
    name: Name = "",
    publish: Annotated[bool, typer.Option("--publish", help="Make it the default model.")] = False,
) -> None:
    """Copy a model into the app, to classify speech or to score a study's clips."""
    from app.experiments.importing import import_model
    from app.experiments.models.service import set_published
    from app.experiments.orm import Experiment

    with open_session() as (db, settings):
        name = upload_name(name, file.name, "the model")
        with progress_bar("Importing the model"):
            number = import_model(db, settings, file, name, False)
        stored = db.get_one(Experiment, number).model
        assert stored
        if publish:
            set_published(db, stored, True)
        typer.echo(f"Imported as model {stored.id}. For a study, give --experiment {number}.")


@experiment.command("import")
def experiment_import(
    folder: Annotated[
        Path, typer.Argument(help="The folder from isogloss evaluate, or a zip of it.")
    ],
    name: Name = "",
) -> None:
    """Copy an experiment into the app, to read its report or to score a study's clips."""
    from app.experiments.importing import import_experiment

    name = upload_name(name, folder.resolve().name, "the experiment")
    with open_session() as (db, settings), progress_bar("Importing the experiment"):
        number = import_experiment(db, settings, folder, name, False)
    typer.echo(f"Imported as experiment {number}.")
