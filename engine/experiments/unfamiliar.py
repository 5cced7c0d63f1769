"""How well familiarity finds speech of a label that the model was not trained on."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from engine.core.arrays import Array
from engine.core.progress import Progress, fold_of
from engine.corpus.recording import Recording
from engine.experiments.results import FamiliarityResults, Flagged, LeftOutLabel
from engine.scoring.familiarity import FLAGGED_SHARE
from engine.training.trainer import FoldTrainer


def count_flagged(familiarity: Array) -> Flagged:
    measured, flagged = np.isfinite(familiarity), familiarity < FLAGGED_SHARE
    return Flagged(recordings=int(measured.sum()), flagged=int(flagged.sum()))


def summarise_familiarity(known: Array, left_out: dict[str, LeftOutLabel]) -> FamiliarityResults:
    auc = fmean(label.auc for label in left_out.values()) if left_out else None
    return FamiliarityResults(**dict(count_flagged(known)), left_out=left_out, auc=auc)


def leave_each_label_out(
    trainers: Sequence[FoldTrainer], progress: Progress
) -> dict[str, LeftOutLabel]:
    """Each label takes the next fold in turn, and is removed from all that the fold trains on."""
    labels, left_out = trainers[0].corpus.labels, {}
    tested = [r for trainer in trainers for r in trainer.partition.test]
    for index, label in enumerate(labels):
        trainer = _without(trainers[index % len(trainers)], label)
        partition, prepared = trainer.partition, trainer.prepared
        heard = {r.speaker for r in (*partition.train, *partition.calibrate)}
        unknown = [r for r in tested if r.label == label and r.speaker not in heard]
        if not (unknown and partition.test):
            continue
        step = fold_of(progress, index, len(labels), f"Without {label}: ")
        model = trainer.model(*trainer.fit_and_hold_out(step))
        speech = [prepared.whole[r] for r in (*partition.test, *unknown)]
        scores = model.score(speech, prepared.scheduler)
        familiarity = model.familiarity_of(speech, scores, prepared.scheduler)
        known, measured = np.arange(len(speech)) < len(partition.test), np.isfinite(familiarity)
        if (known & measured).any() and (~known & measured).any():
            left_out[label] = LeftOutLabel(
                unknown=count_flagged(familiarity[~known]),
                known=count_flagged(familiarity[known]),
                auc=float(roc_auc_score(known[measured], familiarity[measured])),
            )
    return left_out


def _without(trainer: FoldTrainer, label: str) -> FoldTrainer:
    def others(recordings: Sequence[Recording]) -> tuple[Recording, ...]:
        return tuple(r for r in recordings if r.label != label)

    corpus, partition, prepared = trainer.corpus, trainer.partition, trainer.prepared
    train, calibrate, test = map(others, (partition.train, partition.calibrate, partition.test))
    systems = {name: s for name, s in prepared.systems.items() if s.family != "control"}
    return replace(
        trainer,
        corpus=replace(corpus, recordings=others(corpus.recordings)),
        partition=replace(partition, train=train, calibrate=calibrate, test=test),
        prepared=replace(prepared, systems=systems),
    )
