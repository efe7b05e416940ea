"""The units of a report. None rests on a rate or a scale that a file only claims."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from analysis.behavior.parameters import RecordingParameters
from analysis.core.result import Calibration

if TYPE_CHECKING:
    from analysis.behavior.inputs.sources import Sources

FRAMES_FOR_A_SECOND = 30  # sizes windows and gaps where the rate is unknown; it converts no measurement


class Units(BaseModel):
    native: str  # of the tracks
    cm: float | None  # in one native unit
    fps: float | None
    stated_rate: float | None = None
    calibration: list[Calibration] = []

    @property
    def length(self) -> str:
        return "cm" if self.cm else self.native

    @property
    def time(self) -> str:
        return "s" if self.fps else "frame"

    @property
    def duration(self) -> str:
        return "s" if self.fps else "frames"

    @property
    def speed(self) -> str:
        return f"{self.length}/{self.time}"

    @property
    def scale(self) -> float:
        """From native lengths to `length`."""
        return self.cm or 1.0

    @property
    def rate(self) -> float:
        """Frames in one `time`."""
        return self.fps or 1.0

    @property
    def second(self) -> float:
        return self.fps or FRAMES_FOR_A_SECOND


def find_units(sources: "Sources", parameters: RecordingParameters) -> Units:
    poses, video = sources.poses, sources.video
    native = {"px": "px", "cm": "cm", "TRex cm": "units"}[poses.unit if poses else "px"]
    fps = parameters.fps or (poses.fps if poses else None)
    cm = {"px": parameters.cm_per_px, "cm": 1.0}.get(native)
    calibration = []
    if fps:
        calibration.append(
            Calibration(parameter="fps", value=fps, origin="user" if parameters.fps else "file")
        )
    if cm and native == "px":
        calibration.append(Calibration(parameter="cm_per_px", value=cm, origin="user"))
    stated = (poses and (poses.fps or poses.stated_rate)) or (video and video.stated_rate) or None
    return Units(native=native, cm=cm, fps=fps, stated_rate=stated, calibration=calibration)
