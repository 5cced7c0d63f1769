"""Running the wav2vec2 family on a padded batch, so that the padding changes no frame."""

from typing import Any

import torch

from engine.analysis.encoders.network import Batch, unpadded

_MASKED_TYPES = {"wav2vec2", "hubert", "wavlm", "unispeech", "unispeech-sat"}


def ignores_padding(config: Any) -> bool:
    """Other designs convolve over time in layers that the attention mask does not reach."""
    leaks = getattr(config, "add_adapter", False) or getattr(config, "conv_pos_batch_norm", False)
    return config.model_type in _MASKED_TYPES and not leaks


def forward(model: Any, batch: Batch, **options: Any) -> tuple[Any, torch.Tensor | None]:
    """The model's output, and each piece's number of frames if the batch is padded."""
    if not batch.padded:
        return model(batch.inputs, **options), None
    frames, counts = batch.lengths, []
    for kernel, stride in zip(model.config.conv_kernel, model.config.conv_stride, strict=True):
        counts.append(frames := (frames - kernel) // stride + 1)
    mask = unpadded(batch.lengths, batch.inputs.shape[1]).long()
    first = model.base_model.feature_extractor.conv_layers[0]
    norm = first.layer_norm
    if isinstance(norm, torch.nn.GroupNorm):  # Only a card pads, and it runs one batch at a time.
        first.layer_norm = _UnpaddedNorm(norm, counts[0])
    try:
        return model(batch.inputs, attention_mask=mask, **options), frames
    finally:
        first.layer_norm = norm


class _UnpaddedNorm(torch.nn.Module):
    """The base models normalise each channel over all time. This leaves out the padding."""

    def __init__(self, norm: torch.nn.GroupNorm, lengths: torch.Tensor) -> None:
        super().__init__()
        self.norm, self.lengths = norm, lengths

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        mask, counts = unpadded(self.lengths, state.shape[2])[:, None], self.lengths[:, None, None]
        state = state.float() * mask
        state.sub_(state.sum(dim=2, keepdim=True) / counts).mul_(mask)
        variance = state.square().sum(dim=2, keepdim=True) / counts
        scale = self.norm.weight[:, None] * torch.rsqrt(variance + self.norm.eps)
        return state.mul_(scale).add_(self.norm.bias[:, None])
