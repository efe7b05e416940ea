"""HistomicsTK from images to outlined and measured nuclei, by the steps and defaults of its own command.

Runs in HistomicsTK's environment: `python histomicstk_peer.py OUT SHRINK IMAGE...`. It is spared that
command's Dask cluster, the overlap of its tiles, and all features but those of shape and intensity.
"""

import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from histomicstk.features import compute_nuclei_features
from histomicstk.preprocessing import color_deconvolution, color_normalization
from histomicstk.segmentation.nuclear import detect_nuclei_kofahi
from PIL import Image

REFERENCE_MEAN, REFERENCE_SPREAD = [8.63234435, -0.11501964, 0.03868433], [0.57506023, 0.10403329, 0.01364062]
STAINS = np.array([color_deconvolution.stain_color_map[name] for name in ("hematoxylin", "eosin", "null")]).T
TILE_PX, FOREGROUND_BELOW = 1024, 60
DETECTION = {"min_radius": 6, "max_radius": 20, "min_nucleus_area": 80, "local_max_search_radius": 10}


def nuclei_of(rgb: Any) -> Iterator[tuple[Any, list[Any], Any]]:
    """Each tile's table, outlines and mask."""
    for top, left in product(range(0, len(rgb), TILE_PX), range(0, rgb.shape[1], TILE_PX)):
        tile = rgb[top : top + TILE_PX, left : left + TILE_PX]
        normalised = color_normalization.reinhard(tile, REFERENCE_MEAN, REFERENCE_SPREAD)
        stain = color_deconvolution.color_deconvolution(normalised, STAINS).Stains[..., 0]
        mask = detect_nuclei_kofahi(stain.astype(float), stain < FOREGROUND_BELOW, **DETECTION)
        table, outlines = compute_nuclei_features(
            mask,
            stain,
            fsd_features_flag=False,
            gradient_features_flag=False,
            haralick_features_flag=False,
            tile_info={"gx": left, "gy": top, **dict.fromkeys(("width", "gwidth", "height", "gheight"), 1)},
            im_nuclei_seg_mask=mask,
            format="boundary",
            return_nuclei_annotation=True,
        )
        yield table, outlines, mask


def main(out: Path, shrink: int, images: list[Path]) -> None:
    for image in images:
        rgb = np.asarray(Image.open(image).reduce(shrink))
        tables, outlines, masks = zip(*nuclei_of(rgb), strict=True)
        pd.concat(tables).to_csv(out / f"{image.stem}.csv")
        (out / f"{image.stem}.json").write_text(json.dumps(outlines), "utf-8")
        np.save(out / f"{image.stem}.npy", masks[0])  # an image that is scored is one tile


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
