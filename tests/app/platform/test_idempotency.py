"""Whatever a researcher sends twice happens once, and gets the same reply."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from app.accounts import keys
from app.accounts.orm import Researcher, Token
from app.comparison.orm import StoredComparison
from app.corpora.orm import Upload
from app.experiments import service as experiments
from app.experiments.orm import Experiment
from app.platform.database import now
from app.platform.pages import environment
from app.platform.web import idempotency
from app.platform.web.orm import Receipt
from app.server.application import create_app
from app.studies import service as studies
from app.studies.listeners.orm import Invitation
from app.studies.orm import Study
from tests.app.forms import TABLES, count, form_on
from tests.app.studies.scripted import quick_design


def as_seen(reply):
    return reply.status_code, reply.headers.multi_items(), reply.content


def twice(client, page, action="", files=None, **typed):
    form = form_on(client.get(page), action) | typed
    first, second = (
        client.post(action or page, data=form, files=files, follow_redirects=False)
        for _ in range(2)
    )
    assert first.status_code < 400 and as_seen(first) == as_seen(second), action or page
    return first


def test_each_form_that_is_sent_twice_is_done_once(client, db, settings, corpus):
    studies.create(db, settings, corpus, quick_design(recruitment={"by": "invitations"}))
    twice(client, "/experiments/new", "/experiments/new", recipe="quick")
    twice(client, "/studies/new", "/studies/new", files={"file": ("", b"")})
    twice(client, "/studies/1/recruitment", "/studies/1/invitations", count=3)
    twice(client, "/studies/1", "/studies/1/open")
    twice(client, "/studies/1/design", "/studies/1/copy")
    twice(client, "/corpora", "/corpora/uploads", files={"archive": ("a.zip", b"zip")})
    twice(client, "/comparisons", "/comparisons", files=TABLES)
    twice(client, "/account", "/account/tokens", token="pipeline")
    twice(client, "/account", "/account/colleagues", colleague="Bo")
    twice(client, "/account", "/account/colleagues/2/link")
    made = (Experiment, Study, Invitation, Upload, StoredComparison, Token, Researcher)
    assert [count(db, table) for table in made] == [1, 3, 3, 1, 1, 1, 2]
    twice(client, "/corpora/1/erase?speaker=synthetic-f2")
    for thing in ("studies/2", "experiments/1", "comparisons/1", "corpora/1"):
        twice(client, f"/{thing}/delete")
    assert not list(settings.locks_dir.glob("request-*"))


def test_every_researchers_form_has_a_key_and_no_listeners_has():
    for name in environment.list_templates():
        source = environment.loader.get_source(environment, name)[0]
        keys_given = environment.preprocess(source, name).count('name="form_key"')
        posts = 0 if name.startswith("listening/") else source.count('method="post"')
        assert keys_given == posts, name


def test_two_servers_at_one_moment_and_a_later_one_do_it_once(
    client, db, settings, corpus, monkeypatch
):
    def slowly(*arguments, start=experiments.start, **options):
        time.sleep(0.2)
        return start(*arguments, **options)

    def send(browser):
        return as_seen(browser.post("/experiments/new", data=form, follow_redirects=False))

    monkeypatch.setattr(experiments, "start", slowly)
    form = form_on(client.get("/experiments/new"), "/experiments/new")
    other, later = (TestClient(create_app(settings), cookies=client.cookies) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        replies = [*pool.map(send, [client, other] * 2), send(later)]
    assert replies[0][0] == 303 and all(reply == replies[0] for reply in replies)
    assert count(db, Experiment) == 1
    for browser in (other, later):
        browser.app.state.database.engine.dispose()


def test_a_server_that_stops_before_it_replies_does_not_do_it_again(client, db, monkeypatch):
    form = form_on(client.get("/account"), "/account/tokens") | {"token": "pipeline"}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(idempotency.KeyedRequest, "store_reply", lambda *_: 1 / 0)
        client.post("/account/tokens", data=form)
    again = client.post("/account/tokens", data=form)
    assert again.status_code == 409 and "received before" in again.text
    assert count(db, Token) == 1


def test_a_form_that_is_corrected_changed_or_retried_goes_through(client, db, corpus):
    form = form_on(client.get("/experiments/new"), "/experiments/new")
    assert client.post("/experiments/new", data=form | {"recipe": "slow"}).status_code == 422
    for seed in (1, 2, 1):
        assert client.post("/experiments/new", data=form | {"seed": seed}).status_code == 200
    assert db.scalars(select(Experiment.seed).order_by(Experiment.id)).all() == [1, 2]

    upload = form_on(client.get("/corpora"), "/corpora/uploads")
    for content in (b"one", b"two", b"one"):
        client.post("/corpora/uploads", data=upload, files={"archive": ("a.zip", content)})
    assert count(db, Upload) == 2

    client.post("/account/colleagues", data={"colleague": "Bo"})
    bo = form_on(client.get("/account"), "/account/colleagues") | {"colleague": "Bo"}
    assert client.post("/account/colleagues", data=bo).status_code == 422
    client.post("/account/colleagues/2/delete")
    assert client.post("/account/colleagues", data=bo).status_code == 200


def test_signing_in_and_changing_a_password_twice_leave_one_signed_in(
    app, client, stranger, db, researcher
):
    link = keys.sign_in_link(db, researcher, "")
    assert keys.researcher_for(db, twice(stranger, link).cookies[keys.COOKIE], "cookie")
    assert TestClient(app).post(link, data={"form_key": "another browser's"}).status_code == 410

    form = form_on(client.get("/account"), "/account") | {"password": "three blind mice"}
    first, second, changed = (
        TestClient(app, cookies=client.cookies).post("/account", data=data, follow_redirects=False)
        for data in (form, form, form | {"password": "four blind mice"})
    )
    assert as_seen(first) == as_seen(second) and changed.status_code == 401
    assert keys.researcher_for(db, second.cookies[keys.COOKIE], "cookie")


def test_a_kept_reply_is_unreadable_and_is_only_for_its_sender_and_for_a_day(
    app, client, db, researcher
):
    def age(days):
        db.execute(update(Receipt).values(created_at=now() - timedelta(days=days)))
        db.commit()
        idempotency.forget_old_receipts(db)

    client.post("/account/colleagues", data={"colleague": "Wilhelmina"})
    form = form_on(client.get("/account"), "/account/tokens") | {"token": "pipeline"}
    shown = client.post("/account/tokens", data=form).text
    token = re.search(r"isogloss_[\w-]{40,}", shown)[0]
    stored = repr(tuple(db.execute(select(Receipt.__table__)).one()))
    assert "Wilhelmina" in shown and len(stored) > len(shown)
    for private in (token, "Wilhelmina", "pipeline", form["form_key"], client.cookies[keys.COOKIE]):
        assert private not in stored

    cookie = client.cookies[keys.COOKIE]
    keys.redeem(db, cookie, "cookie")
    assert client.post("/account/tokens", data=form).status_code == 401
    client.cookies[keys.COOKIE] = keys.issue(db, researcher, "cookie")
    assert token not in client.post("/account/tokens", data=form).text

    age(days=2)
    assert db.scalars(select(Receipt.reply)).all() == [None, None]
    assert client.post("/account/tokens", data=form).status_code == 409
    age(days=15)
    assert count(db, Receipt) == 0


def test_a_program_may_send_an_idempotency_key(api, db, corpus):
    def start(key, **more):
        wanted = {"corpus_id": corpus.id, "recipe": "quick"} | more
        return api.post("/api/v1/experiments", json=wanted, headers={"Idempotency-Key": key})

    first, second = start("a"), start("a")
    assert first.status_code == 202 and as_seen(first) == as_seen(second)
    assert "different request" in start("a", seed=1).json()["error"]
    assert [start(key).json()["id"] for key in ("b", "", "")] == [2, 3, 4]
    assert start("c", recipe="slow").status_code == 422 and start("c").status_code == 202

    key = {"Idempotency-Key": "d"}
    assert [api.delete("/api/v1/experiments/1", headers=key).status_code for _ in "12"] == [204] * 2
    for _ in range(2):
        api.post("/api/v1/uploads", files={"archive": b"zip"}, headers={"Idempotency-Key": "e"})
    assert count(db, Upload) == 1


def test_opening_the_address_that_a_form_posts_to_leads_to_a_page(app, client, api, experiment):
    for address, page in {
        "/account/tokens": "/account",
        "/account/colleagues/1/link": "/account",
        "/corpora/uploads": "/corpora",
        "/models/1/publish": "/models",
        "/studies/1/comparison/score": "/studies/1/comparison",
        "/sign-out": "/",
    }.items():
        assert client.get(address, follow_redirects=False).headers["location"] == page
    for route in iter_route_contexts(app.routes):
        if "POST" in (route.methods or ()) and not route.path.startswith(("/api/", "/listen/")):
            reply = client.get(re.sub(r"{.+?}", "1", route.path), follow_redirects=False)
            assert reply.status_code != 405, route.path
    assert api.get("/api/v1/classify").status_code == 405
