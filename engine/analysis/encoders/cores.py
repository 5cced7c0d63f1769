"""PyTorch on a CPU: its share of the cores, its number type and its attention."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

# On a CPU, PyTorch keeps kernels for each length of audio that it meets, about 7 MB a length.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(32 * (os.cpu_count() or 1)))
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")

_ATTENTION = "isogloss_blocks"
_QUERIES = 256
"""The scores of this many queries against 30 s of keys fit in a core's cache."""

_threads_lock = threading.Lock()
_user_threads: list[int] = []


def has_bfloat16() -> bool:
    """Where the processor has bfloat16, products in it are three times as quick."""
    return torch.cpu._is_avx512_bf16_supported()


def use_bfloat16(model: Any) -> None:
    """Prepare a model for autocast. The sums between its layers stay in float32.

    So do convolutions of the waveform, whose quiet high frequencies would be lost in rounding.
    """
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.weight = torch.nn.Parameter(module.weight.bfloat16(), False)
    for weights in model.parameters():
        if weights.dtype == torch.float32:
            weights.data = weights.data.clone()  # Otherwise the whole file stays mapped.
    if model.config.model_type == "whisper":
        model.set_attn_implementation(_ATTENTION)
    elif convolutions := getattr(model.base_model, "feature_extractor", None):
        convolutions.forward = partial(_in_float32, convolutions.forward)


def _in_float32(forward: Callable[..., torch.Tensor], samples: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", enabled=False):
        return forward(samples)


@contextmanager
def torch_threads(cores: int) -> Iterator[None]:
    """Give PyTorch a share of the cores, and then restore the user's thread count.

    A new thread inherits the count that was set last, which may be ours. So a caller that
    overlaps another restores the count that the other one found.
    """
    with _threads_lock:
        current = torch.get_num_threads()
        _user_threads.append(_user_threads[0] if _user_threads else current)
        take_share(cores)
    try:
        yield
    finally:
        with _threads_lock:
            torch.set_num_threads(_user_threads.pop())


def take_share(cores: int) -> None:
    """Divide the cores among the calls that are running now."""
    if (share := max(1, cores // len(_user_threads))) != torch.get_num_threads():
        torch.set_num_threads(share)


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


transformers.AttentionInterface.register(_ATTENTION, _attend)
