"""Scripted answers and scores, put straight into a database. For tests and benchmarks only."""

from collections import Counter

import numpy as np
from sqlalchemy import insert

from app.corpora.orm import StoredCorpus, StoredRecording
from app.experiments.orm import Experiment
from app.platform.database import now
from app.platform.jobs.orm import Job
from app.studies.design.files import build_design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import ClipScore, Scoring, StoredClip, Study

CUES = ["Voice quality", "Words or phrases", "Intonation"]


def store_study(db, evidence):
    """An open study that holds the evidence, and no audio."""
    labels = list(evidence.labels)
    corpus = StoredCorpus(
        name="Scripted", folder="none", digest="", labels=labels, synthetic=True, notes=[]
    )
    job = Job(kind="experiment", lane="long", arguments={}, state="done")
    experiment = Experiment(corpus=corpus, name="Scripted", recipe="quick", seed=0, job=job)
    experiment.folder = "none"
    asked = [q.model_dump() for q in build_design({"template": "accent"}).clip_questions]
    asked.append({"key": "cues", "kind": "multiple", "text": "Why?", "options": CUES})
    design = build_design({"template": "accent", "clip_questions": asked})
    study = Study(corpus=corpus, title=design.title, design_json=design.model_dump_json())
    study.labels, study.status, study.set_size, study.rate = labels, "open", 20, 8000
    study.opened_at = job.created_at = now()
    db.add_all([experiment, study])
    db.flush()
    clips = {}
    for number, (name, clip) in enumerate(evidence.clips.items()):
        recording = StoredRecording(
            corpus_id=corpus.id,
            name=name,
            file="none",
            speaker=clip.speaker,
            label=clip.label,
            digest=name,
            seconds=10,
            sex=("female", "male")[number // len(labels) % 2],
            age=20 + number % 47,
            details={},
        )
        clips[name] = StoredClip(study_id=study.id, recording=recording, role="pool", seconds=10)
    about = {
        "best": evidence.machine,
        "systems": {
            k: {"pretrained": s.pretrained, "text": s.text} for k, s in evidence.systems.items()
        },
        "recipe": "quick",
        "protocol": "The scores are scripted.",
        "seed": 0,
    }
    scoring = Scoring(study_id=study.id, experiment_id=experiment.id, job=job, about=about)
    db.add_all([scoring, *clips.values()])
    db.flush()
    for name, clip in clips.items():
        shares = {
            system: dict(zip(labels, own.scores[name].probabilities, strict=True))
            for system, own in evidence.systems.items()
        }
        db.add(
            ClipScore(
                scoring_id=scoring.id, clip_id=clip.id, fold=1, with_text=True, probabilities=shares
            )
        )
    store_judgements(db, study, clips, evidence.judgements)
    return study


def store_judgements(db, study, clips, judgements):
    """Odd-numbered listeners are women who had practice. All else about them is random."""
    rng = np.random.default_rng(0)
    listeners = {}
    for number, name in enumerate(dict.fromkeys(each.listener for each in judgements)):
        known = rng.permutation(study.labels)[: len(study.labels) // 2].tolist()
        listeners[name] = Listener(
            study_id=study.id,
            key_digest=name,
            status="complete",
            condition=("no-practice", "practice")[number % 2],
            about={
                "gender": ("Male", "Female")[number % 2],
                "age": int(rng.integers(18, 70)),
                "lived_in": known[:1],
                "familiar": known,
            },
        )
    db.add_all(listeners.values())
    db.flush()
    asked = Counter()
    trials, answers = [], []
    for each in judgements:
        asked[each.listener] += 1
        clip = clips[each.recording]
        place = {"block": "test", "kind": "clip", "number": asked[each.listener]}
        trials.append({"listener_id": listeners[each.listener].id, "clip_id": clip.id} | place)
        extra = {
            "guessed_gender": (clip.recording.sex or "male").title()
            if rng.random() < 0.95
            else "Male",
            "guessed_age": round(12 + 0.65 * (clip.recording.age or 30) + rng.normal(0, 6)),
            "cues": [cue for place, cue in enumerate(CUES) if rng.random() < 0.7 / (1 + place)],
        }
        answers.append({"answer": each.answer, "confidence": int(each.confidence), "extra": extra})
    if trials:
        numbers = db.scalars(
            insert(Trial).returning(Trial.id, sort_by_parameter_order=True), trials
        )
        heard = {"plays": 1, "heard_seconds": 10, "response_seconds": 12}
        rows = [a | heard | {"trial_id": n} for a, n in zip(answers, numbers, strict=True)]
        db.execute(insert(Answer), rows)
    db.commit()
