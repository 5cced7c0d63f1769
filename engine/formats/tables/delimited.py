"""A table's file as bytes, as lines of text, and as rows of delimited cells."""

import _csv
import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.abc import Loader
from importlib.util import module_from_spec
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from engine.formats.tables.table import RawRow, TableError, TableTooLargeError
from engine.formats.text import decode_text

DELIMITERS = ",;\t|"
GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
_LONGEST_LINE = 256 << 20
_LONGEST_CELL = 16_000_000  # jsPsych saves whole recordings and mouse tracks in single cells.

# The limit on a cell's size is global to the csv module, so it is raised in a separate instance.
private_csv: Any = module_from_spec(_csv.__spec__)
cast(Loader, _csv.__spec__.loader).exec_module(private_csv)
private_csv.field_size_limit(_LONGEST_CELL)


class TextLines(NamedTuple):
    lines: Callable[[], Iterator[str]]
    """Each call starts again from the first line. Every kind of line end becomes a newline."""
    line_count: int
    notes: tuple[str, ...] = ()

    def rows(self, delimiter: str, *, quoted: bool = True) -> Iterator[RawRow]:
        return delimited_rows(self.lines(), delimiter, quoted=quoted)


def open_lines(path: Path, *, utf8_limit: int, limit: int) -> TextLines:
    """UTF-8 is streamed, so its limit in bytes may be higher. Other text is decoded whole."""
    if (line_count := _count_utf8_lines(path, utf8_limit)) is not None:
        return TextLines(partial(_utf8_lines, path), line_count)
    text, notes = decode_text(b"".join(chunks(path, limit)), path.name)
    line_count = max(text.count("\n"), text.count("\r"))
    return TextLines(partial(io.StringIO, text, newline=None), line_count, notes)


def delimited_rows(
    lines: Iterable[str], delimiter: str, *, quoted: bool = True
) -> Iterator[RawRow]:
    """Parse CSV, numbering each row by its first line."""
    row_lines: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    parse = partial(private_csv.reader, delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in parse(remembered_lines(), quotechar='"' if quoted else None):
            if len(row_lines) > 1:  # Strict parsing tells a multi-line cell from an unclosed quote.
                next(parse(row_lines, strict=True))
            yield number, cells
            number += len(row_lines)
            row_lines.clear()
    except private_csv.Error as error:
        raise TableError(
            f'row {number}: a quotation mark (") is not closed, or a cell is longer than '
            f"{_LONGEST_CELL:,} characters"
        ) from error


def first_bytes(path: Path, count: int) -> bytes:
    with _opened(path) as file:
        return file.read(count)


def chunks(path: Path, limit: int) -> Iterator[bytes]:
    """The file's bytes, decompressed if it is gzipped."""
    with _opened(path) as file:
        size, read = path.stat().st_size, 0
        while max(size, read) <= limit:
            if not (chunk := file.read(_CHUNK_BYTES)):
                return
            read += len(chunk)
            yield chunk
    raise TableTooLargeError(f"the file is larger than the limit of {limit >> 20:,} MB")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek(2).startswith(GZIP)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzipped else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError("the compressed file is damaged or cut short") from error
    except OSError as error:
        raise TableError(f"the file cannot be read ({error.strerror})") from error


def _count_utf8_lines(path: Path, limit: int) -> int | None:
    """None if the file is not UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    newlines = returns = 0
    try:
        for chunk in chunks(path, limit):
            decoder.decode(chunk)
            newlines += chunk.count(b"\n")
            returns += chunk.count(b"\r")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return None
    return max(newlines, returns)


def _utf8_lines(path: Path) -> Iterator[str]:
    with _opened(path) as file, io.TextIOWrapper(file, encoding="utf-8") as text:
        while line := text.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                raise TableError(f"a line is longer than the limit of {_LONGEST_LINE >> 20} MB")
            yield line.lstrip("\ufeff")
