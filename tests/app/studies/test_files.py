import pytest

from app.studies.design.files import TEMPLATES, design_text, parse_design, template_design
from app.studies.design.questions import Question
from engine.core.errors import IsoglossError

FILE = """template = "two-groups"
title = "Café speech of the Côte d’Azur, in “two groups”"
consent = '''
First paragraph.

Second paragraph.'''

[clips]
seconds = 7.5
"""


def parsed(text):
    return parse_design(text.encode(), "study.toml")


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_design_comes_back_from_its_file(name):
    assert parsed(design_text(template_design(name))) == template_design(name)


def test_the_templates_ask_what_the_thesis_asked():
    accent, groups = template_design("accent"), template_design("two-groups")
    assert [q.key for q in accent.questionnaire] == ["gender", "age", "lived_in", "familiar"]
    assert [q.key for q in accent.clip_questions] == ["guessed_gender", "guessed_age"]
    assert [q.key for q in groups.clip_questions] == ["guessed_age", "cues"]
    assert len(groups.clip_questions[1].options) == 5
    assert groups.clips.all_clips == "offered"


def test_a_file_changes_only_what_it_names_of_its_template():
    design = parsed(FILE)
    assert (design.clips.seconds, design.clips.all_clips) == (7.5, "offered")
    assert design.consent == "First paragraph.\n\nSecond paragraph."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, line_end):
    assert parse_design(FILE.replace("\n", line_end).encode(encoding), "a") == parsed(FILE)


def test_no_break_spaces_pass_between_settings_and_are_kept_in_text():
    assert parsed(FILE.replace(" = ", "\xa0=\xa0")) == parsed(FILE)
    assert parsed("template = 'accent'\nconsent = 'Oui\xa0?'").consent == "Oui\xa0?"


def test_an_old_code_page_is_refused_rather_than_guessed():
    with pytest.raises(IsoglossError, match="not text in UTF-8"):
        parse_design(FILE.encode("cp1252"), "study.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel = 'x'", "titel: There is no such setting; did you mean title?"),
        ("[clips]\nper_listner = 3", "clips.per_listner: .*did you mean per_listener?"),
        ("[clips]\ndebrief = 'x'", "belongs above the first table"),
        ("headphones = 'flag'", r"belongs under \[quality\]"),
        ("[clips]\nseconds = -1", "clips.seconds: .*not -1"),
        ("[clips]\nseconds = nan", "clips.seconds"),
        ("[clips]\nper_listener = true", "Enter a number"),
        ("[clips]\nlow_hz = 3000\nhigh_hz = 300", "high edge"),
        ("[[questionnaire]]\nkey='a'\ntext='A'\nkind='choice'", "questionnaire.1: Give options"),
        ("[[clip_questions]]\nkey='label'\ntext='A'\nkind='text'", "own use for .* label"),
        ("[[clip_questions]]\nkey='guessed_age'\ntext='A'\nkind='scale'", "read as years"),
        ("[recruitment]\ncomplete_code='A'\nwithdrawn_code='A'", "code of its own"),
        ("title = “x”", "not valid TOML.*line 2"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(IsoglossError, match=message):
        parsed(f"template = 'accent'\n{text}")


def test_a_pasted_prolific_address_gives_its_code():
    address = "https://app.prolific.com/submissions/complete?cc=C1ABC23D"
    design = parsed(f"template = 'accent'\n[recruitment]\ncomplete_code = ' {address} '")
    assert design.recruitment.complete_code == "C1ABC23D"


AGE = Question(key="age", kind="number", text="Age?", min=0, max=5000)


@pytest.mark.parametrize(
    ("typed", "value"),
    [(" 25 ", 25), ("025", 25), ("25,5", 25.5), ("25.0", 25), ("２５", 25), ("٢٥\u00a0", 25)],
)
def test_numbers_as_listeners_type_them(typed, value):
    assert AGE.read([typed], []) == value


@pytest.mark.parametrize("typed", ["", "25 years", "20-30", "1,000", "nan", "1e3", "-1", "9" * 400])
def test_what_is_not_clearly_a_number_in_range_is_sent_back(typed):
    with pytest.raises(ValueError, match=r"Enter|Write"):
        AGE.read([typed], [])


def test_text_is_kept_without_what_a_database_cannot_hold():
    question = Question(key="why", kind="text", text="Why?")
    assert question.read([" a\x00\ud800\r\ne\u0301 "], []) == "a\né"
