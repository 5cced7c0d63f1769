"""pocketsphinx's English model. It holds the interpreter's lock, so it runs in other processes.

Every call makes a new decoder: a used one remembers the noise and level of earlier recordings.
"""

import multiprocessing
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import loky
import pocketsphinx

Result = TypeVar("Result")
Segment: TypeAlias = tuple[int, int, str]
"""The first 10 ms frame, the frame after the last, and the word or phone."""

FRAME_BYTES = 320
_LONGEST_PASS = 4000
"""Frames. Finding phones within words takes memory that grows as the square of the length."""

# The probabilities of skipping a few words, and of jumping to a farther clause. Acoustic
# likelihoods are unscaled, so with larger ones a strong accent pulls the path off its text.
_SLIP, _JUMP = 1e-55, 1e-70
_NEAR, _FAR = 3, 30
_BEAMS = (1e-100, 1e-200)


class Entry(NamedTuple):
    """One word of a text. Its repr is part of the cache's keys."""

    word: str
    pronunciations: tuple[str, ...]
    opens_clause: bool


def in_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a function of this module in a worker process. Call it from one thread for each core."""
    if multiprocessing.current_process().daemon:  # A cluster's worker may have no children.
        return function(*arguments)
    workers = loky.get_reusable_executor(timeout=60)
    result: Result = workers.submit(function, *arguments).result()
    return result


def recognise(pcm: bytes, stride: int = 1) -> list[Segment]:
    """The likeliest phones under a phone trigram, without pauses and noises.

    The acoustic model is searched in full only once in each `stride` frames.
    """
    grammar = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    decoder = _decoder(allphone=grammar, lw=2.0, beam=1e-20, pbeam=1e-20, ds=stride)
    return [
        (a, b, name) for a, b, name in _decode(decoder, pcm) if name.isalpha() and name != "SIL"
    ]


def align(
    pcm: bytes, text: Sequence[Entry], wide_beam: bool = False
) -> tuple[list[Segment], list[Segment]]:
    """The words that were spoken, and their phones. Both are empty where no reading fits."""
    for beam in _BEAMS[wide_beam:]:
        decoder = _decoder(bestpath=False, ds=2, beam=beam, pbeam=beam, wbeam=beam**0.8)
        names: dict[str, str] = {}
        for entry in text:
            if entry.word not in names:
                name = names[entry.word] = f"w{len(names)}"
                for number, said in enumerate(entry.pronunciations, 1):
                    decoder.add_word(name if number == 1 else f"{name}({number})", said, False)
        arcs = _grammar([names[entry.word] for entry in text], [e.opens_clause for e in text])
        decoder.add_fsg("text", decoder.create_fsg("text", 0, len(text), arcs))
        decoder.activate_search("text")
        spoken = [segment for segment in _decode(decoder, pcm) if segment[2].startswith("w")]
        if len(pcm) <= _LONGEST_PASS * FRAME_BYTES * 1.5:
            words, phones = _align_phones(decoder, pcm, 0) if spoken else ([], [])
        else:
            words, phones = _in_pieces(decoder, pcm, spoken)
        if words:
            spelling = {name: word for word, name in names.items()}
            return [(a, b, spelling[name.partition("(")[0]]) for a, b, name in words], phones
    return [], []


def _grammar(words: Sequence[str], opens: Sequence[bool]) -> list[tuple[int, int, float, str]]:
    """A grammar in which state i comes before word i, and a reader may skip, repeat or stop.

    The decoder itself allows a pause or a noise, such as a stumble, between any two words.
    """
    count, arcs = len(words), []
    for state in range(count):
        reach = _FAR if state else count
        for said in range(max(0, state - reach), min(count, state + reach + 1)):
            if said == state:
                chance = 1.0
            elif abs(said - state) <= _NEAR:
                chance = _SLIP / abs(said - state)
            elif opens[said]:
                chance = _JUMP
            else:
                continue
            arcs.append((state, said + 1, chance, words[said]))
        if state + 1 < count:
            arcs.append((state, count, _SLIP, words[state]))
    return arcs


def _in_pieces(
    decoder: Any, pcm: bytes, spoken: list[Segment]
) -> tuple[list[Segment], list[Segment]]:
    """Find the phones of long audio in pieces, which are split at the longest pauses."""
    words: list[Segment] = []
    phones: list[Segment] = []
    while spoken:
        start = spoken[0][0]
        count = max(1, sum(end - start <= _LONGEST_PASS for _, end, _ in spoken))
        if count < len(spoken):
            pauses = {n: spoken[n][0] - spoken[n - 1][1] for n in range(count // 2 + 1, count + 1)}
            count = max(pauses, key=pauses.__getitem__)
        start = max(start - 20, words[-1][1] if words else 0)
        end = min(
            [spoken[count - 1][1] + 20, *(segment[0] for segment in spoken[count : count + 1])]
        )
        piece = pcm[start * FRAME_BYTES : end * FRAME_BYTES]
        decoder.set_align_text(" ".join(name.partition("(")[0] for _, _, name in spoken[:count]))
        if _decode(decoder, piece):
            more_words, more_phones = _align_phones(decoder, piece, start)
            words += more_words
            phones += more_phones
        spoken = spoken[count:]
    return words, phones


def _align_phones(decoder: Any, pcm: bytes, offset: int) -> tuple[list[Segment], list[Segment]]:
    """The second pass, which finds the phones in the words that the decoder has just found."""

    def segment(entry: Any) -> Segment:
        return offset + entry.start, offset + entry.start + entry.duration, entry.name

    try:
        decoder.set_alignment()
        _run(decoder, pcm)
    except RuntimeError:
        return [], []
    words: list[Segment] = []
    phones: list[Segment] = []
    for word in (alignment := decoder.get_alignment()) or ():
        if word.name.startswith("w") and word.duration:
            words.append(segment(word))
            phones.extend(segment(phone) for phone in word)
    del alignment  # Its entries point into it, so it had to live until here.
    return words, phones


def _decoder(**settings: Any) -> Any:
    return pocketsphinx.Decoder(lm=None, dict=None, loglevel="FATAL", **settings)


def _run(decoder: Any, pcm: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


def _decode(decoder: Any, pcm: bytes) -> list[Segment]:
    _run(decoder, pcm)
    return [
        (segment.start_frame, segment.end_frame + 1, segment.word)
        for segment in decoder.seg() or ()
    ]
