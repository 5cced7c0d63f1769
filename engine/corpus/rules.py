"""Rules that compare a manifest's rows with each other. Each yields a message per violation."""

import re
from collections.abc import Iterable, Iterator, Sequence

from engine.core.grouping import group_pairs
from engine.core.names import name_key
from engine.core.wording import listed
from engine.corpus.manifest import ManifestEntry
from engine.corpus.sources.source import MIN_SPEAKERS

MIN_TRAINING_SPEAKERS = 2


def spellings(entries: Sequence[ManifestEntry]) -> Iterator[str]:
    """One name typed in two ways would split a label, or put a speaker on both sides of a fold."""
    for column in ("label", "speaker"):
        variants = group_pairs(
            (_spelling_key(name), f"{name!r} ({_row_names(rows)})")
            for name, rows in _group(entries, column).items()
        )
        for names in variants.values():
            if len(names) > 1:
                yield (
                    f"{column}s {' and '.join(names)} differ only in case, spacing or leading "
                    "zeros; spell them alike, or make them plainly different"
                )


def speakers(entries: Sequence[ManifestEntry]) -> Iterator[str]:
    """Check that each speaker has one split and one sex."""
    for speaker, speaker_entries in _group(entries, "speaker").items():
        if len(splits := _group(speaker_entries, "split")) > 1:
            where = " and ".join(f"{split} ({_row_names(rows)})" for split, rows in splits.items())
            yield (
                f"speaker {speaker!r} is in more than one split: {where}; keep them in one, or "
                "cross-validate with --column split="
            )
        if len(sexes := _group(speaker_entries, "sex")) > 1:
            where = " and ".join(f"{sex} ({_row_names(rows)})" for sex, rows in sexes.items())
            yield f"speaker {speaker!r} is both {where}; do two people share the name?"


def repeats(entries: Sequence[ManifestEntry]) -> Iterator[str]:
    """Check that no audio is listed twice."""
    for same in _group(entries, "digest").values():
        if len(same) > 1:
            files = _listed([_recording_name(entry) for entry in same])
            names = [repr(name) for name in _group(same, "speaker")]
            if len(names) > 1:
                yield f"{files} are the same audio under different speakers, {_listed(names)}"
            else:
                yield f"{files} are the same audio, which would count twice; keep one"


def sizes(entries: Sequence[ManifestEntry]) -> Iterator[str]:
    """Check that there are enough labels and speakers to train on."""
    labels = _group(entries, "label")
    if len(labels) == 1:
        yield f"the only label is {next(iter(labels))!r}; telling labels apart takes at least 2"
    splits = _group(entries, "split")
    blank = [e for e in entries if not e.recording.split and "split" not in e.faults]
    if splits and blank:
        yield f"split is blank in {_row_names(blank)}; fill in every row, or none to cross-validate"
    for label, label_entries in labels.items():
        counted = [e for e in label_entries if e.recording.split in ("train", None)]
        count = len(_group(counted, "speaker"))
        fault = f"label {label!r} ({_row_names(label_entries)}) has too few speakers: {count}"
        if splits and count < MIN_TRAINING_SPEAKERS:
            yield f"{fault} in the train split, and training needs at least {MIN_TRAINING_SPEAKERS}"
        elif not splits and count < MIN_SPEAKERS:
            yield (
                f"{fault}, and cross-validation needs at least {MIN_SPEAKERS}; add speakers, or "
                "choose the other labels with --rows label=VALUE"
            )


def durations(entries: Sequence[ManifestEntry]) -> Iterator[str]:
    """Note rows whose duration, given without a start, is shorter than their file."""
    shorter = [
        entry
        for entry in entries
        if entry.stated_seconds and entry.recording.seconds > 1.1 * entry.stated_seconds + 0.5
    ]
    if shorter:
        first = shorter[0]
        yield (
            f"whole files are used, though the duration is shorter in {_row_names(shorter)} "
            f"({first.stated_seconds:g} s of {first.recording.seconds:.1f} s in the first); to use "
            "only that much of each, add a start column"
        )


def _spelling_key(name: str) -> str:
    folded = name_key(name).replace(" ", "")
    return re.sub(r"^0+(?=\d+$)", "", folded)


def _group(entries: Iterable[ManifestEntry], field: str) -> dict[str, list[ManifestEntry]]:
    """Group entries by a field of their recordings, leaving out those where it is blank."""
    return group_pairs((value, e) for e in entries if (value := getattr(e.recording, field)))


def _row_names(entries: Sequence[ManifestEntry]) -> str:
    noun = entries[0].kind if len(entries) == 1 else f"{entries[0].kind}s"
    return f"{noun} {_listed([entry.name for entry in entries])}"


def _recording_name(entry: ManifestEntry) -> str:
    name = entry.recording.id
    return name if name == entry.name else f"{name} ({entry.place})"


def _listed(items: Sequence[str]) -> str:
    if len(items) > 6:
        items = [*items[:5], f"{len(items) - 5} more"]
    return listed(items)
