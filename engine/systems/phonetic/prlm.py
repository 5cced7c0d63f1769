"""Phone recognition followed by n-gram SVMs (chapter 4). Several of them fused are PPRLM."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from engine.analysis.encoders import loading
from engine.analysis.encoders.recognisers import CtcTokens
from engine.analysis.phones.alignment import PhoneSettings
from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Input, Request, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import check_kernel_size
from engine.classifiers.ngrams import Ngrams, NgramSvms, count_ngrams
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import given_phones
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier
from engine.systems.corpus_checks import require_every_label
from engine.systems.protocol import Abstainer, Need, NgramSpace, Scorer, Strength, System
from engine.systems.training_set import Pool, TrainingSet

PhoneSource: TypeAlias = Literal["pocketsphinx", "ctc", "files"]

_PAUSE_SECONDS = 0.2
_PAUSE = " "


class Tokeniser(Input[list[str]]):
    """A string of tokens. A pause is a token too, as in the thesis's recognisers."""

    kind: str

    @abstractmethod
    def tier(self, speech: Speech, scheduler: Scheduler) -> Tier: ...

    def compute(self, speech: Speech, scheduler: Scheduler) -> list[str]:
        tokens, previous_end = [], np.inf
        for start, end, label in self.tier(speech, scheduler):
            if start - previous_end >= _PAUSE_SECONDS:
                tokens.append(_PAUSE)
            tokens.append(label)
            previous_end = end
        return tokens


@stored("phone-tokeniser", {2: lambda old: old | {"revision": None}})
@dataclass(frozen=True)
class PhoneTokeniser(Tokeniser):
    kind: PhoneSource
    front_end: FrontEnd
    model: str = ""
    fingerprint: str | None = None
    revision: str | None = None
    files: Path | None = field(default=None, init=False)
    """Left out of model files: files are matched by name, and another corpus may reuse names."""
    slow_step = "recognising phones"

    @classmethod
    def of_files(cls, front_end: FrontEnd, files: Path) -> "PhoneTokeniser":
        tokeniser = cls("files", front_end)
        object.__setattr__(tokeniser, "files", files)
        return tokeniser

    @property
    def _ctc_tokens(self) -> CtcTokens:
        return CtcTokens(self.model, self.front_end, self.fingerprint, self.revision)

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        if self.kind != "ctc":
            return ()
        return self._ctc_tokens.batched(speech.whole or speech, device)

    def tier(self, speech: Speech, scheduler: Scheduler) -> Tier:
        if speech.whole and speech.span:
            return self.tier(speech.whole, scheduler).cut(*speech.span)
        if self.kind == "pocketsphinx":
            return scheduler.get(RecognisedPhones(self.front_end), speech)
        if self.kind == "ctc":
            return scheduler.get(self._ctc_tokens, speech)
        if self.files is None or speech.rendering or not isinstance(speech.source, Recording):
            return Tier()
        phones = given_phones(speech.source, self.files) or Tier()
        return phones.cut(*speech.span) if speech.span else phones


@stored("prlm")
@dataclass(frozen=True, eq=False)
class PrlmScorer(Scorer):
    tokeniser: Tokeniser
    symbols: tuple[str, ...]
    order: int
    svms: NgramSvms

    def inputs(self) -> list[Tokeniser]:
        return [self.tokeniser]

    @property
    def need(self) -> Need:
        return Need.PHONE_FILES if self.tokeniser.kind == "files" else Need.SPEECH

    @property
    def ngram_space(self) -> NgramSpace:
        return NgramSpace(self.tokeniser.kind, self.order, len(self.svms.vocabulary))

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        strings = scheduler.map(self.tokeniser, speech)
        return self.svms.score(_counts(strings, self.symbols, self.order))


@dataclass(frozen=True, kw_only=True)
class NgramSystem(System):
    """SVMs on the weighted n-grams of some tokeniser."""

    order: Annotated[int, Field(ge=1, le=4)] = 1
    cost: Strength = 1.0
    power: Annotated[float, Field(gt=0, le=1)] = 1.0

    family = "phonotactic"

    @abstractmethod
    def tokeniser_for(self, pool: Pool) -> Tokeniser: ...

    def fit(self, training: TrainingSet) -> PrlmScorer | Abstainer:
        tokeniser = self.tokeniser_for(training.pool)
        strings = training.scheduler.map(tokeniser, training.speech)
        rows = [row for row, string in enumerate(strings) if len(string) >= self.order]
        if training.lacks_a_label(rows):
            return Abstainer(len(training.labels))
        symbols = tuple(sorted({token for string in strings for token in string}))
        svms = NgramSvms.fit(
            _counts([strings[row] for row in rows], symbols, self.order),
            training.truth[rows],
            len(training.labels),
            cost=self.cost,
            power=self.power,
            device=training.scheduler.device,
        )
        return PrlmScorer(tokeniser, symbols, self.order, svms)


@dataclass(frozen=True, kw_only=True)
class Prlm(NgramSystem):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    phones: PhoneSettings = field(default_factory=PhoneSettings)
    tokeniser: PhoneSource = "pocketsphinx"

    @property
    def pretrained(self) -> bool:
        return self.tokeniser == "ctc"

    def require(self, recordings: Sequence[Recording]) -> None:
        check_kernel_size(recordings)
        if self.tokeniser == "files":
            _check_files(self.phones.files, recordings)
        elif self.tokeniser == "ctc":
            loading.depth(self.phones.ctc)

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[PhoneTokeniser]:
        return [self._tokeniser(scheduler.device)]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        strings = zip(speech, scheduler.map(self._tokeniser(scheduler.device), speech), strict=True)
        usable = [item for item, text in strings if len(text) - text.count(_PAUSE) >= self.order]
        require_every_label(usable, speech, "a string of phones")
        return []

    def tokeniser_for(self, pool: Pool) -> PhoneTokeniser:
        return self._tokeniser(pool.scheduler.device)

    def _tokeniser(self, device: Device) -> PhoneTokeniser:
        if self.tokeniser == "files":
            return PhoneTokeniser.of_files(self.front_end, Path(self.phones.files).expanduser())
        if self.tokeniser == "ctc":
            model = loading.resolved(self.phones.ctc)
            network = loading.load("ctc", model, device)
            weights = network.fingerprint, network.revision
            return PhoneTokeniser("ctc", self.front_end, model, *weights)
        return PhoneTokeniser("pocketsphinx", self.front_end)


def _counts(strings: Sequence[list[str]], symbols: Sequence[str], order: int) -> list[Ngrams]:
    """Count n-grams. Tokens not seen in training share one number, which no known n-gram has."""
    numbers = defaultdict(lambda: len(symbols), {s: number for number, s in enumerate(symbols)})
    return [
        count_ngrams(
            np.array([numbers[t] for t in string], int), order=order, size=len(symbols) + 1
        )
        for string in strings
    ]


def _check_files(source: str, recordings: Sequence[Recording]) -> None:
    path = Path(source).expanduser()
    if not source or not path.exists():
        fault = f"There is no {source}" if source else "None are named"
        raise IsoglossError(
            f"It reads phone strings from files. {fault}. On the command line, set the recipe's "
            "phones.files to a folder of HTK label files, or to one master label or CTM file. A "
            "relative path starts from the folder where the command is run."
        )
    # Files are matched by name, and two speakers' folders may both hold a 001.wav.
    first_with: dict[Tier, Recording] = {}
    for recording in recordings:
        if phones := given_phones(recording, path):
            other = first_with.setdefault(phones, recording)
            if other.speaker != recording.speaker and other.path != recording.path:
                raise IsoglossError(
                    f"{other.id} and {recording.id} get the same phones from {source}. Name the "
                    "utterances, or lay out the files, with the folders that tell them apart."
                )
