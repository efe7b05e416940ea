"""A generated slide of 1 mm² of crowded tissue, or of about ten."""

import math
from pathlib import Path
from typing import Any

from benchmarks.histology.mosaic import write_mosaic


def write(folder: Path, times: int) -> dict[str, Any]:
    write_mosaic(folder / "slide.tif", round(4 * math.sqrt(times)))
    return {}
