"""The checks before a model is trained or saved, and the notes to show afterwards."""

from pathlib import Path

from engine.core.errors import IsoglossError
from engine.training.model import Model
from engine.training.recipe import Recipe


def refuse_sweep(recipe: Recipe) -> None:
    if recipe.sweep:
        raise IsoglossError(
            f"Recipe {recipe.name} sweeps {', '.join(recipe.swept)}, and a model has one value "
            "for each setting. Evaluate the sweep, then train with the value that you choose."
        )


def prepare_model_path(path: Path) -> None:
    """Make its folder. A model may replace another model or an empty file, but nothing else."""
    if path.is_dir() or (path.exists() and path.stat().st_size):
        try:
            Model.load(path)
        except IsoglossError:
            raise IsoglossError(f"{path} exists and is not a model. Choose another name.") from None
    path.parent.mkdir(parents=True, exist_ok=True)


def training_notes(model: Model) -> list[str]:
    left_out = (f"Left out {name}: {reason}" for name, reason in model.about["left_out"].items())
    return [*left_out, *model.about["notes"]]
