"""Numbers and lists as they are written in sentences."""

from collections.abc import Iterable, Sequence


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 clip`, `1,200 clips`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)
