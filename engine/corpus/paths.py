"""Finds a corpus's files: by listing its folder, or from paths written here or elsewhere."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from engine.core.names import name_key
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import Row, TableError

TRANSCRIPTS = (".lab", ".txt")
ANNOTATIONS = (".textgrid", ".eaf", ".rttm", ".phn", ".wrd")
"""Both are in order of preference."""
TURN_ANNOTATIONS = (".eaf", ".rttm")
"""The formats that record who speaks when."""
AUDIO_TYPES = (
    "3gp|aac|aif[cf]?|amr|au|caf|flac|m4a|mk[av]|mov|mp[34]|nist|og[ag]|opus|shn|sph|w64|wav"
    "|web[am]|wma|wv"
)
"""The extensions of audio files, as a regular expression."""

_AUDIO = re.compile(rf".+\.({AUDIO_TYPES})", re.IGNORECASE | re.DOTALL)
_ANY_EXTENSION = "/*"  # No file's name has a slash.
_MAX_FILES = 3 * MAX_ROWS  # A recording may have a transcript and an alignment beside it.
_HIDDEN_PREFIXES = (".", "~$", "__MACOSX")


def files_in(root: Path, *, follow_links: bool) -> list[Path]:
    """Every file under a folder, sorted, without hidden files."""
    files: list[Path] = []
    pending = [(root, frozenset({root.resolve()}))]
    while pending:
        folder, ancestors = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError as error:
            raise TableError(f"{folder.name}: cannot be read ({error.strerror})") from error
        if "validated.tsv" in entries:
            entries.pop("clips", None)  # Common Voice's millions of files, which the table lists.
        for name, entry in entries.items():
            if name.startswith(_HIDDEN_PREFIXES) or (entry.is_symlink() and not follow_links):
                continue
            if not os.path.isdir(entry):  # noqa: PTH112 (never raises)
                files.append(folder / name)
            elif (real := (folder / name).resolve()) not in ancestors:
                pending.append((folder / name, ancestors | {real}))
        if len(files) > _MAX_FILES:
            raise TableError(f"the folder holds more than the limit of {_MAX_FILES:,} files")
    return sorted(files, key=str)


def shallowest(files: Sequence[Path]) -> list[Path]:
    """The files that are in the fewest levels of folders."""
    depth = min((len(file.parts) for file in files), default=0)
    return [file for file in files if len(file.parts) == depth]


def common_folder(files: Iterable[Path]) -> Path:
    """The deepest folder that holds all the files."""
    return Path(os.path.commonpath({file.parent for file in files}))


def is_audio(name: str) -> bool:
    return bool(_AUDIO.fullmatch(name))


def has_turns(name: str) -> bool:
    return name.lower().endswith(TURN_ANNOTATIONS)


def names_a_transcript(cell: str) -> bool:
    return cell.lower().endswith(TRANSCRIPTS)


def file_cells(row: Row) -> dict[str, str]:
    """The cells that name files, by column."""
    columns = ["path", "alignment"]
    if names_a_transcript(row.cells.get("transcript", "")):
        columns.append("transcript")
    return {column: row.cells[column] for column in columns if row.cells.get(column)}


class FileLocator:
    """Finds files relative to `folder`. Given a `boundary`, none may lie outside it."""

    def __init__(self, folder: Path, boundary: Path | None) -> None:
        self._folder = folder
        self._boundary = boundary and boundary.resolve()
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def __call__(self, text: str) -> Path:
        """The file for a path, which need not exist. Raises ValueError, worded for users."""
        if not text:
            raise ValueError("is blank")
        if "\0" in text:
            raise ValueError(f"{text!r} holds a control character")
        written = Path(text.replace("\\", "/"))
        if not self._boundary and written.parts[:1] == ("~",):
            written = written.expanduser()
        windows = PureWindowsPath(text)
        outside = ValueError(f"{text!r} leads outside the corpus's folder")
        if self._boundary and (windows.anchor or not self._allows(self._folder / written)):
            raise outside
        if windows.drive and not written.is_absolute():
            raise ValueError(f"{text!r} is on a Windows drive; give it relative to the manifest")
        file = self._as_stored(self._folder / written)
        if not self._allows(file):
            raise outside
        return file

    def audio(self, text: str) -> Path:
        """The audio file for a path, which may lack its extension if only one file fits."""
        file = self(text)
        if os.path.isfile(file):  # noqa: PTH113 (never raises)
            return file
        folder = self._as_stored(file.parent)
        names = self._listing(folder).get(name_key(file.name) + _ANY_EXTENSION, [])
        if len(names) > 1:
            raise ValueError(f"{text!r} could be {' or '.join(sorted(names))}; add the extension")
        return self(text + Path(names[0]).suffix) if names else file

    def finds(self, text: str) -> bool:
        """Whether `text` leads to a file, or to several that differ in their extensions."""
        try:
            self(text)
        except ValueError:
            return False
        try:
            return os.path.lexists(self.audio(text))
        except ValueError:
            return True

    def _allows(self, file: Path) -> bool:
        try:
            return not self._boundary or file.resolve().is_relative_to(self._boundary)
        except (OSError, RuntimeError):  # A loop of links.
            return False

    def _as_stored(self, file: Path) -> Path:
        """Match a path regardless of case and Unicode composition, as Windows and macOS do."""
        if os.path.lexists(file):
            return file
        stored = Path(file.anchor)
        for part in file.parts[1:]:
            if not os.path.lexists(stored / part):
                alike = self._listing(stored).get(name_key(part), [])
                if len(alike) != 1:
                    return file
                part = alike[0]
            stored /= part
        return stored

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = defaultdict(list)
            for _, folders, files in os.walk(folder):
                for name in folders + files:
                    names[name_key(name)].append(name)
                for name in filter(is_audio, files):
                    names[name_key(Path(name).stem) + _ANY_EXTENSION].append(name)
                break
        return self._listings[folder]


def base_of(paths: Sequence[str], folder: Path, boundary: Path | None) -> Path | None:
    """The nearest folder, from `folder` up to `boundary`, from which a path leads to a file.

    Kaldi, NeMo and Lhotse write paths from where their recipe runs.
    """
    for base in (folder, *folder.parents):
        locate = FileLocator(base, boundary)
        if any(map(locate.finds, paths if base == folder else paths[:100])):
            return base
        if base == boundary:
            break
    return None


def relocate(rows: Sequence[Row], folder: Path, boundary: Path | None) -> tuple[Path, list[str]]:
    """The folder that the rows' paths start from, and notes.

    If no path leads to a file from `folder` or above, each is rewritten to the one file that it
    matches. This happens only if all are missing, so one lost file is never replaced by another.
    """
    if base := base_of([row.cells["path"] for row in rows], folder, boundary):
        steps = os.path.relpath(base, folder)
        return base, [] if base == folder else [f"the paths start from {steps!r}, above the table"]
    notes: list[str] = []
    with suppress(TableError):
        root = boundary or folder
        find = _finder(files_in(root, follow_links=not boundary), root)
        for row in rows:
            for column, written in file_cells(row).items():
                if file := find(written):
                    row.cells[column] = relative = Path(os.path.relpath(file, folder)).as_posix()
                    notes = notes or [
                        "the files are not where the table says, so each was found by its name, "
                        f"such as {relative!r}"
                    ]
    return folder, notes


def _finder(files: Sequence[Path], root: Path) -> Callable[[str], Path | None]:
    """Match a written path to a file, if either ends with the other (taken from `root`)."""
    whole, endings = defaultdict(list), defaultdict(list)
    for file in files:
        *folders, name = map(name_key, file.relative_to(root).parts)
        for last in {name, name_key(file.stem) if is_audio(name) else name}:
            whole[*folders, last].append(file)
            for start in range(len(folders) + 1):
                endings[*folders[start:], last].append(file)

    def find(written: str) -> Path | None:
        parts = tuple(map(name_key, PurePosixPath(written.replace("\\", "/")).parts))
        is_absolute = written.startswith(("/", "\\")) or written[1:2] == ":"
        shorter = endings if is_absolute else whole
        fits = (endings.get(parts), *(shorter.get(parts[n:]) for n in range(1, len(parts))))
        matches = next(filter(None, fits), [])
        return matches[0] if len(matches) == 1 else None

    return find
