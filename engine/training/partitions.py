"""Who trains, who calibrates and who is tested. No speaker is ever in two of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from engine.core.errors import IsoglossError
from engine.corpus.folds import assign_folds
from engine.corpus.recording import Corpus, Recording
from engine.systems.setting_problem import SettingError, SettingProblem
from engine.training.selection import Material, matches, material

_LEAST_TRAINING = 2
"""Speakers of each label, so that one is left to fit on while another is held out."""
_LEAST_FOR_HALVES = 4
_MOST_FOLDS, _MOST_INNER_FOLDS = 1000, 100


@dataclass(frozen=True, kw_only=True)
class ProtocolSettings:
    folds: Annotated[int, Field(ge=2, le=_MOST_FOLDS)] = 5
    inner_folds: Annotated[int, Field(ge=2, le=_MOST_INNER_FOLDS)] = 4
    fusion_data: Literal["held-out", "test-halves"] = "held-out"
    train: Material = field(default_factory=dict)
    test: Material = field(default_factory=dict)
    cuts: tuple[Annotated[float, Field(ge=0.5, le=3600)], ...] = ()
    control: bool = True

    def on_halves(self, partition: "Partition") -> bool:
        """A dev split is always preferred."""
        return self.fusion_data == "test-halves" and not partition.has_dev

    def inner_count(self, partition: "Partition") -> int:
        speakers = {r.speaker for r in (*partition.train, *partition.calibrate)}
        return min(self.inner_folds, len(speakers))


@dataclass(frozen=True, kw_only=True)
class Partition:
    train: Sequence[Recording]
    """What the systems are fitted on."""
    calibrate: Sequence[Recording]
    """The dev split or, for inner folds to hold out in turn, the training speakers' recordings."""
    test: Sequence[Recording] = ()
    unheard: Sequence[str] = ()
    """The speakers of whom nothing is used."""

    @property
    def has_dev(self) -> bool:
        return self.calibrate[0].split == "dev"

    @property
    def recordings(self) -> list[Recording]:
        return list(dict.fromkeys([*self.train, *self.calibrate, *self.test]))


def partitions(corpus: Corpus, protocol: ProtocolSettings, seed: int) -> list[Partition]:
    """The manifest's own split where it has one, and otherwise folds of speakers."""
    recordings = corpus.recordings
    tested = material(recordings, protocol.test, "test")
    if any(recording.split for recording in recordings):
        sides = [_test_split(corpus)]
        if not sides[0]:
            raise IsoglossError(
                "No row's split is test. Add speakers whose split is test. Or remove the column to "
                f"cross-validate, which needs {_LEAST_TRAINING + 1} speakers of each label."
            )
        _require_speakers(corpus, protocol, _LEAST_TRAINING)
    else:
        sides = _folds(corpus, protocol, seed)
    found = [_partition(corpus, protocol, side, tested) for side in sides]
    if not (found := [partition for partition in found if partition.test]):
        raise IsoglossError(
            "The recipe's protocol.test, which selects the recordings to test, matches none that "
            "can be tested. Remove it from the recipe to test them all."
        )
    fewest = min(len({r.speaker for r in partition.test}) for partition in found)
    if protocol.on_halves(found[0]) and fewest < _LEAST_FOR_HALVES:
        reason = (
            "it fits calibration on half of a fold's test speakers, which needs "
            f"{_LEAST_FOR_HALVES} of them, and one fold has {fewest}"
        )
        raise SettingError(
            SettingProblem(
                "protocol.fusion_data", "test-halves", "held-out", reason, "cannot be used"
            )
        )
    return found


def for_deployment(corpus: Corpus, protocol: ProtocolSettings) -> Partition:
    """Everyone but the manifest's test split, which stays fit to test the model."""
    _require_speakers(corpus, protocol, _LEAST_TRAINING)
    return _partition(corpus, protocol, _test_split(corpus), ())


def inner_folds(
    partition: Partition, protocol: ProtocolSettings, seed: int
) -> list[tuple[list[Recording], list[Recording]]]:
    """What each fits on, and what it holds out."""
    train, calibrate = partition.train, partition.calibrate
    everyone, labels = list(dict.fromkeys([*train, *calibrate])), {r.label for r in train}

    def dealt(count: int) -> list[tuple[list[Recording], list[Recording]]]:
        fold_of, folds = assign_folds(everyone, count, seed), []
        for fold in range(count):
            rest = [r for r in train if fold_of[r.speaker] != fold]
            own = [r for r in calibrate if fold_of[r.speaker] == fold]
            if own and {r.label for r in rest} == labels:
                folds.append((rest, own))
        return folds

    if folds := dealt(count := protocol.inner_count(partition)):
        return folds
    # With a fold for each speaker, every label keeps one of its two.
    most = min(len({r.speaker for r in everyone}), _MOST_INNER_FOLDS)
    enough = next((more for more in range(count + 1, most) if dealt(more)), most)
    reason = (
        "calibration holds out each of that many groups of training speakers in turn, and every "
        "group would take all of some label with it"
    )
    raise SettingError(SettingProblem("protocol.inner_folds", count, enough, reason, "is too low"))


def _test_split(corpus: Corpus) -> set[str]:
    return {r.speaker for r in corpus.recordings if r.split == "test"}


def _folds(corpus: Corpus, protocol: ProtocolSettings, seed: int) -> list[set[str]]:
    """The test speakers of each fold."""
    trainable = _speakers(corpus, material(corpus.recordings, protocol.train, "train"))
    everyone = len({recording.speaker for recording in corpus.recordings})

    def dealt(count: int) -> list[set[str]]:
        folds = assign_folds(corpus.recordings, count, seed)
        return [{name for name, fold in folds.items() if fold == k} for k in range(count)]

    def fewest(sides: list[set[str]]) -> tuple[int, str]:
        return min((len(own - side), label) for label, own in trainable.items() for side in sides)

    _require_speakers(corpus, protocol, _LEAST_TRAINING + 1)
    left, label = fewest(sides := dealt(min(protocol.folds, everyone)))
    if left >= _LEAST_TRAINING:
        return sides
    most = min(everyone, _MOST_FOLDS)
    counts = range(protocol.folds + 1, most)
    enough = next((count for count in counts if fewest(dealt(count))[0] >= _LEAST_TRAINING), most)
    reason = (
        "the speakers are dealt into that many groups, each tested in turn, and one turn would "
        f"leave {left} of {label!r} to train on, where {_LEAST_TRAINING} are needed"
    )
    raise SettingError(
        SettingProblem("protocol.folds", protocol.folds, enough, reason, "is too low")
    )


def _require_speakers(corpus: Corpus, protocol: ProtocolSettings, least: int) -> None:
    """No number of folds makes up for a label with fewer to train on."""
    allowed = [r for r in corpus.recordings if r.split in (None, "train")]
    selected = set(material(corpus.recordings, protocol.train, "train"))
    present = _speakers(corpus, allowed)
    for label, own in _speakers(corpus, [r for r in allowed if r in selected]).items():
        if len(own) >= least:
            continue
        need = f"Training needs {_LEAST_TRAINING} speakers of {label!r}"
        if least > _LEAST_TRAINING:
            need += ", and testing one more"
        if len(present[label]) >= least:
            raise IsoglossError(
                f"{need}. The recipe's protocol.train, which selects the recordings to train on, "
                f"keeps only {len(own)} of the {len(present[label])}. Widen it, or remove it."
            )
        where = "train split" if corpus.recordings[0].split else "corpus"
        selection = " with recordings that protocol.train selects" if protocol.train else ""
        raise IsoglossError(
            f"{need}, but the {where} has {len(own)}{selection}. Add {least - len(own)} more."
        )


def _speakers(corpus: Corpus, recordings: Sequence[Recording]) -> dict[str, set[str]]:
    return {label: {r.speaker for r in recordings if r.label == label} for label in corpus.labels}


def _partition(
    corpus: Corpus, protocol: ProtocolSettings, unheard: set[str], tested: Sequence[Recording]
) -> Partition:
    heard = [r for r in corpus.recordings if r.speaker not in unheard]
    train = material(corpus.recordings, protocol.train, "train")
    train = [r for r in train if r.speaker not in unheard and r.split != "dev"]
    # Calibration should meet the kind of material that will be tested, where there is any.
    others = [r for r in heard if r.split == "dev"] or heard
    if lacking := set(corpus.labels) - {r.label for r in others}:
        raise IsoglossError(
            f"The dev split has no recording of {min(lacking)!r}. Give it some of every label, or "
            "change dev to train, so that inner folds calibrate."
        )
    alike = [r for r in others if matches(r, protocol.test)]
    if {r.label for r in alike} != set(corpus.labels):
        alike = others if others[0].split == "dev" else train
    test = [r for r in tested if r.speaker in unheard]
    return Partition(train=train, calibrate=alike, test=test, unheard=sorted(unheard))
