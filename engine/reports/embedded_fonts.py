"""Makes embedding a font in a PDF six times as quick.

For each font of each PDF, matplotlib has fontTools parse the whole font file and subset all its
tables, which takes most of a small figure's time. Matplotlib has no option for this.
"""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from fontTools import subset
from fontTools.ttLib import TTFont

_LAYOUT_TABLES = {"GDEF", "GPOS", "GSUB", "MATH", "kern"}
"""Rules for placing glyphs. A PDF's glyphs are already placed."""


@contextmanager
def fonts_parsed_once() -> Iterator[None]:
    """While a PDF is saved, give the subsetter copies of fonts that were parsed before."""

    def load_copy(path: str, options: subset.Options, **_: Any) -> TTFont:
        return pickle.loads(_parsed(Path(path), options.font_number))

    load_font, subset.load_font = subset.load_font, load_copy
    try:
        yield
    finally:
        subset.load_font = load_font


@lru_cache(maxsize=8)
def _parsed(path: Path, font_number: int) -> bytes:
    """Pickled, since subsetting changes a font, and unpickling is the quickest way to copy one."""
    file = io.BytesIO(path.read_bytes())
    font = TTFont(
        file, fontNumber=font_number, recalcBBoxes=False, recalcTimestamp=False, lazy=True
    )
    for table in _LAYOUT_TABLES.intersection(font.keys()):
        del font[table]
    font["cmap"].ensureDecompiled()
    return pickle.dumps(font)
