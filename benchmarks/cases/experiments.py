"""Evaluating and training, from an empty cache; and reading and importing the results."""

from pathlib import PurePosixPath

from benchmarks.cases.registry import API, COMMAND, PAGES, PYTHON, case
from benchmarks.cases.workbench import RECIPE


@case("Evaluate", COMMAND, "recordings")
def evaluate_by_command(bench):
    return bench.run("evaluate", bench.manifest, "--recipe", RECIPE, "--out", bench.new_folder())


@case("Evaluate", PYTHON, "recordings")
def evaluate_in_python(bench):
    return bench.run_python("isogloss.evaluate(*argv[1:])", bench.manifest, RECIPE)


@case("Train", COMMAND, "recordings")
def train_by_command(bench):
    out = bench.new_folder() / "model"
    return bench.run("train", bench.manifest, "--recipe", RECIPE, "--out", out)


@case("Train", PYTHON, "recordings")
def train_in_python(bench):
    statement = "isogloss.train(argv[1], argv[2]).save(argv[3])"
    return bench.run_python(statement, bench.manifest, RECIPE, bench.new_folder() / "model")


@case("Evaluate and train", PAGES, "recordings")
def experiment_by_form(bench):
    corpus_id = bench.corpus_id

    def run():
        path = bench.researcher.submit(
            "/experiments/new", corpus_id=corpus_id, recipe=RECIPE
        ).url.path
        bench.experiment = bench.researcher.finished(f"/experiments/{PurePosixPath(path).name}")

    bench.empty_cache()
    return bench.researcher.measure(run)


@case("Evaluate and train", API, "recordings")
def experiment_by_api(bench):
    corpus_id = bench.corpus_id
    bench.empty_cache()
    return bench.researcher.measure(lambda: bench.run_experiment(corpus_id))


@case("Prosodic vectors", PYTHON, "recordings")
def vectors(bench):
    return bench.run_python("isogloss.vectors(argv[1], 'prosody')", bench.manifest)


@case("Import an experiment", COMMAND, "recordings")
def import_by_command(bench):
    return bench.run_in_app("experiment", "import", bench.results_folder)


@case("Import an experiment", PAGES, "recordings")
def import_by_form(bench):
    """The form leads to the experiment's page."""
    files = _results_zip(bench)
    return bench.researcher.measure(lambda: bench.researcher.submit("/experiments/import", files))


@case("Import an experiment", API, "recordings")
def import_by_api(bench):
    files = _results_zip(bench)
    return bench.researcher.measure(
        lambda: bench.researcher.api.post("/experiments/import", files=files)
    )


@case("An experiment's results, first view", PAGES, "recordings")
def first_view(bench):
    path = _unseen_experiment(bench)
    return bench.researcher.measure(lambda: _view(bench, path))


@case("An experiment's results, later views", PAGES, "recordings")
def later_views(bench):
    _view(bench, path := f"/experiments/{bench.experiment['id']}")
    return bench.researcher.measure(lambda: _view(bench, path), times=5)


@case("An experiment's results", API, "recordings")
def results_by_api(bench):
    path = f"/experiments/{bench.experiment['id']}/results.json"
    return bench.researcher.measure(lambda: bench.researcher.api.get(path), times=5)


@case("An experiment's report", API, "recordings")
def report(bench):
    path = _unseen_experiment(bench)
    return bench.researcher.measure(lambda: bench.researcher.api.get(f"{path}/report.html"))


@case("An experiment's figures, zipped", PAGES, "recordings")
def figures(bench):
    path = _unseen_experiment(bench)
    return bench.researcher.measure(
        lambda: bench.researcher.pages.get(f"{path}/files/experiment.zip")
    )


def _results_zip(bench):
    return {"file": ("results.zip", bench.zipped(bench.results_folder))}


def _unseen_experiment(bench):
    reply = bench.researcher.api.post("/experiments/import", files=_results_zip(bench))
    return f"/experiments/{reply.json()['id']}"


def _view(bench, path):
    """The page, and the map of speakers that its script fetches."""
    bench.researcher.pages.get(path)
    bench.researcher.api.get(f"{path}/map")
