"""pocketsphinx's English model. It holds the interpreter's lock, so it runs in other processes.

Every call makes a new decoder: a used one remembers the noise and level of earlier recordings.
"""

import multiprocessing
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import loky
import pocketsphinx

Result = TypeVar("Result")
Stretch: TypeAlias = tuple[int, int, str]
"""The first frame of 10 ms, the one after the last, and a name."""

FRAME_BYTES = 320
_LONGEST_PASS = 4000
"""Frames. Finding phones within words takes memory that grows as the square of the length."""

# What it costs to move a few words, or to a farther clause. Acoustic likelihoods are unscaled
# products over frames, and a milder cost lets a strong accent pull the path off its text.
_SLIP, _JUMP = 1e-55, 1e-70
_NEAR, _FAR = 3, 30
_BEAMS = (1e-100, 1e-200)


class Entry(NamedTuple):
    word: str
    pronunciations: tuple[str, ...]
    opens_clause: bool


def elsewhere(function: Callable[..., Result], *arguments: Any) -> Result:
    """Wait for a function of this module to run in a worker. Call from a thread for each core."""
    if multiprocessing.current_process().daemon:  # A cluster's worker may have no children.
        return function(*arguments)
    workers = loky.get_reusable_executor(timeout=60)
    result: Result = workers.submit(function, *arguments).result()
    return result


def recognise(pcm: bytes) -> list[Stretch]:
    """The likeliest phones under a phone trigram, without pauses and noises."""
    grammar = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    decoder = _decoder(allphone=grammar, lw=2.0, beam=1e-20, pbeam=1e-20)
    return [one for one in _decode(decoder, pcm) if one[2].isalpha() and one[2] != "SIL"]


def align(
    pcm: bytes, text: Sequence[Entry], thorough: bool = False
) -> tuple[list[Stretch], list[Stretch]]:
    """The words that were spoken, and their phones. Both are empty where no reading fits."""
    for beam in _BEAMS[thorough:]:
        decoder = _decoder(bestpath=False, ds=2, beam=beam, pbeam=beam, wbeam=beam**0.8)
        names: dict[str, str] = {}
        for entry in text:
            if entry.word not in names:
                name = names[entry.word] = f"w{len(names)}"
                for number, said in enumerate(entry.pronunciations, 1):
                    decoder.add_word(name if number == 1 else f"{name}({number})", said, False)
        arcs = _readings([names[entry.word] for entry in text], [e.opens_clause for e in text])
        decoder.add_fsg("text", decoder.create_fsg("text", 0, len(text), arcs))
        decoder.activate_search("text")
        spoken = [one for one in _decode(decoder, pcm) if one[2].startswith("w")]
        if len(pcm) <= _LONGEST_PASS * FRAME_BYTES * 1.5:
            words, phones = _within_words(decoder, pcm, 0) if spoken else ([], [])
        else:
            words, phones = _piece_by_piece(decoder, pcm, spoken)
        if words:
            spelling = {name: word for word, name in names.items()}
            return [(a, b, spelling[name.partition("(")[0]]) for a, b, name in words], phones
    return [], []


def _readings(words: Sequence[str], opens: Sequence[bool]) -> list[tuple[int, int, float, str]]:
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


def _piece_by_piece(
    decoder: Any, pcm: bytes, spoken: list[Stretch]
) -> tuple[list[Stretch], list[Stretch]]:
    words: list[Stretch] = []
    phones: list[Stretch] = []
    while spoken:
        start = spoken[0][0]
        count = max(1, sum(end - start <= _LONGEST_PASS for _, end, _ in spoken))
        if count < len(spoken):
            pauses = {n: spoken[n][0] - spoken[n - 1][1] for n in range(count // 2 + 1, count + 1)}
            count = max(pauses, key=pauses.__getitem__)
        start = max(start - 20, words[-1][1] if words else 0)
        end = min([spoken[count - 1][1] + 20, *(one[0] for one in spoken[count : count + 1])])
        piece = pcm[start * FRAME_BYTES : end * FRAME_BYTES]
        decoder.set_align_text(" ".join(name.partition("(")[0] for _, _, name in spoken[:count]))
        if _decode(decoder, piece):
            more_words, more_phones = _within_words(decoder, piece, start)
            words += more_words
            phones += more_phones
        spoken = spoken[count:]
    return words, phones


def _within_words(decoder: Any, pcm: bytes, offset: int) -> tuple[list[Stretch], list[Stretch]]:
    """The second pass, over the words that the decoder has just found."""

    def stretch(entry: Any) -> Stretch:
        return offset + entry.start, offset + entry.start + entry.duration, entry.name

    try:
        decoder.set_alignment()
        _run(decoder, pcm)
    except RuntimeError:
        return [], []
    words: list[Stretch] = []
    phones: list[Stretch] = []
    for word in (alignment := decoder.get_alignment()) or ():
        if word.name.startswith("w") and word.duration:
            words.append(stretch(word))
            phones.extend(stretch(phone) for phone in word)
    del alignment  # Its entries point into it, so it had to live until here.
    return words, phones


def _decoder(**settings: Any) -> Any:
    return pocketsphinx.Decoder(lm=None, dict=None, loglevel="FATAL", **settings)


def _run(decoder: Any, pcm: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


def _decode(decoder: Any, pcm: bytes) -> list[Stretch]:
    _run(decoder, pcm)
    return [(one.start_frame, one.end_frame + 1, one.word) for one in decoder.seg() or ()]
