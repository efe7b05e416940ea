"""The part of space and time that a source covers."""

from dataclasses import dataclass

from analysis.core.findings import Place


@dataclass(frozen=True)
class Extent:
    """In the source's own pixels and frames, as the places of its findings are."""

    box: tuple[float, float, float, float]  # left, top, width, height
    frames: range | None = None
    # Two runs found the same thing, if they place it within this distance and this many frames.
    reach: float = 8.0
    frame_reach: float = 2.0

    def holds(self, place: Place) -> bool:
        """With a pixel to spare, since a pixel's coordinates may be those of its corner or its centre."""
        left, top, width, height = self.box
        in_time = self.frames is None or place.frame is None or place.frame in self.frames
        return in_time and left - 1 <= place.x <= left + width and top - 1 <= place.y <= top + height

    def __str__(self) -> str:
        left, top, width, height = self.box
        space = f"x from {left:z.0f} to {left + width:z.0f}, y from {top:z.0f} to {top + height:z.0f}"
        return f"{space}, frames {self.frames[0]} to {self.frames[-1]}" if self.frames else space
