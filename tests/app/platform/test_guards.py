import asyncio
import logging
import re
from dataclasses import replace
from urllib.parse import unquote

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from app.accounts import keys
from app.accounts.routes import ATTEMPTS_A_MINUTE
from app.corpora.importing import import_corpus
from app.experiments import service as experiments
from app.platform.web.access import access_to
from app.platform.web.replies import PAGE_POLICY, download
from engine.corpus.recording import Corpus

PUBLIC = re.compile(r"/(listen/.+|sign-in(/{secret})?|healthz|openapi\.json|docs(/{name})?)")


def every_route(app):
    for route in iter_route_contexts(app.routes):
        for method in route.methods or ():
            yield method, route.path, re.sub(r"{.+?}", "1", route.path), route.endpoint


def status_without_reading(app, method, path, headers=()):
    """The status of a request whose body must not be asked for."""
    sent = []

    async def receive():
        raise AssertionError(f"{method} {path} read its body")

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "scheme": "http", "path": path, "query_string": b""}
    scope["headers"] = [
        (name.lower().encode(), value.encode()) for name, value in dict(headers).items()
    ]
    asyncio.run(app(scope, receive, send))
    return sent[0]["status"]


def test_all_but_a_short_list_of_routes_refuse_a_stranger_unread(app):
    routes = list(every_route(app))
    assert len(routes) > 60
    for method, pattern, path, endpoint in routes:
        assert access_to(endpoint).public == bool(PUBLIC.fullmatch(pattern)), pattern
        if not access_to(endpoint).public:
            for headers in ({}, {"Authorization": "Bearer x", "Cookie": f"{keys.COOKIE}=x"}):
                assert status_without_reading(app, method, path, headers) == 401, (method, path)
            if method == "GET":
                assert status_without_reading(app, "HEAD", path) == 401, path


def test_a_stranger_is_sent_to_sign_in_and_a_token_opens_only_the_api(stranger, api):
    reply = stranger.get("/corpora?page=2", headers={"Accept": "text/html"})
    assert (reply.url.path, reply.url.params["then"]) == ("/sign-in", "/corpora?page=2")
    assert stranger.post("/api/v1/classify").headers["WWW-Authenticate"] == "Bearer"
    assert api.get("/api/v1/corpora").status_code == 200
    assert api.post("/account/tokens", data={"token": "more"}).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.test"},
        {"Origin": "http://testserver:81"},
        {"Origin": "null"},
    ],
)
def test_no_route_takes_a_post_from_another_site(app, client, headers):
    ours = {"Host": "testserver", "Cookie": f"{keys.COOKIE}={client.cookies[keys.COOKIE]}"}
    for method, _, path, _ in every_route(app):
        if method not in ("GET", "HEAD"):
            assert status_without_reading(app, method, path, ours | headers) == 403, path
    assert client.post("/sign-out", headers={"Origin": "http://testserver"}).status_code == 200


def test_a_large_body_is_refused_unread_or_as_soon_as_it_passes_the_limit(app, api, settings):
    settings.max_upload_mb, settings.max_corpus_mb = 2, 3
    for path, megabytes in [("experiments", 1), ("classify", 2), ("uploads", 3)]:
        headers = dict(api.headers) | {"Content-Length": str(megabytes * 2**20 + 1)}
        assert status_without_reading(app, "POST", f"/api/v1/{path}", headers) == 413
    unannounced = api.post("/api/v1/experiments", content=iter([bytes(2**20), b"x"]))
    assert (unannounced.status_code, unannounced.json()["code"]) == (413, "too_large")
    assert "2 MB" in api.post("/api/v1/classify", files={"audio": bytes(2**21)}).json()["error"]


def test_signing_in_and_classifying_are_rate_limited(app, stranger, api, settings):
    settings.classify_per_minute = 3
    assert [api.post("/api/v1/classify").status_code for _ in range(4)] == [422, 422, 422, 429]
    tries = [stranger.post("/sign-in") for _ in range(ATTEMPTS_A_MINUTE + 1)]
    assert [reply.status_code for reply in tries[-2:]] == [422, 429]
    assert 0 < int(tries[-1].headers["Retry-After"]) <= 60
    assert TestClient(app, client=("10.0.0.2", 1)).post("/sign-in").status_code == 422


def test_a_classroom_behind_one_address_is_never_rate_limited(app):
    listening = [route[3] for route in every_route(app) if route[1].startswith("/listen/")]
    assert listening and not any(access_to(endpoint).rate_limit for endpoint in listening)


@pytest.mark.parametrize(
    ("base", "public_url", "secure"),
    [
        ("http://a.test", "", False),
        ("https://a.test", "", True),
        ("http://web", "https://a.test", True),
    ],
)
def test_cookies_are_http_only_and_secure_behind_https(
    app, db, researcher, settings, base, public_url, secure
):
    settings.public_url = public_url
    browser = TestClient(app, base_url=base, follow_redirects=False)
    reply = browser.post(
        keys.sign_in_link(db, researcher, ""), headers={"Origin": public_url or base}
    )
    attributes = reply.headers["set-cookie"].lower().split("; ")
    assert {"httponly", "samesite=lax"} < set(attributes) and ("secure" in attributes) == secure


def test_every_reply_carries_a_strict_policy(client, stranger):
    assert "unsafe" not in PAGE_POLICY and "*" not in PAGE_POLICY
    for reply in (client.get("/"), client.get("/nowhere"), stranger.get("/api/v1/models")):
        assert reply.headers["Content-Security-Policy"] == PAGE_POLICY
        assert reply.headers["Cache-Control"] == "no-store"


def test_no_address_gives_a_server_error(app, client):
    for method, pattern, _, _ in every_route(app):
        for value in ("1", "9" * 30, "%00"):
            if pattern != "/sign-out":
                reply = client.request(method, re.sub(r"{.+?}", value, pattern))
                assert reply.status_code < 500, (method, pattern, value)


def test_markup_in_names_stays_text(client, db, settings, small_corpus):
    markup = '"><b id=x>'
    recordings = tuple(
        replace(r, id=markup + r.id, label=markup + r.label, speaker=markup + r.speaker)
        for r in small_corpus.recordings
    )
    corpus = import_corpus(db, settings, Corpus(recordings, notes=(markup,)), markup)
    experiments.start(db, corpus, "", recipe_text=f"# {markup}\nbase = 'quick'", name=markup)
    client.post("/account/tokens", data={"token": markup})
    for page in ("/", "/account", "/corpora", "/corpora/1", "/corpora/1/delete", "/experiments/1"):
        shown = client.get(page, params={"search": markup}).text
        assert "&lt;b id=x&gt;" in shown and "<b id=x>" not in shown, page


def test_a_file_name_stays_inside_its_header():
    header = download(b"", 'Glaschu "é"\r\nSet-Cookie: a=b.csv', "text/csv").headers
    plain, encoded = re.fullmatch(
        r"attachment; filename=\"([\w.-]+)\"; filename\*=UTF-8''([\w%.-]+)",
        header["content-disposition"],
    ).groups()
    assert plain.endswith(".csv") and "é" in unquote(encoded)


def test_logs_hold_no_secret_participant_or_address(app, api, db, researcher, caplog):
    caplog.set_level(logging.INFO, "isogloss")
    browser = TestClient(app, client=("203.0.113.9", 1))
    secret = keys.issue(db, researcher, "link")
    browser.post(f"/sign-in/{secret}")
    browser.get("/listen/abc?PROLIFIC_PID=5f00baa")
    browser.get(f"/mistyped/{secret}")
    api.get("/api/v1/models")
    logged = "\n".join(r.getMessage() for r in caplog.records if r.name.startswith("isogloss"))
    assert "POST /sign-in/{secret} 303" in logged
    for private in (secret, "5f00baa", "203.0.113.9", api.headers["Authorization"][7:]):
        assert private not in logged


def test_every_page_that_shows_the_demo_corpus_calls_it_synthetic(app, client, experiment):
    client.post("/models/1/publish")
    shown = 0
    for method, pattern, path, _ in every_route(app):
        if method == "GET" and not pattern.startswith(("/api/", "/corpora/recordings")):
            query = {"first": 1, "second": 1, "speaker": "synthetic-f2", "corpus": 1}
            page = client.get(path, params=query).text
            if "Three accents" in page or "Scottish" in page:
                shown += 1
                assert re.search(r"synthetic(?!-)", page), pattern
    assert shown > 10
