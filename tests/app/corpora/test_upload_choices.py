"""Choosing how an upload is read, on its page and through the API."""

from datetime import timedelta
from html.parser import HTMLParser

import pytest
from sqlalchemy import select, update

from app.comparison.orm import PendingComparison, StoredComparison
from app.corpora.orm import StoredRecording, Upload
from app.platform.database import now
from app.platform.jobs.orm import Job
from app.platform.rewording import for_pages
from app.studies import service as studies
from app.studies.design.files import demo_design
from app.workflows.backup.checking import FileChecker
from app.workflows.erasure.studies import erase_listener
from app.workflows.upkeep import keep_up
from engine.core.progress import no_progress
from engine.formats.tables.layout import option
from tests.app.forms import count
from tests.app.installations import add_listener, holding
from tests.app.small_corpus import files_in, zipped
from tests.app.uploads import SCORES, interview, interviews, jspsych

CODES = ["0=north", "1=south"]
GORILLA = b"""Event Index,Participant Private ID,Zone Type,Response,ANSWER,sound
1,L1,content_web_audio,AUDIO STARTED,north,a.mp3
2,L1,response_button_text,north,north,a.mp3
3,L1,response_button_text,north,south,b.mp3
"""


class Step(HTMLParser):
    """The step's fields as a browser would send them, with `changes` by each field's id."""

    def __init__(self, reply, changes=None):
        super().__init__()
        self.changes, self.fields, self.by_id, self._select = changes or {}, {}, {}, None
        self.feed(reply.text.partition("/discard")[0])

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag in ("input", "select"):
            value = self.changes.get(given.get("id"), given.get("value"))
            self._select = given if tag == "select" and value is None else None
            self.fields.setdefault(given["name"], []).append(value or "")
            self.by_id[given.get("id")] = value
        elif tag == "option" and self._select:
            name, key = self._select["name"], self._select["id"]
            if "selected" in given or self.by_id[key] is None:
                self.fields[name][-1] = self.by_id[key] = given["value"]

    def handle_endtag(self, tag):
        if tag == "select":
            self._select = None


@pytest.fixture
def talks(tmp_path):
    return zipped(interviews(tmp_path))


def send(client, page, action, changes=None, **more):
    address = page.url.path.removesuffix("/confirm")
    return client.post(f"{address}/{action}", data=Step(page, changes).fields | more)


def upload_judgements(client, content, name="export.csv"):
    return client.post("/comparisons", files={"judgements": (name, content), "scores": SCORES})


def test_only_the_chosen_rows_and_columns_are_stored(client, settings):
    exports = {f"data/{who}.csv": jspsych(who, {"a": 0, "b": 0}) for who in ("L1", "L2")}
    step = upload_judgements(client, zipped(exports), "Pilot.zip")
    assert "Pilot</a> was uploaded" in client.get("/comparisons").text
    refused = send(client, step, "confirm")
    assert refused.status_code == 422 and "--code" not in refused.text
    assert "2 right of 4 judgements" in send(client, refused, "confirm", {"code-1": "=north"}).text
    assert not holding(settings, "203.0.113.7") and not files_in(settings, "pending")


def test_a_file_for_each_listener_with_keys_for_answers(client):
    header = "sound,resp.keys,resp.rt,participant,psychopyVersion\n"
    files = [
        ("judgements", (f"{run}.csv", f"{header}a.wav,f,1.5,1,2024.1\nb.wav,{key},2,1,2024.1\n"))
        for run, key in (("first", "j"), ("second", "f"))
    ]
    step = client.post("/comparisons", files=[*files, ("scores", SCORES)])
    assert Step(step).by_id["column-listener"] == ""  # Both files say that they are listener 1's.
    changes = {"column-listener": "=(file)", "code-1": "=north", "code-2": "=south"}
    assert "3 right of 4" in send(client, step, "confirm", changes).text


def test_a_guess_can_be_changed_and_a_filter_removed(client):
    step = upload_judgements(client, GORILLA)
    assert Step(step).by_id["column-answer"] == "~Response" and "AUDIO STARTED" not in "".join(
        Step(step).fields.get("code", [])
    )
    unfiltered = send(client, step, "preview", {"filter-1": ""})
    again = send(client, unfiltered, "preview")
    assert Step(again).fields["value"] == ["*", ""]
    assert Step(again).fields["code"] == ["AUDIO STARTED"]


def test_where_two_columns_could_be_the_answer_neither_is_chosen(client):
    step = upload_judgements(client, b"listener,recording,ANSWER,Response\nL1,b,south,north\n")
    assert Step(step).by_id["column-answer"] == ""
    assert send(client, step, "confirm").status_code == 422
    assert "0 right of 1" in send(client, step, "confirm", {"column-answer": "=Response"}).text


def test_columns_that_name_no_recording_are_given_one_each(client):
    step = upload_judgements(client, b"ResponseId,Q1,Q2\nR_1,north,north\nR_2,north,south\n")
    twice = send(client, step, "confirm", {"recording-1": "a", "recording-2": "a"})
    assert twice.status_code == 422 and "given for both" in twice.text
    step = send(client, step, "preview", {"recording-1": "audio/a.wav", "recording-2": "b"})
    assert "3 right of 4" in send(client, step, "confirm").text


def test_a_choice_that_changes_another_guess_is_shown_before_it_is_used(client):
    step = upload_judgements(client, b"listener,recording,answer,group,x\nL1,a,north,G1,\n")
    step = send(client, step, "confirm", {"column-listener": "=group"})
    assert (step.status_code, Step(step).by_id["column-group"]) == (422, "")
    assert "1 right of 1" in send(client, step, "confirm").text


def test_a_guess_that_was_taken_away_stays_away(client):
    step = upload_judgements(client, b"listener,recording,answer,confidence,x\nL1,a,north,high,\n")
    step = send(client, step, "preview", {"column-confidence": "="})
    assert "1 right of 1" in send(client, step, "confirm").text


def test_the_files_own_text_stays_text(client):
    step = upload_judgements(client, b'listener,recording,answer,"<b>""x"\n<i>,a,"<u>""",<s>\n')
    assert not any(tag in step.text for tag in ("<b>", "<i>", "<u>", "<s>"))
    assert Step(step).fields["code"] == ['<u>"']


def test_the_api_takes_the_choices_as_fields_and_keeps_nothing_that_it_refuses(api, db, settings):
    files = [("judgements", (f"{who}.csv", jspsych(who, {"a": 0, "b": 1}))) for who in "xy"]
    files.append(("scores", ("scores.csv", SCORES)))
    for data, words in [
        ({}, "--code"),
        ({"code": CODES, "column": "answer=absent"}, "no column is headed 'absent'"),
        ({"code": CODES, "experiment": 1}, "but not both"),
    ]:
        assert words in api.post("/api/v1/comparisons", files=files, data=data).json()["error"]
    assert not files_in(settings, "pending", "comparisons") and not count(db, PendingComparison)
    api.post("/api/v1/comparisons", files=files, data={"code": CODES, "rows": "run_id=y"})
    assert api.get("/api/v1/comparisons").json()["items"][0]["name"] == "Judgements"
    assert api.get("/api/v1/comparisons/1").json()["listeners"]["confusion"] == [[1, 0], [0, 1]]


def test_erasing_a_speaker_reaches_an_experiments_scores_in_a_comparison(
    api, client, db, settings, experiment
):
    table = b"listener,recording,answer,x\nL1,synthetic-f2-us,US,\nL1,synthetic-f3-us,US,\n"
    sent = {"files": {"judgements": table}, "data": {"experiment": experiment.id}}
    api.post("/api/v1/comparisons", **sent)
    client.post("/comparisons", **sent)
    erase = "/corpora/1/erase?speaker=synthetic-f2"
    assert "The unconfirmed upload" in client.get(erase).text
    assert "had not been confirmed" in client.post(erase).text
    assert not holding(settings, "synthetic-f2") and not count(db, PendingComparison)
    found = api.get("/api/v1/comparisons/1").json()
    assert (found["listeners"]["answers"], found["synthetic"]) == (1, True)
    assert "1 speaker since erased" in found["erasure_mark"]
    assert "Speakers were cross-validated" in found["methods"]


def test_waiting_judgements_go_with_a_withdrawal_a_discard_or_a_day(
    client, database, db, settings, corpus
):
    listener = add_listener(db, studies.create(db, settings, corpus, demo_design()), "key")
    theirs = upload_judgements(client, jspsych(listener.pseudonym, {"a": 0}))
    upload_judgements(client, jspsych("x", {"a": 0}), f"{listener.pseudonym}.csv")
    discarded, *_ = (upload_judgements(client, jspsych("x", {"a": 0})) for _ in range(3))
    erase_listener(db, listener, by="listener")
    assert send(client, theirs, "confirm", {"code-1": "=north"}).status_code == 404
    assert not holding(settings, listener.pseudonym) and not count(db, StoredComparison)

    send(client, discarded, "discard")
    db.execute(update(PendingComparison).filter_by(id=4).values(created_at=now() - timedelta(1.1)))
    db.commit()
    keep_up(database)
    left = db.scalars(select(PendingComparison)).one()
    assert (left.id, list(settings.data_dir.glob("pending/*"))) == (
        5,
        [settings.data_dir / left.folder],
    )


def test_a_corpus_is_imported_only_with_choices_that_have_been_checked(
    client, db, settings, run_jobs, talks
):
    def after(reply):
        run_jobs()
        return client.get(reply.url.path)

    page = client.post("/corpora/uploads", files={"archive": talks})
    assert send(client, page, "choices").status_code == 409
    page = after(send(client, send(client, page, "stop"), "choices"))
    page = after(send(client, page, "choices", {"column-label": "=Side of town"}))
    page = after(send(client, page, "choices", {"tier": "Interviewer"}))
    assert not FileChecker(settings).faults(db, no_progress)
    page = after(send(client, page, "choices", {"tier": "Informant"}, then="import"))
    assert "no problems" in page.text and not count(db, StoredRecording)
    assert after(send(client, page, "choices", then="import")).url.path == "/corpora/1"
    assert not files_in(settings, "uploads") and "--column" not in client.get("/corpora/1").text
    assert not FileChecker(settings).faults(db, no_progress)


def test_folders_with_no_table_can_be_cut_down(client, db, run_jobs):
    labels = ["north"] * 3 + ["south"] * 3 + ["stray"]
    members = {f"{label}/p{n}/a.wav": interview(n) for n, label in enumerate(labels)}
    page = client.post("/corpora/uploads", files={"archive": zipped(members)})
    run_jobs()
    page = client.get(page.url.path)
    assert "a row filter on “label”" in page.text
    send(client, page, "choices", {"filter-1": "label", "value-1": "*th"})
    run_jobs()
    assert db.scalar(select(Upload)).findings["labels"] == {"north": 3, "south": 3}


def test_the_api_takes_a_corpus_with_its_choices(api, run_jobs, talks):
    sent = {"column": "label=Side of town", "rows": "Speaker ID=p*", "per_speaker": 1}
    for data in (sent, sent | {"tier": "Informant"}):
        api.post("/api/v1/uploads", files={"archive": talks}, data=data)
    run_jobs()
    unsettled, settled = (api.get(f"/api/v1/uploads/{n}").json()["findings"] for n in (1, 2))
    assert sorted(unsettled["tiers"]) == ["Informant", "Interviewer"]
    assert settled["problems"] == []
    assert settled["speaker_seconds"] == pytest.approx({f"p{n}": 4 for n in range(6)}, abs=0.3)


def test_an_upload_with_problems_is_named_by_an_erasure_and_expires(
    client, database, db, settings, run_jobs, corpus, talks
):
    client.post("/corpora/uploads", files={"archive": ("Talks.zip", talks)})
    run_jobs()
    warning = client.get("/corpora/1/erase?speaker=synthetic-f2").text
    assert "“Talks”, which has not been read in full" in warning
    keep_up(database)
    assert files_in(settings, "uploads")
    db.execute(update(Job).values(finished_at=now() - timedelta(days=8)))
    db.commit()
    keep_up(database)
    assert not files_in(settings, "uploads") and not count(db, Upload)


@pytest.mark.parametrize(
    ("message", "on_a_page"),
    [
        ("take--rows.wav was not found", "take--rows.wav was not found"),
        (
            f"give {option('column', 'answer', 'Ann’s ' + chr(39))}, or --column label=.",
            "give “Ann’s '” in the “answer” field, or “No column” in the “label” field.",
        ),
        (
            "use --rows task=a.b, --rows HEADING=VALUE or --per-speaker N",
            "use the row filter “task” = “a.b”, a row filter or the “Recordings per speaker” field",
        ),
        ("name it with --tier NAME.", "name it with the “Speaker’s tier” field."),
    ],
)
def test_advice_on_a_page_names_fields_and_not_options(message, on_a_page):
    assert for_pages(message) == on_a_page
