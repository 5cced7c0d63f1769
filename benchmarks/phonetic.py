"""Settings of the phonetic and neural systems, compared on a corpus: development results.

python -m benchmarks.phonetic MANIFEST [WORD]    # only the rows whose names hold WORD

Each system is cross-validated alone, with no calibration, on other seeds than reported results.
"""

import sys
from pathlib import Path

import numpy as np

from app.platform.settings import Settings
from engine.analysis.encoders.encoder import EncoderSettings
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.check import load_corpus
from engine.corpus.folds import assign_folds
from engine.systems.neural.aligned_embedding import AlignedEmbedding
from engine.systems.neural.embedding import Embedding
from engine.systems.neural.unit_embedding import UnitEmbedding
from engine.systems.phonetic.accdist import Accdist, AccdistFree
from engine.systems.training_set import Pool, TrainingSet
from engine.training.preparation import short_cut, spoken

SEEDS, FOLDS = (10, 11), 5
ROWS = {
    "default: embedding": Embedding(),
    "default: unit-embedding": UnitEmbedding(),
    "emphasis: unit-embedding, none": UnitEmbedding(emphasis=0),
    "default: aligned-embedding, words": AlignedEmbedding(),
    "units: aligned-embedding, phones": AlignedEmbedding(unit="phone"),
    "default: accdist-svm": Accdist(),
    "default: accdist-words": Accdist(context="word"),
    "ridge: accdist-words": Accdist(context="word", classifier="ridge"),
    "cepstra: accdist-svm, 20 unscaled": Accdist(cepstra=20, standardise=False),
    "default: accdist-free": AccdistFree(),
    **{f"layer {n}: embedding": Embedding(encoder=EncoderSettings(layers=(n,))) for n in (6, 8)},
}


def accuracy(system, corpus, runtime):
    speech = [Speech.of_recording(r) for r in corpus.recordings]
    scheduler = Scheduler(runtime)
    cuts = {item: spoken(short_cut(item), scheduler) for item in speech}
    right = []
    for seed in SEEDS:
        folds = assign_folds(corpus.recordings, FOLDS, seed)
        for fold in range(FOLDS):
            test = [item for item in speech if folds[item.recording.speaker] == fold]
            rest = [item for item in speech if folds[item.recording.speaker] != fold]
            pool = Pool(rest, scheduler, seed)
            training = TrainingSet(speech=rest, labels=corpus.labels, pool=pool, cuts=cuts)
            scores = system.fit(training).score(test, scheduler)
            answered = np.isfinite(scores).all(axis=1)
            right.extend(answered & (scores.argmax(axis=1) == training.subset(test).truth))
    return np.mean(right)


def main(manifest, word=""):
    corpus, runtime = load_corpus(Path(manifest)), Settings().runtime()
    has_text = any(recording.transcript for recording in corpus.recordings)
    for name, system in ROWS.items():
        if word in name and (has_text or not system.text):
            print(f"{name:40}{accuracy(system, corpus, runtime):6.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
