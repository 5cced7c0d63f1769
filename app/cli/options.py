"""What several commands share: arguments, options and the database session."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.corpus.manifest_options import ManifestOptions
from engine.formats.tables.mapping import ColumnMapping

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from app.platform.settings import Settings

CorpusPath = Annotated[
    Path,
    typer.Argument(
        help="A manifest (CSV, .xlsx or JSON Lines, with a path, a speaker and a label in each "
        "row), or a corpus's folder: LABEL/SPEAKER folders, Kaldi, Common Voice, VCTK and others."
    ),
]
RecipeName = Annotated[
    str | None,
    typer.Option(
        "--recipe",
        help="A TOML file, or built in: auto, classic, quick, thesis-language|accent|group.",
        show_default="auto",
    ),
]
ScaleToFit = Annotated[
    bool,
    typer.Option(
        "--scale-to-fit", help="Lower any size that the corpus is too small for, and list each."
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SchedulerAddress = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Share the work among this Dask scheduler's workers."),
]
LabelOptions = Annotated[
    list[str] | None,
    typer.Option("--label", help="Choose only among these of the model's labels. Repeatable."),
]
ColumnOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help="The heading that holds one of our columns. NAME= says that none does. Repeatable.",
    ),
]
RowOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--rows",
        metavar="HEADING=VALUE",
        help="Read only the rows with this value. * stands for any text. Repeatable.",
    ),
]
PerSpeaker = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Use at most this many recordings of each speaker."),
]
ServerPort = Annotated[
    int,
    typer.Option(min=1, max=65535, help="The server's port, unless ISOGLOSS_PUBLIC_URL is set."),
]
TierName = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The annotation tier that holds the labelled speaker, such as Informant.",
        show_default=False,
    ),
]


def _reading_options(
    *,
    column: ColumnOptions = None,
    rows: RowOptions = None,
    per_speaker: PerSpeaker = None,
    tier: TierName = "",
) -> ManifestOptions:
    return ManifestOptions(ColumnMapping.from_options(column, rows), per_speaker, tier)


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Add --column, --rows, --per-speaker and --tier. The command receives them as `options`."""
    shared = inspect.signature(_reading_options).parameters
    parameters = dict(inspect.signature(command).parameters | shared)
    del parameters["options"]

    @wraps(command)
    def run(**arguments: Any) -> None:
        options = _reading_options(**{name: arguments.pop(name) for name in shared})
        command(**arguments, options=options)

    vars(run)["__signature__"] = inspect.Signature(list(parameters.values()))
    return run


@contextmanager
def open_session() -> Iterator[tuple["Session", "Settings"]]:
    from app.platform.settings import Settings
    from app.workflows.schema import open_database

    settings = Settings()
    database = open_database(settings)
    try:
        with database.session() as db:
            yield db, settings
    finally:
        database.engine.dispose()
