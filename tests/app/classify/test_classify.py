import asyncio
import io
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from fastapi import HTTPException
from sqlalchemy import update

from app.classify import api as classify_api
from app.classify import routes
from app.classify.answering import QUEUED_SECONDS
from app.platform.database import now
from app.platform.jobs.orm import Job
from app.platform.process_pool import ProcessPool
from app.platform.settings import Settings
from app.platform.web.access import access_to
from app.platform.web.dependencies import MAX_SESSIONS
from app.workflows.upkeep import keep_up
from engine.formats.audio.decoding import decode
from engine.training.model import Model
from tests.app.processes import memory_cap
from tests.app.small_corpus import LABELS, UNHEARD, files_in


@pytest.fixture
def ask(model, api):
    def post(content=None, path="classify", **data):
        files = {
            "audio": ("C:\\me\\talk.opus", UNHEARD.read_bytes() if content is None else content)
        }
        return api.post(f"/api/v1/{path}", files=files, data=data)

    return post


def silence(seconds):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(8000 * seconds, np.int16), 8000, format="FLAC")
    return file.getvalue()


def test_the_api_answers_as_the_model_does_and_keeps_nothing(ask, settings, model):
    before = files_in(settings, ".")
    found = ask().json()
    engine = Model.load(settings.data_dir / model.file)
    expected = engine.classify(decode(UNHEARD), runtime=settings.runtime(cache=False))
    assert found["probabilities"] == pytest.approx(expected.probabilities)
    assert (found["file"], found["label"], found["synthetic"]) == ("talk.opus", "Scottish", True)
    assert files_in(settings, ".") == before


@pytest.mark.parametrize("labels", [["US", "Scottish"], "us, scottish ", ["US,Scottish", ""]])
def test_labels_narrow_the_choice_however_they_are_typed(ask, labels):
    found = ask(labels=labels).json()["probabilities"]
    assert found.keys() == {"US", "Scottish"} and sum(found.values()) == pytest.approx(1)


def test_the_page_explains_only_labels_that_were_offered(model, client, monkeypatch):
    pairs = [{"text": "“bath” and “cat” are closer together"}]
    by_vowels = {"resembles": "Caribbean", "vowel_pairs": pairs}
    by_words = {"resembles": "Scottish", "words": [{"word": "<b>loch"}]}

    def page(explanation, labels):
        monkeypatch.setattr("engine.systems.protocol.Scorer.explain", lambda *_: explanation)
        files = {"audio": UNHEARD.read_bytes()}
        return client.post("/classify", files=files, data={"labels": labels}).text

    every, some = (
        page(by_vowels, ""),
        page(by_vowels, "US,Scottish") + page(by_words, "US,Scottish"),
    )
    assert "points to Caribbean" in every and pairs[0]["text"] in every
    assert "Caribbean" not in some and "“&lt;b&gt;loch”" in some


def test_the_reply_names_its_model_and_says_how_far_to_trust_it(ask, model, db):
    found = ask().json()
    assert (found["model"], found["model_name"]) == (model.id, model.name)
    assert found["held_out_accuracy"] == model.experiment.headline["accuracy"] > 0.5
    assert ("unfamiliar speech" in found["flags"]) == (0 <= found["familiarity"] < 0.05)
    model.experiment.headline = None  # As for a model that was imported alone.
    db.commit()
    assert 0.5 < ask().json()["held_out_accuracy"] <= 1


def test_the_api_explains_only_on_request(ask, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "engine.systems.protocol.Scorer.explain", lambda *_: calls.append(1) or {"words": []}
    )
    assert ask().json()["explanation"] == {} and not calls
    assert ask(explain="true").json()["explanation"] == {"gmm-ubm": {"words": []}}


def test_one_process_answers_several_at_once_and_reports_its_errors_and_its_death(tmp_path):
    async def use(pool):
        os.mkfifo(pipe := tmp_path / "pipe")  # Neither end opens until the other does.
        both = pool.run_in_thread(pipe.read_text), pool.run_in_thread(pipe.write_text, "met")
        assert await asyncio.wait_for(asyncio.gather(*both), 120) == ["met", 3]
        with pytest.raises(ValueError, match="not a number"):
            await pool.run_in_thread(int, "not a number")
        with pytest.raises(HTTPException, match="killed"):
            await pool.run_in_thread(os._exit, 1)

    pool = ProcessPool()
    asyncio.run(use(pool))
    pool.close()


def test_a_model_is_chosen_by_id_or_name_and_only_if_published(ask, api, model):
    for wanted in (model.id, model.name.upper(), ""):
        assert ask(model=wanted).json()["model"] == model.id
    assert model.name in ask(model="other").json()["error"]
    api.patch(f"/api/v1/models/{model.id}", json={"published": False})
    assert ask(model=model.id).status_code == 404


def test_bad_input_is_explained(ask):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\n{UNHEARD}\n#EXT-X-ENDLIST\n"
    for reply, cause in [
        (ask(b""), "empty"),
        (ask(playlist.encode()), "talk.opus: "),
        (ask(silence(3)), "No speech"),
        (ask(labels="US"), "at least two"),
        (ask(labels="US,Welsh"), ", ".join(LABELS)),
    ]:
        assert reply.status_code == 422 and cause in reply.json()["error"]


def test_audio_far_past_the_limit_is_refused_without_being_decoded(ask):
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 8000, 1, format="FLAC") as flac:
        for _ in range(90):
            flac.write(np.zeros(8000 * 60, np.int16))
    ask(b"")
    with memory_cap(megabytes=20):
        assert "limit of 600 s" in ask(file.getvalue()).json()["error"]


def test_a_truncated_model_is_named_and_not_used(request, settings, model):
    """The server starts only after the damage, since it loads its default model as it starts."""
    os.truncate(settings.data_dir / model.file, 1000)
    reply = request.getfixturevalue("ask")()
    assert reply.status_code == 409 and f"Model {model.id} cannot be used" in reply.json()["error"]


def test_long_audio_is_a_job_whose_upload_and_answer_are_then_forgotten(
    ask, api, database, db, settings, run_jobs
):
    good, bad = (ask(content, "classifications") for content in (None, b"not audio"))
    assert good.status_code == 202 and api.get(good.headers["location"]).json()["result"] is None
    run_jobs()
    assert api.get(good.headers["location"]).json()["result"] == ask().json()
    assert "talk.opus" in api.get(bad.headers["location"]).json()["error"]
    assert not files_in(settings, "pending")
    db.execute(update(Job).values(finished_at=now() - timedelta(hours=25)))
    db.commit()
    keep_up(database)
    assert api.get(good.headers["location"]).status_code == 404


def test_others_are_served_while_many_uploads_wait(ask, app, stranger):
    answer, waiting = Future(), threading.Semaphore(0)
    app.state.analysis_pool.upload_slots = asyncio.Semaphore(100)
    app.state.analysis_pool.submit = lambda *arguments: (waiting.release(), answer)[1]
    with ThreadPoolExecutor(count := 3 * MAX_SESSIONS) as pool:
        replies = [pool.submit(ask, b"x") for _ in range(count)]
        try:
            assert all(waiting.acquire(timeout=60) for _ in replies)
            assert stranger.get("/healthz").status_code == 200
        finally:
            answer.set_exception(HTTPException(409))
    assert {reply.result().status_code for reply in replies} == {409}


def test_the_work_is_in_another_process_which_is_replaced_if_it_dies():
    async def use(pool):
        first = await pool.run(os.getpid)
        with pytest.raises(HTTPException, match="killed"):
            await pool.run(os._exit, 1)
        return {os.getpid(), first, await pool.run(os.getpid)}

    pool = ProcessPool()
    assert len(asyncio.run(use(pool))) == 3
    pool.close()


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "DOUBLE"])
def test_an_hour_of_stereo_wav_fits_the_default_limit(subtype):
    second = io.BytesIO()
    soundfile.write(second, np.zeros((16_000, 2)), 16_000, subtype, format="WAV")
    for route in (classify_api.classify, classify_api.queue_classification, routes.show_answer):
        megabytes = access_to(route).megabytes(Settings())
        assert QUEUED_SECONDS * len(second.getvalue()) < megabytes * 2**20


def test_a_large_upload_is_answered_alike_and_leaves_no_file(ask, settings, monkeypatch):
    expected = ask().json()
    monkeypatch.setattr("app.classify.service.MAX_BYTES_IN_MEMORY", 0)
    assert ask().json() == expected and ask(b"not audio").status_code == 422
    assert not list((settings.data_dir / "pending").iterdir())
