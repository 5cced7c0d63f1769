"""A trained recogniser: its systems, their back end, and all the settings that they need."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

import engine.systems.registry  # noqa: F401 (importing a system lets model files hold it)
from engine.analysis.speech import Speech
from engine.compute.device import Device, one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.formats import model_file
from engine.frontend.features import NoSpeechError
from engine.scoring.back_end import FUSED, BackEnd, scored
from engine.systems.protocol import Explains, NoticesNovelty, Scorer, Workspace

LEAST_SECONDS = 0.2
SHORT_SECONDS = 2.0
"""Of speech, pauses aside: with less than the first there is no answer, the second a flag."""
VERY_SHORT, UNFAMILIAR = "very short", "unfamiliar speech"
MISMATCH = "transcript does not match"


@dataclass(frozen=True, kw_only=True)
class Classification:
    """Which of a corpus's labels some speech resembles, if each was as likely beforehand."""

    label: str
    probabilities: dict[str, float]
    flags: list[str]
    systems: dict[str, dict[str, float]]
    """The probabilities of each system and fusion that could answer."""
    synthetic: bool = False
    """Whether the model was trained on synthetic speech."""
    explanation: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@stored("model")
@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    labels: tuple[str, ...]
    scorers: dict[str, Scorer]
    back_end: BackEnd
    novelty_limits: dict[str, float]
    synthetic: bool
    heard_audio: Array
    heard_speakers: Array
    """Fingerprints of what it was trained and calibrated on, so that no test reuses that."""
    about: dict[str, Any]
    """The recipe, seed, versions, and each system's traits."""

    @classmethod
    def load(cls, path: Path) -> "Model":
        model = model_file.read(path)
        if not isinstance(model, cls):
            raise IsoglossError(f"{path.name} is not an Isogloss model.")
        return model

    def save(self, path: Path) -> None:
        model_file.write(path, self)

    @property
    def best(self) -> str:
        """The system or fusion that it answers with."""
        return FUSED if len(self.scorers) > 1 else next(iter(self.scorers))

    def columns(self, labels: Sequence[str]) -> list[int]:
        """Where some of its labels are among all of them."""
        if unknown := [label for label in labels if label not in self.labels]:
            known = ", ".join(self.labels)
            raise IsoglossError(f"The model has no label {unknown[0]!r}. Its labels are {known}.")
        if len(set(labels)) < 2:
            raise IsoglossError("Choose at least two of the model's labels.")
        return [index for index, label in enumerate(self.labels) if label in labels]

    def score(self, speech: Sequence[Speech], work: Workspace) -> dict[str, Array]:
        """Each system's and fusion's (speech, labels) log probabilities, NaN where it has none."""
        return self.back_end.apply(raw_scores(self.scorers, speech, work), spoken_seconds(speech))

    def probabilities(
        self, speech: Sequence[Speech], labels: Sequence[str], work: Workspace
    ) -> list[dict[str, dict[str, float]]]:
        """For each speech, by each system and fusion that could answer, among some labels."""
        columns = self.columns(labels)
        offered = [self.labels[column] for column in columns]
        found = self.score(speech, work) if speech else {}
        return [
            {
                name: dict(zip(offered, softmax(scores[row, columns]).tolist(), strict=True))
                for name, scores in found.items()
                if scored(scores[row])
            }
            for row in range(len(speech))
        ]

    def classify(
        self,
        audio: Audio,
        *,
        runtime: Runtime,
        transcript: str | None = None,
        labels: Sequence[str] | None = None,
    ) -> Classification:
        """Nothing of the audio is kept. `labels` narrows the choice to some of the model's."""
        self.columns(labels or self.labels)
        speech = Speech.of_audio(audio, (transcript or "").strip() or None)
        work = Workspace(runtime.device)
        with one_blas_thread():
            if speech.spoken_seconds < LEAST_SECONDS:
                raise NoSpeechError(
                    f"No speech was found in {audio.seconds:.2f} s of audio: it is silent, too "
                    "short, or holds only steady noise or a tone."
                )
            self._analyse(speech, work.device)
            (systems,) = self.probabilities([speech], labels or self.labels, work)
            if self.best not in systems:
                raise IsoglossError(
                    f"None of the model's systems ({', '.join(self.scorers)}) could score this "
                    f"speech. They need {self._need()}."
                )
            probabilities = systems[self.best]
            label = max(probabilities, key=probabilities.__getitem__)
            reasons = {name: why for name, (why,) in self.explain([speech], work).items() if why}
            unread = any("problem" in why for why in reasons.values())
            # A system explains its own first choice, which `labels` may have ruled out.
            explanation = {
                name: why
                for name, why in reasons.items()
                if why.get("resembles", label) in probabilities
            }
            return Classification(
                label=label,
                probabilities=probabilities,
                flags=self._flags(speech, work) + [MISMATCH] * unread,
                systems=systems,
                synthetic=self.synthetic,
                explanation=explanation,
            )

    def explain(self, speech: Sequence[Speech], work: Workspace) -> dict[str, list[Any]]:
        """What each speech's scores rest on, from the systems that can say."""
        return {
            name: scorer.explain(speech, work)
            for name, scorer in self.scorers.items()
            if isinstance(scorer, Explains)
        }

    def _need(self) -> str:
        """What speech that no system could score lacks."""
        settings = self.about["recipe"]["systems"]
        usable = [name for name in self.scorers if settings[name].get("tokeniser") != "files"]
        if not usable:
            return "phone strings from files, which only `isogloss evaluate --recipe` reads"
        if all(self.about["traits"][name]["text"] for name in usable):
            return "a transcript that matches it, and enough of the words that they learned from"
        return "more, or clearer, speech"

    def _analyse(self, speech: Speech, device: Device) -> None:
        """Align and encode side by side, since one speech alone would leave other cores idle.

        The speech remembers both. Each system that needs them has a thread, as most only wait for
        what another is making.
        """
        slow = [
            self.scorers[name]
            for name, traits in self.about["traits"].items()
            if name in self.scorers and (traits["text"] or traits["pretrained"])
        ]
        if device.threads > 1 and len(slow) > 1:
            with ThreadPoolExecutor(len(slow)) as pool:
                list(pool.map(lambda one: one.score([speech], Workspace(device)), slow))

    def _flags(self, speech: Speech, work: Workspace) -> list[str]:
        found = novelties(self.scorers, [speech], work)
        strange = any(found[name][0] > limit for name, limit in self.novelty_limits.items())
        return [VERY_SHORT] * (speech.spoken_seconds < SHORT_SECONDS) + [UNFAMILIAR] * bool(strange)


def raw_scores(
    scorers: Mapping[str, Scorer], speech: Sequence[Speech], work: Workspace
) -> dict[str, Array]:
    return {name: scorer.score(speech, work) for name, scorer in scorers.items()}


def novelties(
    scorers: Mapping[str, Scorer], speech: Sequence[Speech], work: Workspace
) -> dict[str, Array]:
    return {
        name: scorer.novelty(speech, work)
        for name, scorer in scorers.items()
        if isinstance(scorer, NoticesNovelty)
    }


def spoken_seconds(speech: Sequence[Speech]) -> Array:
    return np.array([one.spoken_seconds for one in speech])
