"""Saving a design from a page that has gone stale."""

import html

import pytest

from app.studies import service
from app.studies.design import editor
from app.studies.design.files import template_design
from app.studies.design.schema import Design
from app.studies.design.steps import STEPS
from app.studies.orm import Study
from tests.app.forms import form_on

EDITOR = "/studies/1/design"


@pytest.fixture
def draft(db, settings, corpus):
    return service.create(db, settings, corpus, template_design("accent"))


@pytest.fixture
def save(client, db, draft):
    """Call it with changes to a form that was opened before any of them."""
    opened = form_on(client.get(EDITOR), EDITOR)

    def post(changes, form=opened):
        reply = client.post(EDITOR, data=form | changes)
        db.expire_all()
        return reply

    return post


def test_changes_to_different_settings_are_all_kept(save, draft):
    save({"consent": "Approved\r\nwording", "name-of.0": "Island", "questionnaire.1.text": "Age?"})
    assert save({"title": "Mine", "name-of.2": "American", "clips.seconds": "2"}).is_success
    design = draft.design
    assert (design.consent, design.questionnaire[0].text) == ("Approved\nwording", "Age?")
    assert (design.title, design.clips.seconds) == ("Mine", 2)
    assert design.names == {"Caribbean": "Island", "US": "American"}


def test_two_changes_to_one_setting_are_both_shown_and_a_second_save_decides(save, draft):
    save({"consent": "Theirs", "debrief": "Thanks", "clip_questions.1.text": "Their question"})
    reply = save({"consent": "Mine", "clip_questions.2.text": "My question", "title": "T"})
    assert reply.status_code == 409 and draft.design.consent == "Theirs"
    assert "<pre>Theirs</pre>" in reply.text and "Question: Their question" in reply.text
    form = form_on(reply, EDITOR)
    assert [form[name] for name in ("consent", "debrief", "title")] == ["Mine", "Thanks", "T"]
    assert save({}, form).is_success
    assert (draft.design.consent, draft.design.debrief) == ("Mine", "Thanks")


def test_a_stale_form_stays_stale_through_errors_and_new_questions(save, draft):
    save({"consent": "Theirs"})
    added = form_on(save({"action": "add questionnaire 0"}), EDITOR)
    place = f"questionnaire.{len(draft.design.questionnaire) + 1}"
    wrong = save({f"{place}.text": "Town?", f"{place}.kind": "text", "clips.common": "x"}, added)
    summary = html.unescape(wrong.text.partition('class="problems"')[2].partition("</div>")[0])
    assert f"number {place[-1]}, Column name in the export: Use only letters" in summary
    assert (
        ">Clips that every listener hears: Enter a number in digits, with nothing else<" in summary
    )
    assert save({f"{place}.key": "town", "clips.common": ""}, form_on(wrong, EDITOR)).is_success
    assert (draft.design.consent, draft.design.questionnaire[-1].key) == ("Theirs", "town")


def test_changes_that_are_valid_only_apart_are_not_saved_together(save, draft):
    save({"clips.seconds": "2"})
    reply = save({"clips.whole_recordings": "on"})
    assert reply.status_code == 422 and form_on(reply, EDITOR)["clips.seconds"] == "2"
    assert not draft.design.clips.whole_recordings


def test_a_form_that_does_not_say_what_it_began_with_reverts_nothing(save, draft):
    save({"consent": "Theirs"})
    assert save({"origin": ""}).status_code == 409 and draft.design.consent == "Theirs"


@pytest.mark.parametrize(("meanwhile", "said"), [("open", "opened"), ("delete", "deleted")])
def test_typing_outlives_its_study_as_a_new_draft(save, client, db, meanwhile, said):
    client.post(f"/studies/1/{meanwhile}")
    reply = save({"consent": "An hour's work", "name-of.2": "American"})
    assert reply.status_code == 409 and f"{said} while you were editing" in reply.text
    form = form_on(reply, EDITOR) | {"as_new": "yes"}
    assert "Save as a new draft" in save({"title": ""}, form).text
    assert save({}, form).url.path == "/studies/2"
    design = db.get(Study, 2).design
    assert (design.consent, design.names) == ("An hour's work", {"US": "American"})


def test_a_program_can_change_a_design_only_if_nobody_else_has(api, draft):
    def put(title, **more):
        design = {"template": "accent", "title": title}
        return api.put("/api/v1/studies/1", json={"design": design} | more)

    seen = api.get("/api/v1/studies/1").json()["revision"]
    assert put("A", revision=seen).json()["revision"] != seen
    assert put("B", revision=seen).status_code == 409
    assert api.get("/api/v1/studies/1").json()["title"] == "A" and put("C").is_success


def test_every_setting_is_in_one_step():
    wanted = set(Design.model_fields) - set(editor.sections()) - {"format"}
    for name, section in editor.sections().items():
        wanted |= {f"{name}.{setting}" for setting in section.model_fields}
    assert sorted(name for step in STEPS for name in step.usual + step.rare) == sorted(wanted)
