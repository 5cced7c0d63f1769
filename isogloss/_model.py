"""`train` and `load_model`, the model that they return, and its predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from engine.core.audio import Audio
from engine.formats.audio.arrays import audio_from_array
from engine.formats.audio.decoding import decode
from engine.hardware.settings import EngineSettings
from engine.operations.train import prepare_model_path, refuse_sweep, training_notes
from engine.reports.classification import classification_html, classification_text
from engine.training import trainer
from engine.training.model import Model, ModelAnswer
from engine.training.model_map import MappedSpeaker, speaker_names
from isogloss._arguments import (
    PathArgument,
    ProgressArgument,
    as_integer,
    as_labels,
    as_path,
    as_text,
    explaining_errors,
)
from isogloss._computing import CorpusArgument, RecipeArgument, as_recipe, computing


class Prediction(ModelAnswer):
    """Which label some speech resembles, if all the labels were equally likely beforehand.

    Attributes:
        label: The most probable label.
        probabilities: Each label's probability.
        flags: Reasons for caution, such as "very short" and "unfamiliar speech".
        familiarity: From 0 to 1, the share of held-out training speakers who were less familiar.
        model_name: The name of the model's file or, if it was not loaded from one, of its recipe.
        held_out_accuracy: The model's accuracy on training speakers who were held out.
        systems: The probabilities from each system and fusion that could answer.
        explanation: With `explain=True`, what the answer rests on, from the systems that can say.
        synthetic: Whether the model was trained on synthetic speech.
        map: The speech's `x` and `y` on the model's `map`, and its nearest `neighbours` there.
            None if the model has no map.
    """

    def __repr__(self) -> str:
        return classification_text(self, "Prediction")

    def _repr_html_(self) -> str:
        return classification_html(self)


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """A trained and calibrated recogniser, from `train` or `load_model`."""

    _model: Model
    _name: str | None = None
    _speakers: Mapping[str, str] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return list(self._model.labels)

    @property
    def systems(self) -> list[str]:
        """The systems that it fuses."""
        return list(self._model.scorers)

    @property
    def synthetic(self) -> bool:
        """Whether it was trained on synthetic speech."""
        return self._model.synthetic

    @property
    def notes(self) -> list[str]:
        """Which systems were left out and why, and what else was assumed in training."""
        return training_notes(self._model)

    @property
    def map(self) -> pd.DataFrame:
        """The `speaker`, `label`, `x`, `y` and `fingerprint` of each of its held-out speakers.

        A loaded model names nobody until `with_speakers`. A model of format 1 has no rows.
        """
        points = self._model.map.points(self.labels) if self._model.map else []
        rows = [vars(point.named(self._speakers)) for point in points]
        return pd.DataFrame(rows, columns=[column.name for column in fields(MappedSpeaker)])

    @explaining_errors()
    def with_speakers(self, corpus: CorpusArgument) -> "TrainedModel":
        """The same model, naming the speakers on its map whose audio is in this corpus.

        A model file holds no names, and saving this one adds none.
        """
        with computing(corpus, None, False, training=False) as (loaded, _, _):
            return replace(self, _speakers=speaker_names(loaded.recordings))

    def save(self, path: PathArgument) -> None:
        """Write a model file. It replaces an earlier model, but no other kind of file."""
        file = as_path(path, "path")
        prepare_model_path(file)
        self._model.save(file)

    def classify(
        self,
        audio: PathArgument | tuple[ArrayLike, float],
        *,
        transcript: str | None = None,
        labels: Iterable[str] | None = None,
        explain: bool = False,
    ) -> Prediction:
        """Say which label some speech resembles. Nothing is cached or kept.

        Args:
            audio: An audio file, or `(samples, rate)`. The samples are integers or floats, with the
                shape (samples,), (samples, channels) or (channels, samples).
            transcript: The words that are spoken, for the systems that use text.
            labels: Choose only among these of the model's labels.
            explain: Also work out what the answer rests on.
        """
        classification = self._model.classify(
            _as_audio(audio),
            runtime=EngineSettings().runtime(cache=False),
            transcript=as_text(transcript, "transcript"),
            labels=as_labels(labels),
            explain=explain,
            name=self._name,
        )
        return Prediction(**vars(classification.named(self._speakers)))

    def __repr__(self) -> str:
        speech = " of synthetic speech" if self.synthetic else ""
        summary = f"<Model{speech}: systems {self.systems}, labels {self.labels}>"
        return "\n".join([summary, *self.notes])


@explaining_errors()
def train(
    corpus: CorpusArgument,
    recipe: RecipeArgument | None = None,
    *,
    seed: int = 0,
    systems: Mapping[str, object] | None = None,
    scheduler: str | None = None,
    progress: ProgressArgument = True,
) -> TrainedModel:
    """Train and calibrate a model on a corpus, leaving out any test split.

    The arguments are those of `evaluate`. A model that holds your own `systems` can classify, but
    cannot be saved.
    """
    chosen, seed = as_recipe(recipe, systems), as_integer(seed, "seed")
    refuse_sweep(chosen)
    with computing(corpus, scheduler, progress, training=True) as (recordings, runtime, bar):
        model = trainer.train(recordings, chosen, seed=seed, runtime=runtime, progress=bar)
    return TrainedModel(model, _speakers=speaker_names(recordings.recordings))


def load_model(path: PathArgument) -> TrainedModel:
    """Read a model file from `model.save`, `isogloss train` or the app. Nothing is unpickled."""
    file = as_path(path, "path")
    return TrainedModel(Model.load(file), file.name)


def _as_audio(audio: Any) -> Audio:
    if isinstance(audio, tuple | list) and len(audio) == 2:
        for samples, rate in (audio, audio[::-1]):  # SciPy gives the rate first.
            if isinstance(rate, Real) or getattr(rate, "shape", None) == ():
                return audio_from_array(samples, float(rate))
    return decode(as_path(audio, "audio", "one file's path, or a pair (samples, rate)"))
