"""Classifying one recording with a trained model."""

import time

from benchmarks.cases.registry import API, COMMAND, PAGES, PYTHON, case
from benchmarks.researcher import Researcher
from benchmarks.servers import Server

PAUSE_SECONDS = 5


@case("Classify", COMMAND, "seconds")
def classify_by_command(bench):
    return bench.run("classify", bench.model_file, bench.speech_file)


@case("Classify", PAGES, "seconds")
def classify_by_form(bench):
    files = _publish_and_read(bench)
    return bench.researcher.measure(lambda: bench.researcher.submit("/classify", files), times=3)


@case("Classify", API, "seconds")
def classify_by_api(bench):
    files = _publish_and_read(bench)
    return bench.researcher.measure(
        lambda: bench.researcher.api.post("/classify", files=files), times=3
    )


@case("Classify", PYTHON, "seconds")
def classify_in_python(bench):
    statement = "isogloss.load_model(argv[1]).classify(argv[2])"
    return bench.run_python(statement, bench.model_file, bench.speech_file)


@case("Classify, 5 s after publishing", API)
def first_classification(bench):
    """On a new server, after a pause in which its upkeep can notice the model."""
    model, files = bench.model_file.read_bytes(), _audio(bench)
    with Server(bench.new_folder(), job_worker=False, revision=bench.revision) as server:
        (researcher := Researcher(server)).publish(model)
        time.sleep(PAUSE_SECONDS)
        return researcher.measure(lambda: researcher.api.post("/classify", files=files))


def _audio(bench):
    return {"audio": ("speech.wav", bench.speech_file.read_bytes())}


def _publish_and_read(bench):
    bench.researcher.api.patch(f"/models/{bench.experiment['model_id']}", json={"published": True})
    return _audio(bench)
