"""Running the network that finds nuclei.

It gives three maps: the logits of lying in a nucleus and in its core, and log2 of the nuclei's diameter
over WORKING_DIAMETER. The third says how to scale the image for the first two.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.learn.inference import Network
from analysis.vision.tiling import Box, plan_tiles

WORKING_DIAMETER = 24.0
STRIDE = 16
TILE_PX, HALO_PX = 768, 64


def network_input(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """Brightness, its logarithm and its local contrast, in which dim nuclei still stand out from haze."""
    smooth = cv2.blur(image, (3, 3))
    low, high = np.percentile(smooth[::2, ::2], [1, 99.7])
    span = max(high - low, 0.25 * (float(smooth.max()) - low), 1e-12)
    level = np.clip((image - np.float32(low)) / np.float32(span), -0.01, 2)
    logarithm = np.log(level + np.float32(0.03)) * np.float32(0.7) + 1.2
    detail = logarithm - _surroundings(logarithm)
    return np.stack([2 * level - 0.5, logarithm, 0.5 * detail / (_surroundings(np.abs(detail)) + 0.02)])


def brightness_in(planes: Array) -> Array:
    """Of a `network_input`, above the background."""
    return np.asarray(np.maximum(planes[0] + 0.5, 0))


def nucleus_maps(planes: Array, network: Network) -> Array:
    """(3, rows, columns), from a `network_input`."""
    height, width = planes.shape[1:]
    if height * width <= (TILE_PX + 2 * HALO_PX) ** 2:
        padded = np.pad(planes, ((0, 0), (0, -height % STRIDE), (0, -width % STRIDE)), "symmetric")
        return network(padded[None])[0][0, :, :height, :width]
    maps = np.empty((3, height, width), np.float32)
    for core, window in plan_tiles((width, height), TILE_PX, HALO_PX, STRIDE):
        left, top = max(window.x, 0), max(window.y, 0)
        part = nucleus_maps(
            planes[:, top : window.y + window.height, left : window.x + window.width], network
        )
        maps[:, *core.within(Box(0, 0, width, height))] = part[:, *core.within(Box(left, top, 0, 0))]
    return maps


def _surroundings(image: Array) -> Array:
    return cv2.blur(cv2.blur(image, (29, 29)), (29, 29))
