"""What an operator can set, as `ISOGLOSS_*` environment variables, and the app's own paths."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from engine.hardware.settings import EngineSettings

_PACKAGE = Path(__file__).resolve().parents[1]
# Migrations are inside `app` in a wheel, and beside it in a clone.
_ROOT = _PACKAGE if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent

MIGRATIONS = _ROOT / "migrations"
DEMO_CORPUS = _PACKAGE / "workflows" / "demo" / "corpus" / "manifest.csv"


class Settings(EngineSettings):
    database_url: str = ""
    public_url: str = Field(default="", pattern=r"^(https?://[^/\s]+/?)?$")
    max_upload_mb: int = Field(default=1000, gt=0)
    """An hour of 16 kHz stereo WAV takes 879 MB with the widest samples, 64-bit floats."""
    max_corpus_mb: int = Field(default=10_000, gt=0)
    max_unpacked_mb: int = Field(default=20_000, gt=0)
    classify_per_minute: int = Field(default=120, gt=0)

    @model_validator(mode="after")
    def _complete_urls(self) -> Self:
        self.database_url = self.database_url or f"sqlite:///{self.data_dir / 'isogloss.db'}"
        self.public_url = self.public_url.rstrip("/")
        return self

    @property
    def locks_dir(self) -> Path:
        return self.data_dir / "locks"

    def site(self, port: int) -> str:
        """The base URL for links that are made outside a request."""
        return self.public_url or f"http://127.0.0.1:{port}"
