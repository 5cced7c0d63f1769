"""The contents of an experiment's pages and downloads. Each is a task for the report runner."""

from functools import partial
from pathlib import Path

from sqlalchemy.orm import Session

from app.experiments.orm import Experiment
from app.experiments.service import results_in, results_of
from app.platform.database import find
from app.platform.settings import Settings
from app.platform.web.report_runner import Context

ARCHIVE = "experiment.zip"


def page_body(results_file: Path, number: int) -> str:
    """The report, as part of the experiment's page."""
    from engine.reports.experiment.report import report_body

    return report_body(
        results_in(results_file, number),
        downloads=f"/experiments/{number}/files/FILE",
        map_source=f"/api/v1/experiments/{number}/map",
    )


def side_by_side(db: Session, settings: Settings, first: int, second: int) -> Context:
    from app.experiments.contrast import contrast
    from engine.reports.html import sections_html

    pair = find(db, Experiment, first), find(db, Experiment, second)
    return {
        "pair": pair,
        "sections": sections_html(contrast(settings, pair)),
        "synthetic": any(experiment.synthetic for experiment in pair),
    }


def report(results_file: Path, number: int, title: str, mark: str, synthetic: bool) -> str:
    """The text of report.html."""
    from engine.reports.experiment.report import report_body
    from engine.reports.html import report_html

    body = report_body(results_in(results_file, number), mark=mark)
    return report_html(title, body, synthetic=synthetic)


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
