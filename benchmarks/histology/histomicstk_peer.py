"""HistomicsTK's nucleus detection with its defaults, and its features of the nucleus alone.

Runs in HistomicsTK's own environment: `python histomicstk_peer.py OUT.npz IMAGE...`.
"""

import sys
import time
from pathlib import Path

import numpy as np
from histomicstk.features import compute_nuclei_features
from histomicstk.preprocessing import color_deconvolution, color_normalization
from histomicstk.segmentation.nuclear import detect_nuclei_kofahi
from PIL import Image

REFERENCE_MEAN, REFERENCE_SPREAD = [8.63234435, -0.11501964, 0.03868433], [0.57506023, 0.10403329, 0.01364062]


def main(out: str, *images: str) -> None:
    stains = np.array(
        [color_deconvolution.stain_color_map[name] for name in ("hematoxylin", "eosin", "null")]
    ).T
    masks, detecting, measuring = [], 0.0, 0.0
    for image in map(Path, images):
        started = time.process_time()
        rgb = color_normalization.reinhard(np.asarray(Image.open(image)), REFERENCE_MEAN, REFERENCE_SPREAD)
        nuclei = color_deconvolution.color_deconvolution(rgb, stains).Stains[..., 0]
        masks.append(detect_nuclei_kofahi(nuclei.astype(float), nuclei < 60, 6, 20, 80, 10))
        detected = time.process_time()
        compute_nuclei_features(masks[-1], nuclei)
        detecting, measuring = detecting + detected - started, measuring + time.process_time() - detected
    np.savez(out, masks=masks, seconds=[detecting, measuring])


if __name__ == "__main__":
    main(*sys.argv[1:])
