"""Every table compiles with pdfLaTeX, says what it should, and fits an article's page."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.interval_coverage import Setting, simulate
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.outputs import comparison_files
from engine.reports.comparison.report import ComparisonReport
from engine.reports.exhibit_files import exhibit_file
from engine.reports.exhibits import Estimate, ReportColumn, ReportRow, ReportTable

pytestmark = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="Needs Debian's texlive-latex-recommended and poppler-utils",
)

AWKWARD = [
    "Côte d’Ivoire",
    "Newcastle & Gateshead (100% urban_core), older working-class speakers",
    r"\input{x} #1 $y^2$ ~ <a|b>",
    "[2cm] *star--dash",
    "«Śląsk» „Ísafjörður“ Þŋđ",
    "東京 Москва Ελλάδα Huế",
]
ORDINARY = [f"Scottish Highlands {letter}" for letter in "ABCDEFGHIJKLMN"]
SMALLEST_SCALE = 0.65
PREAMBLE = r"""
\documentclass{article}
\usepackage{booktabs,graphicx}
\let\resize\resizebox
\renewcommand{\resizebox}[3]{\sbox0{#3}\typeout{Width \the\wd0}\resize{#1}{#2}{\usebox0}}
\begin{document}
\listoftables
"""


def compiled(folder, tables):
    """The document's text. Nothing may overflow the page, or be shrunk until it is hard to read."""
    body = b"\\clearpage\n".join(tables)
    (folder / "paper.tex").write_bytes(PREAMBLE.encode() + body + rb"\end{document}")
    for _ in range(2):  # The second run reads the captions back for the list of tables.
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0, re.findall(r"^!.*\n.*", run.stdout, re.M)
    log = run.stdout.partition("Width ")[2]  # From the first table on.
    assert not re.findall(r"Overfull.*|Float too large.*|.*multiply.defined.*", log)
    widths = [float(width) for width in re.findall(r"Width ([\d.]+)pt", run.stdout)]
    assert len(widths) >= len(tables)
    assert 345 / max(widths) > SMALLEST_SCALE
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder)
    return " ".join(text.decode().split())


@pytest.mark.parametrize("names", [AWKWARD[:2], AWKWARD, ORDINARY], ids=len)
def test_a_comparisons_tables(tmp_path, names):
    made = simulate(Setting(len(names), 6 * len(names), 8, 12, core=2), np.random.default_rng(0))
    system = replace(made.systems["machine"], pretrained=True)
    evidence = replace(
        made,
        judgements=[replace(each, condition="50% & 安静") for each in made.judgements],
        systems={"fused-without-encoder": system, "whisper_large": system},
        machine="fused-without-encoder",
    )
    named = dict(zip(made.labels, names, strict=True))
    source = ComparisonInputs(title="", evidence=evidence, task=lambda recordings: [], names=named)
    files = comparison_files(ComparisonReport(source, Filters(condition="50% & 安静")))
    tables = [make() for path, make in files.items() if path.endswith(".tex")]
    text = compiled(tmp_path, tables)
    assert len(tables) >= 10
    assert text.count("50% & ??") >= len(tables)
    assert "label-0" not in text
    if names is ORDINARY:
        assert all(name in text for name in names)
    else:
        assert "d’Ivoire" in text
        assert "Newcastle & Gateshead" in text
        assert "working-class speakers" in text
    if names is AWKWARD:
        assert r"\input{x} #1 $y" in text
        assert "[2cm] *star--dash" in text


def test_a_long_table_goes_on_over_the_page(tmp_path):
    columns = [ReportColumn("System"), *(ReportColumn(f"Measure {n}", "percent") for n in range(4))]
    rows = [ReportRow([f"system{n}x", *[Estimate(0.5, [0.25, 0.75])] * 4]) for n in range(50)]
    table = ReportTable("long", "Every run", "A long note. " * 40, columns, rows)
    text = compiled(tmp_path, [exhibit_file(table, "tex", footnote="Synthetic speech")])
    assert all(text.count(f"system{n}x") == 1 for n in range(50))
    assert "Table 1: Every run (continued). Synthetic speech." in text
    assert "Table 2" not in text
