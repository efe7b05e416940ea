"""The protein's texture in one region of a crop: its nucleus, or its cytoplasm."""

import cv2
import numpy as np
from numba import njit

from analysis.core.arrays import Array
from analysis.localization.features.crops import PROTEIN, REGIONS
from analysis.localization.features.pattern_names import (
    Bright,
    Match,
    Moments,
    Peaks,
    Quantiles,
    Region,
    Shapes,
    names_of,
)

SIGMAS = (0.8, 1.6, 3.2)  # in a crop's pixels
DNA_HOLE = 0.8  # of the DNA's mean in the region
TINY = 0.02  # of the cell's mean, so that ratios of darkness stay near 1
_NO_REGION = tuple(0.0 for _ in names_of(Region))
_QUANTILES = np.array([int(name[1:]) / 100 for name in Quantiles._fields])


def describe_region(light: Array, place: Array, region: Array) -> Region:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    if min(width, height) < 3:
        return _NO_REGION  # type: ignore[return-value]
    box = np.s_[top : top + height, left : left + width]
    found: Region = _region(*_blurred(light[box].copy(), region[box].copy()), place[box].copy())
    return found


@njit(cache=True, nogil=True)
def _blurred(light: Array, region: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The arguments of `_region`, in which light from outside the region plays no part."""
    own, weight = np.zeros((REGIONS, *region.shape), np.float32), region.astype(np.float32)
    for y in range(len(region)):
        for x in range(region.shape[1]):
            if region[y, x]:
                for stain in range(REGIONS):
                    own[stain, y, x] = light[y, x, stain]
    blurred, soft = np.empty((len(SIGMAS), *region.shape), np.float32), np.zeros_like(own)
    weights = [_blur(weight, sigma) for sigma in SIGMAS]
    for scale in range(len(SIGMAS)):
        blurred[scale] = _blur(own[PROTEIN], SIGMAS[scale]) / np.maximum(weights[scale], np.float32(1e-3))
    for stain in range(1, REGIONS):
        if own[stain].any():
            soft[stain] = _blur(own[stain], SIGMAS[1])
    return own, blurred, soft, weights[1], weight


@njit(cache=True, nogil=True, fastmath=True)
def _blur(image: Array, sigma: float) -> Array:
    """Gaussian, with zeros beyond the edge. On so small an image, calling OpenCV takes longer than this."""
    reach, (height, width) = round(2.4 * sigma), image.shape
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    kernel = (kernel / kernel.sum()).astype(np.float32)
    stride = width + reach  # rows lie end to end, with zeros between them, so that each pass is one loop
    flat = np.zeros((height + 2 * reach + 1) * stride, np.float32)
    start, length = reach * stride, height * stride
    for y in range(height):
        for x in range(width):
            flat[start + y * stride + x] = image[y, x]
    for step in (1, stride):
        total = np.zeros(length, np.float32)
        for tap in range(len(kernel)):
            moved, factor = flat[start + (tap - reach) * step :], kernel[tap]
            for at in range(length):
                total[at] += factor * moved[at]
        for at in range(length):
            flat[start + at] = total[at]
    return flat[start : start + length].reshape(height, stride)[:, :width].copy()


@njit(cache=True, nogil=True, fastmath=True)
def _region(light: Array, blurred: Array, soft: Array, weight: Array, region: Array, place: Array) -> Region:
    """Planes come first. `blurred` is the protein at each of SIGMAS; `soft` / `weight`, the rest at one."""
    ys, xs = np.nonzero(region)
    levels = np.empty((1 + len(SIGMAS), len(ys)), np.float32)
    smooth, detail = np.empty((3, len(ys)), np.float32), np.empty((3, len(ys)), np.float32)
    for i in range(len(ys)):
        y, x = ys[i], xs[i]
        levels[0, i] = light[PROTEIN, y, x]
        for scale in range(len(SIGMAS)):
            levels[scale + 1, i] = blurred[scale, y, x]
        for stain in range(3):
            smooth[stain, i] = soft[stain + 1, y, x] / weight[y, x]
            detail[stain, i] = light[stain + 1, y, x] - smooth[stain, i]
    raw, fine, medium, coarse = levels[0], levels[1], levels[2], levels[3]
    mean, grain = raw.mean() + TINY, raw - medium
    holes = smooth[0] < DNA_HOLE * smooth[0].mean()
    return Region(
        mean=np.log(mean),
        level=_quantiles(fine, mean),
        band0=_moments(raw - fine, mean),
        band1=_moments(fine - medium, mean),
        band2=_moments(medium - coarse, mean),
        band3=_moments(coarse, mean),
        dna=Match(_correlation(medium, smooth[0]), _correlation(grain, detail[0])),
        tubules=Match(_correlation(medium, smooth[1]), _correlation(grain, detail[1])),
        er=Match(_correlation(medium, smooth[2]), _correlation(grain, detail[2])),
        fine=_shapes(blurred[0], ys, xs),
        coarse=_shapes(blurred[1], ys, xs),
        peaks=_peaks(blurred[0] - blurred[2], ys, xs, place, mean),
        bright=_bright(medium, ys, xs, place),
        in_dna_holes=np.log((fine[holes].mean() + TINY) / mean) if holes.any() else 0.0,
    )


@njit(cache=True, nogil=True)
def _quantiles(values: Array, mean: float) -> Quantiles:
    """From a histogram of square roots, which is several times quicker than sorting."""
    top = values.max() + 1e-6
    counts = np.zeros(256)
    for value in values:
        counts[int(255 * np.sqrt(max(value, 0) / top))] += 1
    roots = (np.searchsorted(np.cumsum(counts), _QUANTILES * len(values)) + 0.5) / 255
    q5, q25, q50, q75, q95, q99 = np.log(top * roots**2 / mean + TINY)
    return Quantiles(q5, q25, q50, q75, q95, q99)


@njit(cache=True, nogil=True, fastmath=True)
def _moments(values: Array, mean: float) -> Moments:
    middle, second, third, fourth = values.mean(), 1e-8, 0.0, 0.0
    for value in values:
        off = value - middle
        second += off * off
        third += off * off * off
        fourth += off * off * off * off
    spread = np.sqrt(second / len(values))
    return Moments(
        spread=np.log(spread / mean + 0.005),
        skew=np.arcsinh(third / len(values) / spread**3),
        tails=np.log(fourth / len(values) / spread**4 + 1),
        top=np.log(max(values.max() - middle, 0) / mean + TINY),
    )


@njit(cache=True, nogil=True, fastmath=True)
def _correlation(first: Array, second: Array) -> float:
    first_mean, second_mean, both, firsts, seconds = first.mean(), second.mean(), 0.0, 1e-6, 1e-6
    for index in range(len(first)):
        a, b = first[index] - first_mean, second[index] - second_mean
        both, firsts, seconds = both + a * b, firsts + a * a, seconds + b * b
    return float(both / np.sqrt(firsts * seconds))


@njit(cache=True, nogil=True, fastmath=True)
def _shapes(image: Array, ys: Array, xs: Array) -> Shapes:
    """From the curvatures: how much is ridge or blob, and whether ridges agree nearby and all over."""
    height, width = image.shape
    patches = np.zeros((height // 8 + 1, width // 8 + 1, 3))
    ridges = blobs = total = 1e-9
    for index in range(len(ys)):
        y, x = ys[index], xs[index]
        if not (0 < y < height - 1 and 0 < x < width - 1):
            continue
        xx = image[y, x - 1] + image[y, x + 1] - 2 * image[y, x]
        yy = image[y - 1, x] + image[y + 1, x] - 2 * image[y, x]
        xy = (image[y - 1, x - 1] + image[y + 1, x + 1] - image[y - 1, x + 1] - image[y + 1, x - 1]) / 4
        along = (xx - yy) / 2
        unlike, bulge = np.sqrt(along * along + xy * xy), -(xx + yy) / 2
        total += bulge * bulge + unlike * unlike
        if bulge > 0:
            ridges += min(bulge, unlike) ** 2
            blobs += max(bulge - unlike, 0) ** 2
            patches[y // 8, x // 8, 0] += along * bulge
            patches[y // 8, x // 8, 1] += xy * bulge
            patches[y // 8, x // 8, 2] += unlike * bulge
    strength = patches[..., 2].sum() + 1e-9
    return Shapes(
        ridges=ridges / total,
        blobs=blobs / total,
        aligned=np.hypot(patches[..., 0], patches[..., 1]).sum() / strength,
        straight=np.hypot(patches[..., 0].sum(), patches[..., 1].sum()) / strength,
    )


@njit(cache=True, nogil=True)
def _peaks(band: Array, ys: Array, xs: Array, place: Array, mean: float) -> Peaks:
    height, width = band.shape
    heights, found, best, where = np.zeros(len(ys) + 21), 0, 0.0, 0.0
    for index in range(len(ys)):
        y, x = ys[index], xs[index]
        value = band[y, x]
        is_peak = value > 0
        for row in range(max(y - 1, 0), min(y + 2, height) if is_peak else 0):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                is_peak &= band[row, column] <= value
        if is_peak:
            heights[found], found = value / mean, found + 1
            if value > best:
                best, where = value, place[y, x]
    ranked = np.sort(heights[: max(found, 21)])[::-1]
    logs = np.log(ranked + TINY)
    return Peaks(
        rank1=logs[0],
        rank2=logs[1],
        rank4=logs[3],
        rank9=logs[8],
        rank21=logs[20],
        faint=np.log1p((ranked > 0.15).sum()),
        clear=np.log1p((ranked > 0.4).sum()),
        strong=np.log1p((ranked > 1).sum()),
        place=min(where, 3.0),
    )


@njit(cache=True, nogil=True, fastmath=True)
def _bright(values: Array, ys: Array, xs: Array, place: Array) -> Bright:
    """Where the brightest parts lie: to one side, close together, and how far from the nucleus."""
    mean, middle_y, middle_x = values.mean(), ys.mean(), xs.mean()
    mass = down = across = moment = depth = 0.0
    extent = squares = 1e-9
    for index in range(len(values)):
        y, x = ys[index] - middle_y, xs[index] - middle_x
        excess = max(values[index] - mean, 0) ** 2 + 1e-9
        mass, down, across = mass + excess, down + excess * y, across + excess * x
        moment, extent = moment + excess * (x * x + y * y), extent + (x * x + y * y) / len(values)
        depth, squares = depth + excess * place[ys[index], xs[index]], squares + excess * excess
    shift = (down * down + across * across) / (mass * mass)
    return Bright(
        lopsided=np.sqrt(shift / extent),
        spread=np.sqrt(max(moment / mass - shift, 0) / extent),
        place=min(depth / mass, 3.0),
        share=np.log(mass * mass / squares / len(values) + 1e-4),
    )
