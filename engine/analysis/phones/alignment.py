"""A recording's words and phones in time: from its alignment file, or else from its transcript."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.analysis.phones import forced, utterances
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.lexicon_file import read_lexicon
from engine.frontend.settings import FrontEnd
from engine.phonetics.language import is_readable
from engine.phonetics.tiers import Alignment, Tier

_LEAST_SHARE_OF_WORDS = 0.8
"""Where the aligner finds fewer of a file's timed words, they are kept as given, without phones."""


@dataclass(frozen=True, kw_only=True)
class Phones:
    """The recipe's table of this name."""

    lexicon: str = ""
    """A file of pronunciations that come before the built-in ones."""
    ctc: str = "facebook/wav2vec2-base-960h"
    """The model or folder that the `prlm-ctc` systems tokenise with."""
    files: str = ""
    """The file or folder of phone strings that the `prlm-files` systems read."""


@stored("aligner")
@dataclass(frozen=True, eq=False)
class Aligner:
    """It holds the user's lexicon, so that a trained model does not need the file."""

    front_end: FrontEnd = field(default_factory=FrontEnd)
    lexicon: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, front_end: FrontEnd, phones: Phones) -> "Aligner":
        path = Path(phones.lexicon).expanduser()
        return cls(front_end, read_lexicon(path) if phones.lexicon else {})

    def align(self, speech: Speech) -> Alignment:
        """Empty where there is no text. A cut takes its words from the whole recording's."""
        if speech.whole and speech.span:
            return self.align(speech.whole).cut(*speech.span)
        if speech.origin:
            return self._excerpt(speech, speech.origin)
        if isinstance(speech.source, Recording):
            if speech.span:
                return self._excerpt(speech, speech)
            if (given := _given(speech.source)) or given.problem:
                return self._completed(speech, given)
        return self.force(speech, speech.transcript) if speech.transcript else Alignment()

    def force(self, speech: Speech, transcript: str) -> Alignment:
        return forced.align(speech, transcript, self.front_end, self.lexicon)

    def align_between(self, speech: Speech, start: float, end: float) -> Alignment:
        """Part of a recording, timed from `start`. Only the timed text near it is aligned."""
        if not (given := _given(speech.recording)):
            return self.align(speech).cut(start, end)
        near = given.retimed(
            lambda tier: Tier.of(i for i in tier if i.end > start and i.start < end)
        )
        return self._completed(speech, near).cut(start, end) if near else near

    def _excerpt(self, speech: Speech, origin: Speech) -> Alignment:
        """It keeps the corpus's own alignment. A transcript's words are aligned to it afresh."""
        part = self.align(Speech.of_recording(origin.recording, origin.cache))
        part = part.cut(*origin.span) if origin.span else part
        if _given(origin.recording) or not part.words:
            return part
        return self.force(speech, " ".join(part.words.labels))

    def _completed(self, speech: Speech, given: Alignment) -> Alignment:
        """With the words and phones that the file lacks, where they can be found."""
        if given.problem or (given.phones and not given.utterances):
            return given
        if not is_readable(" ".join(given.words.labels).split(), self.lexicon):
            return given
        timed = given.utterances or utterances.grouped(given.words, speech.seconds)
        ours = utterances.align(speech, timed, self.front_end, self.lexicon)
        if given.phones:
            return replace(given, words=ours.words, utterances=Tier())
        lost_words = len(ours.words) < _LEAST_SHARE_OF_WORDS * len(given.words)
        return given if lost_words and ours.problem != forced.MISMATCH else ours


def alignment_of(speech: Speech) -> Alignment:
    """With the default band and lexicon."""
    return Aligner().align(speech)


def has_given_text(recording: Recording) -> bool:
    """False where the alignment file has only turns, or there is none."""
    return bool(_given(recording))


def _given(recording: Recording) -> Alignment:
    """Empty where there is no file, or it has only turns."""
    try:
        return (
            given_alignment(recording, recording.alignment) if recording.alignment else Alignment()
        )
    except IsoglossError as error:
        return Alignment(problem=str(error))
