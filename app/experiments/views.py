"""The contents of an experiment's pages and downloads. Each is a task for the report runner."""

from functools import partial

from sqlalchemy.orm import Session

from app.experiments.orm import Experiment
from app.experiments.service import results_of
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.platform.web.report_runner import Context

ARCHIVE = "experiment.zip"


def results(db: Session, settings: Settings, number: int) -> Context:
    from engine.reports.experiment.report import report_body

    experiment = find(db, Experiment, number)
    report = damage = None
    try:
        if experiment.folder:
            report = report_body(
                results_of(experiment, settings),
                downloads=f"/experiments/{number}/files/FILE",
                map_source=f"/api/v1/experiments/{number}/map",
            )
    except ConflictError as error:
        damage = str(error)
    return {
        "experiment": experiment,
        "synthetic": experiment.synthetic,
        "report": report,
        "damage": damage,
    }


def side_by_side(db: Session, settings: Settings, first: int, second: int) -> Context:
    from app.experiments.contrast import contrast
    from engine.reports.html import sections_html

    pair = find(db, Experiment, first), find(db, Experiment, second)
    return {
        "pair": pair,
        "sections": sections_html(contrast(settings, pair)),
        "synthetic": any(experiment.synthetic for experiment in pair),
    }


def report(db: Session, settings: Settings, number: int) -> tuple[str, str]:
    """The text of report.html, and the name to save it under."""
    from engine.reports.experiment.report import report_body
    from engine.reports.html import report_html

    experiment = find(db, Experiment, number)
    body = report_body(results_of(experiment, settings), mark=experiment.erasure_mark)
    text = report_html(shown_name(experiment), body, synthetic=experiment.synthetic)
    return text, f"{shown_name(experiment)} report.html"


def file(db: Session, settings: Settings, number: int, name: str) -> tuple[bytes, str]:
    """A figure or a table, or all of them in a zip."""
    from engine.reports.exhibit_files import exhibit_files, file_named
    from engine.reports.exhibits import exhibits
    from engine.reports.experiment.report import experiment_sections
    from engine.reports.experiment.speaker_map import (
        NEIGHBOURS_FILE,
        has_neighbours,
        neighbours_csv,
    )

    experiment = find(db, Experiment, number)
    results = results_of(experiment, settings)
    shown = exhibits(experiment_sections(results))
    marks = [experiment.erasure_mark] if experiment.erasure_mark else []
    files = exhibit_files(shown, synthetic=experiment.synthetic, footnotes=marks)
    if has_neighbours(results):
        table = partial(neighbours_csv, results, experiment.erasure_mark)
        files[f"tables/{NEIGHBOURS_FILE}"] = table
    return file_named(files, name, archive=ARCHIVE), name
