"""Comparing listeners with machines, from two tables or from a study."""

import asyncio

from benchmarks.cases.registry import API, COMMAND, PAGES, PYTHON, case
from benchmarks.cases.workbench import take_study


@case("Compare tables, writing every file", COMMAND, "judgements")
def compare_by_command(bench):
    return bench.run("compare", *bench.tables, "--out", bench.new_folder())


@case("Compare tables, writing every file", API, "judgements")
def zip_by_api(bench):
    files = _tables(bench)
    return bench.researcher.measure(
        lambda: bench.researcher.api.get(f"{_upload(bench, files)}/comparison.zip")
    )


@case("Compare tables", PAGES, "judgements")
def compare_by_form(bench):
    files = _tables(bench)

    def upload_and_view():
        path = bench.researcher.submit("/comparisons", files).url.path
        bench.researcher.pages.get(f"{path}/figures")

    return bench.researcher.measure(upload_and_view)


@case("Compare tables", API, "judgements")
def compare_by_api(bench):
    files = _tables(bench)
    return bench.researcher.measure(lambda: bench.researcher.api.get(_upload(bench, files)))


@case("Compare tables", PYTHON, "judgements")
def compare_in_python(bench):
    return bench.run_python("isogloss.compare(*argv[1:]).summary", *bench.tables)


@case("A study's comparison, after an answer", PAGES, "listeners")
def dashboard(bench):
    path = _changed_comparison(bench)
    return bench.researcher.measure(lambda: _view(bench, path))


@case("A study's comparison, unchanged", PAGES, "listeners")
def dashboard_again(bench):
    _view(bench, path := _changed_comparison(bench))
    return bench.researcher.measure(lambda: _view(bench, path))


@case("A study's comparison", API, "listeners")
def statistics(bench):
    path = _changed_comparison(bench)
    return bench.researcher.measure(lambda: bench.researcher.api.get(path))


@case("A study's report", API, "listeners")
def report(bench):
    path = _changed_comparison(bench)
    return bench.researcher.measure(lambda: bench.researcher.api.get(f"{path}/report.html"))


def _tables(bench):
    return {table.stem: (table.name, table.read_bytes()) for table in bench.tables}


def _upload(bench, files):
    return f"/comparisons/{bench.researcher.api.post('/comparisons', files=files).json()['id']}"


def _changed_comparison(bench):
    """Another listener takes the study, so that nothing drawn before can be reused."""
    asyncio.run(take_study(bench.listener(bench.study)))
    return f"/studies/{bench.study['id']}/comparison"


def _view(bench, path):
    """The page, and the figures that its script fetches."""
    bench.researcher.pages.get(path)
    bench.researcher.pages.get(f"{path}/figures")
