"""Test a trained model on another corpus, which may have only some of its labels (§8.3)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.utils import gen_batches

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.fingerprints import fingerprints
from engine.core.progress import Progress, no_progress
from engine.corpus.recording import Corpus, Recording
from engine.experiments.folder import fold_models, write_evaluation
from engine.experiments.measuring import measure
from engine.experiments.results import Evaluation, ProtocolFacts
from engine.experiments.tested import ScoredTestSet
from engine.experiments.unfamiliar import summarise_familiarity
from engine.training.model import Model
from engine.training.preparation import fixed_cuts, spoken
from engine.training.speaker_profiles import Profiler

_BATCH = 32


def evaluate_model(
    corpus: Corpus,
    model: Model,
    *,
    seed: int,
    runtime: Runtime,
    out: Path | None = None,
    labels: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Evaluation:
    """The model chooses among `labels`, or by default those that it shares with the corpus."""
    if not labels and len(labels := [x for x in corpus.labels if x in model.labels]) < 2:
        advice = "Spell them alike"
        if labels:
            advice += (
                f", or give --label for {labels[0]!r} and for each of the model's to set against it"
            )
        raise IsoglossError(
            f"The corpus's labels ({', '.join(corpus.labels)}) and the model's "
            f"({', '.join(model.labels)}) have fewer than two in common. {advice}."
        )
    if out and fold_models(out):
        raise IsoglossError(f"{out} holds an experiment and its models. Choose another folder.")
    columns = model.columns(labels)
    chosen = tuple(model.labels[column] for column in columns)
    recordings, notes = _testable(corpus, model, chosen)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    protocol = ProtocolFacts(
        name="trained-model",
        folds=1,
        inner_folds=None,
        fusion=model.back_end.method,
        description=f"A trained model chose among {len(chosen)} of its {len(model.labels)} "
        "labels. Nothing was fitted on these recordings, so there are no controls.",
    )
    whole = ScoredTestSet(chosen)
    cuts = {seconds: ScoredTestSet(chosen) for seconds in model.about["recipe"]["protocol"]["cuts"]}

    familiarity: list[Array] = []
    profiles: list[Array] = []

    def test(tested: ScoredTestSet, speech: list[Speech], scheduler: Scheduler) -> None:
        if speech:
            scores = model.score(speech, scheduler)
            if tested is whole:
                familiarity.append(model.familiarity_of(speech, scores, scheduler))
            tested.add(
                speech, 1, {k: log_softmax(v[:, columns], axis=1) for k, v in scores.items()}
            )

    with one_blas_thread():
        if model.map:
            profiler = model.map.profiler
        else:  # Supervectors alone, so that no slow input is computed twice.
            everyone = map(Speech.of_recording, recordings)
            profiler = Profiler.fit(everyone, [], Scheduler(runtime), seed)
        for rows in gen_batches(len(recordings), _BATCH):
            progress("Scoring", rows.start / len(recordings))
            batch = [Speech.of_recording(r) for r in recordings[rows]]
            scheduler = Scheduler(runtime)
            test(whole, batch, scheduler)
            profiles.append(profiler.of(batch, scheduler))
            for seconds, tested in cuts.items():
                pieces = [cut for item in batch for cut in fixed_cuts(item, seconds)]
                test(tested, spoken(pieces, scheduler), scheduler)
        evaluation = measure(
            corpus,
            model,
            whole,
            cuts,
            seed=seed,
            protocol=protocol,
            notes=notes,
            profiles=np.concatenate(profiles),
        )
    if model.familiarity:
        flagged = summarise_familiarity(np.concatenate(familiarity), {})
        results = evaluation.results.model_copy(update={"familiarity": flagged})
        evaluation = evaluation._replace(results=results)
    if out:
        write_evaluation(evaluation, out)
    return evaluation


def _testable(
    corpus: Corpus, model: Model, labels: Sequence[str]
) -> tuple[list[Recording], list[str]]:
    """Choose the recordings to test, with notes on those left out.

    They are the test split if there is one, less other labels and the model's training speakers.
    """
    speakers = np.array([r.speaker for r in corpus.recordings], object)
    audio = fingerprints(r.digest for r in corpus.recordings)
    same_audio = set(speakers[np.isin(audio, model.heard_audio)])
    heard = same_audio | set(speakers[np.isin(fingerprints(speakers), model.heard_speakers)])
    candidates = [r for r in corpus.recordings if r.split == "test"] or list(corpus.recordings)
    labelled = [r for r in candidates if r.label in labels]
    unheard = [r for r in labelled if r.speaker not in heard]
    excluded = {r.speaker for r in labelled} & heard
    reason = "the model was trained on their audio."
    if excluded - same_audio:
        reason = (
            "the model was trained on their audio, or on a speaker of the same name. "
            "Rename any who are other people."
        )
    if not unheard:
        why = "none has one of the labels."
        if labelled:
            why = f"every speaker is known to it: {reason}"
        raise IsoglossError(f"No recording is left to test the model on, since {why}")
    notes = []
    if others := sorted({r.label for r in candidates} - set(labels)):
        count = len(candidates) - len(labelled)
        notes.append(f"{count} recordings of other labels were left out: {', '.join(others)}.")
    if excluded:
        notes.append(f"{len(excluded)} speakers were left out, since {reason}")
    return unheard, notes
