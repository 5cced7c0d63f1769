"""Finding a pretrained model by name or folder, and loading it once."""

import hashlib
import re
import threading
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from engine.compute.device import Device
from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.analysis.encoders.card import Card

NetworkKind: TypeAlias = Literal["layers", "ctc", "transcriber"]

_DEPTHS = {"openai/whisper-small": 12, "facebook/wav2vec2-base-960h": 12}
"""The default models' layers, so that a recipe is checked without torch or the hub."""
_loading = threading.Lock()


def require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise IsoglossError(
            "It needs the neural extra: run `make neural` in Isogloss's folder. That adds "
            "the systems built on a pretrained encoder, which are by far the most accurate."
        )


def load(
    kind: NetworkKind,
    name: str,
    device: Device,
    fingerprint: str | None = None,
    revision: str | None = None,
) -> Any:
    """Load a network, by default at the hub revision that was downloaded last.

    If a fingerprint is given, weights that do not match it are refused.
    """
    if revision and not re.fullmatch("[0-9a-f]{40}", revision):
        raise IsoglossError(f"{revision!r:.60} is not a revision of {name}.")
    card = _card(device)
    with _loading:
        at = partial(_load, kind, resolved(name), identity(name), card)
        try:
            network = at(revision or _current_revision(resolved(name)))
        except IsoglossError:
            if not revision:
                raise
            network = at(_current_revision(resolved(name)))  # It may have the same weights.
    if fingerprint not in (None, network.fingerprint):
        remedy = f"Download its revision {revision}" if revision else "Put those back"
        raise IsoglossError(
            f"{name} no longer has the weights that this model was trained with. {remedy}, "
            "or train again."
        )
    return network


def precision(device: Device) -> str:
    """The type in which networks compute their products on this device."""
    if on_card(device):
        return "float16"
    from engine.analysis.encoders.cores import has_bfloat16

    return "bfloat16" if has_bfloat16() else "float32"


def on_card(device: Device) -> bool:
    return _card(device) is not None


def _card(device: Device) -> "Card | None":
    require_extra()
    from engine.analysis.encoders.card import card_for

    return card_for(device)


def depth(name: str) -> int:
    """A model's number of layers, read from its configuration without loading its weights."""
    require_extra()
    if (name := resolved(name)) in _DEPTHS:
        return _DEPTHS[name]
    from transformers import AutoConfig

    from engine.analysis.encoders.fetching import fetch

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


def _current_revision(name: str) -> str | None:
    """The hub's commit for a name. A folder has none."""
    from transformers.utils.hub import cached_file

    from engine.analysis.encoders.fetching import downloaded_first

    if Path(name).is_dir():
        return None
    try:
        return Path(downloaded_first(cached_file, name, "config.json")).parent.name
    except Exception as error:
        raise _unavailable(name, error) from error


@lru_cache(maxsize=4)
def _load(kind: str, name: str, identity: str, card: "Card | None", revision: str | None) -> Any:
    from engine.analysis.encoders.fetching import quietly
    from engine.analysis.encoders.networks import NETWORKS

    try:
        with quietly():
            return NETWORKS[kind](name, revision, card)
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
