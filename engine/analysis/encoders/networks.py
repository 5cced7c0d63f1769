"""The hidden layers of Whisper and of the wav2vec2 family."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import avg_pool1d, gelu

from engine.analysis.conditioning import RATE
from engine.analysis.encoders import attention
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_MIN_SAMPLES = RATE // 10
"""In samples. Shorter audio is padded, since the convolutions need this much."""
_STRIDE = RATE // 50

_threads_lock = threading.Lock()
_user_threads: list[int] = []


def fetch(kind: Any, name: str, **options: Any) -> Any:
    """Prefer a downloaded copy, so that the hub can neither change the model nor stall the run."""
    options["trust_remote_code"] = False
    try:
        return kind.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        return kind.from_pretrained(name, **options)


def fetch_weights(kind: Any, name: str) -> Any:
    """Load weights only from safetensors, since the other formats are pickles."""
    model, report = fetch(
        kind, name, dtype=torch.float32, use_safetensors=True, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
        raise IsoglossError(f"it is not that kind of model, having no weights for {missing[0]}")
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


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Keep PyTorch to the calling thread, and then restore the user's thread count.

    A new thread inherits the count that was set last, which may be our 1. So a caller that
    overlaps another restores the count that the other one found.
    """
    with _threads_lock:
        current = torch.get_num_threads()
        _user_threads.append(_user_threads[0] if _user_threads else current)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _threads_lock:
            torch.set_num_threads(_user_threads.pop())


class Network:
    """A frozen model on a device. It may be called from several threads."""

    def __init__(self, model: Any, name: str, *, gpu: bool) -> None:
        self.device = torch.device("cuda" if gpu and torch.cuda.is_available() else "cpu")
        self.extractor = fetch(transformers.AutoFeatureExtractor, name)
        weights = (
            tensor.detach().flatten()[:64].numpy().tobytes() for tensor in model.parameters()
        )
        self.fingerprint = hashlib.sha256(b"".join(sorted(weights))).hexdigest()[:16]
        self.model = model.eval().to(self.device)
        # Where the processor has bfloat16, products in it are three times as quick. The sums
        # between layers stay in float32.
        self.bfloat16 = self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        if self.bfloat16:
            for module in self.model.modules():
                if isinstance(module, torch.nn.Linear):
                    module.weight = torch.nn.Parameter(module.weight.bfloat16(), False)
            if model.config.model_type == "whisper":
                model.set_attn_implementation(attention.NAME)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Recordings are spread over the cores, so each one uses a single thread."""
        with (
            _one_torch_thread(),
            torch.inference_mode(),
            torch.autocast("cpu", torch.bfloat16, self.bfloat16),
        ):
            yield

    def inputs(self, samples: Array, **options: Any) -> torch.Tensor:
        samples = np.pad(samples, (0, max(0, _MIN_SAMPLES - len(samples))))
        extracted = self.extractor(samples, sampling_rate=RATE, return_tensors="pt", **options)
        return torch.as_tensor(extracted[self.extractor.model_input_names[0]]).to(self.device)


class EncoderNetwork(Network):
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
        """Encode at most 30 s: (frames of 40 ms, width) float16 for each layer, counted from 1."""
        with self.running():
            if self.whisper:
                states = self._whisper(samples, max(layers))
            else:
                states = self.model(self.inputs(samples), output_hidden_states=True).hidden_states
            count = -(-len(samples) // (2 * _STRIDE))
            return [_pair_means(states[layer], count) for layer in layers]

    def _whisper(self, samples: Array, depth: int) -> list[torch.Tensor]:
        """Whisper's own forward pass would pad to 30 s and run every layer, needlessly."""
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples, padding="longest")
        state = gelu(self.model.conv2(gelu(self.model.conv1(spectra)))).transpose(1, 2)
        states = [state.contiguous() + self.model.embed_positions.weight[: state.shape[1]]]
        for layer in self.model.layers[:depth]:
            states.append(layer(states[-1], None))
        return states


def _pair_means(state: torch.Tensor, count: int) -> Array:
    """Average each pair of 20 ms frames, and repeat the last until there are `count`."""
    pairs = avg_pool1d(state[0].float().T, 2, ceil_mode=True).T.clamp(-6e4, 6e4)
    return pairs.half().cpu().numpy()[np.minimum(np.arange(count), len(pairs) - 1)]
