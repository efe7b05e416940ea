"""One small synthetic sample."""

from pathlib import Path
from typing import Any

import cv2

from analysis.histology.synthetic.tissue import UM_PER_PX, render


def generate(folder: Path, seed: int) -> dict[str, Any]:
    rgb, _ = render(seed)
    (folder / f"synthetic-tissue-{seed}.png").write_bytes(cv2.imencode(".png", rgb[..., ::-1])[1].data)
    return {"um_per_px": UM_PER_PX}
