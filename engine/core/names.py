"""The one rule for comparing names: headings, labels, speakers, tiers and file names."""

import unicodedata

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


def name_key(text: str) -> str:
    """Equal for names that differ only in case, spacing, Unicode composition or a final full stop.

    Accents count, so schön and schon stay different.
    """
    folded = unicodedata.normalize("NFKC", text.translate(_INVISIBLE)).casefold()
    return " ".join(folded.split()).rstrip(".")


def column_key(heading: str) -> str:
    """A heading's `name_key`, with underscores for spaces: `Speaker ID` is `speaker_id`."""
    return name_key(heading).replace(" ", "_")
