"""Wherever an experiment's figures or its model are shown, so is the erasure of its speakers."""

import pytest

from app.experiments.models import service as models
from tests.app.small_corpus import DEMO


@pytest.mark.parametrize(("trained", "tested"), [(2, 1), (0, 1), (0, 0)])
def test_pages_and_replies_carry_the_mark(client, api, db, experiment, run_jobs, trained, tested):
    models.set_published(db, experiment.model, True)
    audio = {"audio": (DEMO / "audio" / "synthetic-m7-us.opus").read_bytes()}
    queued = api.post("/api/v1/classifications", files=audio).headers["location"]
    run_jobs()
    experiment.erased_speakers, experiment.erased_test_speakers = trained, tested
    db.commit()

    of_figures, of_model = experiment.erasure_mark, experiment.model_erasure_mark
    for page in ("/", "/experiments", "/experiments/1", "/corpora/1", "/models"):
        text = client.get(page).text
        assert of_figures in text and ("since erased" in text) == bool(tested), page
    for reply in (
        client.get("/models"),
        client.get("/classify"),
        client.post("/classify", files=audio),
    ):
        assert ("The model was trained on 2 speakers" in reply.text) == bool(trained)

    counts = {"erased_speakers": trained, "erased_test_speakers": tested}
    for reply, mark in [
        (api.get("/api/v1/experiments").json()["items"][0], of_figures),
        (api.get("/api/v1/experiments/1/results.json").json(), of_figures),
        (api.get("/api/v1/models/1").json(), of_model),
        (api.post("/api/v1/classify", files=audio).json(), of_model),
        (api.get(queued).json()["result"], of_model),
    ]:
        assert reply.items() >= (counts | {"erasure_mark": mark}).items()
