"""`isogloss doctor` and `isogloss bench`: whether this machine computes correctly, and how fast."""

import json
import platform
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.options import AsJson, RecipeName
from engine.core.progress_bar import progress_bar

if TYPE_CHECKING:
    from engine.compute.device import Device

_LIBRARIES = ["numpy", "scipy", "numba", "scikit-learn", "av", "pocketsphinx"]
_EXTRAS = {
    "neural": ["torch", "transformers"],
    "cuda12": ["cupy-cuda12x"],
    "cuda13": ["cupy-cuda13x"],
    "postgres": ["psycopg"],
    "cluster": ["dask", "distributed"],
}


def doctor() -> None:
    """Show what is installed and which device is used, and test it. Exits with 1 on failure."""
    from app.platform.settings import Settings
    from engine.hardware.selection import choose_device
    from engine.hardware.selftest import CHECKS, failed_checks

    settings = Settings()
    system = f"Python {platform.python_version()}, {platform.platform()}"
    typer.echo(f"{_version('isogloss')}, {system}")
    typer.echo(f"Libraries: {', '.join(map(_version, _LIBRARIES))}\nExtras:")
    for extra, packages in _EXTRAS.items():
        typer.echo(f"  {extra}: {', '.join(map(_version, packages))}")
    typer.echo(f"Data folder: {settings.data_dir}")

    device = choose_device(settings.device)
    typer.echo(f"Device: {device}, by ISOGLOSS_DEVICE={settings.device}")
    if failures := failed_checks(device):
        typer.echo("\n  ".join(["Self-test: FAILED", *failures]))
        raise typer.Exit(1)
    typer.echo(f"Self-test: all {len(CHECKS)} checks passed")
    if find_spec("torch") and find_spec("transformers"):
        typer.echo(f"Encoders: {_encoders_device(device)}")


def _encoders_device(device: "Device") -> str:
    from engine.analysis.encoders.card import choose_card
    from engine.analysis.encoders.loading import precision

    card, problem = choose_card(device)
    if card:
        return f"on the GPU ({card.name}) in float16, which passed PyTorch's self-test"
    where = f"on the CPU in {precision(replace(device, gpu_allowed=False))}"
    return f"{where}, because {problem}" if problem else where


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} is not installed"


def bench(
    cases: Annotated[
        list[str] | None,
        typer.Argument(help="Cases to run, such as em or score. By default, all but recogniser."),
    ] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(help="Run the case recogniser on this corpus, and not on the demo's."),
    ] = None,
    recipe: RecipeName = None,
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
    speech = f"the speech in {corpus}" if corpus else "synthetic speech"
    typer.echo(f"Timing on {chosen}, with {speech}.", err=True)
    with_recogniser = corpus or recipe or "recogniser" in (cases or ())
    others = [name for name in cases or () if name != "recogniser"]
    with progress_bar() as progress:
        results = run(chosen, others, progress=progress) if others or not with_recogniser else {}
        if with_recogniser:
            from app.platform.settings import DEMO_CORPUS
            from engine.benchmark.recognisers import recogniser
            from engine.corpus.check import load_corpus
            from engine.training.recipe import load_recipe

            ours = load_recipe(recipe or "auto")
            timing = recogniser(load_corpus(corpus or DEMO_CORPUS), ours, chosen, progress)
            results["recogniser"] = timing.to_json(chosen)
    if as_json:
        typer.echo(json.dumps(results, indent=2))
    else:
        typer.echo("\n\n".join(describe(*item) for item in results.items()))
    if not all(result["agrees"] for result in results.values()):
        raise typer.Exit(1)
