"""Unpacks an uploaded zip, as plain files inside one folder and within stated limits."""

import io
import re
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress

MAX_FILES = 200_000
MAX_DEPTH = 30
_MAX_INDEX_BYTES = 64 * 2**20
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1
_PARENT_OR_DRIVE = re.compile(r"\.\.|\w:.*")
_TOO_MANY = f"The zip holds more than the limit of {MAX_FILES:,} files."


class _LimitedReader(io.BufferedReader):
    """Refuses a huge read, since `zipfile` loads a zip's whole index however large it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_INDEX_BYTES:
            raise IsoglossError(_TOO_MANY)
        return super().read(size)


def unpack(archive: Path, into: Path, *, max_mb: int, progress: Progress = no_progress) -> None:
    try:
        with _LimitedReader(io.FileIO(archive)) as file, zipfile.ZipFile(file) as zipped:
            members = _checked_members(zipped, max_mb)
            into.mkdir()
            for done, (parts, member) in enumerate(members.items()):
                progress("Unpacking", done / len(members))
                _extract(zipped, member, into.joinpath(*parts))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise IsoglossError(
            "This is not a zip file, or it is damaged or cut short. Make the zip again, and "
            "upload that."
        ) from None


def _checked_members(
    zipped: zipfile.ZipFile, max_mb: int
) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    """Check every member before any is written. `zipfile` never reads past a stated size."""
    if len(zipped.infolist()) > MAX_FILES:
        raise IsoglossError(_TOO_MANY)
    if sum(member.file_size for member in zipped.infolist()) > max_mb * 2**20:
        raise IsoglossError(f"Unpacked, the zip is larger than the limit of {max_mb:,} MB.")
    members = {}
    for member in zipped.infolist():
        name = _member_name(member)
        if name.endswith("/"):
            continue
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if problem := _problem(member, name, parts) or (parts in members and "is in the zip twice"):
            raise IsoglossError(f"{name[:200]!r} {problem}.")
        members[parts] = member
    return members


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without setting the flag, and PowerShell writes backslashes."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _problem(member: zipfile.ZipInfo, name: str, parts: tuple[str, ...]) -> str | None:
    if not parts or name.startswith("/") or any(map(_PARENT_OR_DRIVE.fullmatch, parts)):
        return "would lie outside the zip's own folder"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link. Put the file itself in the zip"
    if member.header_offset < 0:
        return "is damaged"
    if member.flag_bits & _ENCRYPTED:
        return "is protected by a password. Make the zip without one"
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed in an unusual way. Make the zip with Deflate, or no compression"
    longest_part = max(len(part.encode()) for part in parts)
    if len(parts) > MAX_DEPTH or len(name) > 1000 or longest_part > 255:
        return "has too long a name"
    return None


def _extract(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipped.open(member) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise IsoglossError(
            f"{_member_name(member)!r} has the name of another file or folder."
        ) from None
