"""What a report needs to know besides its bouts."""

from pydantic import BaseModel

from analysis.behavior.inputs.units import Units
from analysis.core.result import Assessment


class Facts(BaseModel):
    fixed: Assessment  # with several arenas, each one's measurements are in its `replicates`
    units: Units
    has_pose: bool
    has_body_length: bool
    examples: dict[int, list[str]]  # the listed bouts that are most typical of each cluster
    periods: dict[str, tuple[float, float]] = {}  # start and end, in `units.duration`
    doubts: dict[str, str] = {}  # why an arena's measures are withheld; a lone arena's name is empty
    rest_limits: dict[str, float] = {}  # each animal's fastest rest, in `units.speed`
    mixed_up: list[str] = []  # the animals whose identity is in doubt
