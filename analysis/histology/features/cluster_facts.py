"""What a result keeps of its clustering."""

from pydantic import BaseModel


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
