"""What the upload form shows before a run: a small part of the input, and what is found in it."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

# In the coordinates that the analysis's own parameters use.
Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]  # left, top, width and height


class Pane(BaseModel):
    """The first one is drawn on. The others move with it if they have the same box."""

    box: Rectangle
    picture: str | None = None  # a data URI, which fills the box
    title: str = ""


class Marks(BaseModel):
    """Things of one kind, painted on every pane."""

    title: str
    colour: str
    shape: Literal["outline", "path"]  # a path starts with a ring
    lines: list[list[Point]]
    names: list[str] = []  # of each line, if they are to be written


class Regions(BaseModel):
    """A text parameter that holds polygons, in the notation of `analysis.core.polygons`."""

    parameter: str
    noun: str
    names: Literal["none", "unique", "shared", "if several"]


class Scale(BaseModel):
    unit: str  # of length
    parameter: str | None = None  # holds a pixel's width in that unit, and the ruler sets it
    per_pixel: float | None = None  # what holds while no parameter gives it


class Preview(BaseModel):
    caption: str  # which part of the input this is
    panes: list[Pane]
    marks: list[Marks] = []
    guessed: Mapping[str, str | int | float] = {}  # by parameter
    scale: Scale
    regions: list[Regions] = []
    points: list[str] = []  # text parameters that hold clicks, as `x,y x,y`
    problem: str = ""  # why nothing could be found, where there is still a picture to adjust things on
