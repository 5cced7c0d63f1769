"""`isogloss doctor`: what is installed, and whether it computes correctly."""

import platform
from importlib import metadata

import typer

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
    typer.echo(
        f"{_versions(['isogloss'])}, Python {platform.python_version()}, {platform.platform()}"
    )
    typer.echo(f"Libraries: {_versions(_LIBRARIES)}\nExtras:")
    for extra, packages in _EXTRAS.items():
        typer.echo(f"  {extra}: {_versions(packages)}")
    typer.echo(f"Data folder: {settings.data_dir}")

    device = choose_device(settings.device)
    typer.echo(f"Device: {device}, by ISOGLOSS_DEVICE={settings.device}")
    if failures := failed_checks(device):
        typer.echo("\n  ".join(["Self-test: FAILED", *failures]))
        raise typer.Exit(1)
    typer.echo(f"Self-test: all {len(CHECKS)} checks passed")


def _versions(packages: list[str]) -> str:
    def version_of(package: str) -> str:
        try:
            return f"{package} {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            return f"{package} is not installed"

    return ", ".join(map(version_of, packages))
