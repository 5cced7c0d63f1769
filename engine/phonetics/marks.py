"""Removes transcribers' marks: those of Jefferson, Du Bois, CHAT, CORAAL, Buckeye and FAVE."""

import re
from collections.abc import Callable
from itertools import takewhile

_LETTER = r"[^\W\d_]"
# Words that describe an event. Brackets around other words mark overlapping or unclear speech.
_EVENT = re.compile(
    r"""(?:
        laugh|chuckl|giggl|snicker|snigger|cough|sneez|sniff|snort|sigh(?!t)|gasp|groan|grunt|yawn
        |breath|inbreath|outbreath|inhal|exhal|swallow|gulp|whisper|mumbl|mutter|murmur|shout
        |scream|whistl|stutter|stammer|stumbl|hesitat|paus|silen|nois|interrupt|overlap|redact
        |anonymi|pseudonym|inaudib|unintelligib|indistinct|indecipherab|incomprehensib|unclear
        |crosstalk|applau|imitat|mispron|pronunc|bracketed|untranscri|vocali[sz]|rustl|hiccup
        |lipsmack|creak|falsetto
    )\w*
    |(?:
        click|clap|beep|bleep|bark|knock|slam|smack|tut|nod|shrug|sob|smile|rattle|burp|tap|bang
    )(?:s|ed|p?ped|ing|p?ping|[bdt]ing|ting|ded)?
    |throat|rings|ringing|sings|singing|sung|cries|crying|smiling|humming|clears|music|static
    |background|foreign|language|sound|sounds|sic|unk|oov|sil|spn|nsn|spk|fil|sta|int|unknown
    |tape|tsk|hx|name|mouth|blank|omitted|removed|speaker|interviewer|gap|ns|lg|br|cg|ls|rd|x{2,}|h+
    """,
    re.VERBOSE,
)
_ONLY_IN_SPEECH = re.compile(
    r"i|me|my|we|us|our|you|your|it|is|was|yes|yeah|oh|okay|well|good|what|how|who|him|them"
)
_LINKING = re.compile(r"the|and|but|to|of|with|that|this|so|just|like|no|not|or|by|in|on|for")
_LONGEST_NOTE = 5
_TIME = re.compile(r"[\s.]*|\s*(?:\d{1,2}|\d*[.,:][\d.:]*\d\.?)\s*(?:s|secs?|seconds?)?\s*")


def _words(inside: str) -> list[str]:
    return re.findall(f"{_LETTER}+", inside.lower())


def _is_note(inside: str) -> bool:
    """Whether bracketed text times a pause or describes an event, and so was not said."""
    words = _words(inside)
    if len(words) > _LONGEST_NOTE or any(map(_ONLY_IN_SPEECH.fullmatch, words)):
        return False
    if _TIME.fullmatch(inside):
        return True
    # [noise of a car] is a note, and [the noise] is speech.
    candidates = takewhile(lambda word: not _LINKING.fullmatch(word), words)
    return any(map(_EVENT.fullmatch, candidates))


def _drop_if_note(match: re.Match[str]) -> str:
    return " " if _is_note(match[1]) else f" {match[1]} "


def _double_parentheses(match: re.Match[str]) -> str:
    """Drop Jefferson's comments, such as ((points at the map)), but keep FAVE's unclear words."""
    words = _words(match[1])
    describes = words and re.fullmatch(r"..+s|...+ing", words[0])
    if describes and not any(map(_ONLY_IN_SPEECH.fullmatch, words)):
        return " "
    return _drop_if_note(match)


def _square_brackets(match: re.Match[str]) -> str:
    """Overlap may begin or end inside a word, so its brackets leave no space."""
    is_code = re.match(r"[/:=*%+<>?!^#-]|x \d|[A-Z]+_[A-Z_]+$|NO-SPEECH", match[1])
    return " " if is_code or _is_note(match[1]) else match[1]


def _angle_brackets(match: re.Match[str]) -> str:
    """Drop a tag, but keep Jefferson's <slow speech> and speech between two >fast< stretches."""
    is_phrase = " " in match[1] and "=" not in match[1]
    return _drop_if_note(match) if is_phrase else " "


_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    # CHAT's time bullets, dependent tiers and speaker codes.
    (r"[\x15•]\d+_\d+[\x15•]|(?m:^%[a-z]{3,4}:.*|^\*[A-Z0-9]{3}:)", " "),
    (r"\{[^{}]*\}", " "),
    # The interviewer's aside, as in [INT: mm], and Du Bois's <X doubtful X> and <@ laughing @>.
    (r"[\[(<](?:INT|INV|IV|IR|[Ii]nterviewer)\d?:[^\[\]()<>]*[\])>]", " "),
    (r"<([A-Z@]{1,3}) ([^<>]*) \1>", r" \2 "),
    (r"(?<!\S)\*([a-z][a-z ]{0,30})\*", _drop_if_note),
    # Words said while laughing or drawn out, in Buckeye and Switchboard.
    (r"<(?:LAUGH|NOISE|VOCNOISE|EXT|HES)-([^<>=\s]+)>|\[laughter-([^\[\]\s]+)\]", r" \1\2 "),
    # CHAT's <words> [/] are said. The code after them is removed with the other brackets.
    (r"<([^<>\[\]]*)>(?= ?\[[/:=*%<>?!])", r" \1 "),
    (r"\[(\d)([^\[\]\d]+)\1\]", r"[\2]"),
    (r"\[([^\[\]]*)\]", _square_brackets),
    (rf"(?<={_LETTER})[\[\]](?={_LETTER})", ""),
    (r"<([^<>]*)>", _angle_brackets),
    (r"\(\(([^()]*)\)\)", _double_parentheses),
    # Laughter inside a wo(h)rd, then CHAT's (be)cause and goin(g).
    (rf"(?<={_LETTER})\(h+\)", ""),
    (r"(?<=[a-z])\(([a-z]{1,3})\)|\(([a-z]{1,3})\)(?=[a-z])", r"\1\2"),
    (r"\([a-z]{3,}ing\)", " "),
    (r"\(([^()]*)\)", _drop_if_note),
    (r"/RD-[^/\s]*/?|/\?+/", " "),
    (r"(?<!\w)/([^/\s][^/]{0,40})/", _drop_if_note),
    # CHAT's events, fragments, fillers, omitted words, utterance marks and form markers.
    (r"(?<!\S)&[=+~*{}]\S*", " "),
    (rf"(?<!\S)&-|(?<!\S)[&%](?=uh|um|er|ah|eh|mm|hm)|(?<!\S)0(?!th\b){_LETTER}+", " "),
    (r"(?<!\S)\+[+./\",<^!?]+", " "),
    (r"(?<=\w)@[a-z]{1,2}(?::[a-z&+]+)?(?![\w-]|\.\w)|@{2,}", " "),
    # FAVE gives the intended +word after a fragment. Consonants alone would be read as letters.
    (rf"(?<=- )\+{_LETTER}[\w']*", " "),
    (r"(?i:(?<![\w'’-])[b-df-hj-np-tv-xz]{1,3}(?<!mm)(?<!hm)-(?![\w]))", " "),
    (rf"\+(?={_LETTER})", " "),
    # Jefferson's lengthening, pitch, softness, breaths and latching. 2 + 2 = 4 keeps its sign.
    (r"[↑↓⌈⌉⌊⌋]", ""),
    (rf"(?<={_LETTER}):+(?=[a-z])|(?<=[A-Z]):+(?=[A-Z]+\b)", ""),
    (r"(?<![\w'])\.?h{2,}\b|(?<!\S)\.h\b|\b(?:xxx+|XXX+|yyy)\b|(?<!\S)www(?!\S)", " "),
    (r"(?<!\d)(?<!\d )=|=(?! ?\d)", " "),
]
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def remove(transcript: str) -> str:
    """A transcript without transcribers' marks. Punctuation is kept."""
    for pattern, replacement in _COMPILED:
        transcript = pattern.sub(replacement, transcript)
    return transcript
