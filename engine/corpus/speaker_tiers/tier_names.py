"""What a tier's name says about what it holds and whose it is."""

import re
from typing import Literal, TypeAlias

from engine.core.names import name_key

Role: TypeAlias = Literal["turns", "utterances", "words", "phones", "comments"]
"""Turns have times but no text. Comments are about the speech: a translation, a gloss, a code."""

# A name that has words of several roles takes the first: "word-gloss" holds comments.
_ROLE_WORDS: dict[Role, str] = {
    "turns": "turns? refs? reference segnum",
    "comments": (
        "notes? comments? remarks? translations? ft gloss(es)? gls pos lemmas? morph(eme)?s? tones?"
        " syll?(able)?s? stress prosody kan kas mas errors? noises? events? styles? tasks? topics?"
        " sections? gestures? gaze codes? coding variables? tokens? silences ipa vowels? targets?"
        " title"
    ),
    "words": "words? wrd ort orthography",
    "phones": "phones? phonemes? phons? segments? mau",
    "utterances": (
        "utterances? utts? transcripts? transcriptions? texts? txt tx trn phrases? sentences?"
        " speech ipus? orth(o|ographic)? default"
    ),
}
_ROLES = {role: re.compile(words.replace(" ", "|")) for role, words in _ROLE_WORDS.items()}
# DoReCo's abbreviations. Except before an @, they are more likely someone's initials.
_ABBREVIATIONS: dict[str, Role] = {"wd": "words", "ph": "phones"}
_NAME_PART = re.compile(r"""[^\s\d_@:;.,/()\[\]"'–—-]+|\d+""")
_ALPHABET = re.compile(r"(?<![^\W_])(ipa|(x-?)?sampa|arpa(bet)?)(?![^\W_])", re.IGNORECASE)
_PERSON = re.compile(
    r".*(interview|informant|fieldwork|research|participant|respondent|speaker).*"
    r"|(int|inf|iv|ie|ir|inv|spk|[a-z])\d*|[a-z]{3}int\d\d"  # CORAAL has DCB_int_01.
)


def tier_key(name: str) -> str:
    """A key that is equal for `Speaker 1`, `speaker_1` and `SPEAKER1`."""
    return "".join(_name_parts(name)) or name


def stands_for_person(name_as_key: str) -> bool:
    """True for `interviewer`, `inf2` or `a`. Given names cannot be recognised."""
    return bool(_PERSON.fullmatch(name_as_key))


def parse_name(name: str, speaker: str = "") -> tuple[Role | None, str]:
    """The role that a tier's name gives, and the key of the rest of the name.

    No part of the speaker's own name gives a role, since people are called Tone or MAS01.
    """
    kind, _, person = name.partition("@")
    if owner := _role_and_rest(person, speaker)[1]:  # Toolbox's kind@person.
        return _ABBREVIATIONS.get(tier_key(kind)) or _role_and_rest(kind, "")[0], owner
    return _role_and_rest(name, speaker)


def _role_and_rest(name: str, speaker: str) -> tuple[Role | None, str]:
    if any(map(_ROLES["phones"].fullmatch, _name_parts(name))):
        name = _ALPHABET.sub("", name)
    parts = _name_parts(name)
    reserved = _name_parts(speaker) if tier_key(speaker) in tier_key(name) else []
    roles = {
        part: role
        for role, words in _ROLES.items()
        for part in parts
        if part not in reserved and words.fullmatch(part)
    }
    return next(iter(roles.values()), None), "".join(part for part in parts if part not in roles)


def _name_parts(name: str) -> list[str]:
    return _NAME_PART.findall(name_key(name))
