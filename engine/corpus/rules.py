"""What must hold between a manifest's rows. Each rule yields a message for each breach."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from engine.core.names import name_key
from engine.corpus.manifest import ManifestRow
from engine.corpus.recording import Recording
from engine.corpus.sources.source import MIN_SPEAKERS

K = TypeVar("K", bound=Hashable)

MIN_TRAINING_SPEAKERS = 2


def spellings(entries: Sequence[ManifestRow]) -> Iterator[str]:
    """One name typed in two ways would split a label, or put a speaker on both sides of a fold."""
    for column, name_of in (("labels", _label), ("speakers", _speaker)):
        names = _group(entries, name_of)
        alike = defaultdict(list)
        for name, named in names.items():
            alike[_plain(name)].append(f"{name!r} ({_rows(named)})")
        for ways in alike.values():
            if len(ways) > 1:
                yield (
                    f"{column} {' and '.join(ways)} differ only in case, spacing or leading "
                    "zeros; spell them alike, or make them plainly different"
                )


def speakers(entries: Sequence[ManifestRow]) -> Iterator[str]:
    for speaker, own in _group(entries, _speaker).items():
        if len(splits := _group(own, lambda r: r.split)) > 1:
            where = " and ".join(f"{split} ({_rows(rows)})" for split, rows in splits.items())
            yield (
                f"speaker {speaker!r} is in more than one split: {where}; keep them in one, or "
                "cross-validate with --column split="
            )
        if len(sexes := _group(own, lambda r: r.sex)) > 1:
            where = " and ".join(f"{sex} ({_rows(rows)})" for sex, rows in sexes.items())
            yield f"speaker {speaker!r} is both {where}; do two people share the name?"


def repeats(entries: Sequence[ManifestRow]) -> Iterator[str]:
    for same in _group(entries, lambda r: r.digest).values():
        if len(same) > 1:
            files = _listed([_named(entry) for entry in same])
            names = [repr(name) for name in _group(same, _speaker)]
            if len(names) > 1:
                yield f"{files} are the same audio under different speakers, {_listed(names)}"
            else:
                yield f"{files} are the same audio, which would count twice; keep one"


def sizes(entries: Sequence[ManifestRow]) -> Iterator[str]:
    """Whether there is enough to train on."""
    labels = _group(entries, _label)
    if len(labels) == 1:
        yield f"the only label is {next(iter(labels))!r}; telling labels apart takes at least 2"
    splits = _group(entries, lambda r: r.split)
    blank = [e for e in entries if not e.recording.split and "split" not in e.faults]
    if splits and blank:
        yield f"split is blank in {_rows(blank)}; fill in every row, or none to cross-validate"
    for label, own in labels.items():
        counted = [e for e in own if e.recording.split in ("train", None)]
        count = len(_group(counted, _speaker))
        has = f"label {label!r} ({_rows(own)}) has too few speakers: {count}"
        if splits and count < MIN_TRAINING_SPEAKERS:
            yield f"{has} in the train split, and training needs at least {MIN_TRAINING_SPEAKERS}"
        elif not splits and count < MIN_SPEAKERS:
            yield (
                f"{has}, and cross-validation needs at least {MIN_SPEAKERS}; add speakers, or "
                "choose the other labels with --rows label=VALUE"
            )


def durations(entries: Sequence[ManifestRow]) -> Iterator[str]:
    """A note, not a problem: a duration with no start may describe the file, or a part of it."""
    shorter = [
        entry
        for entry in entries
        if entry.stated_seconds and entry.recording.seconds > 1.1 * entry.stated_seconds + 0.5
    ]
    if shorter:
        first = shorter[0]
        yield (
            f"whole files are used, though the duration is shorter in {_rows(shorter)} "
            f"({first.stated_seconds:g} s of {first.recording.seconds:.1f} s in the first); to use "
            "only that much of each, add a start column"
        )


def _label(recording: Recording) -> str:
    return recording.label


def _speaker(recording: Recording) -> str:
    return recording.speaker


def _plain(name: str) -> str:
    folded = name_key(name).replace(" ", "")
    return re.sub(r"^0+(?=\d+$)", "", folded)


def _group(
    entries: Iterable[ManifestRow], key: Callable[[Recording], K]
) -> dict[K, list[ManifestRow]]:
    """Entries by a value, leaving out those where it is blank."""
    groups = defaultdict(list)
    for entry in entries:
        if value := key(entry.recording):
            groups[value].append(entry)
    return groups


def _rows(entries: Sequence[ManifestRow]) -> str:
    return (
        entries[0].kind + (" " if len(entries) == 1 else "s ") + _listed([e.name for e in entries])
    )


def _named(entry: ManifestRow) -> str:
    name = entry.recording.id
    return name if name == entry.name else f"{name} ({entry.place})"


def _listed(items: Sequence[str]) -> str:
    if len(items) > 6:
        items = [*items[:5], f"{len(items) - 5} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
