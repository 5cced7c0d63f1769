"""The text of a table's file. UTF-8 is read a line at a time, so memory does not grow with it."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

from engine.formats.tables.sheets import TableError, to_text

GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
_LONGEST_LINE = 256 << 20


class TableTooLargeError(TableError):
    """A table is past the limit of rows or bytes."""


@dataclass(frozen=True)
class TableText:
    lines: Callable[[], Iterator[str]]
    """Each call starts from the top. Every kind of line end becomes a newline."""
    line_count: int
    notes: tuple[str, ...] = ()


def table_text(path: Path, *, utf8_limit: int, limit: int) -> TableText:
    """Text in another encoding is decoded whole, so it has its own `limit` in bytes."""
    if (line_count := _count_utf8_lines(path, utf8_limit)) is not None:
        return TableText(partial(_utf8_lines, path), line_count)
    text, notes = to_text(b"".join(chunks(path, limit)), path.name)
    line_count = max(text.count("\n"), text.count("\r"))
    return TableText(lambda: io.StringIO(text, newline=None), line_count, notes)


def first_bytes(path: Path, count: int) -> bytes:
    with _opened(path) as file:
        return file.read(count)


def chunks(path: Path, limit: int) -> Iterator[bytes]:
    """The file's bytes, unpacked if it is gzipped."""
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
            is_packed = file.peek(2).startswith(GZIP)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError("the compressed file is damaged or cut short") from error
    except OSError as error:
        raise TableError(f"the file cannot be read ({error.strerror})") from error


def _count_utf8_lines(path: Path, limit: int) -> int | None:
    """None if the file is not UTF-8. UTF-16 can pass for it, but has null bytes."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    newlines = returns = 0
    try:
        for chunk in chunks(path, limit):
            if "\0" in decoder.decode(chunk):
                return None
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
