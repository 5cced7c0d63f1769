"""Runs a frozen model on pieces of audio: singly on the CPU, and in padded batches on a card."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
import transformers

from engine.analysis.conditioning import RATE
from engine.analysis.encoders.card import Card
from engine.analysis.encoders.cores import has_bfloat16, torch_threads, use_bfloat16
from engine.analysis.encoders.fetching import fetch
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import DeviceError

STRIDE = RATE // 50
"""The samples in one of a network's frames."""
_MIN_SAMPLES = RATE // 10
"""Shorter audio is padded, since the convolutions need this much."""
_MOST_BATCH_BYTES = 16 << 30
"""This keeps every tensor under the 2³¹ elements that cuDNN can index."""


class Batch(NamedTuple):
    inputs: torch.Tensor
    """A row for each piece, padded with zeros along the last axis."""
    lengths: torch.Tensor
    """(pieces,): each row's length before padding."""
    samples: torch.Tensor
    """(pieces,): the samples in each piece."""
    most_samples: int
    padded: bool


class Output(NamedTuple):
    values: torch.Tensor
    """A row for each piece."""
    finite: torch.Tensor
    """(pieces,): False where a number overflowed on the way."""


Forward: TypeAlias = Callable[[Batch], Output]


class _Piece(NamedTuple):
    number: int
    inputs: Array
    samples: int


def finite_rows(values: torch.Tensor) -> torch.Tensor:
    return values.isfinite().flatten(1).all(dim=1)


def unpadded(lengths: torch.Tensor, width: int) -> torch.Tensor:
    """(rows, width): True before each row's length."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


class Network:
    """A frozen model on a card or the CPU. It may be called from several threads."""

    ignores_padding = True
    """If not, only pieces of one length share a batch."""
    extractor_padding: str | None = None
    """In place of the feature extractor's default."""

    def __init__(self, model: Any, name: str, revision: str | None, card: Card | None) -> None:
        self.card, self.device = card, card.device if card else torch.device("cpu")
        self.revision = revision
        self.extractor = fetch(transformers.AutoFeatureExtractor, name, revision)
        weights = (
            tensor.detach().flatten()[:64].numpy().tobytes() for tensor in model.parameters()
        )
        self.fingerprint = hashlib.sha256(b"".join(sorted(weights))).hexdigest()[:16]
        self.model = model.eval().to(self.device)
        self.bfloat16 = not card and has_bfloat16()
        if self.bfloat16:
            use_bfloat16(self.model)

    def run(
        self, forward: Forward, pieces: Sequence[Array], device: Device, cores: int = 1
    ) -> list[Array]:
        """Each piece's row of `forward`. On the CPU, the pieces in progress share `cores`."""
        if not (card := self.card):
            return list(device.map(lambda samples: self._on_cpu(forward, samples, cores), pieces))
        inputs = device.map(self._inputs, pieces)
        waiting = [_Piece(k, array, len(pieces[k])) for k, array in enumerate(inputs)]
        rows: dict[int, Array] = {}
        with card.lock, torch.inference_mode():
            try:
                for half in (True, False):  # What overflows float16 is done again in float32.
                    with torch.autocast(card.device.type, torch.float16, half):
                        waiting = self._on_card(card, forward, waiting, rows)
            finally:
                card.release()
        return [rows[number] for number in range(len(pieces))]

    def _inputs(self, samples: Array, cores: int = 1) -> Array:
        """The extractor sees each piece alone, since it scales by the loudest or the mean frame."""
        samples = np.pad(samples, (0, max(0, _MIN_SAMPLES - len(samples))))
        options = {"padding": self.extractor_padding} if self.extractor_padding else {}
        with torch_threads(cores):
            extracted = self.extractor(samples, sampling_rate=RATE, return_tensors="np", **options)
        return np.asarray(extracted[self.extractor.model_input_names[0]][0])

    def _on_cpu(self, forward: Forward, samples: Array, cores: int) -> Array:
        batch = _batch([_Piece(0, self._inputs(samples, cores), len(samples))], torch.from_numpy)
        with (
            torch_threads(cores),
            torch.inference_mode(),
            torch.autocast("cpu", torch.bfloat16, self.bfloat16),
        ):
            return forward(batch).values[0].numpy()

    def _on_card(
        self, card: Card, forward: Forward, pieces: list[_Piece], rows: dict[int, Array]
    ) -> list[_Piece]:
        """Put each piece's row in `rows`, and return the pieces that overflowed."""
        waiting, overflowed = sorted(pieces, key=lambda piece: -piece.samples), []
        budget = min(card.free_bytes() // 2, _MOST_BATCH_BYTES) if waiting else 0
        while waiting:
            each = self._working_bytes(waiting[0])
            taken = [p for p in waiting[: max(1, budget // each)] if self._fits(p, waiting[0])]
            try:
                values, finite = map(card.download, forward(_batch(taken, card.upload)))
            except torch.OutOfMemoryError:
                if len(taken) == 1:
                    raise DeviceError(
                        f"The GPU ({card.name}) has too little free memory to encode "
                        f"{taken[0].samples / RATE:.0f} s of speech. Stop what else is using it, "
                        "choose a smaller model, or set ISOGLOSS_DEVICE=cpu."
                    ) from None
                budget = len(taken) // 2 * each
                continue
            rows |= {piece.number: row for piece, row in zip(taken, values, strict=True)}
            overflowed += [piece for piece, good in zip(taken, finite, strict=True) if not good]
            waiting = waiting[len(taken) :]
        return overflowed

    def _fits(self, piece: _Piece, longest: _Piece) -> bool:
        """Whether it may share a batch with the longest. No row is more than half padding."""
        if self.ignores_padding:
            return bool(2 * piece.inputs.shape[-1] >= longest.inputs.shape[-1])
        return piece.samples == longest.samples

    def _working_bytes(self, piece: _Piece) -> int:
        """A generous guess, in float32: every layer's states, attention and the convolutions."""
        config = self.model.config
        whisper = config.model_type == "whisper"
        frames = piece.inputs.shape[-1] // 2 if whisper else 1 + piece.samples // STRIDE
        cells = frames * config.hidden_size * (20 + config.num_hidden_layers)
        cells += 2 * config.num_attention_heads * frames**2
        if hasattr(config, "conv_dim"):
            cells += 4 * config.conv_dim[0] * piece.inputs.shape[-1] // config.conv_stride[0]
        return int(4 * cells)


def _batch(pieces: Sequence[_Piece], upload: Callable[[Array], torch.Tensor]) -> Batch:
    """The first piece is the longest."""
    inputs = np.zeros((len(pieces), *pieces[0].inputs.shape), np.float32)
    sizes = np.array([(piece.inputs.shape[-1], piece.samples) for piece in pieces], np.int64)
    for row, piece in zip(inputs, pieces, strict=True):
        row[..., : piece.inputs.shape[-1]] = piece.inputs
    lengths, samples = upload(sizes).unbind(dim=1)
    padded = bool(sizes[-1, 0] < sizes[0, 0])
    return Batch(upload(inputs), lengths, samples, pieces[0].samples, padded)
