"""Everything an operator can set, read from `ISOGLOSS_*` environment variables."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.compute.runtime import Runtime


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ISOGLOSS_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("isogloss", appauthor=False))
    database_url: str = ""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    public_url: str = Field(default="", pattern=r"^(https?://[^/\s]+/?)?$")
    max_upload_mb: int = Field(default=1000, gt=0)
    """An hour of 16 kHz stereo WAV takes 879 MB with the widest samples, 64-bit floats."""
    max_corpus_mb: int = Field(default=10_000, gt=0)
    max_unpacked_mb: int = Field(default=20_000, gt=0)
    classify_per_minute: int = Field(default=120, gt=0)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            faults = (
                f"ISOGLOSS_{str(fault['loc'][0]).upper()}={fault['input']}: {fault['msg']}"
                for fault in error.errors()
            )
            raise IsoglossError("\n".join(faults)) from None

    @field_validator("device", mode="before")
    @classmethod
    def _any_case(cls, device: str) -> str:
        return device.strip().lower()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.data_dir = self.data_dir.expanduser().resolve()
        self.database_url = self.database_url or f"sqlite:///{self.data_dir / 'isogloss.db'}"
        self.public_url = self.public_url.rstrip("/")
        return self

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    @property
    def locks_dir(self) -> Path:
        return self.data_dir / "locks"

    def site(self, port: int) -> str:
        """The start of a link that is made where there is no request to take it from."""
        return self.public_url or f"http://127.0.0.1:{port}"

    def runtime(self, *, cache: bool = True) -> "Runtime":
        """The engine's runtime. Without the cache, nothing that it hears touches the disk."""
        from engine.compute.runtime import Runtime
        from engine.hardware.selection import choose_device

        return Runtime(choose_device(self.device), self.cache_dir if cache else None)
