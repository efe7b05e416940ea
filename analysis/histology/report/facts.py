"""What `summarize` needs besides the nuclei."""

from pydantic import BaseModel

from analysis.core.result import QualityWarning


class SourceFacts(BaseModel):
    um_per_px: float
    tissue_mm2: float
    region_mm2: dict[str, float] = {}
    region_rings: dict[str, list[list[list[float]]]] = {}  # to place the nuclei that a reviewer adds
    nuclei_given: bool = False


class Trial(BaseModel):
    features: str
    k: int
    accuracy: float
    adjusted_rand: float


class ClusterFacts(BaseModel):
    features: str
    k: int
    reused: bool = False
    balanced: bool = False
    silhouettes: dict[int, float] = {}
    stability: list[float] = []  # the adjusted Rand index of each refit
    cluster_stability: list[float] = []  # each cluster's mean Jaccard index
    class_colours: dict[str, str] = {}
    comparison: list[Trial] = []


class Facts(BaseModel):
    sources: dict[str, SourceFacts]
    clusters: ClusterFacts
    checked_on: str
    warnings: list[QualityWarning]
