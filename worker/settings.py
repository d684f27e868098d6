"""Deployment settings, read from ZORSE_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from models.imaging.picture import Limits


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ZORSE_", env_ignore_empty=True)

    data_dir: Annotated[Path, AfterValidator(_absolute)] = user_data_path("zorse")
    redis_url: str | None = Field(None, pattern=r"^rediss?://")
    database_url: str | None = Field(None, pattern=r"^postgres(ql)?(\+psycopg)?://")
    storage_url: str | None = Field(None, pattern=r"^(s3://[^/]|file:///)")
    api_key: str | None = None
    backbone_dir: Annotated[Path, AfterValidator(_absolute)] | None = None

    max_pixels: PositiveInt = 500_000_000
    max_tiff_pixels: PositiveInt = 20_000_000_000
    max_frames: PositiveInt = 1_000_000
    max_wait_s: float = Field(30, gt=0, le=200)
    max_image_bytes: PositiveInt = 128 * 2**20
    max_model_bytes: PositiveInt = 2**30
    max_dataset_bytes: PositiveInt = 20 * 2**30
    max_dataset_files: PositiveInt = 500_000
    max_waiting: PositiveInt = 128
    max_queued_jobs: PositiveInt = 1000
    warm_bytes: PositiveInt = 2 * 2**30
    cache_bytes: PositiveInt = 40 * 2**30

    tile_px: int | None = Field(None, ge=16)
    fast_gpu: bool = False
    checkpoint_every_s: PositiveFloat = 50  # With a step and the saving, within a minute.
    lease_s: PositiveFloat = 20
    stall_s: PositiveFloat = 900
    keep_days: PositiveFloat = 30

    log_level: Literal["debug", "info", "warning", "error"] | None = None
    log_format: Literal["json", "text"] | None = None

    @property
    def limits(self) -> Limits:
        return Limits(self.max_pixels, self.max_tiff_pixels, self.max_frames)

    def as_environment(self) -> dict[str, str]:
        """The variables that give a child process these same settings."""
        values = self.model_dump(exclude_none=True)
        return {f"ZORSE_{name.upper()}": str(value) for name, value in values.items()}
