"""Co-occurrence features against scikit-image: `python -m benchmarks.histology.texture`."""

import time
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops

from analysis.histology.features.texture import texture_features
from benchmarks.common import print_table
from benchmarks.histology.data import course_rows, source_of


def scikit_image_features(
    grey: NDArray[Any], points: NDArray[Any], size: int, bins: int, distance: int
) -> NDArray[Any]:
    features = []
    for left, top in points.astype(int) - size // 2:
        patch = grey[max(top, 0) : top + size, max(left, 0) : left + size]
        binned = (patch.astype(np.uint16) * bins // 256).astype(np.uint8)
        shares = np.bincount(binned.ravel()) / binned.size
        shares = shares[shares > 0]
        straight = graycomatrix(binned, [distance], [0, np.pi / 2], bins, symmetric=True)
        slanted = graycomatrix(binned, [distance * 2**0.5], [np.pi / 4, 3 * np.pi / 4], bins, symmetric=True)
        matrix = (straight + slanted).sum(3, keepdims=True)
        second_moment, homogeneity, entropy = (
            graycoprops(matrix, p).item() for p in ("ASM", "homogeneity", "entropy")
        )
        intensity = patch.mean(), patch.std(), -(shares * np.log2(shares)).sum()
        features.append(
            (*intensity, second_moment, matrix.max() / matrix.sum(), homogeneity, entropy / np.log(2))
        )
    return np.array(features)


def main() -> None:
    cells = [
        (cv2.cvtColor(source.slide.read(0, 0, *source.slide.size), cv2.COLOR_RGB2GRAY), source.given.points)
        for source in map(source_of, course_rows())
        if source.given
    ]
    texture_features(*cells[0], 30, 10, 2)  # loads the compiled kernel
    rows = []
    for settings in ((30, 10, 2), (40, 4, 1)):
        values, micros = [], []
        for features in (scikit_image_features, texture_features):
            started = time.process_time()
            values.append(np.vstack([features(grey, points, *settings) for grey, points in cells]))
            micros.append(1e6 * (time.process_time() - started) / len(values[0]))
        rows.append(
            [str(settings), *micros, micros[0] / micros[1], float(np.abs(values[0] - values[1]).max())]
        )
    header = ["Patch, bins, distance", "scikit-image (µs a cell)", "Coverslip", "Ratio", "Largest difference"]
    print_table(f"Texture features of {len(values[0]):,} cells", header, rows)


if __name__ == "__main__":
    main()
