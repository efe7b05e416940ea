"""What a report needs to know besides its bouts."""

from pydantic import BaseModel

from analysis.behavior.features.units import Units
from analysis.core.result import Assessment


class Facts(BaseModel):
    fixed: Assessment
    units: Units
    has_pose: bool
    has_body_length: bool
    examples: dict[int, list[str]]  # the listed bouts that are most typical of each cluster
