"""British spellings and hesitations, which the built-in American lexicon lacks."""

import re
from collections.abc import Iterator

_ENDING = r"(?=(?:e|es|ed|er|ers|ing|ings|ingly|able|ably|ance|ation|ations|ational|ement)$)"
_AMERICAN = [
    (r"(?<=..)our", "or"),
    (rf"(?<=..[iy])s{_ENDING}", "z"),
    (r"(?<=..[bcghtv])re(?=s?$)", "er"),
    (r"(?<=..[bcghtv])r(?=ed$|ing$)", "er"),
    (r"(?<=..[aeiou])ll(?=(?:ed|ing|ings|er|ers|or|ors|ous|ously|ist|ists|en)$)", "l"),
    (r"(?<=..[aio])l(?=(?:s|ment|ments|ful|fully|fulness)?$)", "ll"),
    (r"(?<=..)ence(?=(?:s|d|less)?$)", "ense"),
    (r"(?<=..)ogue(?=s?$)", "og"),
    (r"(?<=.)mme(?=s?$)", "m"),
    (r"[ao]e(?=...)", "e"),
    ("centre", "center"),
    ("oeuvre?", "euver"),
    ("^practis", "practic"),
    ("^sceptic", "skeptic"),
    ("mould", "mold"),
    ("plough", "plow"),
    ("draught", "draft"),
    ("sulph", "sulf"),
    ("^grey", "gray"),
    ("^cheque", "check"),
    ("^kerb", "curb"),
    ("^gaol", "jail"),
    ("^tyre", "tire"),
    ("^cos(?=[yi])", "coz"),
    ("^pyjama", "pajama"),
    ("^moustach", "mustach"),
    ("^storeys$", "stories"),
    ("^jewellery$", "jewelry"),
    ("^yoghurt", "yogurt"),
    ("^ageing$", "aging"),
    ("^artefact", "artifact"),
]
_UNLISTED = {
    r"e+r+m+": ("ER M", "AH M", "EH M"),
    r"e+r+": ("ER", "AH", "EH"),
    r"e+h*m+": ("EH M",),
    r"u+h*m+": ("AH M",),
    r"u+h+": ("AH",),
    r"a+h+": ("AA",),
    r"e+h+": ("EH", "EY"),
    r"o+h+": ("OW", "UW"),
    r"mm+": ("M",),
    r"h+m+": ("HH M",),
    r"m+h+m+": ("M HH M",),
    r"uhh?uh": ("AH HH AH",),
    r"yknow|y'know": ("Y AH N OW",),
    r"innit": ("IH N IH T",),
    r"maths": ("M AE TH S",),
    r"spelt": ("S P EH L T",),
    r"aeroplane": ("EH R AH P L EY N",),
}


def american(word: str) -> Iterator[str]:
    """Spellings to try for a word in no lexicon: with one change, and then with two."""
    once = list(_changes(word))
    yield from once
    for changed in once:
        yield from _changes(changed)


def unlisted(word: str) -> tuple[str, ...]:
    """The pronunciations of erm and the like at any length, and of common British words."""
    return next((said for form, said in _UNLISTED.items() if re.fullmatch(form, word)), ())


def _changes(word: str) -> Iterator[str]:
    for british, replacement in _AMERICAN:
        if (changed := re.sub(british, replacement, word)) != word:
            yield changed
