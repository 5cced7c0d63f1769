"""Starting up; and checking, importing, browsing and aligning a corpus."""

import csv
from pathlib import PurePosixPath

from app.platform.settings import DEMO_CORPUS
from benchmarks.cases.registry import API, COMMAND, PAGES, PYTHON, case
from benchmarks.inputs import write_csv


@case("Start", COMMAND)
def show_help(bench):
    return bench.run("--help")


@case("Start", PYTHON)
def import_package(bench):
    return bench.run_python("")


@case("Check a corpus", COMMAND, "recordings")
def check_by_command(bench):
    return bench.run("corpus", "check", bench.manifest)


@case("Check a corpus", PAGES, "recordings")
def check_by_form(bench):
    archive = {"archive": ("corpus.zip", bench.corpus_zip)}

    def upload():
        address = bench.researcher.submit("/corpora/uploads", archive).url
        bench.researcher.finished(f"/uploads/{PurePosixPath(address.path).name}")
        bench.researcher.pages.get(address)

    bench.empty_cache()
    return bench.researcher.measure(upload)


@case("Check a corpus", API, "recordings")
def check_by_api(bench):
    assert bench.corpus_zip
    bench.empty_cache()
    return bench.researcher.measure(bench.upload_corpus)


@case("Check a corpus", PYTHON, "recordings")
def check_in_python(bench):
    return bench.run_python("isogloss.load_corpus(argv[1])", bench.manifest)


@case("Import a corpus", COMMAND, "recordings")
def import_by_command(bench):
    bench.empty_cache()
    return bench.run_in_app("corpus", "import", bench.manifest)


@case("Import a checked corpus", PAGES, "recordings")
def import_by_form(bench):
    number = bench.upload_corpus()

    def accept():
        bench.researcher.submit(f"/corpora/uploads/{number}/import")
        bench.researcher.finished(f"/uploads/{number}")
        bench.researcher.pages.get(f"/corpora/uploads/{number}")

    return bench.researcher.measure(accept)


@case("Import a checked corpus", API, "recordings")
def import_by_api(bench):
    number = bench.upload_corpus()
    return bench.researcher.measure(lambda: bench.import_upload(number))


@case("List recordings", PAGES, "recordings")
def show_corpus(bench):
    path = f"/corpora/{bench.corpus_id}"
    return bench.researcher.measure(lambda: bench.researcher.pages.get(path), times=10)


@case("List recordings", API, "recordings")
def list_recordings(bench):
    path = f"/corpora/{bench.corpus_id}/recordings"
    return bench.researcher.measure(lambda: bench.researcher.api.get(path), times=10)


@case("Align", COMMAND, "readings")
def align(bench):
    """Alignment needs words, so this takes the first of the demo's readings."""
    with DEMO_CORPUS.open(encoding="utf-8") as file:
        headings, *rows = csv.reader(file)
    chosen = [[DEMO_CORPUS.parent / path, *rest] for path, *rest in rows[: bench.sizes["readings"]]]
    manifest = write_csv(bench.new_folder() / "manifest.csv", headings, chosen)
    return bench.run("align", manifest, "--out", bench.new_folder())
