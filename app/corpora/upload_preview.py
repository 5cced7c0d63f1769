"""What the researcher is offered to choose from for an uploaded corpus.

It quotes the corpus, so it is kept among the upload's files and goes with them.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from engine.core.files import read_if_present
from engine.formats.tables.view import TablePreview

_FILE = "offer.json"


class Offer(BaseModel):
    preview: TablePreview | None = None
    """None for a corpus that has no table."""
    tiers: list[str] = []

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Empty if the upload has not been read yet, or was read by an earlier release."""
        try:
            return cls.model_validate_json(read_if_present(folder / _FILE) or b"")
        except ValidationError:
            return cls()

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(), "utf-8")
