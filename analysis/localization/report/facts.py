"""What `summarize` needs besides the cells."""

from pydantic import BaseModel

from analysis.core.labels import Label
from analysis.core.result import QualityWarning
from analysis.localization.classification.settings import Check
from analysis.localization.report.quality import Quality


class FieldFacts(BaseModel):
    channels: str
    um_per_px: float | None
    quality: Quality


class Facts(BaseModel):
    fields: dict[str, FieldFacts]
    labels: list[Label]  # the model's; none where there is no protein channel
    checks: dict[str, Check]
    trained_on: str
    warnings: list[QualityWarning]

    @property
    def checked(self) -> list[str]:
        return [name for name, check in self.checks.items() if check.passed]
