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

NetworkKind: TypeAlias = Literal["layers", "ctc", "transcriber"]

_DEPTHS = {"openai/whisper-small": 12, "facebook/wav2vec2-base-960h": 12}
"""The default models' layers, so that a recipe is checked without torch or the hub."""
_loading = threading.Lock()


def require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise IsoglossError(
            'It needs the neural extra: pip install ".[neural]" in Isogloss\'s folder. That adds '
            "the systems built on a pretrained encoder, which are by far the most accurate."
        )


def load(kind: NetworkKind, name: str, device: Device, fingerprint: str | None = None) -> Any:
    """Load a network. If a fingerprint is given, weights that do not match it are refused."""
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
    """A model's number of layers, read from its configuration without loading its weights."""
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
    """A folder's absolute path, so that a trained model can find it. A hub name is unchanged."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and folder.is_dir() else name


def identity(name: str) -> str:
    """A model's part of a cache key. A folder's includes its files' stamps, as they may change."""
    folder = Path(name).expanduser()
    if not name or not folder.is_dir():
        return name
    files = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
    stamps = [(file, status.st_size, status.st_mtime_ns) for file, status in files]
    return hashlib.sha256(repr((folder.resolve(), stamps)).encode()).hexdigest()


@lru_cache(maxsize=4)
def _load(kind: str, name: str, identity: str, gpu: bool) -> Any:
    from engine.analysis.encoders.networks import NETWORKS, quietly

    try:
        with quietly():
            return NETWORKS[kind](name, gpu=gpu)
    except Exception as error:
        raise _unavailable(name, error) from error


def _unavailable(name: str, error: Exception) -> IsoglossError:
    """Explain a failure of the hub or a loader, whose many errors have no common base class."""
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
