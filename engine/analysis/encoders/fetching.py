"""Reading a model's files from a folder, the download cache or the hub."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import transformers

from engine.core.errors import IsoglossError


def downloaded_first(read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Prefer a downloaded copy, so that the hub can neither change the model nor stall the run."""
    try:
        return read(*arguments, local_files_only=True, **options)
    except OSError:
        return read(*arguments, **options)


def fetch(kind: Any, name: str, revision: str | None = None, **options: Any) -> Any:
    options |= {"revision": revision or "main", "trust_remote_code": False}
    return downloaded_first(kind.from_pretrained, name, **options)


def fetch_weights(kind: Any, name: str, revision: str | None) -> Any:
    """Load weights only from safetensors, since the other formats are pickles."""
    model, report = fetch(
        kind, name, revision, dtype=torch.float32, use_safetensors=True, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
        raise IsoglossError(f"it is not that kind of model, having no weights for {missing[0]}")
    # Only training uses these. Left as they were made, they would change the fingerprint each time.
    for key in report["missing_keys"]:
        torch.nn.init.zeros_(model.get_parameter(key))
    return model


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' warnings and progress bars, and then restore the user's settings."""
    logging: Any = transformers.logging
    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield
