"""A recording's words and phones in time: from its alignment file, or else from its transcript."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from engine.analysis.phones import forced
from engine.analysis.phones.utterances import AlignedUtterances, grouped
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.core.files import modified
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.lexicon_file import read_lexicon
from engine.frontend.settings import FrontEnd
from engine.phonetics.pronouncing import is_readable
from engine.phonetics.tiers import Alignment, Tier

_MIN_SHARE_OF_WORDS = 0.8
"""Where the aligner finds fewer of a file's timed words, they are kept as given, without phones."""


@dataclass(frozen=True, kw_only=True)
class PhoneSettings:
    """A recipe's `[phones]` table."""

    lexicon: str = ""
    """A file of pronunciations that take precedence over the built-in ones."""
    ctc: str = "facebook/wav2vec2-base-960h"
    """The model or folder that the `prlm-ctc` systems tokenise with."""
    files: str = ""
    """The file or folder of phone strings that the `prlm-files` systems read."""

    def outside_sources(self) -> list[str]:
        names = (self.lexicon, self.files, self.ctc)
        return [name for name in names if name not in ("", PhoneSettings.ctc)]


@stored("aligner")
@dataclass(frozen=True, eq=False)
class Aligner(Input[Alignment]):
    """The alignment of any speech, which is empty where there is no text.

    It holds the user's lexicon, so that a trained model does not need the file.
    """

    front_end: FrontEnd = field(default_factory=FrontEnd)
    lexicon: dict[str, tuple[str, ...]] = field(default_factory=dict)
    slow_step = "aligning transcripts"

    @staticmethod
    def of(front_end: FrontEnd, phones: PhoneSettings) -> "Aligner":
        """Systems share the result, so a lexicon is read, and written to a model file, once."""
        path = Path(phones.lexicon).expanduser() if phones.lexicon else None
        return _shared_aligner(front_end, path and path.absolute(), path and modified(path))

    def compute(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        if speech.whole and speech.span:
            return scheduler.get(self, speech.whole).cut(*speech.span)
        if speech.origin:
            return self._of_excerpt(speech, speech.origin, scheduler)
        if isinstance(speech.source, Recording):
            if speech.span:
                return self._of_excerpt(speech, speech, scheduler)
            if (given := _given(speech.source)) or given.problem:
                return self._completed(speech, given, scheduler)
        if not speech.transcript:
            return Alignment()
        return self.align_text(speech, speech.transcript, scheduler)

    def align_text(self, speech: Speech, text: str, scheduler: Scheduler) -> Alignment:
        return forced.align(speech, text, self.front_end, self.lexicon, scheduler)

    def align_between(
        self, speech: Speech, start: float, end: float, scheduler: Scheduler
    ) -> Alignment:
        """Part of a recording, timed from `start`. Only the timed text near it is aligned."""
        if not (given := _given(speech.recording)):
            return scheduler.get(self, speech).cut(start, end)
        near = given.retimed(
            lambda tier: Tier.of(i for i in tier if i.end > start and i.start < end)
        )
        return self._completed(speech, near, scheduler).cut(start, end) if near else near

    def _of_excerpt(self, speech: Speech, origin: Speech, scheduler: Scheduler) -> Alignment:
        """Slice the corpus's alignment file, or realign the transcript's words in this span."""
        part = self.compute(Speech.of_recording(origin.recording), scheduler)
        part = part.cut(*origin.span) if origin.span else part
        if _given(origin.recording) or not part.words:
            return part
        return self.align_text(speech, " ".join(part.words.labels), scheduler)

    def _completed(self, speech: Speech, given: Alignment, scheduler: Scheduler) -> Alignment:
        """Add the words and phones that an alignment file lacks, where they can be found."""
        if given.problem or (given.phones and not given.utterances):
            return given
        if not is_readable(" ".join(given.words.labels).split(), self.lexicon):
            return given
        utterances = given.utterances or grouped(given.words, speech.seconds)
        aligned = scheduler.get(AlignedUtterances(utterances, self.front_end, self.lexicon), speech)
        if given.phones:
            return replace(given, words=aligned.words, utterances=Tier())
        lost_words = len(aligned.words) < _MIN_SHARE_OF_WORDS * len(given.words)
        return given if lost_words and aligned.problem != forced.MISMATCH else aligned


@lru_cache(maxsize=4)
def _shared_aligner(front_end: FrontEnd, lexicon: Path | None, stamp: object) -> Aligner:
    return Aligner(front_end, read_lexicon(lexicon) if lexicon else {})


def alignment_of(speech: Speech) -> Alignment:
    """The alignment with the default band and lexicon, and no cache."""
    return Scheduler().get(Aligner(), speech)


def has_given_text(recording: Recording) -> bool:
    """False where the alignment file has only turns, or there is none."""
    return bool(_given(recording))


def _given(recording: Recording) -> Alignment:
    """The alignment file's contents. Empty where there is no file, or it has only turns."""
    if not recording.alignment:
        return Alignment()
    try:
        return given_alignment(recording, recording.alignment)
    except IsoglossError as error:
        return Alignment(problem=str(error))
