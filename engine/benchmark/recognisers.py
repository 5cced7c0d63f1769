"""The case `recogniser`: a whole cross-validation, beside the usual recipe for an encoder.

That recipe runs the encoder through transformers, takes the mean of its frames, and fits a
scikit-learn classifier. This module needs the whole installation, unlike the other cases.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine.analysis.conditioning import RATE
from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import WINDOW_SECONDS, PinnedEncoder
from engine.benchmark.timing import Timing, difference
from engine.classifiers.linear import unit_length
from engine.compute.device import Device
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.progress import Progress, no_progress, part_of
from engine.corpus.recording import Corpus, Recording
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.formats.audio.decoding import resample
from engine.training.partitions import Partition, partitions
from engine.training.recipe import Recipe

PEER = "transformers"
_WINDOW = int(WINDOW_SECONDS * RATE)


class _UsualEncoder:
    """The model as transformers loads it: in float32, with Whisper's input padded to 30 s."""

    def __init__(self, encoder: PinnedEncoder, where: Any) -> None:
        import transformers

        from engine.analysis.encoders.fetching import fetch, fetch_weights, quietly

        with quietly():
            model = fetch_weights(transformers.AutoModel, encoder.model, encoder.revision)
            extractor = fetch(transformers.AutoFeatureExtractor, encoder.model, encoder.revision)
        self._model = (model.encoder if model.config.model_type == "whisper" else model).to(where)
        self._extractor, self._where, self._layer = extractor, where, encoder.layers[-1]

    def frames(self, samples: Array) -> Array:
        """(2, frames of 20 ms, width) for at most 30 s: from the last layer, and from ours."""
        import torch

        inputs = self._extractor(samples, sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            output = self._model(**inputs.to(self._where), output_hidden_states=True)
        states = torch.cat([output.last_hidden_state, output.hidden_states[self._layer]])
        return np.asarray(states[:, : -(-len(samples) * 50 // RATE)].cpu().numpy())

    def means(self, recording: Recording) -> Array:
        samples = _samples(recording)
        pieces = np.array_split(samples, -(-len(samples) // _WINDOW))
        return np.asarray(np.hstack([self.frames(piece) for piece in pieces]).mean(axis=1))


def recogniser(
    corpus: Corpus, recipe: Recipe, device: Device, progress: Progress = no_progress
) -> Timing:
    """Both sides start from an empty cache with their weights loaded, and get no text."""
    unread = tuple(replace(r, transcript=None, alignment=None) for r in corpus.recordings)
    corpus, recipe = replace(corpus, recordings=unread), replace(recipe, sweep=())
    encoder = recipe.sections["encoder"].pinned(device)
    network = loading.load("layers", encoder.model, device)
    with TemporaryDirectory() as cache:
        runtime, start = Runtime(device, Path(cache)), time.perf_counter()
        results, _ = evaluate(
            corpus, recipe, seed=0, runtime=runtime, progress=part_of(progress, 0, 2)
        )
        seconds = time.perf_counter() - start

    usual = _UsualEncoder(encoder, network.device)
    folds, start = partitions(corpus, recipe.protocol, 0), time.perf_counter()
    recordings = list(dict.fromkeys(r for fold in folds for r in (*fold.train, *fold.test)))
    means = {}
    for done, recording in enumerate(recordings):
        part_of(progress, 1, 2)(f"Encoding through {PEER}", done / len(recordings))
        means[recording] = usual.means(recording)
    last_layer = _accuracy({r: layers[0] for r, layers in means.items()}, folds)
    peer_seconds = time.perf_counter() - start
    our_layer = _accuracy({r: layers[1] for r, layers in means.items()}, folds)

    samples = np.resize(_samples(recordings[0]), _WINDOW)
    (ours,), theirs = network(samples, encoder.layers[-1:]), usual.frames(samples)[1]
    pairs = len(theirs) // 2
    ours, theirs = ours[:pairs].astype(float), (theirs[: 2 * pairs : 2] + theirs[1::2]) / 2
    speech = "synthetic speech" if corpus.synthetic else "speech"
    return Timing(
        work=f"{recipe.name} with {encoder.model}, on {len(corpus.recordings):,} recordings of "
        f"{speech} in {len(folds)} folds",
        seconds=seconds,
        peers={PEER: peer_seconds},
        accuracies={
            "isogloss": results.best_system.accuracy,
            PEER: last_layer,
            f"{PEER} at layer {encoder.layers[-1]}": our_layer,
        },
        real_time=results.corpus.seconds / seconds,
        reference=f"the frames that {PEER} gives for 30 s",
        differences={"isogloss": difference(unit_length(ours), unit_length(theirs))},
        tolerance=0.1,
    )


def _samples(recording: Recording) -> Array:
    return resample(load_audio(recording), RATE).samples


def _accuracy(vectors: dict[Recording, Array], folds: Sequence[Partition]) -> float:
    right: list[bool] = []
    for fold in folds:
        classifier = make_pipeline(
            StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
        )
        classifier.fit([vectors[r] for r in fold.train], [r.label for r in fold.train])
        answers = classifier.predict([vectors[r] for r in fold.test])
        right += [answer == r.label for answer, r in zip(answers, fold.test, strict=True)]
    return float(np.mean(right))
