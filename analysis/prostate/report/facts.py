"""What `extract` hands to `summarize` beside the findings."""

import base64
import zlib
from typing import Self

import numpy as np
from pydantic import BaseModel

from analysis.core.result import QualityWarning
from analysis.io.mri.volume import Volume
from analysis.prostate.model import Curve, RiskModel
from analysis.prostate.segmentation.anatomy import Diameters


class ZoneMap(BaseModel):
    """The zones on the viewer's grid, thinned out, so that a lesion which a reviewer adds can be placed."""

    affine: list[list[float]]  # 4 x 4, of the viewer's grid
    step: int  # of its rows and columns
    shape: tuple[int, ...]
    packed: str  # bytes, deflated, in base64

    @classmethod
    def of(cls, zones: Volume, step: int = 3) -> Self:
        kept = zones.data[:, ::step, ::step].astype(np.uint8)
        packed = base64.b64encode(zlib.compress(kept.tobytes())).decode()
        return cls(affine=zones.affine.round(4).tolist(), step=step, shape=kept.shape, packed=packed)

    @property
    def zones(self) -> Volume:
        data = np.frombuffer(zlib.decompress(base64.b64decode(self.packed)), np.uint8).reshape(self.shape)
        return Volume(data, np.array(self.affine) * (1, self.step, self.step, 1))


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
    risk_models: list[RiskModel] = []
    diameters: Diameters | None = None
    zone_map: ZoneMap | None = None
    volume_obstacle: str = ""
    gland_ml_interval: tuple[float, float] | None = None
