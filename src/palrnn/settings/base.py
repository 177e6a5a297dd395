"""What all settings share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

MAX_LATENT = 512
MAX_CHANNELS = 10_000
MAX_PARTICLES = 100_000


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def section(settings: type[Settings], description: str) -> Any:
    return Field(default_factory=settings, description=description)


def extension(default: Any, **options: Any) -> Any:
    """A setting that dumps leave out at its default, so that results stored without it match."""
    return Field(default, exclude_if=lambda value: value == default, **options)
