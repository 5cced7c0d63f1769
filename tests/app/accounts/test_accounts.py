import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update
from typer.testing import CliRunner

from app.accounts import keys, service
from app.accounts.orm import Researcher, SignIn, Token
from app.cli import main
from app.platform.database import now
from app.platform.refusals import ConflictError
from tests.app.processes import environment

PASSWORD = "three blind mice run"


def secret_on(reply):
    return re.search(r'class="secret">([^<]+)<', reply.text)[1]


def test_a_link_survives_previews_and_works_once(stranger, db, researcher):
    link = keys.sign_in_link(db, researcher, "")
    assert stranger.head(link).status_code == stranger.get(link).status_code == 200
    assert stranger.get("/account").status_code == 401
    assert stranger.post(link, follow_redirects=False).status_code == 303
    assert stranger.get("/account").status_code == 200
    assert stranger.post(link).status_code == stranger.get(link).status_code == 410


def test_links_and_cookies_expire(client, stranger, db, researcher):
    link = keys.sign_in_link(db, researcher, "")
    db.execute(update(SignIn).values(expires_at=now() - timedelta(seconds=1)))
    db.commit()
    assert stranger.post(link).status_code == 410
    assert client.get("/account").url.path == "/sign-in"


def test_a_link_is_not_a_cookie(stranger, db, researcher):
    stranger.cookies[keys.COOKIE] = keys.issue(db, researcher, "link")
    assert stranger.get("/account").status_code == 401


def test_there_is_no_password_until_one_is_chosen(client, stranger):
    form = {"name": " ada  Lovelace", "password": PASSWORD, "then": "/account"}
    assert stranger.post("/sign-in", data=form | {"name": "researcher"}).status_code == 401
    assert "at least 12" in client.post("/account", data=form | {"password": "short"}).text
    client.post("/account", data={"name": "Ada Lovelace", "password": PASSWORD})
    assert stranger.post("/sign-in", data=form | {"password": "x" * 12}).status_code == 401
    assert stranger.post("/sign-in", data=form).url.path == "/account"


def test_a_new_password_or_signing_out_ends_a_sign_in(client, db, researcher):
    other = keys.issue(db, researcher, "cookie")
    reply = client.post(
        "/account", data={"name": "A", "password": PASSWORD}, follow_redirects=False
    )
    mine = reply.cookies[keys.COOKIE]
    assert keys.researcher_for(db, mine, "cookie") and not keys.researcher_for(db, other, "cookie")
    client.cookies = {keys.COOKIE: mine}
    client.post("/sign-out")
    assert not keys.researcher_for(db, mine, "cookie")


@pytest.mark.parametrize(
    "then", ["//example.org", "/\\example.org", "https://a.test", "/\t/a.test"]
)
def test_signing_in_never_leads_to_another_site(stranger, db, researcher, then):
    service.set_password(db, researcher, PASSWORD)
    form = {"name": "researcher", "password": PASSWORD, "then": then}
    assert stranger.post("/sign-in", data=form, follow_redirects=False).headers["location"] == "/"


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(client, db):
    secret = secret_on(client.post("/account/tokens", data={"token": "pipeline"}))
    token = db.scalars(select(Token)).one()
    assert secret not in client.get("/account").text and secret not in token.digest
    assert keys.researcher_for_token(db, secret)
    client.post(f"/account/tokens/{token.id}/revoke")
    assert not keys.researcher_for_token(db, secret)


def test_a_colleague_is_added_by_link_and_removed_with_their_keys(client, stranger, db, researcher):
    link = secret_on(client.post("/account/colleagues", data={"colleague": "Bo"}))
    assert "already" in client.post("/account/colleagues", data={"colleague": "bo "}).text
    stranger.post(link)
    token = secret_on(stranger.post("/account/tokens", data={"token": "hers"}))
    address = f"/account/colleagues/{service.named(db, 'BO').id}/delete"
    assert "1 API token" in client.get(address).text
    client.post(address)
    assert stranger.get("/account").status_code == 401
    assert not keys.researcher_for_token(db, token)
    assert client.post(f"/account/colleagues/{researcher.id}/delete").status_code == 409


def browser_by(app, link):
    browser = TestClient(app)
    assert browser.post(link, follow_redirects=False).status_code == 303
    return browser


def added_by(browser, name):
    return secret_on(browser.post("/account/colleagues", data={"colleague": name}))


def link_by(browser, db, name):
    return secret_on(browser.post(f"/account/colleagues/{service.named(db, name).id}/link"))


def token_by(browser, name):
    return secret_on(browser.post("/account/tokens", data={"token": name}))


def removal_of(db, name):
    return f"/account/colleagues/{service.named(db, name).id}/delete"


def test_a_new_link_ends_the_old_one(client, stranger, db, settings):
    first = added_by(client, "Bo")
    second = link_by(client, db, "Bo")
    assert (stranger.get(first).status_code, stranger.get(second).status_code) == (410, 200)
    third = CliRunner(env=environment(settings)).invoke(main, ["account", "link", "Bo"]).stdout
    assert stranger.post(second).status_code == 410
    assert stranger.get(urlsplit(third.strip()).path).status_code == 200


def test_a_new_password_ends_ones_own_tokens_if_asked(client, db):
    mine, theirs = token_by(client, "mine"), keys.create_token(db, service.add(db, "Bo"), "theirs")
    assert "revoke my 1 API token<" in client.get("/account").text
    refused = client.post("/account", data={"name": "Renamed", "end_tokens": "yes"})
    assert refused.status_code == 422 and service.named(db, "researcher")
    for form, works in (({}, True), ({"end_tokens": "yes"}, False)):
        form |= {"name": "A", "password": PASSWORD}
        reply = client.post("/account", data=form, follow_redirects=False)
        client.cookies = {keys.COOKIE: reply.cookies[keys.COOKIE]}
        assert bool(keys.researcher_for_token(db, mine)) == works
    assert keys.researcher_for_token(db, theirs)


def test_a_removed_colleague_keeps_nothing_that_came_from_their_links(app, client, stranger, db):
    leaver, cy = (browser_by(app, added_by(client, name)) for name in ("Leaver", "Cy"))
    cys_own = token_by(cy, "Cy’s own")
    as_cy = browser_by(app, link_by(leaver, db, "Cy"))
    planted = token_by(as_cy, "planted")
    as_new = browser_by(app, added_by(as_cy, "New"))
    as_new.post("/account", data={"name": "New", "password": PASSWORD})
    by_password = TestClient(app)
    by_password.post("/sign-in", data={"name": "New", "password": PASSWORD})
    unused = [link_by(leaver, db, "researcher"), link_by(by_password, db, "Cy")]
    untouched = added_by(cy, "Di")

    warning = client.get(removal_of(db, "Leaver")).text
    assert re.findall("<h3>(.*)</h3>", warning) == ["researcher (you)", "Cy", "New"]
    assert "“planted”" in warning and "Cy’s own" not in warning and "The password" in warning
    client.post(removal_of(db, "Leaver"))
    db.expire_all()
    assert [stranger.post(link).status_code for link in unused] == [410, 410]
    assert {b.get("/account").status_code for b in (leaver, as_cy, as_new, by_password)} == {401}
    assert not keys.researcher_for_token(db, planted) and not service.check_password(
        db, "New", PASSWORD
    )
    assert keys.researcher_for_token(db, cys_own)
    assert cy.get("/account").status_code == stranger.get(untouched).status_code == 200


def test_removing_the_founder_spares_the_remover_and_those_vouched_for(app, client, db):
    bo, cy = (browser_by(app, added_by(client, name)) for name in ("Bo", "Cy"))
    bo.post("/account", data={"name": "Bo", "password": PASSWORD})
    tokens = [token_by(browser, "own") for browser in (bo, cy)]
    as_bo, for_cy = browser_by(app, link_by(client, db, "Bo")), link_by(client, db, "Cy")
    bo.post(removal_of(db, "researcher"), data={"vouched_for": service.named(db, "Cy").id})
    db.expire_all()
    assert [b.get("/account").status_code for b in (bo, cy, as_bo)] == [200, 200, 401]
    assert all(keys.researcher_for_token(db, token) for token in tokens)
    assert service.check_password(db, "Bo", PASSWORD) and cy.get(for_cy).status_code == 410


def test_a_removal_ends_an_unused_link_whose_maker_was_not_recorded(client, stranger, db):
    link = added_by(client, "Bo")
    db.execute(update(SignIn).values(origin=None))
    service.add(db, "Leaver")
    assert client.post(removal_of(db, "Leaver")).url.path == "/account"
    assert stranger.get(link).status_code == 410


def test_the_removal_page_and_the_password_form_send_their_ticks(app, researcher_page, db):
    page, leaver = researcher_page, browser_by(app, keys.sign_in_link(db, service.add(db, "L"), ""))
    bo, cy = (browser_by(app, added_by(leaver, name)) for name in ("Bo", "Cy"))
    page.goto(removal_of(db, "L"))
    page.get_by_label("only Bo has used").check()
    page.get_by_role("button", name="Remove the account").click()
    page.wait_for_url("**/account*")
    assert [one.get("/account").status_code for one in (leaver, bo, cy)] == [401, 200, 401]

    token = keys.create_token(db, service.first(db), "mine")
    page.reload()
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("revoke my 1 API token").check()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**saved=1")
    assert not keys.researcher_for_token(db, token)


@pytest.mark.parametrize("typed", ["dr ito", " DR  Ito.", "\uff24r Ito"])
def test_an_account_is_found_and_kept_unique_by_the_one_rule_for_names(db, typed):
    account = service.add(db, "Dr Ito")
    assert service.named(db, typed) is account
    with pytest.raises(ConflictError):
        service.add(db, typed)


def test_older_accounts_that_differ_only_by_a_full_stop_stay_apart(db):
    db.add_all(Researcher(name=name, folded_name=name.casefold()) for name in ("Ito J", "Ito J."))
    db.commit()
    for name in ("Ito J", "Ito J."):
        service.rename(db, account := service.named(db, name.lower()), name.upper())
        assert account.name == name.upper()
