"""What `extract` hands to `summarize` beside the findings."""

from pydantic import BaseModel

from analysis.core.result import QualityWarning
from analysis.prostate.model import Curve


class Facts(BaseModel):
    gland_ml: float
    peripheral_ml: float
    origins: dict[str, str]  # by the sequence's title
    series: dict[str, str]
    warnings: list[QualityWarning]
    obstacles: list[str]
    searched: bool
    cohort: str
    threshold: float
    patient_curve: Curve
    whole_gland_score: float | None
