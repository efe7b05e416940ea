"""Finding nuclei at any magnification.

One network gives three maps: the logits of lying in a nucleus and in its core, and log2 of the nuclei's
diameter over WORKING_DIAMETER. The third says how to scale the image for the first two.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.learn.inference import Network
from analysis.localization.segmentation.defocus import deconvolved, edge_width
from analysis.localization.segmentation.separation import SURE, separate, usual
from analysis.vision.regions import resized, resized_ids
from analysis.vision.tiling import Box, plan_tiles

WORKING_DIAMETER = 24.0
STRIDE = 16
TILE_PX, HALO_PX = 768, 64
FIRST_LOOK_PX, PROBE_PX = 192, 256
MAX_ENLARGEMENT = 5.0
MAX_WORKING_PIXELS = 48_000_000
SMALLEST_DIAMETER_PX = 3.5  # where nothing larger is found, these are the camera's hot pixels
SURE_FIELD = 3.0  # a lower certainty is a sign of blur, noise or tight clumps
# Nuclei that come out further than this factor from the working size are outlined again; if sure, and if not.
WELL_SCALED, WELL_SCALED_UNSURE = 1.3, 1.06
BLURRED_EDGE, BLURRED_EDGE_PX = 0.4, 4  # an unsure field with wider edges, in diameters, is deconvolved


@dataclass(frozen=True)
class Nuclei:
    """At the working scale, where a usual nucleus is about WORKING_DIAMETER across."""

    ids: NDArray[np.int32]  # from 1, in reading order
    inside: NDArray[np.float32]  # positive in a nucleus
    count: int
    diameter: float
    certainty: float | None = None  # the network's mean logit in them, each held to SURE

    def mask(self, shape: tuple[int, ...]) -> NDArray[np.int32]:
        return resized_ids(self.ids, self.inside, shape)


def find_nuclei(
    image: Array, network: Network, diameter: float | None = None, stained: bool = True
) -> Nuclei:
    """`diameter`, in the image's pixels, is estimated unless it is given. A stain makes nuclei bright."""
    shape = working_shape(image.shape, diameter or WORKING_DIAMETER / _choose_scale(image, network))
    nuclei = _outline(small := resized(image, shape), network, stained)
    if not stained or nuclei.certainty is None:
        return nuclei
    if not diameter and nuclei.diameter * len(image) / shape[0] < SMALLEST_DIAMETER_PX:
        return Nuclei(np.zeros_like(nuclei.ids), nuclei.inside, 0, WORKING_DIAMETER)
    # The network's estimate of the size leans towards no change, most of all under blur.
    better = working_shape(image.shape, nuclei.diameter * len(image) / shape[0])
    allowed = WELL_SCALED if nuclei.certainty >= SURE_FIELD else WELL_SCALED_UNSURE
    if not diameter and not 1 / allowed < shape[0] / better[0] < allowed:
        nuclei = _outline(small := resized(image, better), network, stained)
    if (nuclei.certainty or SURE_FIELD) < SURE_FIELD:
        stain = small - np.float32(np.percentile(small[::4, ::4], 10))
        widest = max(BLURRED_EDGE, BLURRED_EDGE_PX * len(small) / len(image) / nuclei.diameter)
        if (edge_width(stain, nuclei.ids, nuclei.diameter) or 0) > widest:
            return _split_again(nuclei, stain, network)
    return nuclei


def working_shape(shape: tuple[int, ...], diameter: float) -> tuple[int, ...]:
    """Of an image whose usual nucleus is `diameter` pixels across, at the working scale."""
    scale = min(WORKING_DIAMETER / diameter, MAX_ENLARGEMENT, (MAX_WORKING_PIXELS / np.prod(shape)) ** 0.5)
    return tuple(max(2, round(side * scale)) for side in shape)


def usual_diameter(ids: Array) -> float:
    """In pixels: that of the nucleus which holds the median of all nuclei's pixels."""
    return _diameter(np.bincount(ids.ravel())[1:])


def _outline(image: NDArray[np.float32], network: Network, stained: bool) -> Nuclei:
    planes = network_input(image)
    inside, core, _ = _maps(planes, network)
    ids, areas = separate(inside, core, _brightness(planes) if stained else np.ones_like(core))
    certainty = float(np.minimum(inside[ids > 0], SURE).mean()) if len(areas) else None
    return Nuclei(ids, inside, len(areas), _diameter(areas), certainty)


def _split_again(blurred: Nuclei, stain: Array, network: Network) -> Nuclei:
    """Deconvolved, neighbours come apart. The certainty stays that of the field as it was taken."""
    inside, core, _ = _maps(network_input(deconvolved(stain, blurred.diameter)), network)
    inside = np.maximum(inside, blurred.inside)
    ids, areas = separate(inside, core, np.maximum(stain, 0))
    return Nuclei(ids, inside, len(areas), _diameter(areas), blurred.certainty)


def _diameter(areas: Array) -> float:
    return 2 * (usual(areas, areas) / np.pi) ** 0.5 if areas.any() else WORKING_DIAMETER


def network_input(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """Brightness, its logarithm and its local contrast, in which dim nuclei still stand out from haze."""
    smooth = cv2.blur(image, (3, 3))
    low, high = np.percentile(smooth[::2, ::2], [1, 99.7])
    span = max(high - low, 0.25 * (float(smooth.max()) - low), 1e-12)
    level = np.clip((image - np.float32(low)) / np.float32(span), -0.01, 2)
    logarithm = np.log(level + np.float32(0.03)) * np.float32(0.7) + 1.2
    detail = logarithm - _surroundings(logarithm)
    return np.stack([2 * level - 0.5, logarithm, 0.5 * detail / (_surroundings(np.abs(detail)) + 0.02)])


def _brightness(planes: Array) -> Array:
    return np.asarray(np.maximum(planes[0] + 0.5, 0))


def _surroundings(image: Array) -> Array:
    return cv2.blur(cv2.blur(image, (29, 29)), (29, 29))


def _scaled(image: Array, scale: float) -> NDArray[np.float32]:
    return resized(image, tuple(max(2, round(side * scale)) for side in image.shape))


def _maps(planes: Array, network: Network) -> Array:
    height, width = planes.shape[1:]
    if height * width <= (TILE_PX + 2 * HALO_PX) ** 2:
        padded = np.pad(planes, ((0, 0), (0, -height % STRIDE), (0, -width % STRIDE)), "symmetric")
        return network(padded[None])[0][0, :, :height, :width]
    maps = np.empty((3, height, width), np.float32)
    for core, window in plan_tiles((width, height), TILE_PX, HALO_PX, STRIDE):
        left, top = max(window.x, 0), max(window.y, 0)
        part = _maps(planes[:, top : window.y + window.height, left : window.x + window.width], network)
        maps[:, *core.within(Box(0, 0, width, height))] = part[:, *core.within(Box(left, top, 0, 0))]
    return maps


def _choose_scale(image: Array, network: Network) -> float:
    """Look at the whole image first, since from close up a nucleus's specks can pass for nuclei."""
    first = scale = min(1.0, FIRST_LOOK_PX / max(image.shape))
    overview = _scaled(image, scale)
    for _ in range(5):
        view = overview if scale == first else _scaled(_busiest(image, overview, PROBE_PX / scale), scale)
        inside, _, size = _maps(network_input(view), network)
        found = inside > 0
        if np.count_nonzero(found) < 8:
            if scale >= 1:
                break
            scale = min(1.0, 3 * scale)
            continue
        excess = float(np.median(size[found]))
        scale = min(scale / 2**excess, MAX_ENLARGEMENT)
        if abs(excess) < 0.8 or scale == MAX_ENLARGEMENT:
            break
    return scale


def _busiest(image: Array, overview: Array, side: float) -> Array:
    """The window of the image with the most contrast."""
    shrink = overview.shape[0] / image.shape[0]
    contrast = np.sqrt(np.abs(overview - cv2.blur(overview, (15, 15))))
    busy = cv2.GaussianBlur(contrast, (0, 0), min(max(side * shrink / 4, 1), 16))
    middle = np.unravel_index(busy.argmax(), busy.shape)
    top, left = (
        int(np.clip((at + 0.5) / shrink - side / 2, 0, max(length - side, 0)))
        for at, length in zip(middle, image.shape, strict=True)
    )
    return image[top : top + int(side), left : left + int(side)]
