from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest

from app.accounts import keys, service
from app.accounts.routes import ATTEMPTS_A_MINUTE


@pytest.fixture
def sign_in(stranger, researcher, monkeypatch):
    """Call it with passwords to try at once. It counts the statuses."""

    def check_password(db, name, password):
        sleep(0.05)
        return service.named(db, name) if password == "right" else None

    def attempt(password):
        form = {"name": "researcher", "password": password}
        return stranger.post("/sign-in", data=form, follow_redirects=False).status_code

    def at_once(passwords):
        with ThreadPoolExecutor(len(passwords)) as pool:
            return Counter(pool.map(attempt, passwords))

    monkeypatch.setattr(service, "check_password", check_password)
    return at_once


def test_only_failures_count_against_the_sign_in_limit(sign_in, stranger, db, researcher):
    many = ATTEMPTS_A_MINUTE + 5
    assert sign_in(["right"] * many) == {303: many}
    for _ in range(many):
        link = keys.sign_in_link(db, researcher, "")
        assert stranger.post(link, follow_redirects=False).status_code == 303
    assert stranger.post("/sign-in/guessed").status_code == 410
    assert sign_in(["wrong"] * many) == {401: ATTEMPTS_A_MINUTE - 1, 429: 6}
    assert sign_in(["right"]) == {429: 1}


def test_the_classify_limit_is_one_count_over_its_routes(api, client, settings):
    settings.classify_per_minute = 3
    routes = [(api, "/api/v1/classify"), (api, "/api/v1/classifications"), (client, "/classify")]
    statuses = [caller.post(address).status_code for caller, address in routes * 2]
    assert statuses == [422] * 3 + [429] * 3
