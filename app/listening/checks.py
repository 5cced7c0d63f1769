"""The volume check, the headphone test and attention checks: their trials, audio and scoring.

The server generates the audio, so the browser never has the answers.
"""

from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, insert, select

from app.platform.database import now
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Trial, TrialBlock, TrialKind
from app.studies.tasks.protocol import built_in_question
from app.studies.tasks.registry import TASKS
from engine.conditions.level import fade, normalise_loudness, wav_bytes
from engine.core.arrays import Array

HEADPHONE_TRIALS = 6
BEEP_COUNTS = (2, 3, 4, 5)

HUGGINS_RATE = 44_100
HUGGINS_HZ = 600.0
HUGGINS_WIDTH = 0.06

_RATE = 16_000
_SOFT_BEEP = 0.03
_NOISE_RMS = 0.025  # In each ear. Both ears together are about as loud as a clip.

_INSERT_TRIALS = insert(Trial)
_CHECKS_IN_BLOCK = (
    select(Trial.target, Answer.answer)
    .join(Answer)
    .where(Trial.listener_id == bindparam("listener"), Trial.block == bindparam("block"))
    .where(Trial.kind != "example")
)


def questions_for(kind: TrialKind, block: TrialBlock, design: Design) -> list[Question]:
    if kind == "clip":
        further = design.clip_questions if block == "test" else []
        return [*TASKS[design.task].questions(design), *further]
    if kind == "volume":
        return []
    key, most = ("attention_question", 6) if kind == "attention" else ("headphones_question", 3)
    options = [str(number) for number in range(1, most + 1)]
    return [built_in_question("answer", kind="choice", text=design.say(key), options=options)]


def add_first_trials(connection: Connection, listener_id: int, design: Design) -> None:
    trials = [{"block": "volume", "kind": "volume", "number": 1, "target": None}]
    if design.quality.headphones != "off":
        trials += [_headphone_trial("headphones", "example", 1), *_attempt("headphones")]
    _add_trials(connection, listener_id, trials)


def score_block(
    connection: Connection,
    listener_id: int,
    design: Design,
    block: TrialBlock,
    last_answer: str | None,
) -> dict[str, Any]:
    """Pass, retest or screen out a listener who has just finished a block of checks.

    Returns the changes to make to their row.
    """
    screened_out = {"status": "screened_out", "ended_at": now()}
    if block == "volume":
        return screened_out if last_answer is None else {}
    rows = connection.execute(_CHECKS_IN_BLOCK, {"listener": listener_id, "block": block})
    if all(answer == str(target) for target, answer in rows.all()):
        return {"headphones": "passed"}
    if block == "headphones":
        _add_trials(connection, listener_id, _attempt("retest"))
        return {}
    if design.quality.headphones == "require":
        return {"headphones": "failed", **screened_out}
    return {"headphones": "failed"}


def _add_trials(connection: Connection, listener_id: int, trials: list[dict[str, Any]]) -> None:
    connection.execute(_INSERT_TRIALS, [trial | {"listener_id": listener_id} for trial in trials])


def _attempt(block: TrialBlock) -> list[dict[str, Any]]:
    return [_headphone_trial(block, "headphones", n + 1) for n in range(HEADPHONE_TRIALS)]


def _headphone_trial(block: TrialBlock, kind: TrialKind, number: int) -> dict[str, Any]:
    target = int(np.random.default_rng().integers(1, 4))
    return {"block": block, "kind": kind, "number": number, "target": target}


def huggins(target: int, seed: int) -> Array:
    """Three 1 s noises, half a second apart, of shape (samples, 2) (Milne et al. 2021).

    In noise number `target`, from 1, the right ear's phase is inverted at 600 Hz ± 6%. Each ear
    alone gets plain white noise, so the faint tone is heard only over headphones.
    """
    random = np.random.default_rng(seed)
    hertz = np.fft.rfftfreq(HUGGINS_RATE, 1 / HUGGINS_RATE)
    inverted = np.where(np.abs(hertz - HUGGINS_HZ) <= HUGGINS_WIDTH * HUGGINS_HZ, -1, 1)
    envelope = _NOISE_RMS * fade(np.ones(HUGGINS_RATE), HUGGINS_RATE)
    samples = np.zeros((4 * HUGGINS_RATE, 2))
    for index in range(3):
        left = random.standard_normal(HUGGINS_RATE)
        right = np.fft.irfft(np.fft.rfft(left) * inverted) if index + 1 == target else left
        first = index * HUGGINS_RATE * 3 // 2
        samples[first : first + HUGGINS_RATE] = np.column_stack([left, right]) * envelope[:, None]
    return samples


@cache
def beeps(count: int) -> bytes:
    """A WAV of beeps to count. Its length does not depend on the count."""
    samples = np.concatenate([np.zeros(_RATE // 2), *[_note(660, 0.3, 0.4)] * count])
    padded = np.pad(samples, (0, 4 * _RATE - len(samples)))
    return wav_bytes(normalise_loudness(padded, _RATE), _RATE)


@cache
def volume_tune() -> bytes:
    """A WAV of a short tune, as loud as every clip."""
    notes = [_note(hertz, 0.4, 0.05) for hertz in (262, 330, 392, 523, 392, 330, 262)]
    return wav_bytes(normalise_loudness(np.concatenate(notes), _RATE), _RATE)


@cache
def between_speakers(rate: int) -> Array:
    """One second that parts the two clips of a pair: a soft beep, with silence on each side."""
    beep = _SOFT_BEEP * _note(660, 0.15, 0.425, rate)
    return np.pad(beep, (rate - len(beep), 0))


def _note(hertz: float, seconds: float, pause: float, rate: int = _RATE) -> Array:
    phase = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate
    tone = np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 4
    return np.pad(fade(tone, rate), (0, round(pause * rate)))
