"""What `summarize` needs besides the nuclei."""

from pydantic import BaseModel

from analysis.core.result import QualityWarning
from analysis.histology.features.cluster_facts import ClusterFacts


class SourceFacts(BaseModel):
    um_per_px: float
    tissue_mm2: float
    region_mm2: dict[str, float] = {}
    region_rings: dict[str, list[list[list[float]]]] = {}  # to place the nuclei that a reviewer adds
    origin: tuple[int, int] | None = None  # from which QuPath counts; None where it was not kept
    nuclei_given: bool = False
    # By region, or "" for the whole image, and then by compartment.
    compartment_mm2: dict[str, dict[str, float]] = {}
    withheld: str = ""  # why none of its figures can be trusted
    types_withheld: str = ""


class Facts(BaseModel):
    sources: dict[str, SourceFacts]
    clusters: ClusterFacts
    checked_on: str
    warnings: list[QualityWarning]
    margin_um: float | None = None  # None where compartments were not mapped
    share_error: dict[str, float] = {}  # as in the model's settings
    count_range: tuple[float, float] = (1.0, 1.0)  # likewise
