"""Escapes a user's text for LaTeX, so that it stays text and the document still compiles."""

import re
import unicodedata

_OGONEKS = set("ĄąĘęĮįŲų")
_T1_SYMBOLS = {
    **{"Ð": r"\DH", "ð": r"\dh", "Þ": r"\TH", "þ": r"\th", "Đ": r"\DJ", "đ": r"\dj"},
    **{"Ŋ": r"\NG", "ŋ": r"\ng", "«": r"\guillemetleft", "»": r"\guillemetright"},
    **{"‹": r"\guilsinglleft", "›": r"\guilsinglright"},
    **{"‚": r"\quotesinglbase", "„": r"\quotedblbase"},
}
"""These and the ogoneks are errors in pdfLaTeX's default font encoding, which lacks them."""
_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_{}"},
        # After a line's end LaTeX would take these for an option; and it joins -- and ?` into one.
        **{special: f"{{{special}}}" for special in "[]*"},
        "`": r"\textasciigrave{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "′": "$'$",
    }
)
_SYMBOLS = {"κ": r"$\kappa$", "α": r"$\alpha$"}
_LONE_SYMBOL = re.compile(r"\b[κα]\b")
_FOREIGN = re.compile("[^\x00-\u017f–—‘’“”…‹›‚„]|[ĦħĸĿŀŉŦŧſ]")
"""Characters that pdfLaTeX cannot set without further packages."""


def escape(text: str) -> str:
    printable = " ".join(re.sub("[\x00-\x1f\x7f-\x9f]", " ", text).split())
    escaped = unicodedata.normalize("NFC", printable).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", _LONE_SYMBOL.sub(lambda match: _SYMBOLS[match[0]], escaped))


def caption_command(title: str, text: str) -> str:
    """A caption whose short form avoids the letters that need `definitions`.

    The list of tables, which prints the short form, comes before those definitions.
    """
    source = escape(text)
    if not definitions(source):
        return rf"\caption{{{source}}}"
    listed = "".join("?" if definitions(letter) else letter for letter in escape(title))
    return rf"\caption[{listed}]{{{source}}}"


def definitions(source: str) -> list[str]:
    """The lines to put before LaTeX source so that pdfLaTeX can compile its letters."""
    commands = [(name, "Symbol") for letter, name in _T1_SYMBOLS.items() if letter in source]
    if not _OGONEKS.isdisjoint(source):
        commands.append((r"\k", "Accent"))
    borrowed = (
        rf"\ProvideTextCommandDefault{{{name}}}{{\UseText{kind}{{T1}}{name}}}%"
        for name, kind in commands
    )
    return [*_placeholders(source), *borrowed]


def _placeholders(source: str) -> list[str]:
    """Definitions that make pdfLaTeX print a question mark for a letter that it cannot set.

    They have no effect under other engines, or with the CJK package.
    """
    if not (letters := sorted(set(_FOREIGN.findall(source)))):
        return []
    return [
        f"% Needs XeLaTeX or LuaLaTeX, and a font that has {' '.join(letters)}",
        r"\ifdefined\CJKfamily\else",
        *(
            rf"\expandafter\providecommand\csname u8:\detokenize{{{letter}}}\endcsname"
            rf"{{?\GenericWarning{{}}{{LaTeX Warning: U+{ord(letter):04X} needs another engine}}}}%"
            for letter in letters
        ),
        r"\fi",
    ]
