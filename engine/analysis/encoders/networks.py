"""Pretrained networks: Whisper's and the wav2vec2 family's layers, and their speech recognisers."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import avg_pool1d, gelu, scaled_dot_product_attention

from engine.analysis.conditioning import RATE
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

# On a CPU, PyTorch keeps kernels for each length of audio that it meets, about 7 MB a length.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(32 * (os.cpu_count() or 1)))
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")

_MIN_SAMPLES = RATE // 10
"""Shorter audio is padded, since the convolutions need this much."""
_STRIDE = RATE // 50

_threads_lock = threading.Lock()
_user_threads: list[int] = []
_TOKENS_A_SECOND = 7
_ATTENTION = "isogloss_blocks"
_QUERIES = 256
"""The scores of this many queries against 30 s of keys fit in a core's cache."""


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


def uses_bfloat16(*, gpu: bool) -> bool:
    """Where the processor has bfloat16, products in it are three times as quick."""
    return not (gpu and torch.cuda.is_available()) and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _torch_threads(cores: int) -> Iterator[None]:
    """Give PyTorch a share of the cores, and then restore the user's thread count.

    A new thread inherits the count that was set last, which may be ours. So a caller that
    overlaps another restores the count that the other one found.
    """
    with _threads_lock:
        current = torch.get_num_threads()
        _user_threads.append(_user_threads[0] if _user_threads else current)
        _take_share(cores)
    try:
        yield
    finally:
        with _threads_lock:
            torch.set_num_threads(_user_threads.pop())


def _take_share(cores: int) -> None:
    """Divide the cores among the calls that are running now."""
    if (share := max(1, cores // len(_user_threads))) != torch.get_num_threads():
        torch.set_num_threads(share)


class Network:
    """A frozen model on a device. It may be called from several threads."""

    def __init__(self, model: Any, name: str, revision: str | None, *, gpu: bool) -> None:
        self.device = torch.device("cuda" if gpu and torch.cuda.is_available() else "cpu")
        self.revision = revision
        self.extractor = fetch(transformers.AutoFeatureExtractor, name, revision)
        weights = (
            tensor.detach().flatten()[:64].numpy().tobytes() for tensor in model.parameters()
        )
        self.fingerprint = hashlib.sha256(b"".join(sorted(weights))).hexdigest()[:16]
        self.model = model.eval().to(self.device)
        self.bfloat16 = uses_bfloat16(gpu=gpu)
        if self.bfloat16:  # The sums between layers stay in float32.
            for module in self.model.modules():
                if isinstance(module, torch.nn.Linear):
                    module.weight = torch.nn.Parameter(module.weight.bfloat16(), False)
            for weights in self.model.parameters():
                if weights.dtype == torch.float32:
                    weights.data = weights.data.clone()  # Otherwise the whole file stays mapped.
            if model.config.model_type == "whisper":
                model.set_attn_implementation(_ATTENTION)

    @contextmanager
    def running(self, cores: int = 1) -> Iterator[None]:
        with (
            _torch_threads(cores),
            torch.inference_mode(),
            torch.autocast("cpu", torch.bfloat16, self.bfloat16),
        ):
            yield

    def inputs(self, samples: Array, **options: Any) -> torch.Tensor:
        samples = np.pad(samples, (0, max(0, _MIN_SAMPLES - len(samples))))
        extracted = self.extractor(samples, sampling_rate=RATE, return_tensors="pt", **options)
        return torch.as_tensor(extracted[self.extractor.model_input_names[0]]).to(self.device)


class EncoderNetwork(Network):
    def __init__(self, name: str, revision: str | None, *, gpu: bool) -> None:
        model = fetch_weights(transformers.AutoModel, name, revision)
        self.whisper = model.config.model_type == "whisper"
        if not self.whisper and getattr(model.config, "inputs_to_logits_ratio", 0) != _STRIDE:
            raise IsoglossError(
                f"it is a {model.config.model_type} model; use Whisper, or one of the wav2vec2 "
                "family (wav2vec2, XLS-R, MMS, HuBERT, WavLM)"
            )
        self.depth: int = model.config.num_hidden_layers
        super().__init__(model.encoder if self.whisper else model, name, revision, gpu=gpu)

    def __call__(self, samples: Array, layers: Sequence[int], cores: int = 1) -> list[Array]:
        """Encode at most 30 s: (frames of 40 ms, width) float16 for each layer, counted from 1."""
        with self.running(cores):
            if self.whisper:
                states = self._whisper(samples, max(layers), cores)
            else:
                states = self.model(self.inputs(samples), output_hidden_states=True).hidden_states
            count = -(-len(samples) // (2 * _STRIDE))
            return [_pair_means(states[layer], count) for layer in layers]

    def _whisper(self, samples: Array, depth: int, cores: int) -> list[torch.Tensor]:
        """Whisper's own forward pass would pad to 30 s and run every layer, needlessly."""
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples, padding="longest")
        state = gelu(self.model.conv2(gelu(self.model.conv1(spectra)))).transpose(1, 2)
        states = [state.contiguous() + self.model.embed_positions.weight[: state.shape[1]]]
        for layer in self.model.layers[:depth]:
            _take_share(cores)
            states.append(layer(states[-1], None))
        return states


def _pair_means(state: torch.Tensor, count: int) -> Array:
    """Average each pair of 20 ms frames, and repeat the last until there are `count`."""
    pairs = avg_pool1d(state[0].float().T, 2, ceil_mode=True).T.clamp(-6e4, 6e4)
    return pairs.half().cpu().numpy()[np.minimum(np.arange(count), len(pairs) - 1)]


class CtcNetwork(Network):
    def __init__(self, name: str, revision: str | None, *, gpu: bool) -> None:
        model = fetch_weights(transformers.AutoModelForCTC, name, revision)
        super().__init__(model, name, revision, gpu=gpu)

    def __call__(self, samples: Array) -> list[tuple[float, float, str]]:
        """The start and end in seconds, and the number, of each token on the best path."""
        with self.running():
            best = self.model(self.inputs(samples)).logits[0].argmax(dim=-1).tolist()
        step, frame, tokens = len(samples) / RATE / len(best), 0, []
        for token, run in groupby(best):
            first, frame = frame, frame + len(list(run))
            if token != self.model.config.pad_token_id:
                tokens.append((first * step, frame * step, str(token)))
        return tokens


class WhisperNetwork(Network):
    def __init__(self, name: str, revision: str | None, *, gpu: bool) -> None:
        model = fetch_weights(transformers.AutoModelForSpeechSeq2Seq, name, revision)
        if model.config.model_type != "whisper":
            raise IsoglossError(f"it is a {model.config.model_type} model, and not Whisper")
        super().__init__(model, name, revision, gpu=gpu)
        # A copy that was downloaded as an encoder lacks these files, and loads without complaint.
        self.settings = fetch(transformers.GenerationConfig, name, revision)
        self.tokeniser = fetch(transformers.AutoTokenizer, name, revision)
        if len(self.tokeniser) <= self.settings.eos_token_id:
            self.tokeniser = transformers.AutoTokenizer.from_pretrained(
                name, revision=revision or "main", trust_remote_code=False
            )
        if len(self.tokeniser) <= self.settings.eos_token_id:
            raise IsoglossError("its tokeniser's files are missing")
        self.languages: dict[str, int] = getattr(self.settings, "lang_to_id", None) or {}

    def is_english(self, samples: Array) -> bool:
        """Identify the language of at most 30 s. An English-only model always says yes."""
        if not self.languages:
            return True
        with self.running():
            start = [self.settings.decoder_start_token_id]
            logits = self._step(start, self._encode(samples), None).logits[0, -1]
            return bool(max(self.languages, key=lambda x: logits[self.languages[x]]) == "<|en|>")

    def __call__(self, samples: Array) -> str:
        """Transcribe at most 30 s as English, by greedy decoding.

        It does not call `generate`, whose shared settings are not safe between threads.
        """
        settings = self.settings
        english = self.languages.get("<|en|>")
        task = [english, settings.task_to_id["transcribe"]] if english else []
        next_tokens = [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]
        text_tokens: list[int] = []
        with self.running():
            encoded, past = self._encode(samples), None
            for _ in range(5 + int(_TOKENS_A_SECOND * len(samples) / RATE)):
                output = self._step(next_tokens, encoded, past)
                logits = output.logits[0, -1, : settings.eos_token_id + 1].float()
                banned = [token for token in settings.suppress_tokens or () if token < len(logits)]
                logits[banned] = -torch.inf
                next_tokens, past = [int(logits.argmax())], output.cache
                if next_tokens == [settings.eos_token_id]:
                    break
                text_tokens += next_tokens
        return str(self.tokeniser.decode(text_tokens, clean_up_tokenization_spaces=False)).strip()

    def _encode(self, samples: Array) -> Any:
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples)
        return self.model.get_encoder()(spectra)

    def _step(self, tokens: list[int], encoded: Any, past: Any) -> Any:
        ids = torch.tensor([tokens], device=self.device)
        return self.model(
            decoder_input_ids=ids, encoder_outputs=encoded, cache=past, use_cache=True
        )


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **__: Any
) -> tuple[torch.Tensor, None]:
    """Whisper's attention for a CPU with bfloat16, where PyTorch's fused kernel is slow.

    Each tensor is (1, heads, frames, width), with no padding. The query is already scaled.
    """
    if module.is_causal and query.shape[2] > 1:
        mixed = scaled_dot_product_attention(query, key, value, is_causal=True, scale=1.0)
    elif query.shape[2] <= _QUERIES:
        mixed = _mix(query, key, value)
    else:
        heads = zip(query[0], key[0], value[0], strict=True)
        blocks = [_mix(block, k, v) for q, k, v in heads for block in torch.split(q, _QUERIES)]
        mixed = torch.cat(blocks).view(query.shape)
    return mixed.transpose(1, 2), None


def _mix(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return (query @ key.mT).softmax(dim=-1) @ value


NETWORKS = {"layers": EncoderNetwork, "ctc": CtcNetwork, "transcriber": WhisperNetwork}
transformers.AttentionInterface.register(_ATTENTION, _attend)
