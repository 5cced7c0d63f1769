"""Turns a study's judgements and scores into the evidence that the engine compares.

`engine.comparison.panel` then counts the confusion matrices from that evidence.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison import methods
from app.comparison.matched import alters_speech
from app.comparison.outside import outside_scores
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.display_names import shown_name
from app.studies.clips import clips_of
from app.studies.design.schema import Design
from app.studies.listeners import judgements
from app.studies.listeners.judgements import ListenerSummary, is_test_clip
from app.studies.listeners.service import count_erased
from app.studies.orm import ClipScore, Scoring, StoredClip, Study
from app.studies.tasks.registry import TASKS
from engine.comparison.evidence import (
    CLEAR_SUFFIX,
    Clip,
    ClipQuestion,
    Evidence,
    Judgement,
    Level,
    Score,
    SystemScores,
    decade,
    default_machine,
    guessed_sex,
)
from engine.reports.comparison.inputs import ComparisonInputs, Participant

_IDENTIFICATION_ANALYSES = {("cues", "multiple"), ("guessed_gender", "choice")}


def study_inputs(db: Session, study: Study, scoring: Scoring | None) -> ComparisonInputs:
    """The experiment's systems are included only once `scoring` has finished."""
    design, clips = study.design, clips_of(db, study, practice=False)
    names = {clip.id: clip.name for clip in clips}
    seconds = {clip.name: clip.seconds for clip in clips}
    summaries = judgements.summarise_listeners(db, study)
    listeners = {row.listener.pseudonym: _participant(row, design, names) for row in summaries}
    rows = judgements.judgements_of(summaries, clips)
    experiment = find(db, Experiment, scoring.experiment_id) if scoring else None
    about, imported = scoring.about if scoring else None, experiment and experiment.imported
    systems = _systems(db, scoring, names, study) if scoring else {}
    outside = outside_scores(db, study, names, taken=[*systems, *(about or {}).get("systems", ())])
    best = about["best"] if about else None
    evidence = Evidence(
        labels=study.labels,
        clips={clip.name: _clip(clip) for clip in clips},
        judgements=[_judgement(row, listeners[row.listener].groups, names) for row in rows],
        systems=systems | outside,
        machine=best if best in systems else default_machine(outside),
        synthetic=study.synthetic,
        levels=[Level.of(level) for level in design.levels if level.name],
        questions=_questions(design, study.labels),
        reference=design.reference_among(study.labels),
    )
    material = methods.material(db, study)
    address = f"/studies/{study.id}/comparison/sounds"
    return ComparisonInputs(
        title=shown_name(study),
        evidence=evidence,
        task=lambda counted: methods.task(study, [seconds[name] for name in counted], material),
        training=methods.training(about, evidence.systems, names) if about else (),
        participants=listeners,
        erasures=methods.erasures(count_erased(db, study.id), study.erased_speakers),
        experiment=_title(experiment) if experiment else "",
        cautions=methods.cautions(about, names, imported=bool(imported)) if about else (),
        erasure_mark=experiment.erasure_mark if experiment and about else "",
        names={label: design.name_of(label) for label in study.labels},
        label_questions={question.key for question in design.questionnaire if question.from_labels},
        clip_urls={name: f"{address}/{clip_id}" for clip_id, name in names.items()},
    )


def _title(experiment: Experiment) -> str:
    number = experiment.model_id if experiment.model_only else experiment.id
    return f"{experiment.noun} {number}, “{experiment.name}”"


def _clip(clip: StoredClip) -> Clip:
    recording = clip.recording
    return Clip(recording.speaker, recording.label, recording.sex, recording.age, clip.condition)


def _questions(design: Design, labels: Sequence[str]) -> list[ClipQuestion]:
    """The scales and choices that no other part of the comparison analyses."""
    asked = [q for q in TASKS[design.task].questions(design)[:1] if q.kind == "scale"]
    elsewhere = _IDENTIFICATION_ANALYSES if design.task == "identification" else ()
    asked += [q for q in design.clip_questions if (q.key, q.kind) not in elsewhere]
    return [
        ClipQuestion(
            question.key, question.text, question.kind, question.names(labels, design.name_of)
        )
        for question in asked
        if question.values(labels)
    ]


def _judgement(
    row: judgements.Judgement, groups: Mapping[str, Sequence[str]], names: Mapping[int, str]
) -> Judgement:
    """The keys are those of our templates, but a study may use them for other kinds of question."""
    cues, age = row.extra.get("cues"), row.extra.get("guessed_age")
    return Judgement(
        listener=row.listener,
        recording=names[row.clip_id],
        second=names[row.second_clip_id] if row.second_clip_id else "",
        replies={**row.extra, "answer": row.answer},
        answer=row.answer,
        confidence=row.confidence,
        excluded=bool(row.exclusions),
        condition=row.practice,
        position=row.position,
        groups=groups,
        cues=cues if isinstance(cues, list) else None,
        guessed_sex=guessed_sex(str(row.extra.get("guessed_gender"))),
        guessed_age=age if isinstance(age, int | float) else None,
    )


def _participant(summary: ListenerSummary, design: Design, names: Mapping[int, str]) -> Participant:
    listener = summary.listener
    unheard = (row.clip_id for row in summary.answers if row.answer is None and is_test_clip(row))
    return Participant(
        condition=listener.condition,
        groups=_groups(listener.about or {}, design),
        flags=summary.exclusions,
        screened_out=listener.status == "screened_out",
        judged=bool(summary.judged),
        skipped=[names[clip_id] for clip_id in unheard if clip_id in names],
    )


def _groups(replies: Mapping[str, Any], design: Design) -> dict[str, Sequence[str]]:
    """The listener's groups, by question. Free text and numbers other than age define none."""
    groups: dict[str, Sequence[str]] = {}
    for question in design.questionnaire:
        if (reply := replies.get(question.key)) is None:
            continue
        if question.kind == "multiple":
            groups[question.key] = reply
        elif question.kind in ("choice", "scale"):
            groups[question.key] = [str(reply)]
        elif question.kind == "number" and question.key == "age":
            groups[question.key] = [decade(reply)]
    return groups


def _systems(
    db: Session, scoring: Scoring, names: Mapping[int, str], study: Study
) -> dict[str, SystemScores]:
    """The experiment's systems that scored any clip. `names` has each clip's name.

    Matched systems have the plain names, and come first.
    """
    query = select(*ClipScore.__table__.columns).filter_by(scoring_id=scoring.id)
    rows = [row for row in db.execute(query) if row.clip_id in names]
    given_text, systems = any(row.with_text for row in rows), {}
    sides = [("probabilities", "", {"mismatched": alters_speech(study.design)})]
    if scoring.has_matched:
        sides = [("matched", "", {"matched": True}), ("probabilities", CLEAR_SUFFIX, sides[0][2])]
    for column, suffix, training in sides:
        for system, traits in (scoring.about or {}).get("systems", {}).items():
            scores = {
                names[row.clip_id]: Score(
                    max(by_label, key=by_label.get), [by_label.get(x, 0.0) for x in study.labels]
                )
                for row in rows
                if (by_label := (getattr(row, column) or {}).get(system))
            }
            if scores:
                text = traits["text"] and given_text
                systems[system + suffix] = SystemScores(
                    scores, traits["pretrained"], text, **training
                )
    return systems
