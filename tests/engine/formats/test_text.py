import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine.formats.text import decode_text, parse_toml

LETTERS = st.characters(codec="utf-8", exclude_categories=["C"])


@given(st.text(LETTERS, min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example("§", "utf-8")
@example("÷a²", "utf-8")
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert decode_text(text.encode(encoding), "a.txt") == (text, ())


@pytest.mark.parametrize("text", ["ÀÉÎ", "±§¶©", "0.1 0.2 é\n" * 600], ids=len)
def test_western_text_is_read_however_unlike_a_language_it_is(text):
    decoded = decode_text(text.encode("cp1252"), "a.txt")
    assert (decoded.text, len(decoded.notes)) == (text, 1)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_no_break_spaces_are_kept_only_inside_toml_strings(quote):
    text = f'\xa0a\xa0=\xa0[{quote}oui\xa0#?{quote},\xa01]\xa0# it\'s "\nb\xa0= "\\"\xa0"'
    assert parse_toml(text) == {"a": ["oui\xa0#?", 1], "b": '"\xa0'}
