"""Seeded inputs of any size for the benchmarks, in forms that every release reads."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.interval_coverage import Setting, simulate
from engine.benchmark.workload import RATE, speech

CLIPS_A_LISTENER = 40
_SOURCE_SECONDS = 1800


def write_corpus(
    folder: Path,
    recordings: int,
    *,
    seconds: float = 6,
    labels: int = 4,
    recordings_a_speaker: int = 1,
    rate: int = 16_000,
    suffix: str = "wav",
    seed: int = 0,
) -> Path:
    """Excerpts of synthetic speech, all different, under arbitrary labels. Returns the manifest.

    `suffix` is any that libsndfile writes, such as wav, flac, ogg or mp3.
    """
    folder.mkdir(parents=True, exist_ok=True)
    source = speech(min(recordings * seconds, _SOURCE_SECONDS), seed).samples
    source, rng, rows = soxr.resample(source, RATE, rate), np.random.default_rng(seed), []
    for index in range(recordings):
        places = rng.integers(len(source)) + np.arange(round(seconds * rate))
        excerpt = source.take(places, mode="wrap") * rng.uniform(0.5, 1)
        soundfile.write(folder / f"{index}.{suffix}", excerpt, rate)
        speaker = index // recordings_a_speaker
        rows.append([f"{index}.{suffix}", f"speaker-{speaker}", f"label-{speaker % labels}"])
    return write_csv(folder / "manifest.csv", ["path", "speaker", "label"], rows)


def write_tables(
    folder: Path,
    judgements: int,
    *,
    labels: int = 6,
    speakers_a_label: int = 20,
    systems: int = 3,
    seed: int = 0,
) -> tuple[Path, Path]:
    """Simulated listeners and systems on the same clips. Returns judgements.csv and scores.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    speakers, rng = labels * speakers_a_label, np.random.default_rng(seed)
    each = min(CLIPS_A_LISTENER, speakers)
    evidence = simulate(Setting(labels, speakers, -(-judgements // each), each, skill=2), rng)
    answers = [
        [judgement.listener, judgement.recording, judgement.answer, int(judgement.confidence)]
        for judgement in evidence.judgements[:judgements]
    ]
    scores = []
    for system in range(systems):
        for recording, score in evidence.systems["machine"].scores.items():
            shares = np.array(score.probabilities) * np.exp(system * rng.normal(size=labels))
            clip, shares = evidence.clips[recording], shares / shares.sum()
            scores.append([recording, clip.speaker, clip.label, f"system-{system}", *shares])
    judgement_columns = ["listener", "recording", "answer", "confidence"]
    score_columns = ["recording", "speaker", "label", "system"]
    score_columns += [f"p_{label}" for label in evidence.labels]
    return (
        write_csv(folder / "judgements.csv", judgement_columns, answers),
        write_csv(folder / "scores.csv", score_columns, scores),
    )


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([headings, *rows])
    return path
