"""`isogloss bench`: time Isogloss and other libraries on this machine."""

import json
from typing import Annotated, Literal

import typer

from app.cli.options import AsJson
from engine.core.progress_bar import progress_bar


def bench(
    cases: Annotated[
        list[str] | None,
        typer.Argument(help="Cases to run, such as em, score or frontend. All by default."),
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"] | None,
        typer.Option(case_sensitive=False, help="Overrides ISOGLOSS_DEVICE."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time Isogloss against comparable libraries. Exits with 1 if their results disagree."""
    from engine.benchmark.cases import describe, run
    from engine.hardware.selection import choose_device
    from engine.hardware.settings import EngineSettings

    chosen = choose_device(device or EngineSettings().device)
    typer.echo(f"Timing on {chosen}, with synthetic speech.", err=True)
    with progress_bar() as progress:
        results = run(chosen, cases or (), progress=progress)
    if as_json:
        typer.echo(json.dumps(results, indent=2))
    else:
        typer.echo("\n\n".join(describe(*item) for item in results.items()))
    if not all(result["agrees"] for result in results.values()):
        raise typer.Exit(1)
