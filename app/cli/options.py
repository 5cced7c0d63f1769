"""The arguments that several commands have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from engine.corpus.reading_options import ReadingOptions

Manifest = Annotated[
    Path, typer.Argument(help="A table with path, speaker and label columns, or a corpus's folder.")
]
RecipeName = Annotated[
    str | None,
    typer.Option(
        "--recipe",
        help="A TOML file, or built in: auto, classic, quick, thesis-language|accent|group.",
        show_default="auto",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Share the work among this Dask scheduler's workers."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", help="Choose only among these of the model's labels. Repeat it."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help="Which heading holds one of our columns. NAME= says that none does. Repeat it.",
    ),
]
Rows = Annotated[
    list[str] | None,
    typer.Option(
        "--rows",
        metavar="HEADING=VALUE",
        help="Read only the rows with this value. * stands for any text. Repeat it.",
    ),
]
Codes = Annotated[
    list[str] | None,
    typer.Option(
        "--code",
        metavar="CODE=LABEL",
        help="The label that a button or key stands for. CODE= means no answer. Repeat it.",
    ),
]
PerSpeaker = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Use at most this many recordings of each speaker."),
]
Tier = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The annotations' tier that holds the labelled speaker, such as Informant.",
        show_default=False,
    ),
]


def reading_options(
    columns: list[str] | None, rows: list[str] | None, per_speaker: int | None, tier: str
) -> "ReadingOptions":
    from engine.corpus.reading_options import ReadingOptions
    from engine.formats.tables.mapping import ColumnMapping

    return ReadingOptions(ColumnMapping.from_options(columns, rows), per_speaker, tier)
