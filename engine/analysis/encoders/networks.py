"""The hidden layers of Whisper and of the wav2vec2 family."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import avg_pool1d, gelu

from engine.analysis.conditioning import RATE
from engine.analysis.encoders import attention
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

SHORTEST = RATE // 10
"""Samples. Less is padded, since the first layers need some."""
_STRIDE = RATE // 50


def fetch(kind: Any, name: str, **options: Any) -> Any:
    """A copy that is already here is used without asking the hub, so it cannot change or stall."""
    options["trust_remote_code"] = False
    try:
        return kind.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        return kind.from_pretrained(name, **options)


def fetch_weights(kind: Any, name: str) -> Any:
    """Only from safetensors, since other formats are pickles."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model, found = fetch(
        kind, name, dtype=torch.float32, use_safetensors=True, output_loading_info=True
    )
    if missing := sorted(key for key in found["missing_keys"] if "masked_spec" not in key):
        raise IsoglossError(f"it is not that kind of model, having no weights for {missing[0]}")
    return model


class Network:
    """A frozen model on a device. It may be called from several threads."""

    def __init__(self, model: Any, name: str, *, gpu: bool) -> None:
        self.device = torch.device("cuda" if gpu and torch.cuda.is_available() else "cpu")
        self.extractor = fetch(transformers.AutoFeatureExtractor, name)
        weights = (one.detach().flatten()[:64].numpy().tobytes() for one in model.parameters())
        self.fingerprint = hashlib.sha256(b"".join(sorted(weights))).hexdigest()[:16]
        self.model = model.eval().to(self.device)
        # Where the processor has bfloat16, products in it are three times as quick. The sums
        # between layers stay in float32.
        self.halved = self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        if self.halved:
            for module in self.model.modules():
                if isinstance(module, torch.nn.Linear):
                    module.weight = torch.nn.Parameter(module.weight.bfloat16(), False)
            if model.config.model_type == "whisper":
                model.set_attn_implementation(attention.NAME)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Recordings are spread over the cores, so each one keeps to its own."""
        torch.set_num_threads(1)
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, self.halved):
            yield

    def inputs(self, samples: Array, **options: Any) -> torch.Tensor:
        samples = np.pad(samples, (0, max(0, SHORTEST - len(samples))))
        found = self.extractor(samples, sampling_rate=RATE, return_tensors="pt", **options)
        return torch.as_tensor(found[self.extractor.model_input_names[0]]).to(self.device)


class Layers(Network):
    def __init__(self, name: str, *, gpu: bool) -> None:
        model = fetch_weights(transformers.AutoModel, name)
        self.whisper = model.config.model_type == "whisper"
        if not self.whisper and getattr(model.config, "inputs_to_logits_ratio", 0) != _STRIDE:
            raise IsoglossError(
                f"it is a {model.config.model_type} model; use Whisper, or one of the wav2vec2 "
                "family (wav2vec2, XLS-R, MMS, HuBERT, WavLM)"
            )
        self.depth: int = model.config.num_hidden_layers
        super().__init__(model.encoder if self.whisper else model, name, gpu=gpu)

    def __call__(self, samples: Array, layers: Sequence[int]) -> list[Array]:
        """For each layer, counted from 1, (frames of 40 ms, width) float16. At most 30 s."""
        with self.running():
            if self.whisper:
                states = self._whisper(samples, max(layers))
            else:
                states = self.model(self.inputs(samples), output_hidden_states=True).hidden_states
            count = -(-len(samples) // (2 * _STRIDE))
            return [_coarse(states[layer], count) for layer in layers]

    def _whisper(self, samples: Array, depth: int) -> list[torch.Tensor]:
        """Its own forward pass pads to 30 s and runs every layer; neither is needed."""
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples, padding="longest")
        state = gelu(self.model.conv2(gelu(self.model.conv1(spectra)))).transpose(1, 2)
        states = [state.contiguous() + self.model.embed_positions.weight[: state.shape[1]]]
        for layer in self.model.layers[:depth]:
            states.append(layer(states[-1], None))
        return states


def _coarse(state: torch.Tensor, count: int) -> Array:
    """The mean of each two frames, with the last repeated to make up the count."""
    pairs = avg_pool1d(state[0].float().T, 2, ceil_mode=True).T.clamp(-6e4, 6e4)
    return pairs.half().cpu().numpy()[np.minimum(np.arange(count), len(pairs) - 1)]
