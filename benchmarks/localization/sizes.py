"""A usual input for the product's timing table: one drawn field of 20 cells, as four files of 2048 pixels."""

from pathlib import Path
from typing import Any

import cv2

from analysis.localization.demo import PATTERNS
from analysis.localization.synthetic.scenes import draw_field


def write(folder: Path, times: int) -> dict[str, Any]:
    for number in range(times):
        for role, plane in draw_field([[name] for name in PATTERNS * 5], 5, number).planes.items():
            cv2.imwrite(folder / f"field{number + 1}_{role}.tif", cv2.resize(plane, None, fx=3.2, fy=3.2))
    return {}
