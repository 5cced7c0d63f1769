"""Creating, revising, opening and closing a study."""

import math
import secrets
from collections.abc import Callable
from functools import partial

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.corpora.service import as_recording, recordings_of
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find, lock, now
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.clip_maker import ClipMaker, timed_words
from app.studies.clips import RATES, common_rate, new_clips
from app.studies.design.files import DesignError
from app.studies.design.schema import Design
from app.studies.listeners.orm import Listener
from app.studies.material import plan_for
from app.studies.orm import StoredClip, Study
from app.studies.plan import ClipPlan
from app.studies.tasks.registry import TASKS
from engine.compute.device import cpu
from engine.conditions.settings import NARROWEST_BAND_HZ
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress
from engine.core.wording import counted

_EDGE_AT_ANY_RATE = RATES[0] / 2 - NARROWEST_BAND_HZ


def create(
    db: Session,
    settings: Settings,
    corpus: StoredCorpus,
    design: Design,
    experiment: Experiment | None = None,
) -> Study:
    if experiment is not None and experiment.corpus_id not in (corpus.id, None):
        raise IsoglossError(f"Experiment {experiment.id} was run on another corpus.")
    study = Study(
        corpus_id=corpus.id,
        corpus=corpus,
        experiment_id=experiment.id if experiment else None,
        labels=corpus.labels,
    )
    _set_design(db, settings, study, design)
    db.add(study)
    db.commit()
    return study


def create_copy(
    db: Session, settings: Settings, corpus_id: int, experiment_id: int | None, design: Design
) -> Study:
    """A draft with another study's design, without any label or experiment deleted since."""
    corpus = find(db, StoredCorpus, corpus_id)
    experiment = db.get(Experiment, experiment_id) if experiment_id else None
    names = {label: name for label, name in design.names.items() if label in corpus.labels}
    return create(db, settings, corpus, design.model_copy(update={"names": names}), experiment)


def revise(
    db: Session, settings: Settings, study: Study, design: Design, revision: str | None = None
) -> None:
    """Replace a draft's design. If `revision` is given, it must still be the draft's."""
    lock(db, study)
    if not study.editable:
        raise ConflictError("A study is frozen once it opens. Copy it to change its design.")
    if revision not in (None, study.revision):
        raise ConflictError("The design has been changed since that revision. Fetch it again.")
    _set_design(db, settings, study, design)
    _drop_previews(db, study)
    study.job = None
    db.commit()


def open_study(
    db: Session,
    settings: Settings,
    study: Study,
    progress: Progress = no_progress,
    *,
    then: Callable[[Session, Study], None],
) -> None:
    """Make a draft's clips and let listeners in, or let them into a closed study again.

    `then` is called in the transaction that opens a draft.
    """
    if study.status != "draft":
        reopen(db, study)
        return
    design = study.design
    plan, unaligned = _aligned_plan(db, settings, study, progress)
    clips = new_clips(db, study, design, plan)
    db.commit()
    rate = common_rate(settings, design, (c.recording for c in clips if c.role != "babble"))
    maker = ClipMaker(settings, design, rate, (c.recording for c in clips if c.role == "babble"))
    with storage.new_folder(settings, "studies") as folder:
        maker.write_all(clips, folder, progress)
        storage.sync_folder(folder)
        progress("Opening the study", 1.0)

        lock(db, study)
        if study.status != "draft" or study.design != design:
            raise ConflictError("The study was changed or opened while its clips were being made.")
        _drop_previews(db, study)
        db.add_all(clips)
        study.folder, study.rate = storage.relative_path(settings, folder), rate
        study.status, study.opened_at, study.set_size = "open", now(), plan.set_size
        study.unaligned_recordings = unaligned
        db.flush()
        then(db, study)
        db.commit()


def _aligned_plan(
    db: Session, settings: Settings, study: Study, progress: Progress
) -> tuple[ClipPlan, int]:
    """The plan without any recording whose chosen words cannot be timed, and how many those are."""
    design, tried, unaligned = study.design, set[int](), set[int]()
    if not design.clips.from_words:
        return plan_for(db, settings, study, design), 0
    rows = {row.id: as_recording(row, settings) for row in recordings_of(db, study.corpus_id)}
    while True:
        try:
            plan = plan_for(db, settings, study, design, unaligned)
        except DesignError as error:
            if not unaligned:
                raise
            count = counted(len(unaligned), "recording")
            problem = f"They could not be timed in {count}, or ran too near the end for a clip"
            raise DesignError({"clips.from_words": problem} | error.problems) from None
        new = [c.id for c, role in plan.roles.items() if role != "babble" and c.id not in tried]
        if not new:
            return plan, len(unaligned)
        db.commit()
        spans = cpu().map(partial(timed_words, settings, design), [rows[number] for number in new])
        for done, (number, span) in enumerate(zip(new, spans, strict=True), 1):
            progress("Finding the chosen words", done / len(new))
            tried.add(number)
            if span is None:
                unaligned.add(number)


def reopen(db: Session, study: Study) -> None:
    lock(db, study)
    study.status, study.closed_at = "open", None
    db.commit()


def close(db: Session, study: Study) -> None:
    """Stop new listeners from starting. Current ones have one reservation's length to finish."""
    lock(db, study)
    if study.status == "draft":
        raise ConflictError("The study has not been opened.")
    study.status, study.closed_at = "closed", study.closed_at or now()
    db.commit()


def checked_plan(db: Session, settings: Settings, study: Study, design: Design) -> ClipPlan:
    """Raise a DesignError if the design cannot be run on the study's corpus."""
    _check_names(design, study.labels)
    if problems := TASKS[design.task].problems(design):
        raise DesignError(problems)
    plan = plan_for(db, settings, study, design)
    edges = [design.clips.low_hz, *(edge for x in design.levels for edge in (x.low_hz, x.high_hz))]
    if any(_EDGE_AT_ANY_RATE < edge < math.inf for edge in edges):
        played = {candidate.id for candidate, role in plan.roles.items() if role != "babble"}
        rows = recordings_of(db, study.corpus_id)
        common_rate(settings, design, (row for row in rows if row.id in played))
    return plan


def _set_design(db: Session, settings: Settings, study: Study, design: Design) -> None:
    design = _with_completion_codes(design)
    study.set_size = checked_plan(db, settings, study, design).set_size
    if study.name == study.title:
        study.name = design.title
    study.title, study.design_json = design.title, design.model_dump_json()


def _check_names(design: Design, labels: list[str]) -> None:
    known = ", ".join(labels)
    problems = {
        f"names.{label}": f"The corpus has no such label. Its labels are {known}"
        for label in design.names
        if label not in labels
    }
    shown = [design.name_of(label).casefold() for label in labels]
    for label, name in zip(labels, shown, strict=True):
        if shown.count(name) > 1 and design.names.get(label):
            problems[f"names.{label}"] = "Another label has the same name"
    if design.rating.reference and design.reference_among(labels) is None:
        problems["rating.reference"] = f"The corpus has no such label. Its labels are {known}"
    if problems:
        raise DesignError(problems)


def _with_completion_codes(design: Design) -> Design:
    recruitment = design.recruitment
    if recruitment.by != "prolific":
        return design
    codes = {
        f"{outcome}_code": code or "C" + secrets.token_hex(4).upper()[1:]
        for outcome, code in recruitment.codes.items()
    }
    return design.model_copy(update={"recruitment": recruitment.model_copy(update=codes)})


def _drop_previews(db: Session, study: Study) -> None:
    """A draft's listeners and clips all belong to previews of its earlier design."""
    db.execute(delete(Listener).filter_by(study_id=study.id))
    db.execute(delete(StoredClip).filter_by(study_id=study.id))
    study.rate = None
