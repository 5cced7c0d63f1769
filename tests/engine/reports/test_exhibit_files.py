"""Users' text stays text in every file, and the numbers are those of the page."""

import csv
import gc
import io
import re
import shutil
import subprocess
import weakref
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import font_manager
from matplotlib.text import Text

from engine.reports import drawing, embedded_fonts, fonts, plots
from engine.reports.cell_text import CellText
from engine.reports.exhibit_files import exhibit_file
from engine.reports.exhibits import Estimate, Matrix, Plot, ReportColumn, ReportRow, ReportTable
from engine.reports.heatmap import heatmaps

NASTY = ["=1+1", r"\input{x} 5% & $y_$", "<script>a</script>", "[2cm] Île--東京"]
MATRIX = Matrix("m", "A & B", "", NASTY, [[3, 1, 0, 0]] * 4, [4] * 4, percentages=True)
TABLE = ReportTable(
    "t",
    "Accuracy",
    "κ at 95%",
    [ReportColumn("Judge"), ReportColumn("Accuracy", "percent"), ReportColumn("Gap", "points")],
    [ReportRow([name, Estimate(0.5825, [0.51, 0.65]), -0.031], ["text"]) for name in NASTY],
)
needs_poppler = pytest.mark.skipif(
    not shutil.which("pdftotext"), reason="Needs Debian's poppler-utils"
)


def rows_of(exhibit, **options):
    return list(
        csv.reader(io.StringIO(exhibit_file(exhibit, "csv", **options).decode("utf-8-sig")))
    )


def test_csv_has_plain_numbers_and_no_formula():
    header, first, *_ = rows_of(TABLE, footnote="Synthetic speech")
    assert header == [
        "Judge",
        "Accuracy, %",
        "Accuracy, % (low)",
        "Accuracy, % (high)",
        "Gap, points",
        "Notes",
    ]
    assert first == ["'=1+1", "58.25", "51.0", "65.0", "-3.1", "text; Synthetic speech"]
    header, first, *_ = rows_of(MATRIX)
    assert (header[1], first) == ("'=1+1", ["'=1+1", "75.0", "25.0", "0.0", "0.0", "4"])


def test_latex_runs_none_of_a_users_commands():
    for exhibit, columns in ((TABLE, 4), (MATRIX, 6)):
        text = exhibit_file(exhibit, "tex").decode()
        assert r"\textbackslash{}input\{x\} 5\% \& \$y\_\$" in text
        assert "\n{[}2cm{]} Île-{}-東京" in text
        assert "% Needs XeLaTeX or LuaLaTeX, and a font that has 京 東\n" in text
        for line in re.findall(r".*\\\\$", text, re.M)[1:]:
            assert len(re.findall(r"(?<!\\)&", line)) == columns - 1
    assert r"58.2 & {\footnotesize (51.0–65.0)} & $-$3.1 \\" in exhibit_file(TABLE, "tex").decode()


def test_figures_hold_labels_as_text_and_say_what_is_synthetic():
    dots = plots.dots([plots.Dot(name, Estimate(0.5, None)) for name in NASTY], "Accuracy")
    for exhibit in (MATRIX, Plot("p", "Plot", "", dots)):
        svg = exhibit_file(exhibit, "svg", footnote="Synthetic speech")
        root = ElementTree.fromstring(svg)
        assert {*NASTY, "Synthetic speech"} <= {each.text for each in root.findall(".//{*}text")}
        assert root.find(".//{*}script") is None
        mark = next(each for each in root.findall(".//{*}text") if each.text == "Synthetic speech")
        *_, width, height = map(float, root.get("viewBox").split())
        assert 0 < float(mark.get("x")) < width and height - 10 < float(mark.get("y")) < height
        assert exhibit_file(exhibit, "pdf").startswith(b"%PDF")


@pytest.mark.parametrize("installed", [True, False])
def test_a_pdf_takes_letters_from_installed_fonts_or_says_that_it_cannot(
    installed, monkeypatch, tmp_path
):
    (damaged := tmp_path / "Sans-Regular.ttf").write_bytes(b"not a font")
    found = [str(damaged), *[str(font_manager.findfont("STIXGeneral"))] * installed]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: found)
    monkeypatch.setattr(drawing, "fonts_for", fonts.fonts_for.__wrapped__)
    figures = []

    def draw(figure):
        figures.append(figure)
        figure.text(0, 0, "の")  # The one Japanese letter in matplotlib's fonts.

    pdf = exhibit_file(Plot("p", "Plot", "", draw), "pdf")
    assert (b"STIXGeneral" in pdf) == installed
    assert any("Use the SVG" in text.get_text() for text in figures[0].texts) != installed


def as_plain_text(figure):
    """Have matplotlib itself lay out each number in a matrix's cells."""
    for cells in figure.findobj(CellText):
        style = {"size": cells.size, "color": cells.colour, "ha": "center", "va": "center"}
        for text, points in cells.points.items():
            for point in points:
                cells.axes.text(*point, text, in_layout=False, **style)
        cells.remove()


def words_in_svg(svg):
    for text in ElementTree.fromstring(svg).findall(".//{*}text[@x]"):
        yield text.text, float(text.get("x")), float(text.get("y"))


def words_in_pdf(pdf):
    page = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=pdf).decode()
    for x, y, word in re.findall(r'xMin="(.*?)" yMin="(.*?)".*>(.*)</word>', page):
        yield word, float(x), float(y)


@pytest.mark.parametrize(
    ("form", "words_in"),
    [("svg", words_in_svg), pytest.param("pdf", words_in_pdf, marks=needs_poppler)],
)
def test_the_numbers_in_cells_are_text_where_matplotlib_would_put_them(form, words_in):
    people = Matrix("a", "", "", "xyz", [[95, 5, 0], [5, 5, 90], [1, 0, 999]], [100, 100, 1000])
    people = replace(people, percentages=True)
    machine = replace(people, values=people.values[::-1], totals=people.totals[::-1])
    draw = heatmaps([people, machine.minus(people, "c", "", "")])

    def plainly(figure):
        draw(figure)
        as_plain_text(figure)

    ours, expected = (
        sorted(words_in(drawing.figure_file(each, form, name="m")), key=str)
        for each in (draw, plainly)
    )
    assert {"95", "<1" if form == "svg" else "&lt;1", "−95", "+95"} <= {word[0] for word in ours}
    assert len(ours) == len(expected)
    for word, x, y in expected:
        assert (word, pytest.approx(x, abs=0.1), pytest.approx(y, abs=0.1)) in ours


def test_a_figure_is_drawn_once_and_each_file_is_as_if_drawn_for_it():
    calls = []

    def draw(figure):
        calls.append(figure)
        heatmaps([MATRIX])(figure)

    for form, footnotes in [("svg", ["東京"]), ("pdf", []), ("svg", []), ("pdf", ["A", "B"])]:
        save = partial(drawing.figure_file, form=form, name="m", footnotes=footnotes)
        assert save(draw) == save(heatmaps([MATRIX]))
    assert len(calls) == 1
    figure = weakref.ref(calls.pop())
    del draw
    gc.collect()
    assert figure() is None


@needs_poppler
def test_a_pdf_looks_as_it_would_with_matplotlibs_own_embedding_of_fonts(monkeypatch):
    def pixels():
        pdf = exhibit_file(replace(MATRIX, labels=["fi", "Île", "κ", "AV"]), "pdf")
        assert pdf.count(b"/FontFile2") >= 3, "regular, bold and italic, all TrueType"
        return subprocess.check_output(["pdftoppm", "-"], input=pdf)

    first, second = pixels(), pixels()
    monkeypatch.setattr(embedded_fonts, "fonts_parsed_once", nullcontext)
    assert first == second == pixels()


def texts_drawn(exhibit, **options):
    """Each text of a figure, with the box that it takes."""
    figures = []
    draw = exhibit.draw

    def watched(figure):
        figures.append(figure)
        draw(figure)

    exhibit_file(replace(exhibit, draw=watched), "svg", **options)
    with matplotlib.rc_context({"text.parse_math": False}):
        as_plain_text(figures[0])
        figures[0].draw_without_rendering()
        texts = [t for t in figures[0].findobj(Text) if t.get_text() and t.get_visible()]
        return [(text, text.get_window_extent()) for text in texts]


@pytest.mark.parametrize("count", [2, 3, 6])
def test_long_labels_and_titles_are_whole_and_nothing_overprints(count):
    labels = [f"{n} Older working-class speakers of the north east of England" for n in "ABCDEF"]
    people = Matrix("a", "Listeners", "", labels[:count], [[1000] * count] * count, [9000] * count)
    machine = replace(people, title="Machine: fused-without-encoder, and more besides")
    panels = [people, machine, machine.minus(people, "c", "Machine minus listeners", "")]
    mark = "Only " + "listeners with a long reply " * 12
    drawn = texts_drawn(Plot("p", "", "", heatmaps(panels)), footnote=mark)
    written = "".join("".join(text.get_text().split()) for text, _ in drawn)
    for whole in (*labels[:count], machine.title, mark, "9,000"):
        assert "".join(whole.split()) in written
    for (first, box), (second, other) in combinations(drawn, 2):
        assert not box.overlaps(other), (first, second)


def test_a_dot_plot_gives_whole_names_and_each_n():
    names = [f"{n} a system whose name is much too long to stand on one line" for n in "AB"]
    dots = [plots.Dot(name, Estimate(0.5, None), count=1200) for name in names]
    drawn = texts_drawn(Plot("p", "", "", plots.dots(dots, "Accuracy")))
    written = [" ".join(text.get_text().split()) for text, _ in drawn]
    assert {*names, "n = 1,200"} <= set(written)
    first, second = (box for text, box in drawn if "\n" in text.get_text())
    assert not first.overlaps(second)


def test_a_difference_is_that_of_the_figures_as_they_are_written():
    people = Matrix("a", "", "", ["x", "y"], [[137, 87], [0, 0]], [224, 0], percentages=True)
    machine = replace(people, values=[[29, 3], [0, 0]], totals=[32, 0])
    difference = machine.minus(people, "c", "", "")
    assert [each.written(0, 0) for each in (people, machine, difference)] == ["61", "91", "+30"]
    assert float(rows_of(difference)[1][1]) == pytest.approx(2900 / 32 - 13700 / 224, abs=1e-4)
    assert rows_of(people)[2] == ["y", "", "", "0"], "a row of no clips has no percentages"
    assert rows_of(difference)[2] == ["y", "", ""]
    assert difference.written(1, 1) == "–"
