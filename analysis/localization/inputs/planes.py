"""The one shape that every input comes down to."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Planes = dict[str, Array]  # a field's channels by role, each (rows, columns) in the file's own counts
