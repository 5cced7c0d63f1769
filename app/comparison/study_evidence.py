"""Turns a study's judgements and scores into the evidence that the engine compares.

`engine.comparison.panel` then counts the confusion matrices from that evidence.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison import methods
from app.comparison.outside import outside_scores
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.display_names import shown_name
from app.studies.clips import clips_of
from app.studies.design.schema import Design
from app.studies.listeners import judgements
from app.studies.listeners.judgements import ListenerSummary, is_test_clip
from app.studies.listeners.service import count_erased
from app.studies.orm import ClipScore, Scoring, Study
from engine.comparison.evidence import (
    Clip,
    Evidence,
    Judgement,
    Score,
    SystemScores,
    decade,
    default_machine,
    guessed_sex,
)
from engine.reports.comparison.inputs import ComparisonInputs, Participant


def study_inputs(db: Session, study: Study, scoring: Scoring | None) -> ComparisonInputs:
    """The experiment's systems are included only once `scoring` has finished."""
    design, clips = study.design, clips_of(db, study, practice=False)
    names = {clip.id: clip.recording.name for clip in clips}
    seconds = {clip.recording.name: clip.seconds for clip in clips}
    summaries = judgements.summarise_listeners(db, study)
    listeners = {row.listener.pseudonym: _participant(row, design, names) for row in summaries}
    rows = judgements.judgements_of(summaries, clips)
    experiment = find(db, Experiment, scoring.experiment_id) if scoring else None
    about, imported = scoring.about if scoring else None, experiment and experiment.imported
    systems = _systems(db, scoring, names, study.labels) if scoring else {}
    outside = outside_scores(db, study, names, taken=about["systems"] if about else ())
    best = about["best"] if about else None
    recordings = (clip.recording for clip in clips)
    evidence = Evidence(
        labels=study.labels,
        clips={row.name: Clip(row.speaker, row.label, row.sex, row.age) for row in recordings},
        judgements=[_judgement(row, listeners[row.listener].groups) for row in rows],
        systems=systems | outside,
        machine=best if best in systems else default_machine(outside),
        synthetic=study.synthetic,
    )
    address = f"/studies/{study.id}/comparison/sounds"
    return ComparisonInputs(
        title=shown_name(study),
        evidence=evidence,
        task=lambda counted: methods.task(study, [seconds[name] for name in counted]),
        training=methods.training(about, evidence.systems, names) if about else (),
        participants=listeners,
        erasures=methods.erasures(count_erased(db, study.id), study.erased_speakers),
        experiment=_title(experiment) if experiment else "",
        cautions=methods.import_cautions(about, names) if about and imported else (),
        erasure_mark=experiment.erasure_mark if experiment and about else "",
        names={label: design.name_of(label) for label in study.labels},
        label_questions={question.key for question in design.questionnaire if question.from_labels},
        clip_urls={name: f"{address}/{clip_id}" for clip_id, name in names.items()},
    )


def _title(experiment: Experiment) -> str:
    number = experiment.model_id if experiment.model_only else experiment.id
    return f"{experiment.noun} {number}, “{experiment.name}”"


def _judgement(row: judgements.Judgement, groups: Mapping[str, Sequence[str]]) -> Judgement:
    """The keys are those of our templates, but a study may use them for other kinds of question."""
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
    db: Session, scoring: Scoring, names: Mapping[int, str], labels: Sequence[str]
) -> dict[str, SystemScores]:
    """The experiment's systems that scored any clip. `names` has each clip's recording name."""
    rows = db.scalars(select(ClipScore).filter_by(scoring_id=scoring.id)).all()
    given_text = any(row.with_text for row in rows)
    systems = {}
    for system, traits in (scoring.about or {}).get("systems", {}).items():
        scores = {
            names[row.clip_id]: Score(
                max(by_label, key=by_label.get), [by_label.get(label, 0.0) for label in labels]
            )
            for row in rows
            if row.clip_id in names and (by_label := row.probabilities.get(system))
        }
        if scores:
            systems[system] = SystemScores(
                scores, traits["pretrained"], traits["text"] and given_text
            )
    return systems
