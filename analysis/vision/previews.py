"""Arrays as the parts of a preview, small enough to send at each change of the form."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.core.preview import Marks, Pane, Rectangle

MAX_SIDE_PX = 1280
MAX_POINTS = 40_000  # of one kind of mark
JPEG_QUALITY = 82
MARGIN = 0.1  # about tracks that have no picture
# These show on a dark picture and on a bright one.
FOUND, SECOND, BOUNDARY = "#00e5a0", "#ff9d2e", "#d5dde3"


def picture_pane(picture: NDArray[np.uint8], title: str = "", box: Rectangle | None = None) -> Pane:
    """Of a grey or RGB picture. Without a `box`, whole coordinates are the centres of its pixels."""
    height, width = picture.shape[:2]
    shrink = min(1, MAX_SIDE_PX / max(height, width))
    size = math.ceil(width * shrink), math.ceil(height * shrink)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    stored = cv2.cvtColor(small, cv2.COLOR_RGB2BGR) if small.ndim == 3 else small
    jpeg = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return Pane(
        box=box or (-0.5, -0.5, width, height),
        picture=f"data:image/jpeg;base64,{base64.b64encode(jpeg.data).decode()}",
        title=title,
    )


def blank_pane(points: NDArray[Any]) -> Pane:
    """Holds the points (n, 2), with room to draw around them."""
    margin = MARGIN * (float(np.ptp(points, axis=0).max()) or 1)
    (left, top), (width, height) = points.min(axis=0) - margin, np.ptp(points, axis=0) + 2 * margin
    return Pane(box=(left, top, width, height))


def marks(
    title: str,
    colour: str,
    lines: Iterable[ArrayLike],
    shape: Literal["outline", "path"] = "outline",
    names: Sequence[str] = (),
) -> Marks:
    """Each line is x, y, x, y and so on, in any shape. Too many points are thinned out evenly."""
    arrays = [np.asarray(line, np.float64).reshape(-1, 2) for line in lines]
    step = 1 + sum(map(len, arrays)) // MAX_POINTS
    thinned = [line[::step].round(2).tolist() for line in arrays if len(line)]
    return Marks(title=title, colour=colour, shape=shape, lines=thinned, names=list(names))
