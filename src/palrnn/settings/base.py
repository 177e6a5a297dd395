"""What all settings share."""

from pydantic import BaseModel, ConfigDict

MAX_LATENT = 512
MAX_CHANNELS = 256
MAX_PARTICLES = 100_000


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
