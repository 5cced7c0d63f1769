"""Finds installed fonts for the letters that matplotlib's own lacks, such as Chinese or Thai."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


@lru_cache(maxsize=32)
def families_for(letters: frozenset[str]) -> tuple[list[str], set[str]]:
    """The families to try in turn, and the letters that none of them has."""
    families, missing = [FAMILY], _lacking(font_manager.findfont(FAMILY), set(letters))
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        # A font may be damaged, or hold only bitmaps.
        with suppress(OSError, RuntimeError):
            if (rest := _lacking(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families, missing = [*families, FT2Font(path).family_name], rest
        if not missing:
            break
    return families, missing


def _lacking(path: str, letters: set[str]) -> set[str]:
    font = FT2Font(path)
    return {one for one in letters if one.isprintable() and not font.get_char_index(ord(one))}


def _preference(path: str) -> tuple[bool, bool, str]:
    """Plain sans-serif faces come first."""
    name = Path(path).name.lower()
    return "sans" not in name, "regular" not in name, path
