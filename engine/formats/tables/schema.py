"""The columns that a kind of table must have, and the headings that other tools give them.

Headings here are written as column keys (`speaker_id`), and * stands for any text.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    """A phrase for the user, such as "who is speaking"."""
    required: bool = False
    usual: Sequence[str] = ()
    """Headings that are used if none equals `name`. If two are present, the user is asked."""
    doubtful: Sequence[str] = ()
    """Headings that are only suggested to the user, when no other holds the column."""
    rivals: Sequence[str] = ()
    """Headings that make the user choose, even if another equals `name`."""


@dataclass(frozen=True)
class Preset:
    """How one tool or corpus lays out its tables. The user's choices override it."""

    name: str
    marks: Sequence[str]
    """The preset applies to a table that has all of these headings."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each column's headings, in order of preference. An empty list means that it is absent."""
    rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A row filter, as in `ColumnMapping`. Headings that the table lacks are ignored."""
    quoted_tabs: bool = True
    """If false, quotation marks in a tab-separated file are plain text."""
    lists: Mapping[str, Callable[[str], Iterable[str]]] = field(default_factory=dict)
    """For columns that hold lists, a function that splits a cell. A filter may name any item."""


@dataclass(frozen=True)
class TableSchema:
    columns: Sequence[Column]
    presets: Sequence[Preset] = ()
    """The first that fits is used."""

    def preset_for(self, keys: Collection[str]) -> Preset | None:
        fitting = (p for p in self.presets if all(matching_keys([mark], keys) for mark in p.marks))
        return next(fitting, None)

    def fit(self, keys: Collection[str]) -> int:
        """Score a row as the header. A preset's marks count most, then exact column names."""
        preset = self.preset_for(keys)
        return (3 * len(preset.marks) if preset else 0) + sum(
            2 if c.name in keys else bool(matching_keys([*c.usual, *c.doubtful], keys))
            for c in self.columns
            if c.required
        )


def matching_keys(patterns: Iterable[str], keys: Collection[str]) -> list[str]:
    """The keys that match, in the order of the patterns."""
    matches: list[str] = []
    for pattern in patterns:
        if "*" in pattern:
            matches += [key for key in keys if fnmatchcase(key, pattern.replace("[", "[[]"))]
        elif pattern in keys:
            matches.append(pattern)
    return list(dict.fromkeys(matches))
