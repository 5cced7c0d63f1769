"""An experiment's report is drawn once, and its page still follows every change."""

import asyncio
import re
from unittest.mock import Mock

import pytest

from app.platform.web import report_cache
from engine.reports.experiment import report


@pytest.fixture
def drawing(monkeypatch):
    """Counts the reports that are drawn."""
    monkeypatch.setattr(report, "report_body", spy := Mock(wraps=report.report_body))
    return spy


def test_later_views_draw_nothing_but_follow_names_and_publishing(client, api, experiment, drawing):
    here = f"/experiments/{experiment.id}"
    first = client.get(here).text
    api.patch(f"/api/v1{here}", json={"name": "Second thoughts"}).raise_for_status()
    second = client.get(here).text
    api.patch(f"/api/v1/models/{experiment.model_id}", json={"published": True})
    third = client.get(here).text

    assert drawing.call_count == 1
    assert all("<svg" in text and "&lt;svg" not in text for text in (first, second, third))
    assert "Second thoughts" not in first and "Second thoughts" in second
    assert "Try the model" not in second and "Try the model" in third
    keys = [set(re.findall(r'name="form_key" value="(.+?)"', text)) for text in (first, second)]
    assert keys[0] and keys[0].isdisjoint(keys[1])


def test_the_report_file_is_drawn_again_only_for_another_name(api, experiment, drawing):
    here = f"/api/v1/experiments/{experiment.id}"
    assert api.get(f"{here}/report.html").text == api.get(f"{here}/report.html").text
    assert drawing.call_count == 1
    api.patch(here, json={"name": "Second thoughts"})
    assert "Second thoughts" in api.get(f"{here}/report.html").text


def test_an_erasure_empties_the_cache(app, client, api, experiment, drawing):
    here, cache = f"/experiments/{experiment.id}", app.state.report_cache
    speaker = api.get(f"/api/v1{here}/map").json()["points"][0]["speaker"]
    client.get(here)
    cache.forget_outdated()
    assert cache._reports
    erasing = f"/api/v1/corpora/{experiment.corpus_id}/recordings"
    api.delete(erasing, params={"speaker": speaker}).raise_for_status()

    assert "since erased" in client.get(here).text
    drawn = [{point.speaker for point in call.args[0].map.points} for call in drawing.mock_calls]
    assert [speaker in speakers for speakers in drawn] == [True, False]
    cache.forget_outdated()
    assert len(cache._reports) == 1


def test_damage_shows_although_the_report_was_cached(client, stranger, settings, experiment):
    here = f"/experiments/{experiment.id}"
    assert "damaged" not in client.get(here).text
    assert stranger.get(here).status_code == 401
    (file := settings.data_dir / experiment.folder / "results.json").write_text("{")
    assert "missing or damaged" in client.get(here).text
    file.unlink()
    assert "missing or damaged" in client.get(here).text


def test_a_full_cache_drops_the_report_that_was_read_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(report_cache, "MAX_CHARACTERS", 2)
    cache, drawn = report_cache.ReportCache(), []

    async def read(name):
        async def draw():
            drawn.append(name)
            return name

        assert await cache.get(tmp_path, name, draw) == name

    for name in "abacab":
        asyncio.run(read(name))
    assert drawn == list("abcb")
