"""Whisper's attention for a CPU with bfloat16, where PyTorch's fused kernel is slow."""

from typing import Any

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

NAME = "isogloss_blocks"
_QUERIES = 256
"""The scores of this many queries against 30 s of keys fit in a core's cache."""


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **__: Any
) -> tuple[torch.Tensor, None]:
    """Each tensor is (1, heads, frames, width), with no padding. The query is already scaled."""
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


transformers.AttentionInterface.register(NAME, _attend)
