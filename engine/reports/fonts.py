"""Finds installed fonts for characters that matplotlib's own font lacks, such as Chinese."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


@lru_cache(maxsize=32)
def fonts_for(characters: frozenset[str]) -> tuple[dict[str, str], set[str]]:
    """The fonts needed beside FAMILY, as each file's family, and the characters that none has."""
    fonts, missing = {}, _lacking(font_manager.findfont(FAMILY), set(characters))
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        with suppress(OSError, RuntimeError):  # A font may be damaged, or hold only bitmaps.
            if (rest := _lacking(path, missing)) != missing:
                fonts[path], missing = font_manager.ttfFontProperty(FT2Font(path)).name, rest
        if not missing:
            break
    return fonts, missing


def _lacking(path: str, characters: set[str]) -> set[str]:
    font = FT2Font(path)
    return {c for c in characters if c.isprintable() and not font.get_char_index(ord(c))}


def _preference(path: str) -> tuple[bool, bool, str]:
    """A sort key that puts regular sans-serif faces first."""
    name = Path(path).name.lower()
    return "sans" not in name, "regular" not in name, path
