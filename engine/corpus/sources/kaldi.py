"""Reads a Kaldi data directory. Commands in wav.scp are parsed as text, and never run."""

import re
from dataclasses import replace
from pathlib import Path

from engine.corpus.paths import base_of
from engine.corpus.sources.columns import MANIFEST
from engine.corpus.sources.source import CorpusSource, read_corpus_text, table_from_records
from engine.formats.tables.layout import TableSchema
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import TableError

_LABEL_KINDS = ("lang", "accent", "dialect")
_FILE = r"""(?P<quote>["']?)(?P<file>[^\s|;&$`<>()"'-][^\s|;&$`<>()"']*)(?P=quote)"""
_SOX_FORMAT = r"(?: -[tbe] ?[\w-]+| -[cr] ?\d+k?)*"
_DECODERS = [
    re.compile(rf"(?:\S*/)?{command} ?\|")
    for command in (
        rf"sph2pipe(?: -f \w+| -p| -c (?P<channel>[12]))* {_FILE}",
        rf"flac(?: -[cds]+| --(?:decode|silent|stdout))+ {_FILE}",
        rf"sox(?: -t \w+)? {_FILE}{_SOX_FORMAT} -",
        rf"cat {_FILE}",
    )
]
"""Commands that only decode one file, which can be read directly instead."""


def read_kaldi(folder: Path, files: set[Path], *, boundary: Path | None) -> CorpusSource:
    """Only `files` are opened. Audio is looked for no higher up than `boundary`."""
    notes: list[str] = []

    def read(name: str) -> dict[str, str]:
        if folder / name not in files:
            return {}
        decoded = read_corpus_text(folder / name)
        notes.extend(decoded.notes)
        return _pairs(decoded.text, name)

    audio, speakers, segments = read("wav.scp"), read("utt2spk"), read("segments")
    if not speakers:
        raise TableError("utt2spk is missing or empty, so the speakers are not known")
    texts, sexes = read("text"), read("spk2gender")
    label_file = _label_file(folder, files)
    labels = read(label_file) if label_file else {}
    rows, faults = [], {}
    for number, utterance in enumerate(segments or audio, start=1):
        speaker = speakers.get(utterance, "")
        row = {"utterance": utterance, "speaker": speaker, "path": ""}
        row |= {"transcript": texts.get(utterance, ""), "sex": sexes.get(speaker, "")}
        fault = {} if speaker else {"speaker": "it is not in utt2spk"}
        if label_file:
            row["label"] = labels.get(utterance if label_file.startswith("utt") else speaker, "")
            if not row["label"]:
                fault["label"] = f"{label_file} gives it no label"
        try:
            recording, stretch = _segment(segments[utterance]) if segments else (utterance, {})
            row |= _audio(recording, audio) | stretch
        except ValueError as error:
            fault["path"] = str(error)
        rows.append(row)
        faults[number] = fault
    problems = []
    if not label_file:
        problems.append(
            "the Kaldi directory has no labels; add utt2label, with an utterance and its label on "
            "each line, or spk2label, with a speaker and their label"
        )
    if lost := [name for name in speakers if name not in (segments or audio)]:
        where = "segments" if segments else "wav.scp"
        problems.append(f"{where} lacks {len(lost):,} of utt2spk's utterances, such as {lost[0]!r}")
    return CorpusSource(
        table_from_records("wav.scp", lambda: rows, notes),
        base_of([row["path"] for row in rows], folder, boundary) or folder,
        TableSchema([replace(column, required=False) for column in MANIFEST.columns]),
        named_by="utterance",
        faults=faults,
        problems=problems,
        has_table=False,
    )


def _pairs(text: str, name: str) -> dict[str, str]:
    """Each line's first word, and the rest of it."""
    pairs: dict[str, str] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if words := line.split(maxsplit=1):
            if words[0] in pairs:
                raise TableError(f"{name}: line {number} repeats {words[0]!r}")
            pairs[words[0]] = "".join(words[1:]).strip()
        if len(pairs) > MAX_ROWS:
            raise TableError(f"{name}: there are more than the limit of {MAX_ROWS:,} lines")
    return pairs


def _label_file(folder: Path, files: set[Path]) -> str | None:
    for kinds in (("label",), _LABEL_KINDS):
        names = [f"{key}2{kind}" for key in ("utt", "spk") for kind in kinds]
        present = [name for name in names if folder / name in files]
        if len({name[4:] for name in present}) > 1:
            raise TableError(
                f"{' and '.join(present)} could each give the labels; copy the one you mean to "
                "utt2label or spk2label"
            )
        if present:
            return present[0]
    return None


def _segment(line: str) -> tuple[str, dict[str, str]]:
    """Parse a line of `segments`. An end of -1 is the file's end, and channels count from 0."""
    try:
        recording, start, end, *channel = line.split()
        stretch = {"start": f"{float(start):f}"}
        if float(end) != -1:
            stretch["end"] = f"{float(end):f}"
        if channel:
            stretch["channel"] = str(int(channel[0]) + 1)
        return recording, stretch
    except ValueError:
        raise ValueError(f"segments has {line!r}, not a recording, a start and an end") from None


def _audio(recording: str, audio: dict[str, str]) -> dict[str, str]:
    if recording not in audio:
        raise ValueError(f"its recording {recording!r} is not in wav.scp")
    entry = audio[recording]
    if not entry.endswith("|"):
        return {"path": entry}
    for decoder in _DECODERS:
        if match := decoder.fullmatch(" ".join(entry.split())):
            return {"path": match["file"], "channel": match.groupdict().get("channel") or ""}
    raise ValueError(
        "wav.scp makes its audio with a command (a pipe), and commands are never run; save the "
        "audio to a file, and give that file's path in wav.scp"
    )
