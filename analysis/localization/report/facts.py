"""What `summarize` needs besides the cells."""

from pydantic import BaseModel

from analysis.core.labels import Label
from analysis.core.result import QualityWarning
from analysis.localization.features.readability import Figures, Quality
from analysis.localization.inputs.planes import REFERENCES, Extra
from analysis.localization.model import Check


class FieldFacts(BaseModel):
    channels: str
    um_per_px: float | None
    quality: Quality
    z_slice: int | None = None  # from 0, where one was measured in place of the projection
    specimen: str = ""  # its well or condition, where the sample holds several


class Facts(BaseModel):
    fields: dict[str, FieldFacts]
    labels: list[Label]  # the model's; none where there is no protein channel
    checks: dict[str, Check]
    trained_on: str
    warnings: list[QualityWarning]
    extras: list[Extra] = []
    marked: list[str] = []  # the classes whose own channel is there

    @property
    def checked(self) -> list[str]:
        return [name for name, check in self.checks.items() if check.passed]

    @property
    def callable(self) -> list[str]:
        return self.checked + self.marked

    @property
    def has_specimens(self) -> bool:
        return len({field.specimen for field in self.fields.values()}) > 1

    @property
    def further_proteins(self) -> list[Extra]:
        return [extra for extra in self.extras if extra.kind == "protein"]

    @property
    def ratios(self) -> dict[str, str]:
        """The columns that may hold a ratio, with their titles."""
        further = {
            f"nc_ratio_{one.suffix}": f"{one.name}: nucleus / cytoplasm" for one in self.further_proteins
        }
        return {"nc_ratio": "Nucleus / cytoplasm"} | further

    @property
    def colocalised(self) -> dict[str, str]:
        """What the protein may be compared with: its columns' ending, and its name."""
        return REFERENCES | {extra.suffix: extra.name for extra in self.extras}

    @property
    def medians(self) -> dict[str, str]:
        """The ratios, and colocalisation with what the user named."""
        return {f"pearson_{one.suffix}": f"Pearson with {one.name}" for one in self.extras} | self.ratios

    def faults(self, figures: Figures) -> dict[str, str]:
        """The fields from which such figures cannot be read, with the reason."""
        return {name: fault for name, field in self.fields.items() if (fault := field.quality.fault(figures))}
