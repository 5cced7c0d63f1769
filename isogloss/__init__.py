"""Isogloss from Python: evaluate accent recognisers, and compare them with listeners.

    corpus = isogloss.load_corpus("corpus.csv")
    results = isogloss.evaluate(corpus, "auto")
    comparison = isogloss.compare("judgements.csv", results.scores)

docs/python.md is the guide. Each name is imported on first use, so that importing the package
does not wait for pandas, SciPy and scikit-learn.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.core.errors import IsoglossError as IsoglossError
    from engine.systems.custom import OnVectors as OnVectors
    from engine.systems.custom import Utterance as Utterance
    from isogloss._comparison import ComparisonResults as ComparisonResults
    from isogloss._comparison import compare as compare
    from isogloss._corpus import LoadedCorpus as LoadedCorpus
    from isogloss._corpus import load_corpus as load_corpus
    from isogloss._display import ConfusionMatrix as ConfusionMatrix
    from isogloss._evaluation import EvaluationResults as EvaluationResults
    from isogloss._evaluation import evaluate as evaluate
    from isogloss._model import Prediction as Prediction
    from isogloss._model import TrainedModel as TrainedModel
    from isogloss._model import load_model as load_model
    from isogloss._model import train as train
    from isogloss._vectors import vectors as vectors

_NAMES = {
    "engine.core.errors": ["IsoglossError"],
    "engine.systems.custom": ["OnVectors", "Utterance"],
    "isogloss._comparison": ["ComparisonResults", "compare"],
    "isogloss._corpus": ["LoadedCorpus", "load_corpus"],
    "isogloss._display": ["ConfusionMatrix"],
    "isogloss._evaluation": ["EvaluationResults", "evaluate"],
    "isogloss._model": ["Prediction", "TrainedModel", "load_model", "train"],
    "isogloss._vectors": ["vectors"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:  # Type checkers use the imports above, and so report a misspelt name.
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'isogloss' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__


def _check_engine_is_ours() -> None:
    """Python has one module of each name, so a user's own `engine` cannot coexist with ours."""
    spec = find_spec("engine")
    ours = Path(__file__).resolve().parents[1] / "engine" / "__init__.py"
    if spec and spec.origin and Path(spec.origin).resolve() != ours:
        hiding = Path(spec.origin).parent if spec.submodule_search_locations else spec.origin
        raise ImportError(
            f"{hiding} hides Isogloss's own package called engine. Rename it, or run Python from "
            "another folder."
        )


_check_engine_is_ours()
