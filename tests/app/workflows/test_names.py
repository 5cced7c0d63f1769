"""Things of one name can be told apart and renamed, and a speaker's link lists only them."""

import re
from dataclasses import replace

from app.corpora.importing import import_corpus
from app.experiments.models import service as models
from app.studies import service as studies
from engine.corpus.recording import Corpus
from tests.app.copies import namesake
from tests.app.forms import TABLES, form_on
from tests.app.studies.scripted import opened, quick_design


def test_namesakes_show_their_numbers_until_they_are_renamed(
    client, api, db, settings, experiment, corpus
):
    for each in (experiment, namesake(db, experiment)):
        models.set_published(db, each.model, True)
        study = opened(db, settings, experiment.corpus)
        client.post("/comparisons", files=TABLES, data={"name": "Pilot"})
    shown_on = {
        ("corpora", corpus.name): ["/corpora", "/experiments/new", "/studies/new"],
        ("models", experiment.name): ["/models", "/classify"],
        ("experiments", experiment.name): [
            *("/", "/experiments", "/corpora/1", "/corpora/1/delete", "/studies/new"),
            *("/experiments/compare?first=1&second=2", "/studies/1/comparison"),
        ],
        ("studies", study.title): [
            "/",
            "/studies",
            "/corpora/1",
            "/corpora/1/delete",
            "/comparisons",
        ],
        ("comparisons", "Pilot"): ["/comparisons"],
    }
    for (kind, name), pages in shown_on.items():
        for page in pages:
            text = client.get(page).text
            assert f"{name} (no. 1)" in text and f"{name} (no. 2)" in text, page
        if kind != "models":
            own_page = client.get(f"/{kind}/2").text
            assert f"<h1>{name} (no. 2)" in own_page and f"/rename/{kind}/2" in own_page

        form = form_on(client.get(f"/rename/{kind}/1"))
        assert form["name"] == name
        assert "a name" in client.post(f"/rename/{kind}/1", data=form | {"name": " "}).text
        assert (
            "First &lt;b&gt;" in client.post(f"/rename/{kind}/1", data={"name": "First <b>"}).text
        )
        assert f"{name} (no. 2)" not in client.get(pages[0]).text
        assert api.patch(f"/api/v1/{kind}/2", json={"name": " B  2 "}).json()["name"] == "B 2"
        assert api.patch(f"/api/v1/{kind}/2", json={"name": "x" * 121}).status_code == 422
        assert ">B 2" in client.get(pages[0]).text

    assert api.get("/api/v1/studies/2").json()["title"] == study.design.title
    welcome = client.get(study.path).text
    assert study.design.title in welcome and "B 2" not in welcome


def test_a_studys_name_follows_its_title_until_it_is_renamed(api, db, settings, corpus):
    def retitle(title):
        design = {"template": "accent", "title": title}
        return api.put("/api/v1/studies/1", json={"design": design}).json()["name"]

    studies.create(db, settings, corpus, quick_design())
    assert retitle("A") == "A"
    api.patch("/api/v1/studies/1", json={"name": "Pilot"})
    assert retitle("B") == "Pilot"


def test_a_speakers_link_lists_that_speaker_alone(client, db, settings, small_corpus):
    speakers = ["english11", "english110", "English11", "english11"]
    recordings = zip(small_corpus.recordings[::6], speakers, strict=True)
    import_corpus(db, settings, Corpus(tuple(replace(r, speaker=s) for r, s in recordings)), "C")
    link = re.search(r'href="([^"]+)">english11<', client.get("/corpora/recordings/1").text)[1]
    assert re.findall(r"<td>(english\d+)<", client.get(link).text, re.I) == ["english11"] * 2
