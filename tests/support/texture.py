"""The texture features by scikit-image, which ours are held to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops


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
