"""An experiment's results as the body of a page, and as report.html."""

from pathlib import Path

from markupsafe import Markup

from engine.core.files import replacing
from engine.experiments.folder import read_results
from engine.experiments.results import Results
from engine.reports.exhibits import Section
from engine.reports.experiment import breakdowns, explanations, systems
from engine.reports.experiment.conditions import conditions
from engine.reports.experiment.controls import controls
from engine.reports.experiment.familiarity import familiarity
from engine.reports.experiment.phonotactics import phonotactics
from engine.reports.experiment.speaker_map import SECTION, map_html, speaker_map
from engine.reports.html import report_html, sections_html
from engine.reports.templating import render


def write_report(folder: Path) -> Path:
    results = read_results(folder)
    synthetic = results.corpus.synthetic
    title = "Experiment on synthetic speech" if synthetic else "Experiment"
    text = report_html(title, report_body(results), synthetic=synthetic)
    with replacing(folder / "report.html") as partial:
        partial.write_text(text, encoding="utf-8")
    return folder / "report.html"


def report_body(
    results: Results, *, downloads: str = "", mark: str = "", map_source: str = ""
) -> Markup:
    """The report from its first h2 down, for a page that links reports.css.

    A `mark`, such as that a speaker has since been erased, comes before every figure. With
    `map_source`, the address of the map's points, the page must load speaker_map.js too.
    """
    sections = Markup().join(
        map_html(results, section, downloads=downloads, mark=mark, source=map_source)
        if section.name == SECTION
        else sections_html([section], downloads=downloads)
        for section in experiment_sections(results)
    )
    return Markup(render("reports/experiment.html", results=results, sections=sections, mark=mark))


def experiment_sections(results: Results) -> list[Section]:
    sections = (
        systems.ranking(results),
        *controls(results),
        phonotactics(results),
        conditions(results),
        systems.confusions(results),
        systems.detection(results),
        familiarity(results),
        speaker_map(results),
        explanations.explanations(results),
        breakdowns.groups(results),
        breakdowns.sweep(results),
    )
    return [section for section in sections if section]
