"""Writes CSV that a spreadsheet opens without running any cell as a formula, and zip files."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

from engine.core.numbers import NUMBER

# Where commas are decimal, Excel starts a cell at any semicolon or line end, quoted or not.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA_AHEAD = r"""(?=(?:['"]|[^\S\t\r\n])*[=+\-@])"""
_FORMULA = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA_AHEAD)


def write_csv(file: TextIO | Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV with an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(file, Path):
        with file.open("w", encoding="utf-8", newline="") as opened:
            write_csv(opened, header, rows)
        return
    writer = csv.writer(file)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)


def _guard(cell: object) -> object:
    if isinstance(cell, str) and not NUMBER.fullmatch(cell):
        return _FORMULA.sub(r"\1'", cell)
    return cell


def unguarded(cell: str) -> str:
    """A cell as it was before `write_csv` put apostrophes in it."""
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell


def csv_file(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """CSV to download. It has a byte-order mark, without which Excel garbles UTF-8."""
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue().encode("utf-8-sig")


def zip_file(files: Iterable[tuple[str, bytes]]) -> bytes:
    """A zip to download, from the name and content of each file."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return packed.getvalue()


class _Pipe(io.BytesIO):
    """A buffer that is emptied as it is read. With no `tell`, zipfile never seeks back in it."""

    def tell(self) -> int:
        raise io.UnsupportedOperation("tell")

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def zip_chunks(contents: Mapping[str, bytes], audio: Mapping[str, Path]) -> Iterator[bytes]:
    """Both are by name in the zip. Audio is read one file at a time, and is not compressed."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
        for name, path in audio.items():
            archive.writestr(name, path.read_bytes(), compresslevel=0)
            yield pipe.drain()
    yield pipe.drain()
