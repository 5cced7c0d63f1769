"""A job's time left, in its row, the API, its page and the worker's log."""

import logging
from functools import partial

import pytest

from app.experiments.orm import Experiment
from app.platform.jobs import running, service
from app.platform.jobs.orm import Job
from app.platform.jobs.reporting import JobProgress
from engine.core.progress import part_of
from tests.clock import Clock


@pytest.fixture
def job(db):
    db.add(job := Job(kind="experiment", lane="long", arguments={}, state="running"))
    db.commit()
    return job


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def progress(database, job, clock):
    """A tenth of the way through a step of 200 s."""
    progress = JobProgress(job.id, partial(running.update_if, database, job.id, "running"), clock)
    for done in range(1, 11):
        clock.now += 2
        part_of(progress, 0, 2)("Encoding", done / 100)
    return progress


def test_the_api_gives_the_time_left_only_while_it_holds(api, db, job, progress, clock):
    def time_left():
        return api.get(f"/api/v1/jobs/{job.id}").json()["time_left"]

    assert time_left() == {
        "seconds": pytest.approx(180),
        "scope": "step",
        "at_most": False,
        "text": "about 3 min left in this step",
    }
    clock.now += 60
    progress.refresh()
    assert time_left() is None
    for done in range(12, 20):
        clock.now += 2
        part_of(progress, 0, 2)("Encoding", done / 100)
    assert time_left()
    service.cancel(db, job)
    db.commit()
    assert time_left() is None
    clock.now += 2
    progress.refresh()
    with pytest.raises(service.CancelledError):
        progress("Encoding", 0.1)


def test_a_slow_step_is_logged_and_its_stage_recorded(db, job, progress, clock, caplog):
    progress("Training gmm-svm", 0.5)  # Too soon after the last report to be recorded at once.
    clock.now += 5
    with caplog.at_level(logging.INFO, "isogloss.jobs"):
        progress.refresh()
    db.refresh(job)
    assert job.stage == "Training gmm-svm"
    assert caplog.messages == [f"Job {job.id}: 50% after 25 s: Training gmm-svm"]


def test_the_page_follows_the_estimate(researcher_page, db, corpus, job, progress, clock):
    from playwright.sync_api import expect

    db.add(experiment := Experiment(name="Slow", corpus=corpus, recipe="quick", seed=0, job=job))
    db.commit()
    researcher_page.goto(f"/experiments/{experiment.id}")
    expect(researcher_page.locator(".job")).to_contain_text("about 3 min left in this step")
    clock.now += 2
    progress("Measuring", 1.0)
    expect(researcher_page.locator(".job")).to_have_text("99% · Measuring")
