"""Finding nuclei at any magnification.

One network gives three maps: the logits of lying in a nucleus and in its core, and log2 of the nuclei's
diameter over WORKING_DIAMETER. The third says how to scale the image for the first two.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.learn.inference import Network
from analysis.localization.inputs.planes import Array
from analysis.vision.regions import grow, resized, resized_ids
from analysis.vision.tiling import Box, plan_tiles

WORKING_DIAMETER = 24.0
STRIDE = 16
TILE_PX, HALO_PX = 768, 64
FIRST_LOOK_PX, PROBE_PX = 192, 256
MAX_ENLARGEMENT = 5.0
MAX_WORKING_PIXELS = 48_000_000
WELL_SCALED = 19, 32  # nuclei that come out smaller or larger than this are outlined again
# These were set on fields that the network trained on, sharp and blurred.
CORE_LEVEL = -1.2  # at 0, lobed nuclei fall apart
LEAST_CERTAINTY, CERTAINTY_SHARE = 0.5, 0.6  # a nucleus's mean logit, and that over a usual nucleus's
SURE = 4  # a higher logit adds nothing to that
SMALLEST_SEED_PX, SMALLEST_PX = 6, 12
SMALLEST_SHARE = 0.06  # of the usual area: anything less is debris, or a sliver at the border
DIMMEST_SHARE = 0.2  # of a bright nucleus: anything less is stain in the cytoplasm, or out of focus


@dataclass(frozen=True)
class Nuclei:
    """At the working scale, where a usual nucleus is about WORKING_DIAMETER across."""

    ids: NDArray[np.int32]  # from 1, in reading order
    inside: NDArray[np.float32]  # positive in a nucleus
    count: int
    diameter: float

    @property
    def certainty(self) -> float | None:
        return float(np.minimum(self.inside[self.ids > 0], SURE).mean()) if self.count else None

    def mask(self, shape: tuple[int, ...]) -> NDArray[np.int32]:
        return resized_ids(self.ids, self.inside, shape)


def find_nuclei(
    image: Array, network: Network, diameter: float | None = None, stained: bool = True
) -> Nuclei:
    """`diameter`, in the image's pixels, is estimated unless it is given. A stain makes nuclei bright."""
    shape = working_shape(image.shape, diameter or WORKING_DIAMETER / _choose_scale(image, network))
    nuclei = _outline(resized(image, shape), network, stained)
    # The network's estimate of the size leans towards no change, most of all under blur.
    if stained and not diameter and not WELL_SCALED[0] < nuclei.diameter < WELL_SCALED[1]:
        better = working_shape(image.shape, nuclei.diameter * len(image) / shape[0])
        nuclei = nuclei if better == shape else _outline(resized(image, better), network, stained)
    return nuclei


def working_shape(shape: tuple[int, ...], diameter: float) -> tuple[int, ...]:
    """Of an image whose usual nucleus is `diameter` pixels across, at the working scale."""
    scale = min(WORKING_DIAMETER / diameter, MAX_ENLARGEMENT, (MAX_WORKING_PIXELS / np.prod(shape)) ** 0.5)
    return tuple(max(2, round(side * scale)) for side in shape)


def usual_diameter(ids: Array) -> float:
    """In pixels: that of the nucleus which holds the median of all nuclei's pixels."""
    if not ids.any():
        return WORKING_DIAMETER
    return 2 * float(np.sqrt(np.median(np.bincount(ids.ravel())[ids[ids > 0]]) / np.pi))


def _outline(image: NDArray[np.float32], network: Network, stained: bool) -> Nuclei:
    planes = network_input(image)
    inside, core, _ = _maps(planes, network)
    return _separate(inside, core, _brightness(planes) if stained else np.ones_like(core))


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


def _separate(inside: Array, core: Array, brightness: Array) -> Nuclei:
    covered = inside > 0
    count, seeds, stats, _ = cv2.connectedComponentsWithStats(
        (covered & (core > CORE_LEVEL)).view(np.uint8), connectivity=4
    )
    seeds[(stats[:, cv2.CC_STAT_AREA] < SMALLEST_SEED_PX)[np.asarray(seeds)]] = 0
    ids = grow(seeds, np.where(covered, 1 + np.clip(-core, 0, 4), np.float32(np.inf)))
    # What the border cuts may show no core.
    extra, coreless = cv2.connectedComponents((covered & (ids == 0)).view(np.uint8))
    ids[coreless > 0] = coreless[coreless > 0] + count
    owners = ids[covered]
    areas = np.bincount(owners, minlength=count + extra)
    certainty = np.bincount(owners, np.minimum(inside[covered], SURE), len(areas)) / np.maximum(areas, 1)
    levels = np.bincount(owners, brightness[covered], len(areas)) / np.maximum(areas, 1)
    kept = (areas >= SMALLEST_PX) & (certainty > LEAST_CERTAINTY)
    if kept.any():
        kept &= certainty > CERTAINTY_SHARE * np.median(np.repeat(certainty[kept], areas[kept]))
        kept &= levels >= DIMMEST_SHARE * np.quantile(levels[kept], 0.7, method="higher")
    usual = (
        float(np.median(np.repeat(areas[kept], areas[kept])))
        if kept.any()
        else np.pi * WORKING_DIAMETER**2 / 4
    )
    kept &= areas >= SMALLEST_SHARE * usual
    present, first_pixel = np.unique(owners, return_index=True)
    order = present[np.argsort(first_pixel)]
    numbers = np.zeros(len(areas), np.int32)
    numbers[order[kept[order]]] = np.arange(1, np.count_nonzero(kept) + 1)
    return Nuclei(numbers[ids], inside, int(np.count_nonzero(kept)), 2 * (usual / np.pi) ** 0.5)
