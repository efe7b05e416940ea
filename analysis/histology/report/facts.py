"""What `summarize` needs besides the nuclei, and the columns that describe those."""

from pydantic import BaseModel

from analysis.core.result import Column, QualityWarning

COLUMNS = [
    Column(name="cluster", title="Cluster", digits=0),
    Column(name="region", title="Region"),
    Column(name="given", title="Given label"),
    Column(name="area", title="Area", unit="µm²"),
    Column(name="perimeter", title="Perimeter", unit="µm", in_table=False),
    Column(name="length", title="Length", unit="µm", help="The long axis of the fitted ellipse."),
    Column(name="width", title="Width", unit="µm", help="Its short axis.", in_table=False),
    Column(name="eccentricity", title="Eccentricity", digits=2, help="0 for a circle, near 1 for a line."),
    Column(name="circularity", title="Circularity", digits=2, help="4π × area / perimeter².", in_table=False),
    Column(name="hematoxylin", title="Hematoxylin", unit="OD", digits=2, help="Mean optical density."),
    Column(name="hematoxylin_sd", title="Hematoxylin SD", unit="OD", digits=2, in_table=False),
    Column(name="eosin", title="Eosin", unit="OD", digits=2, in_table=False),
    Column(name="nearest", title="Nearest nucleus", unit="µm", help="Centre to centre.", in_table=False),
]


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
