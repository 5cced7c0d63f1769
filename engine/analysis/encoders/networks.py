"""Pretrained networks: Whisper's and the wav2vec2 family's layers, and CTC recognisers."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu

from engine.analysis.conditioning import RATE, STEP
from engine.analysis.encoders import wav2vec2
from engine.analysis.encoders.card import Card
from engine.analysis.encoders.cores import take_share
from engine.analysis.encoders.fetching import fetch_weights
from engine.analysis.encoders.network import STRIDE, Batch, Network, Output, finite_rows, unpadded
from engine.analysis.encoders.transcriber import WhisperNetwork
from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_PADDING = -1


class EncoderNetwork(Network):
    def __init__(self, name: str, revision: str | None, card: Card | None) -> None:
        model = fetch_weights(transformers.AutoModel, name, revision)
        self.whisper = model.config.model_type == "whisper"
        if not self.whisper and getattr(model.config, "inputs_to_logits_ratio", 0) != STRIDE:
            raise IsoglossError(
                f"it is a {model.config.model_type} model; use Whisper, or one of the wav2vec2 "
                "family (wav2vec2, XLS-R, MMS, HuBERT, WavLM)"
            )
        self.depth: int = model.config.num_hidden_layers
        self.ignores_padding = self.whisper or wav2vec2.ignores_padding(model.config)
        self.extractor_padding = "longest" if self.whisper else None
        super().__init__(model.encoder if self.whisper else model, name, revision, card)

    def __call__(self, samples: Array, layers: Sequence[int]) -> list[Array]:
        """The frames of one piece, as an array for each layer."""
        return np.hsplit(self.frames([samples], layers, ONE_CORE)[0], len(layers))

    def frames(self, pieces: Sequence[Array], layers: Sequence[int], device: Device) -> list[Array]:
        """For each piece of at most 30 s, (frames of 40 ms, layers × width) float16.

        Layers are counted from 1.
        """
        cores = device.free_threads
        rows = self.run(partial(self._layers, layers, cores), pieces, device, cores)
        return [row[: -(-len(piece) // STEP)] for row, piece in zip(rows, pieces, strict=True)]

    def _layers(self, layers: Sequence[int], cores: int, batch: Batch) -> Output:
        if self.whisper:
            states, counts = self._whisper(batch, max(layers), cores), (batch.lengths + 1) // 2
        else:
            output, padded_counts = wav2vec2.forward(self.model, batch, output_hidden_states=True)
            states = output.hidden_states
            width = torch.full_like(batch.lengths, states[0].shape[1])
            counts = width if padded_counts is None else padded_counts
        steps = -(-batch.most_samples // STEP)
        pairs = torch.cat([_pair_means(states[layer], counts, steps) for layer in layers], dim=2)
        return Output(pairs.clamp(-6e4, 6e4).half(), finite_rows(pairs))

    def _whisper(self, batch: Batch, depth: int, cores: int) -> list[torch.Tensor]:
        """Whisper's own forward pass would pad to 30 s and run every layer, needlessly."""
        state, mask = gelu(self.model.conv1(batch.inputs)), None
        if batch.padded:  # The next convolution must find zeros after a piece's end.
            inside = unpadded(batch.lengths, state.shape[2])
            state, mask = state * inside[:, None], inside[:, None, None, ::2].contiguous()
        state = gelu(self.model.conv2(state)).transpose(1, 2)
        states = [state.contiguous() + self.model.embed_positions.weight[: state.shape[1]]]
        for layer in self.model.layers[:depth]:
            if not self.card:
                take_share(cores)
            states.append(layer(states[-1], mask))
        return states


def _pair_means(state: torch.Tensor, counts: torch.Tensor, steps: int) -> torch.Tensor:
    """Average each pair of a row's 20 ms frames, and repeat its last until there are `steps`."""
    last = counts[:, None] - 1
    first = 2 * torch.minimum(torch.arange(steps, device=state.device), last // 2)
    rows = torch.arange(len(state), device=state.device)[:, None]
    return (state[rows, first].float() + state[rows, torch.minimum(first + 1, last)].float()) / 2


class CtcNetwork(Network):
    def __init__(self, name: str, revision: str | None, card: Card | None) -> None:
        model = fetch_weights(transformers.AutoModelForCTC, name, revision)
        self.ignores_padding = wav2vec2.ignores_padding(model.config)
        super().__init__(model, name, revision, card)

    def tokens(
        self, pieces: Sequence[Array], device: Device
    ) -> list[list[tuple[float, float, str]]]:
        """The start and end in seconds, and the number, of each token on each piece's best path."""
        paths = zip(self.run(self._best_path, pieces, device), pieces, strict=True)
        return [self._runs(path[path != _PADDING].tolist(), len(piece)) for path, piece in paths]

    def _best_path(self, batch: Batch) -> Output:
        output, counts = wav2vec2.forward(self.model, batch)
        best = output.logits.argmax(dim=-1)
        if counts is not None:
            best.masked_fill_(~unpadded(counts, best.shape[1]), _PADDING)
        return Output(best, finite_rows(output.logits))

    def _runs(self, best: list[int], samples: int) -> list[tuple[float, float, str]]:
        step, frame, tokens = samples / RATE / len(best), 0, []
        for token, run in groupby(best):
            first, frame = frame, frame + len(list(run))
            if token != self.model.config.pad_token_id:
                tokens.append((first * step, frame * step, str(token)))
        return tokens


NETWORKS = {"layers": EncoderNetwork, "ctc": CtcNetwork, "transcriber": WhisperNetwork}
