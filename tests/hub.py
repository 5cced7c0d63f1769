"""Whether a pretrained model can be had, found without the loader that the tests are to check."""

from functools import cache

import pytest

TINY = "openai/whisper-tiny"
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


@cache
def download_failure(name):
    """Why the model is neither here nor to be had from the hub, or None."""
    hub = pytest.importorskip("huggingface_hub", reason="needs the neural extra")
    import httpx

    try:
        for file in _FILES:
            if not isinstance(hub.try_to_load_from_cache(name, file), str):
                hub.hf_hub_download(name, file)
    except (hub.errors.LocalEntryNotFoundError, httpx.HTTPError) as error:
        return f"{name} cannot be downloaded: {str(error).splitlines()[0]}"
    return None
