"""The device and the cache folder, read from `ISOGLOSS_*` environment variables."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.compute.runtime import Runtime


class EngineSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ISOGLOSS_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("isogloss", appauthor=False))
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problems = (
                f"ISOGLOSS_{str(problem['loc'][0]).upper()}={problem['input']}: {problem['msg']}"
                for problem in error.errors()
            )
            raise IsoglossError("\n".join(problems)) from None

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, data_dir: Path) -> Path:
        return data_dir.expanduser().resolve()

    @field_validator("device", mode="before")
    @classmethod
    def _lower_case(cls, device: str) -> str:
        return device.strip().lower()

    def make_data_dir(self) -> None:
        """Only its owner may read it."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def cache_dir(self) -> Path:
        """This makes the data folder, which a write to the cache would make readable by all."""
        with suppress(OSError):  # Some callers can do without a cache. Others will report it.
            self.make_data_dir()
        return self.data_dir / "cache"

    def runtime(self, *, cache: bool = True) -> "Runtime":
        """The chosen device. Without the cache, nothing computed from audio is written to disk."""
        from engine.compute.runtime import Runtime
        from engine.hardware.selection import choose_device

        return Runtime(choose_device(self.device), self.cache_dir if cache else None)
