"""Finding a pretrained model by name or folder, and loading it once."""

import hashlib
import re
import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias

from engine.compute.device import Device
from engine.core.errors import IsoglossError

Kind: TypeAlias = Literal["layers", "ctc", "transcriber"]

_DEPTHS = {"openai/whisper-small": 12, "facebook/wav2vec2-base-960h": 12}
"""Of the default models, so that a recipe is checked without importing torch or asking the hub."""
_loading = threading.Lock()


def require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise IsoglossError(
            'It needs the neural extra: pip install ".[neural]" in Isogloss\'s folder. That adds '
            "the systems built on a pretrained encoder, which are by far the most accurate."
        )


def load(kind: Kind, name: str, device: Device, fingerprint: str | None = None) -> Any:
    """With a fingerprint, only the very weights that had it will do."""
    require_extra()
    with _loading:
        network = _load(kind, resolved(name), identity(name), device.gpu_allowed)
    if fingerprint not in (None, network.fingerprint):
        raise IsoglossError(
            f"{name} no longer has the weights that this model was trained with. Put those back, "
            "or train again."
        )
    return network


def depth(name: str) -> int:
    """A model's layers, from its configuration alone."""
    require_extra()
    if (name := resolved(name)) in _DEPTHS:
        return _DEPTHS[name]
    from transformers import AutoConfig

    from engine.analysis.encoders.networks import fetch

    try:
        return int(fetch(AutoConfig, name).num_hidden_layers)
    except Exception as error:
        raise _unavailable(name, error) from error


def resolved(name: str) -> str:
    """A folder's whole path, so that a trained model finds it from anywhere; else the name."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and folder.is_dir() else name


def identity(name: str) -> str:
    """What a cache knows a model by: a folder's contents may change under the same name."""
    folder = Path(name).expanduser()
    if not name or not folder.is_dir():
        return name
    files = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
    stamps = [(file, found.st_size, found.st_mtime_ns) for file, found in files]
    return hashlib.sha256(repr((folder.resolve(), stamps)).encode()).hexdigest()


@lru_cache(maxsize=4)
def _load(kind: str, name: str, identity: str, gpu: bool) -> Any:
    from engine.analysis.encoders.networks import Layers
    from engine.analysis.encoders.recognisers import Ctc, Transcriber

    try:
        return {"layers": Layers, "ctc": Ctc, "transcriber": Transcriber}[kind](name, gpu=gpu)
    except Exception as error:
        raise _unavailable(name, error) from error


def _unavailable(name: str, error: Exception) -> IsoglossError:
    """The hub, its client and the loaders have many errors between them, with no common root."""
    # The hub's failures have no errno, unlike a full disk or a cache that cannot be read.
    if isinstance(error, OSError) and error.errno is None and not Path(name).is_dir():
        advice = "Check the name."
        if re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
            advice = (
                f"Check the name and the connection. Without one, run `hf download {name}` on "
                "another machine, and copy its ~/.cache/huggingface to this one."
            )
        return IsoglossError(
            f"The model {name} is not a folder here, and could not be downloaded from Hugging Face "
            f"with safetensors weights. {advice}"
        )
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return IsoglossError(f"The model {name} cannot be used: {reason}.")
