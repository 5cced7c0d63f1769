"""Splits speakers into training, calibration and test sets, with no speaker in two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from engine.core.errors import IsoglossError
from engine.corpus.folds import assign_folds
from engine.corpus.recording import Corpus, Recording
from engine.corpus.row_filter import RowFilter, matches, unmatched
from engine.systems.protocol import UNUSABLE, SettingError, SettingProblem

_MIN_TRAINING = 2
"""Training speakers of each label: one to fit on while another is held out."""
_MIN_FOR_HALVES = 4
_MAX_FOLDS, _MAX_INNER_FOLDS = 1000, 100


@dataclass(frozen=True, kw_only=True)
class ProtocolSettings:
    """A recipe's `[protocol]` table."""

    folds: Annotated[int, Field(ge=2, le=_MAX_FOLDS)] = 5
    inner_folds: Annotated[int, Field(ge=2, le=_MAX_INNER_FOLDS)] = 4
    fusion_data: Literal["held-out", "test-halves"] = "held-out"
    train: RowFilter = field(default_factory=dict)
    test: RowFilter = field(default_factory=dict)
    cuts: tuple[Annotated[float, Field(ge=0.5, le=3600)], ...] = ()
    control: bool = True
    leave_labels_out: bool = False
    scale_to_fit: bool = False
    """Whether settings that the corpus is too small for are changed, and not refused."""

    def on_halves(self, partition: "Partition") -> bool:
        """Whether each half of the test set calibrates the other. A dev split takes precedence."""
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
    held_out_speakers: Sequence[str] = ()
    """The speakers who are used for neither fitting nor calibration."""

    @property
    def has_dev(self) -> bool:
        return self.calibrate[0].split == "dev"

    @property
    def recordings(self) -> list[Recording]:
        return list(dict.fromkeys([*self.train, *self.calibrate, *self.test]))


def partitions(corpus: Corpus, protocol: ProtocolSettings, seed: int) -> list[Partition]:
    """The manifest's own split where it has one, and otherwise folds of speakers."""
    if protocol.leave_labels_out and len(corpus.labels) < 3:
        reason = "it trains without each label in turn, so it needs three labels"
        raise SettingError(
            SettingProblem("protocol.leave_labels_out", True, False, reason, UNUSABLE)
        )
    recordings = corpus.recordings
    tested = select_recordings(recordings, protocol.test, "test")
    if any(recording.split for recording in recordings):
        test_sets = [_test_split(corpus)]
        if not test_sets[0]:
            raise IsoglossError(
                "No row's split is test. Add speakers whose split is test. Or remove the column to "
                f"cross-validate, which needs {_MIN_TRAINING + 1} speakers of each label."
            )
        _require_speakers(corpus, protocol, _MIN_TRAINING)
    else:
        test_sets = _folds(corpus, protocol, seed)
    candidates = [_partition(corpus, protocol, test_set, tested) for test_set in test_sets]
    if not (candidates := [partition for partition in candidates if partition.test]):
        raise IsoglossError(
            "The recipe's protocol.test, which selects the recordings to test, matches none that "
            "can be tested. Remove it from the recipe to test them all."
        )
    fewest = min(len({r.speaker for r in partition.test}) for partition in candidates)
    if protocol.on_halves(candidates[0]) and fewest < _MIN_FOR_HALVES:
        reason = (
            "it fits calibration on half of a fold's test speakers, which needs "
            f"{_MIN_FOR_HALVES} of them, and one fold has {fewest}"
        )
        raise SettingError(
            SettingProblem("protocol.fusion_data", "test-halves", "held-out", reason, UNUSABLE)
        )
    return candidates


def holding_out(corpus: Corpus, protocol: ProtocolSettings, speakers: set[str]) -> Partition:
    """The partition that an experiment had for these test speakers, less any erased since."""
    tested = [r for r in corpus.recordings if matches(r, protocol.test)]
    return _partition(corpus, protocol, speakers, tested)


def for_deployment(corpus: Corpus, protocol: ProtocolSettings) -> Partition:
    """Everyone but the manifest's test split, which can then still test the model."""
    _require_speakers(corpus, protocol, _MIN_TRAINING)
    return _partition(corpus, protocol, _test_split(corpus), ())


def inner_folds(
    partition: Partition, protocol: ProtocolSettings, seed: int
) -> list[tuple[list[Recording], list[Recording]]]:
    """For each inner fold, the recordings that it fits on and those that it holds out."""
    train, calibrate = partition.train, partition.calibrate
    everyone, labels = list(dict.fromkeys([*train, *calibrate])), {r.label for r in train}

    def deal(count: int) -> list[tuple[list[Recording], list[Recording]]]:
        fold_of, folds = assign_folds(everyone, count, seed), []
        for fold in range(count):
            fitted = [r for r in train if fold_of[r.speaker] != fold]
            held_out = [r for r in calibrate if fold_of[r.speaker] == fold]
            if held_out and {r.label for r in fitted} == labels:
                folds.append((fitted, held_out))
        return folds

    if folds := deal(count := protocol.inner_count(partition)):
        return folds
    # With a fold for each speaker, every label keeps one of its two.
    limit = min(len({r.speaker for r in everyone}), _MAX_INNER_FOLDS)
    enough = next((more for more in range(count + 1, limit) if deal(more)), limit)
    reason = (
        "calibration holds out each of that many groups of training speakers in turn, and every "
        "group would take all of some label with it"
    )
    raise SettingError(SettingProblem("protocol.inner_folds", count, enough, reason, "is too low"))


def _test_split(corpus: Corpus) -> set[str]:
    return {r.speaker for r in corpus.recordings if r.split == "test"}


def _folds(corpus: Corpus, protocol: ProtocolSettings, seed: int) -> list[set[str]]:
    """The test speakers of each fold."""
    trainable = _speakers(corpus, select_recordings(corpus.recordings, protocol.train, "train"))
    everyone = len({recording.speaker for recording in corpus.recordings})

    def deal(count: int) -> list[set[str]]:
        folds = assign_folds(corpus.recordings, count, seed)
        return [{name for name, fold in folds.items() if fold == k} for k in range(count)]

    def fewest(test_sets: list[set[str]]) -> tuple[int, str]:
        return min((len(trainable[name] - test), name) for name in trainable for test in test_sets)

    _require_speakers(corpus, protocol, _MIN_TRAINING + 1)
    left, label = fewest(test_sets := deal(min(protocol.folds, everyone)))
    if left >= _MIN_TRAINING:
        return test_sets
    limit = min(everyone, _MAX_FOLDS)
    counts = range(protocol.folds + 1, limit)
    enough = next((count for count in counts if fewest(deal(count))[0] >= _MIN_TRAINING), limit)
    reason = (
        "the speakers are dealt into that many groups, each tested in turn, and one turn would "
        f"leave {left} of {label!r} to train on, where {_MIN_TRAINING} are needed"
    )
    raise SettingError(
        SettingProblem("protocol.folds", protocol.folds, enough, reason, "is too low")
    )


def _require_speakers(corpus: Corpus, protocol: ProtocolSettings, needed: int) -> None:
    """Refuse a label with too few training speakers, which no number of folds would mend."""
    allowed = [r for r in corpus.recordings if r.split in (None, "train")]
    selected = set(select_recordings(corpus.recordings, protocol.train, "train"))
    present = _speakers(corpus, allowed)
    for label, speakers in _speakers(corpus, [r for r in allowed if r in selected]).items():
        if (count := len(speakers)) >= needed:
            continue
        need = f"Training needs {_MIN_TRAINING} speakers of {label!r}"
        if needed > _MIN_TRAINING:
            need += ", and testing one more"
        if len(present[label]) >= needed:
            raise IsoglossError(
                f"{need}. The recipe's protocol.train, which selects the recordings to train on, "
                f"keeps only {count} of the {len(present[label])}. Widen it, or remove it."
            )
        where = "train split" if corpus.recordings[0].split else "corpus"
        selection = " with recordings that protocol.train selects" if protocol.train else ""
        raise IsoglossError(
            f"{need}, but the {where} has {count}{selection}. Add {needed - count} more."
        )


def _speakers(corpus: Corpus, recordings: Sequence[Recording]) -> dict[str, set[str]]:
    return {label: {r.speaker for r in recordings if r.label == label} for label in corpus.labels}


def _partition(
    corpus: Corpus, protocol: ProtocolSettings, held_out: set[str], tested: Sequence[Recording]
) -> Partition:
    available = [r for r in corpus.recordings if r.speaker not in held_out]
    train = select_recordings(corpus.recordings, protocol.train, "train")
    train = [r for r in train if r.speaker not in held_out and r.split != "dev"]
    # Calibration should meet the kind of material that will be tested, where there is any.
    others = [r for r in available if r.split == "dev"] or available
    if lacking := set(corpus.labels) - {r.label for r in others}:
        raise IsoglossError(
            f"The dev split has no recording of {min(lacking)!r}. Give it some of every label, or "
            "change dev to train, so that inner folds calibrate."
        )
    calibrate = [r for r in others if matches(r, protocol.test)]
    if {r.label for r in calibrate} != set(corpus.labels):
        calibrate = others if others[0].split == "dev" else train
    test = [r for r in tested if r.speaker in held_out]
    return Partition(
        train=train, calibrate=calibrate, test=test, held_out_speakers=sorted(held_out)
    )


def select_recordings(
    recordings: Sequence[Recording], wanted: RowFilter, side: str
) -> list[Recording]:
    if problem := unmatched(recordings, wanted):
        raise IsoglossError(
            f"The recipe's protocol.{side}, which selects recordings by the manifest's columns, "
            + problem
        )
    return [recording for recording in recordings if matches(recording, wanted)]
