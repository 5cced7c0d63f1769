"""Builds the content of a comparison's pages and downloads.

The web process passes these functions to the report processes. They import the statistics and
matplotlib only when they run, which keeps both out of the web process.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.comparison.matched import lacks_matched
from app.comparison.methods import unscored_clips
from app.comparison.orm import OutsideSystem, StoredComparison
from app.comparison.schemas import Selection
from app.comparison.study_evidence import study_inputs
from app.comparison.uploads.stored import upload_inputs
from app.experiments.orm import Experiment
from app.experiments.service import able_to_score
from app.platform.database import find
from app.platform.jobs.orm import Job
from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from app.platform.web.report_runner import Context
from app.studies.clips import clips_of
from app.studies.listeners.orm import Answer, Listener, Trial, real_listeners
from app.studies.listeners.service import count_erased
from app.studies.orm import Scoring, Study, scorings_of
from app.studies.tasks.registry import TASKS
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs

if TYPE_CHECKING:
    from engine.reports.comparison.report import Report

Compare: TypeAlias = Callable[[Session, Settings, int, Filters], "Report"]

_MAX_GROUPS = 40
"""A question with more different replies than this, such as an id, offers no filter."""


def any_comparison_exists(db: Session) -> bool:
    opened = select(Study).where(Study.status != "draft")
    return bool(db.scalar(select(opened.exists() | select(StoredComparison).exists())))


def chosen_scoring(db: Session, study: Study, filters: Filters) -> Scoring | None:
    """The scoring that the filters name, or else the first, preferring one that has finished."""
    scorings = scorings_of(db, study)
    if not filters.experiment:
        return min(scorings, key=lambda scoring: scoring.about is None, default=None)
    for scoring in scorings:
        if scoring.experiment_id == filters.experiment:
            return scoring
    raise NotFoundError(f"Experiment {filters.experiment} has not scored this study's clips.")


def compare_study(db: Session, settings: Settings, number: int, filters: Filters) -> "Report":
    study = find(db, Study, number)
    inputs = study_inputs(db, study, chosen_scoring(db, study, filters))
    return TASKS[study.design.task].report()(inputs, filters, f"/studies/{number}/comparison")


def compare_upload(db: Session, settings: Settings, number: int, filters: Filters) -> "Report":
    from engine.reports.comparison.report import ComparisonReport

    inputs = upload_inputs(settings, find(db, StoredComparison, number))
    return ComparisonReport(inputs, filters, f"/comparisons/{number}")


def data_version(db: Session, study: Study) -> str:
    """A cheap value that changes whenever the comparison's data do. The dashboard polls it."""
    real = real_listeners(study.id)
    erased = Experiment.erased_speakers + Experiment.erased_test_speakers
    queries = (
        select(func.count()).select_from(Answer).join(Trial).join(Listener).where(real),
        select(func.count(Listener.id)).where(real),
        select(func.count(Listener.id)).where(real, Listener.status != "active"),
        select(func.sum(Listener.id)).where(real, Listener.excluded_because != ""),
        select(func.sum(Scoring.job_id))
        .join(Job)
        .where(Scoring.study_id == study.id, Job.state == "done"),
        select(func.count(Scoring.about)).filter_by(study_id=study.id),
        select(func.sum(OutsideSystem.id)).filter_by(study_id=study.id),
        select(func.sum(erased)).join(Scoring).where(Scoring.study_id == study.id),
    )
    erasures = count_erased(db, study.id).total(), study.erased_speakers
    return "-".join(map(str, [*map(db.scalar, queries), *erasures]))


def unscored(db: Session, study: Study, scoring: Scoring | None) -> dict[str, list[str]]:
    """By reason, the recordings whose clips a finished scoring could not score."""
    if not (scoring and scoring.about and scoring.about.get("unscored")):
        return {}
    names = {clip.id: clip.name for clip in clips_of(db, study, practice=False)}
    return unscored_clips(scoring.about, names)


def study_dashboard(db: Session, settings: Settings, number: int, filters: Filters) -> Context:
    study = find(db, Study, number)
    return {
        "study": study,
        "version": data_version(db, study),  # Read first, so that no new judgement is missed.
        **_dashboard(compare_study(db, settings, number, filters)),
        "scoring": (scoring := chosen_scoring(db, study, filters)),
        "can_match": scoring
        and lacks_matched(study, scoring, find(db, Experiment, scoring.experiment_id)),
        "joining": _joining(db, study, scoring) if not filters.experiment else None,
        "unscored": unscored(db, study, scoring),
        "scored": {scoring.experiment_id for scoring in scorings_of(db, study) if scoring.about},
        "experiments": able_to_score(db, study.corpus_id),
    }


def _joining(db: Session, study: Study, shown: Scoring | None) -> Experiment | None:
    """The study's own experiment, while another's scores are shown and its own are on their way."""
    if not (shown and study.experiment_id) or shown.experiment_id == study.experiment_id:
        return None
    own, first = find(db, Experiment, study.experiment_id), scorings_of(db, study)[0]
    return own if own.job.active or (first is not shown and first.job.active) else None


def upload_dashboard(db: Session, settings: Settings, number: int, filters: Filters) -> Context:
    return _dashboard(compare_upload(db, settings, number, filters))


def figures_part(
    db: Session, settings: Settings, compare: Compare, number: int, filters: Filters
) -> Context:
    from engine.reports.html import sections_html

    comparison = compare(db, settings, number, filters)
    sections = sections_html(comparison.sections, downloads=comparison.link("/FILE"))
    return {"comparison": comparison, "sections": sections}


def clips_part(
    db: Session, settings: Settings, compare: Compare, number: int, selection: Selection
) -> Context:
    from app.comparison.cell_clips import cell_figures, select_clips
    from engine.reports.comparison.report import ComparisonReport

    comparison = compare(db, settings, number, selection)
    if not isinstance(comparison, ComparisonReport):
        raise NotFoundError("Only a study that asks for labels has confusion matrices.")
    heading, clips = select_clips(comparison, selection)
    figures = "" if selection.recording else cell_figures(comparison, selection)
    return {**_dashboard(comparison), "heading": heading, "figures": figures, "clips": clips}


def download_file(
    db: Session, settings: Settings, compare: Compare, number: int, filters: Filters, name: str
) -> tuple[bytes, str]:
    from engine.reports.comparison.outputs import file_to_download

    return file_to_download(compare(db, settings, number, filters), name)


def _dashboard(comparison: "Report") -> Context:
    synthetic = comparison.inputs.evidence.synthetic
    return {"comparison": comparison, "choices": choices(comparison.inputs), "synthetic": synthetic}


def choices(inputs: ComparisonInputs) -> dict[str, list[tuple[str, str]]]:
    """The values that the `group`, `condition` and `sex` filters could take, with their names."""
    evidence = inputs.evidence
    replies: dict[str, set[str]] = defaultdict(set)
    by_listener = {judgement.listener: judgement.groups for judgement in evidence.judgements}
    for groups in by_listener.values():
        for question, given in groups.items():
            replies[question].update(given)
    conditions = sorted({judgement.condition for judgement in evidence.judgements} - {""})
    conditions = [level.name for level in evidence.levels] + conditions
    sexes = sorted({clip.sex for clip in evidence.clips.values() if clip.sex})
    return {
        "group": [
            (f"{question}:{reply}", f"{question.replace('_', ' ').capitalize()}: {name}")
            for question, given in replies.items()
            if len(given) <= max(_MAX_GROUPS, len(evidence.labels))
            for name, reply in sorted(
                (inputs.name_of_reply(question, value), value) for value in given
            )
        ],
        "condition": [(condition, condition) for condition in conditions[:_MAX_GROUPS]],
        "sex": [(sex, sex.capitalize()) for sex in sexes],
    }
