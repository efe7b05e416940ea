"""What is kept of a movement model besides its weights. Reading it needs no torch."""

from pydantic import BaseModel, Field

SETTINGS_FILE = "movement.json"
WEIGHTS_FILE = "movement.safetensors"


class Settings(BaseModel):
    centres: list[list[float]] = Field(min_length=3, max_length=3)  # of each part's bins
    scales: tuple[float, float, float]  # a body, a usual step and a usual turn
    limbs: list[str]
    identities: int = Field(ge=0, le=100_000)
    length: str  # the unit
    fps: float | None
    has_pose: bool
