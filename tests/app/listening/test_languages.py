"""Every word that a listener sees comes from the study's catalogue."""

import html
import re
import tomllib

import pytest
from typer.testing import CliRunner

from app.cli import main
from app.studies.design.files import TEMPLATES, DesignError, template_design
from app.studies.design.wording import LANGUAGES, Wording, catalogue, locale_of, placeholders
from tests.app.studies.scripted import quick_design
from tests.project.processes import ROOT

ENGLISH = catalogue("en")


def words_on(page):
    """All that can be read on a page, or that a screen reader says, but for links and codes."""
    text = re.sub(r"<code.*?</code>|<strong id.*?</strong>", "", page.text, flags=re.S)
    spoken = re.findall(r'(?:aria-label|data-text|data-title)="(.*?)"', text)
    return html.unescape(" ".join([re.sub(r"<[^>]*>", " ", text), *spoken]))


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_catalogue_has_every_message_with_its_placeholders_and_says_that_a_model_made_it(
    language,
):
    messages, forms = catalogue(language), {*locale_of(language).plural_form.tags, "other"}
    assert list(messages) == list(ENGLISH) and Wording(language).model_translated
    for key, message in messages.items():
        assert placeholders(message) == placeholders(ENGLISH[key]), key
        assert isinstance(message, str) or {"other"} <= message.keys() <= forms
    assert "Model-translated" in (ROOT / f"app/studies/design/languages/{language}.toml").read_text(
        "utf-8"
    )


def test_no_listeners_page_or_script_has_words_of_its_own():
    for path in ROOT.glob("templates/listening/*.html"):
        source = re.sub(r'<p [^>]*lang="en".*?</p>', "", path.read_text("utf-8"))
        source = re.sub(r"{% block (language|body_class) %}.*", "", source)  # Attributes.
        text = re.sub(r"<[^>]*>|&\w+;", "", re.sub(r"{[{%#].*?[}%#]}(?!})", "", source, flags=re.S))
        assert not re.search(r"[A-Za-z]", text), (path.name, text)
        assert set(re.findall(r'say\("(\w+)"', source)) <= ENGLISH.keys()
    for path in ROOT.glob("static/listening/*.js"):
        code = re.sub(r"//.*|new Error\(.*?\)", "", path.read_text("utf-8"))
        assert not re.search(r'["`][A-Z][a-z]+[ …]', code), path.name


@pytest.mark.parametrize("name", TEMPLATES)
def test_all_of_a_templates_text_is_translated(name):
    design = template_design(name)
    texts = [design.title, design.prompt, design.consent, design.instructions, design.debrief]
    texts += [design.rating.min_name, design.rating.max_name]
    for question in (*design.questionnaire, *design.clip_questions):
        texts += [question.text, question.hint, *question.options]
    assert not re.search("[A-Za-z]{3}", " ".join(map(Wording("zh").own, texts)))


def test_a_whole_study_in_arabic_has_no_english_and_stores_the_designs_own_values(
    open_with, arrive, corpus, api
):
    asked = template_design("accent").model_dump(include={"questionnaire"})
    study = open_with(
        language="AR",
        names=dict(zip(corpus.labels, ["كاريبي", "اسكتلندي", "أمريكي"], strict=True)),
        practice={"per_label": 1, "given_to": "everyone"},
        clips={"max_plays": 3},
        conditions={"melody": {"high_hz": 400}},
        show_results=True,
        **asked,
    )
    listener, pages = arrive(study), []
    pages += [listener.page, listener.consent().page, listener.post("about", age="سبعة").page]
    pages += [listener.post("about", gender="Female", age="٣٤").page, listener.answer_block().page]
    pages += [listener.load(step).page for step in ("/break", "/leave", "/withdraw")]
    pages.append(listener.post("start").page)
    refused = listener.send(listener.trials[0], confidence=[]).json()["problems"]
    assert refused == {"confidence": catalogue("ar")["select_an_answer"]}
    assert not re.search("[A-Za-z]", listener.send(listener.trials[0]).json()["feedback"]["text"])
    pages += [
        listener.answer_block().page,
        listener.finish().page,
        arrive(study, "?invitation=x").page,
    ]
    for page in pages:
        assert '<html lang="ar" dir="rtl">' in page.text
        words = re.sub(r"L-\w{10}", "", words_on(page))  # The listener's reference.
        assert set(re.findall("[A-Za-z]+", words)) <= {"JavaScript", "IP"}, words
    (stored,) = api.get(f"/api/v1/studies/{study.id}/listeners").json()["items"]
    assert (stored["about"]["gender"], stored["about"]["age"]) == ("Female", 34)


def test_plurals_follow_the_language():
    assert [Wording()("plays_left", count=n) for n in (1, 2)] == ["1 play left", "2 plays left"]
    forms = {re.sub(r"\d+", "", Wording("ar")("minutes_left", count=n)) for n in (1, 2, 3, 11)}
    assert len(forms) == 4


def test_any_message_can_be_overridden_and_stays_text(open_with, arrive):
    wording = {"agree": "<b>Ja</b> {0.x", "change_your_mind": "<i>{link}</i>"}
    listener = arrive(open_with(language="de_ch", wording=wording))
    assert (
        "&lt;b&gt;Ja&lt;/b&gt; {0.x<" in listener.page.text and 'lang="de-CH"' in listener.page.text
    )
    assert catalogue("de")["disagree"] in listener.page.text
    assert "&lt;i&gt;<a href" in listener.post("consent", agree="no").page.text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"language": "German"}, "such as en, de"),
        ({"language": "cy"}, "no catalogue for cy"),
        ({"wording": {"agre": "Yes"}}, "did you mean agree"),
        ({"wording": "agree: Yes"}, "name = value"),
        ({"wording": {"agree": "{count}"}}, "nothing to put in place of {count}"),
        ({"wording": {"give_reference": "Ask us"}}, "must hold {reference}"),
    ],
)
def test_bad_wording_is_refused(changes, said):
    with pytest.raises(DesignError, match=said):
        quick_design(**changes)


def test_another_language_starts_from_the_printed_catalogue():
    printed = tomllib.loads(CliRunner().invoke(main, ["study", "wording", "ar"]).stdout)
    say = quick_design(language="fa", **printed).say
    assert (say.direction, say("agree")) == ("rtl", catalogue("ar")["agree"])
