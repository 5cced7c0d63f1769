"""Shows progress: as a bar in a terminal or a Jupyter notebook, and as plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from typing import TYPE_CHECKING

from engine.core.progress import Progress
from engine.core.progress_lines import ProgressLines, every
from engine.core.time_left import Clock, Estimator

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_REDRAW_SECONDS = 0.25
"""Jupyter drops output that arrives much more quickly."""


@contextmanager
def progress_bar(stage: str = "", clock: Clock = time.monotonic) -> Iterator[Progress]:
    """Show progress until the work ends, beginning with `stage`.

    It goes to standard error, so that standard output can be piped.
    """
    from rich.console import Console

    estimator = Estimator(clock)
    estimator(stage, 0.0)
    console = Console(stderr=True)
    if console.is_jupyter:
        display = _notebook_bar(estimator)
    elif console.is_interactive and console.file.isatty():
        display = _terminal_bar(estimator, console)
    else:
        display = _plain_lines(estimator)
    with display:
        yield estimator


@contextmanager
def _plain_lines(estimator: Estimator) -> Iterator[None]:
    def write(line: str) -> None:
        if sys.stderr:
            with suppress(OSError):  # A full or closed log must not cost the work.
                print(line, file=sys.stderr, flush=True)

    lines = ProgressLines(estimator, write)
    with every(_REDRAW_SECONDS, lines.write_if_due):
        yield
    lines.end("Done")


@contextmanager
def _terminal_bar(estimator: Estimator, console: "Console") -> Iterator[None]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def draw() -> "RenderableType":
        status = estimator.status()
        left = f", {status.estimate.text}" if status.estimate else ""
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(1, status.share, width=24), Text(status.done + left))
        return Group(row, Text(status.stage, no_wrap=True, overflow="ellipsis"))

    with Live(
        console=console,
        get_renderable=draw,
        refresh_per_second=1 / _REDRAW_SECONDS,
        transient=True,
        redirect_stdout=False,
    ):
        yield


@contextmanager
def _notebook_bar(estimator: Estimator) -> Iterator[None]:
    """Plain HTML, because rich's own bar needs ipywidgets in a notebook."""
    from IPython.display import HTML, display

    def html() -> str:
        status = estimator.status()
        return f'<progress value="{status.share:.3f}"></progress> {escape(str(status))}'

    output = display(HTML(drawn := html()), display_id=True)

    def redraw() -> None:
        nonlocal drawn
        if (latest := html()) != drawn:
            output.update(HTML(drawn := latest))

    try:
        with every(_REDRAW_SECONDS, redraw):
            yield
    finally:
        output.update({"text/plain": ""}, raw=True)
