"""Three synthetic fields of a protein that lies in the nucleus of some cells and elsewhere in others."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from analysis.localization.synthetic.scenes import UM_PER_PX, draw_field

PATTERNS = ("nucleoplasm", "cytosol", "nucleoli", "mitochondria")
CHANNELS = ["DAPI", "GFP", "Tubulin", "ER"]


def generate(folder: Path, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([4, 3, 2, 2])
    metadata = {"Channel": {"Name": CHANNELS}, "PhysicalSizeX": UM_PER_PX, "PhysicalSizeY": UM_PER_PX}
    for number in (1, 2, 3):
        scene = draw_field(rng.choice(PATTERNS, (12, 1), p=shares).tolist(), 4, int(rng.integers(2**31)))
        path = folder / f"synthetic-cells-{seed}-{number}.ome.tif"
        tifffile.imwrite(path, np.stack(list(scene.planes.values())), metadata=metadata | {"axes": "CYX"})
    return {}
