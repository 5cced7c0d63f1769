"""The time and memory that `isogloss align` takes on interviews of several lengths.

python -m benchmarks.interview MANIFEST [MINUTES ...]

MANIFEST lists English readings with transcripts. Its first readers' phrases are spliced into a
made-up interview, in which every fourth is the interviewer's, and written to an ELAN file. Words
are scored against where they were found in the whole readings.
"""

import itertools
import sys
import tempfile
from bisect import bisect_left
from pathlib import Path

import soundfile

from benchmarks.revisions import CHECKOUT
from engine.analysis.phones.alignment import alignment_of
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.check import check_manifest
from engine.formats.annotations.textgrid import parse_textgrid
from tests.annotations import write_elan

RATE, READERS, PAUSE, TOLERANCE = 48_000, 12, 0.2, 0.05


def phrases_of(recording):
    """Each phrase's samples, with its words timed from its start."""
    speech = Speech.of_recording(recording)
    words, audio = alignment_of(speech).words, Scheduler().audio(speech, RATE)
    pairs = itertools.pairwise(words)
    pauses = [(a.end + b.start) / 2 for a, b in pairs if b.start - a.end >= PAUSE]
    for start, end in itertools.pairwise([0, *pauses, audio.seconds] if words else []):
        yield audio.cut(start, end).samples, words.cut(start, end)


def write_interview(folder, phrases, minutes):
    """Returns the middle and the spelling of each of the informant's words."""
    tiers, truth, start = {"informant": [], "interviewer": []}, [], 0.0
    with soundfile.SoundFile(folder / "talk.wav", "w", RATE, 1) as file:
        for index, (samples, words) in enumerate(itertools.cycle(phrases)):
            if start >= 60 * minutes:
                break
            file.write(samples)
            end, speaker = start + len(samples) / RATE, "informant" if index % 4 else "interviewer"
            tiers[speaker].append((start, end, " ".join(words.labels)))
            if speaker == "informant":
                truth += [(start + word.middle, word.label) for word in words]
            start = end
    write_elan(folder / "talk.eaf", tiers)
    (folder / "m.csv").write_text("path,speaker,label,alignment\ntalk.wav,informant,a,talk.eaf\n")
    return truth


def share_found(folder, truth):
    words = parse_textgrid((folder / "grids/talk.TextGrid").read_text())[0]["words"].intervals
    middles = [word.middle for word in words]

    def is_found(middle, label):
        near = words[bisect_left(middles, middle - TOLERANCE) :][:2]
        return any(w.label == label and abs(w.middle - middle) <= TOLERANCE for w in near)

    return sum(is_found(*word) for word in truth) / len(truth)


def main(manifest, *lengths):
    recordings = check_manifest(Path(manifest), training=False).usable[:READERS]
    phrases = [phrase for recording in recordings for phrase in phrases_of(recording)]
    for minutes in map(float, lengths or (6, 60)):
        with tempfile.TemporaryDirectory() as name:
            truth = write_interview(folder := Path(name), phrases, minutes)
            cost = CHECKOUT.run(
                "align", "m.csv", "--out", "grids", data_dir=folder / "data", cwd=folder
            )
            print(
                f"{minutes:g} min: {cost.wall_seconds:.0f} s, {cost.peak_bytes / 1e6:.0f} MB, "
                f"{share_found(folder, truth):.1%} of {len(truth):,} words within {TOLERANCE} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
