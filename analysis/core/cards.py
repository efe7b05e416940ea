"""A model is a folder of weights and JSON, never a pickle, with a card that says what it is."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from analysis.core.errors import InputError
from analysis.core.figures import Figure
from analysis.core.labels import Label

CARD_FILE = "card.json"
HEAD_FILE = "head.safetensors"


class TrainingData(BaseModel):
    name: str
    terms: str
    credit: str = ""
    synthetic: bool = False


class Score(BaseModel):
    name: str
    value: float
    interval: tuple[float, float] | None = None  # 95%
    chance: float | None = None
    measured_on: str = ""


class Comparison(BaseModel):
    """A model and the one that it would replace, on the same held-back cases. Higher is better."""

    candidate: Score
    current: Score
    gain: tuple[float, float]  # the 95% interval of the paired difference

    @property
    def verdict(self) -> str:
        return "better" if self.gain[0] > 0 else "worse" if self.gain[1] < 0 else "no clear difference"


class Doubt(BaseModel):
    """A finding that training left out, because it does not seem to show what its sample is labelled."""

    sample: str  # `ArchivedSample.id`
    key: str
    reason: str


class ModelCard(BaseModel):
    analysis: str
    name: str
    description: str
    data: list[TrainingData]
    split: str
    scores: list[Score] = []
    comparisons: list[Comparison] = []
    limits: list[str] = []
    figures: list[Figure] = []  # such as training curves
    labels: list[Label] = []  # a lab's own, in place of the analysis's
    doubts: list[Doubt] = []  # only from `ArchiveTraining`; the site shows them, for a person to overrule

    def save(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_card(folder: Path, analysis: str) -> ModelCard:
    fix = f"Give a folder that `coverslip train {analysis}` wrote."
    try:
        card = ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValidationError):
        raise InputError(
            f"It has no readable {CARD_FILE}.", fix, file=str(folder), code="bad_model"
        ) from None
    if card.analysis != analysis:
        raise InputError(f"It is a {card.analysis} model.", fix, file=str(folder), code="bad_model")
    return card


def feature_space(folder: Path) -> str:
    """Identify the weights that make findings' features. A head fitted on top leaves it the same."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.name not in (CARD_FILE, HEAD_FILE):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
