"""A progress bar for a terminal or a Jupyter notebook."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from engine.core.progress import Progress

_NOTEBOOK_INTERVAL_SECONDS = 0.1
"""Jupyter drops output that arrives too quickly."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a bar until the work ends. Outside a terminal or a notebook, nothing is drawn.

    A terminal's bar is on standard error, so that standard output can be piped.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if console.is_jupyter:
        with _notebook_bar() as report:
            yield report
        return
    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)


@contextmanager
def _notebook_bar() -> Iterator[Progress]:
    """Plain HTML, because rich's own bar needs ipywidgets in a notebook."""
    from IPython.display import HTML, display

    output = display(HTML(""), display_id=True)
    drawn_stage, drawn_at = "", 0.0

    def report(stage: str, share: float) -> None:
        nonlocal drawn_stage, drawn_at
        if stage != drawn_stage or time.monotonic() - drawn_at >= _NOTEBOOK_INTERVAL_SECONDS:
            drawn_stage, drawn_at = stage, time.monotonic()
            bar = f'<progress value="{share:.3f}"></progress>'
            output.update(HTML(f"{bar} {share:.0%} {escape(stage)}"))

    try:
        yield report
    finally:
        output.update({"text/plain": ""}, raw=True)
