"""What is known of a kind of table, as data: our columns, and the headings that others use.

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
    """Taken when no column has our own name. If there are two, the user is asked."""
    doubtful: Sequence[str] = ()
    """Never taken unasked. The user is asked about them when nothing else holds the column."""
    rivals: Sequence[str] = ()
    """Headings that put even our own name in doubt, so that the user is asked."""


@dataclass(frozen=True)
class Preset:
    """How one tool or corpus lays out its tables. The user's choices override it."""

    name: str
    marks: Sequence[str]
    """A table is this tool's if it has all of these headings."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For our column, headings in order of preference. An empty list says that it has none."""
    rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """As in a mapping. It applies where the table has the heading."""
    quoted_tabs: bool = True
    """If not, quotation marks between tabs are just text."""
    lists: Mapping[str, Callable[[str], Iterable[str]]] = field(default_factory=dict)
    """For a heading whose cells are lists, what splits them. A row filter may name any item."""


@dataclass(frozen=True)
class TableSchema:
    columns: Sequence[Column]
    presets: Sequence[Preset] = ()
    """The first that fits is used."""

    def preset_for(self, keys: Collection[str]) -> Preset | None:
        fitting = (p for p in self.presets if all(matching_keys([mark], keys) for mark in p.marks))
        return next(fitting, None)

    def fit(self, keys: Collection[str]) -> int:
        """How well a row passes for the header. A preset's marks count most, then our own names."""
        preset = self.preset_for(keys)
        return (3 * len(preset.marks) if preset else 0) + sum(
            2
            if column.name in keys
            else bool(matching_keys([*column.usual, *column.doubtful], keys))
            for column in self.columns
            if column.required
        )


def matching_keys(patterns: Iterable[str], keys: Collection[str]) -> list[str]:
    """The keys that match, in the order of the patterns."""
    found: list[str] = []
    for pattern in patterns:
        if "*" in pattern:
            found += [key for key in keys if fnmatchcase(key, pattern.replace("[", "[[]"))]
        elif pattern in keys:
            found.append(pattern)
    return list(dict.fromkeys(found))
