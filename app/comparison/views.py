"""What each page and download of a comparison holds. These are tasks for the reporter."""

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from sqlalchemy.orm import Session

from app.comparison import service
from app.comparison.filters import Selection, choices
from app.comparison.service import version
from app.experiments.service import finished
from app.platform.database import find
from app.platform.pages import environment
from app.platform.settings import Settings
from app.platform.web.report_runner import Context
from app.studies.orm import Study, scorings_of
from engine.reports.comparison.filters import Filters

if TYPE_CHECKING:
    from engine.reports.comparison.report import ComparisonReport

Compare: TypeAlias = Callable[[Session, Settings, int, Filters], "ComparisonReport"]


def study(db: Session, settings: Settings, number: int, filters: Filters) -> Context:
    study = find(db, Study, number)
    return {
        "study": study,
        "version": version(db, study),  # Before the judgements, so that none can slip between.
        **_dashboard(service.compare_study(db, settings, number, filters)),
        "scoring": service.chosen_scoring(db, study, filters),
        "scored": {scoring.experiment_id for scoring in scorings_of(db, study) if scoring.about},
        "experiments": finished(db, study.corpus_id),
    }


def upload(db: Session, settings: Settings, number: int, filters: Filters) -> Context:
    return _dashboard(service.compare_upload(db, settings, number, filters))


def figures(
    db: Session, settings: Settings, compare: Compare, number: int, filters: Filters
) -> Context:
    from engine.reports.html import sections_html

    comparison = compare(db, settings, number, filters)
    sections = sections_html(comparison.sections, downloads=comparison.link("/FILE"))
    return {"comparison": comparison, "sections": sections}


def clips(
    db: Session, settings: Settings, compare: Compare, number: int, selection: Selection
) -> Context:
    from app.comparison.cell_clips import cell_figures, select_clips

    comparison = compare(db, settings, number, selection)
    heading, heard = select_clips(comparison, selection)
    figures = "" if selection.recording else cell_figures(comparison, selection)
    return {**_dashboard(comparison), "heading": heading, "figures": figures, "clips": heard}


def file(
    db: Session, settings: Settings, compare: Compare, number: int, filters: Filters, name: str
) -> tuple[bytes, str]:
    from engine.reports.comparison.outputs import file_to_download

    return file_to_download(compare(db, settings, number, filters), name)


def warm_up() -> None:
    """Import and compile what the first dashboard would otherwise wait for."""
    import app.comparison.study_evidence  # noqa: F401

    for template in environment.list_templates():
        environment.get_template(template)
    gc.freeze()  # Or a quarter of each page's time goes on collections that walk the modules.


def _dashboard(comparison: "ComparisonReport") -> Context:
    source = comparison.inputs
    synthetic = source.evidence.synthetic
    return {"comparison": comparison, "choices": choices(source), "synthetic": synthetic}
