"""Making and opening a study, taking it, and reading and exporting its answers."""

import asyncio
from contextlib import closing

from benchmarks.cases.registry import API, COMMAND, PAGES, case


@case("Create a study", COMMAND, "recordings")
def create_by_command(bench):
    sources = "--corpus", bench.corpus_id, "--experiment", bench.experiment["id"]
    return bench.run_in_app("study", "create", bench.study_file, *sources)


@case("Create a study", PAGES, "recordings")
def create_by_form(bench):
    source = f"{bench.corpus_id}-{bench.experiment['id']}"
    files = {"file": ("study.toml", bench.study_file.read_bytes())}
    return bench.researcher.measure(
        lambda: bench.researcher.submit("/studies/new", files, source=source)
    )


@case("Create a study", API, "recordings")
def create_by_api(bench):
    assert bench.experiment
    return bench.researcher.measure(bench.create_study)


@case("Open a study", COMMAND, "recordings")
def open_by_command(bench):
    return bench.run_in_app("study", "open", bench.create_study())


@case("Open a study", PAGES, "recordings")
def open_by_form(bench):
    path = f"/studies/{bench.create_study()}"

    def open_study():
        bench.researcher.submit(f"{path}/open")
        bench.researcher.finished(path)
        bench.researcher.pages.get(path)

    return bench.researcher.measure(open_study)


@case("Open a study", API, "recordings")
def open_by_api(bench):
    number = bench.create_study()
    return bench.researcher.measure(lambda: bench.open_study(number))


@case("A study's progress", COMMAND, "listeners")
def progress_by_command(bench):
    assert bench.study
    return bench.run_in_app("study", "list")


@case("A study's progress", PAGES, "listeners")
def progress_page(bench):
    path = f"/studies/{bench.study['id']}"
    return bench.researcher.measure(lambda: bench.researcher.pages.get(path), times=5)


@case("A study's progress", API, "listeners")
def progress_by_api(bench):
    path = f"/studies/{bench.study['id']}/progress"
    return bench.researcher.measure(lambda: bench.researcher.api.get(path), times=5)


@case("List listeners", PAGES, "listeners")
def listeners_page(bench):
    path = f"/studies/{bench.study['id']}/listeners"
    return bench.researcher.measure(lambda: bench.researcher.pages.get(path), times=5)


@case("List listeners", API, "listeners")
def listeners_by_api(bench):
    path = f"/studies/{bench.study['id']}/listeners"
    return bench.researcher.measure(lambda: bench.researcher.api.get(path), times=5)


@case("Export a study", COMMAND, "listeners")
def export_by_command(bench):
    return bench.run_in_app("study", "export", bench.study["id"], "--out", bench.new_folder())


@case("Export a study", API, "listeners")
def export_by_api(bench):
    path = f"/studies/{bench.study['id']}/export.zip"
    return bench.researcher.measure(lambda: bench.researcher.api.get(path), times=3)


@case("A listener's entry", PAGES, "listeners")
def enter(bench):
    """From consent to the first clip's sound."""
    with asyncio.Runner() as runner, closing(bench.listener(bench.study)) as listener:
        runner.run(listener.load_page())
        return bench.researcher.measure(lambda: runner.run(listener.enter()))


@case("A listener's 20 clips and answers", PAGES, "listeners")
def listen(bench):
    with asyncio.Runner() as runner, closing(bench.listener(bench.study)) as listener:
        runner.run(listener.load_page())
        runner.run(listener.enter())
        return bench.researcher.measure(lambda: runner.run(listener.listen(pace=0)))
