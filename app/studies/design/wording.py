"""The words that listeners see: a catalogue for each language, and a study's overrides."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from markupsafe import Markup, escape

LANGUAGES = ("en", "de", "fr", "es", "ar", "zh")
"""Those with a catalogue. All but English are model-translated."""
TEMPLATE_PREFIX = "template_"

_FOLDER = Path(__file__).parent / "languages"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@cache
def catalogue(language: str) -> dict[str, str | dict[str, str]]:
    """Each key's message, or its plural forms."""
    return tomllib.loads((_FOLDER / f"{language}.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=64)
def locale_of(language: str) -> Locale:
    """Raise a ValueError, for the user, unless it is a known language's tag."""
    try:
        return Locale.parse(language, sep="-", resolve_likely_subtags=True)
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"Use a language's code, such as {', '.join(LANGUAGES)}") from None


def placeholders(message: object) -> set[str]:
    return set(_PLACEHOLDER.findall(str(message)))


@cache
def _template_keys() -> dict[object, str]:
    return {text: key for key, text in catalogue("en").items() if key.startswith(TEMPLATE_PREFIX)}


@dataclass(frozen=True)
class Wording:
    language: str = "en"
    overrides: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, key: str, /, **values: object) -> str:
        """The message with its values filled in. It is markup only if one of them is."""
        message = self.overrides.get(key) or catalogue(self.catalogue or "en")[key]
        if not isinstance(message, str):
            form = locale_of(self.language).plural_form(int(str(values.get("count", 100))))
            message = message.get(form, message["other"])
        if any(isinstance(value, Markup) for value in values.values()):
            return Markup(_filled(escape(message), {k: escape(v) for k, v in values.items()}))
        return _filled(message, values)

    def own(self, text: str) -> str:
        """A design's own text, which is translated if it is still a template's."""
        return self(key) if (key := _template_keys().get(text)) else text

    @property
    def catalogue(self) -> str | None:
        """The catalogue that serves it: `de` for `de-CH`, but not `zh` for Traditional."""
        base = self.language.partition("-")[0]
        return base if base in LANGUAGES and locale_of(self.language).script != "Hant" else None

    @property
    def model_translated(self) -> bool:
        return self.catalogue not in ("en", None)

    @property
    def direction(self) -> str:
        return locale_of(self.language).text_direction

    @property
    def language_name(self) -> str:
        return locale_of(self.language).english_name or self.language

    def messages(self) -> dict[str, str]:
        """Every message, with its placeholders unfilled."""
        return {key: self(key) for key in catalogue("en")}


def _filled(message: str, values: Mapping[str, object]) -> str:
    """Not `str.format`, since a researcher's braces must stay text."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), str(message))
