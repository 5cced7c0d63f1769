"""A study as the source of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison import methods
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.display_names import shown_name
from app.studies.clips import clips_of
from app.studies.design.schema import Design
from app.studies.listeners import judgements as study_judgements
from app.studies.listeners.quality import ListenerSummary, is_test_clip, summarise_listeners
from app.studies.listeners.service import count_erased
from app.studies.orm import ClipScore, Scoring, Study
from engine.comparison.evidence import (
    Clip,
    Evidence,
    Judgement,
    Score,
    SystemScores,
    decade,
    guessed_sex,
)
from engine.reports.comparison.inputs import ComparisonInputs, Participant


def of_study(db: Session, study: Study, scoring: Scoring | None) -> ComparisonInputs:
    """With no finished scoring, it has the listeners alone."""
    design = study.design
    clips = [clip for clip in clips_of(db, study) if clip.role != "practice"]
    recordings = {clip.id: clip.recording.name for clip in clips}
    seconds = {clip.recording.name: clip.seconds for clip in clips}
    everyone = summarise_listeners(db, study)
    people = {one.listener.pseudonym: _participant(one, design, recordings) for one in everyone}
    rows = study_judgements.judgements_of(everyone, clips)
    evidence = Evidence(
        labels=study.labels,
        clips={
            r.name: Clip(r.speaker, r.label, r.sex, r.age) for r in (c.recording for c in clips)
        },
        judgements=[_judgement(row, people[row.listener].groups) for row in rows],
        systems={},
        machine=None,
        synthetic=study.corpus.synthetic,
    )
    source = ComparisonInputs(
        title=shown_name(study),
        evidence=evidence,
        task=lambda counted: methods.task(study, [seconds[name] for name in counted]),
        participants=people,
        erasures=methods.erasures(count_erased(db, study.id), study.erased_speakers),
        names={label: design.name_of(label) for label in study.labels},
        label_questions={question.key for question in design.questionnaire if question.from_labels},
        clip_urls={
            c.recording.name: f"/studies/{study.id}/comparison/sounds/{c.id}" for c in clips
        },
    )
    return _with_scores(db, source, scoring, recordings) if scoring else source


def _with_scores(
    db: Session, source: ComparisonInputs, scoring: Scoring, recordings: Mapping[int, str]
) -> ComparisonInputs:
    experiment = find(db, Experiment, scoring.experiment_id)
    source = replace(source, experiment=f"experiment {experiment.id}, “{experiment.name}”")
    if not (about := scoring.about):
        return source
    scores = db.scalars(select(ClipScore).filter_by(scoring_id=scoring.id)).all()
    systems = _systems(about["systems"], scores, recordings, source.evidence.labels)
    lead = about["best"] if about["best"] in systems else None
    return replace(
        source,
        evidence=replace(source.evidence, systems=systems, machine=lead),
        training=methods.training(about, systems),
        erasure_mark=experiment.erasure_mark,
    )


def _participant(
    standing: ListenerSummary, design: Design, recordings: Mapping[int, str]
) -> Participant:
    listener = standing.listener
    unheard = (row.clip_id for row in standing.answers if row.answer is None and is_test_clip(row))
    return Participant(
        condition=listener.condition,
        groups=_groups(listener.about or {}, design),
        flags=standing.exclusions,
        screened_out=listener.status == "screened_out",
        judged=bool(standing.judged),
        skipped=[recordings[clip] for clip in unheard if clip in recordings],
    )


def _judgement(
    row: study_judgements.StudyJudgement, groups: Mapping[str, Sequence[str]]
) -> Judgement:
    """The keys are those of the thesis's templates. A study may use them for other questions."""
    cues, age = row.extra.get("cues"), row.extra.get("guessed_age")
    return Judgement(
        listener=row.listener,
        recording=row.recording,
        answer=row.answer,
        confidence=row.confidence,
        excluded=bool(row.exclusions),
        condition=row.condition,
        position=row.position,
        groups=groups,
        cues=cues if isinstance(cues, list) else None,
        guessed_sex=guessed_sex(str(row.extra.get("guessed_gender"))),
        guessed_age=age if isinstance(age, int | float) else None,
    )


def _groups(about: Mapping[str, Any], design: Design) -> dict[str, Sequence[str]]:
    """Free text and most numbers make no groups."""
    groups: dict[str, Sequence[str]] = {}
    for question in design.questionnaire:
        if (reply := about.get(question.key)) is None:
            continue
        if question.kind == "multiple":
            groups[question.key] = reply
        elif question.kind in ("choice", "scale"):
            groups[question.key] = [str(reply)]
        elif question.kind == "number" and question.key == "age":
            groups[question.key] = [decade(reply)]
    return groups


def _systems(
    traits: Mapping[str, Mapping[str, bool]],
    scores: Sequence[ClipScore],
    names: Mapping[int, str],
    labels: Sequence[str],
) -> dict[str, SystemScores]:
    systems = {}
    given_text = any(score.with_text for score in scores)
    for system, own in traits.items():
        found = {
            names[score.clip_id]: Score(
                max(shares, key=shares.get), [shares.get(label, 0.0) for label in labels]
            )
            for score in scores
            if score.clip_id in names and (shares := score.probabilities.get(system))
        }
        if found:
            systems[system] = SystemScores(found, own["pretrained"], own["text"] and given_text)
    return systems
