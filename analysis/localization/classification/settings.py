"""What a model folder says of its classes and how they were checked."""

from pathlib import Path

from pydantic import BaseModel

from analysis.core.labels import Label
from analysis.core.model_folders import write_json


class Check(BaseModel):
    """How a class did on real images that the scoring model had not trained on."""

    images: int
    groups: int
    precision: float | None = None  # average precision
    chance: float | None = None
    passed: bool = False
    measured_on: str = "images"

    @property
    def verdict(self) -> str:
        return "Checked" if self.passed else "Not checked" if self.precision is None else "Failed its check"


class Settings(BaseModel):
    labels: list[Label]
    checks: dict[str, Check] = {}
    nucleus_px: int = 32
    width: int = 1
    cell_networks: list[str] = ["cells_bce", "cells_focal"]
    has_field_network: bool = False
    channel_sets: list[list[str]] = []  # that it was trained with
    trained_on: str = ""
    embedding_mean: list[float] = []
    embedding_scale: list[float] = []

    @property
    def classes(self) -> list[str]:
        return [label.value for label in self.labels]

    @property
    def checked(self) -> list[str]:
        return [name for name in self.classes if name in self.checks and self.checks[name].passed]

    def save(self, folder: Path) -> None:
        write_json(folder, self)
