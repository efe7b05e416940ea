"""The units of a report. None rests on a rate or a scale that a file only claims."""

from pydantic import BaseModel

from analysis.core.result import Calibration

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
