"""The protein's texture in one region of a crop: its nucleus, or its cytoplasm."""

import cv2
import numpy as np
from numba import njit

from analysis.core.arrays import Array
from analysis.localization.features.crops import ER, NUCLEUS, PROTEIN, REGIONS, TUBULES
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
_REACH = 2.4  # of a blur, in its σ
_MARGIN = round(_REACH * max(SIGMAS))
_NO_REGION = tuple(0.0 for _ in names_of(Region))
_QUANTILES = np.array([int(name[1:]) / 100 for name in Quantiles._fields])


def describe_region(light: Array, place: Array, region: Array) -> Region:
    """`light` is (rows, columns, stains), and `place` the distance from the nucleus's outline."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    if min(width, height) < 3:
        return _NO_REGION  # type: ignore[return-value]
    box = np.s_[top : top + height, left : left + width]
    found: Region = _region(light[box].copy(), region[box].copy(), place[box].copy())
    return found


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _region(light: Array, region: Array, place: Array) -> Region:
    """Each blur is divided by that of the region itself, so light from outside plays no part."""
    height, width = region.shape
    ys, xs = np.nonzero(region)
    # Rows lie end to end with zeros round them, so that each pass of a blur is one loop.
    stride = width + _MARGIN
    at = ((ys + _MARGIN) * stride + xs).astype(np.uint32)
    size = (height + 2 * _MARGIN) * stride
    own, weight = np.zeros((REGIONS, size), np.float32), np.zeros(size, np.float32)
    for i in range(len(at)):
        weight[at[i]] = 1
        for stain in range(REGIONS):
            own[stain, at[i]] = light[ys[i], xs[i], stain]
    weights, blurred = [], []
    for sigma in SIGMAS:
        weights.append(_blur(weight, sigma, stride))
        blurred.append(_over(_blur(own[PROTEIN], sigma, stride), weights[-1]))
    raw, fine = _taken(own[PROTEIN], at), _taken(blurred[0], at)
    medium, coarse = _taken(blurred[1], at), _taken(blurred[2], at)
    mean, grain = _mean(raw) + TINY, raw - medium
    matches, in_dna_holes = np.zeros((REGIONS, 2)), 0.0
    for stain in range(NUCLEUS, REGIONS):
        if _mean(own[stain]) > 0:
            smooth = _taken(_over(_blur(own[stain], SIGMAS[1], stride), weights[1]), at)
            detail = _taken(own[stain], at) - smooth
            matches[stain, 0], matches[stain, 1] = _correlation(medium, smooth), _correlation(grain, detail)
            if stain == NUCLEUS:
                in_holes = fine[smooth < DNA_HOLE * _mean(smooth)]
                in_dna_holes = np.log((_mean(in_holes) + TINY) / mean) if len(in_holes) else 0.0
    return Region(
        mean=np.log(mean),
        level=_quantiles(fine, mean),
        band0=_moments(raw - fine, mean),
        band1=_moments(fine - medium, mean),
        band2=_moments(medium - coarse, mean),
        band3=_moments(coarse, mean),
        dna=Match(matches[NUCLEUS, 0], matches[NUCLEUS, 1]),
        tubules=Match(matches[TUBULES, 0], matches[TUBULES, 1]),
        er=Match(matches[ER, 0], matches[ER, 1]),
        fine=_shapes(_image(blurred[0], stride), ys, xs),
        coarse=_shapes(_image(blurred[1], stride), ys, xs),
        peaks=_peaks(_image(blurred[0] - blurred[2], stride), ys, xs, place, mean),
        bright=_bright(medium, ys, xs, place),
        in_dna_holes=in_dna_holes,
    )


@njit(cache=True, nogil=True, fastmath=True)
def _blur(flat: Array, sigma: float, stride: int) -> Array:
    """Gaussian. On so small an image, calling OpenCV takes longer than this."""
    reach, start = round(_REACH * sigma), _MARGIN * stride
    kernel = np.exp(-0.5 * (np.arange(reach + 1) / sigma) ** 2)
    kernel = (kernel / (2 * kernel.sum() - 1)).astype(np.float32)
    kernel[0] /= 2  # the middle is added as its own mirror image
    for step in (stride, 1):
        blurred = np.zeros_like(flat)
        total = blurred[start:-start]
        for tap in range(reach + 1):
            before, after, factor = flat[start - tap * step :], flat[start + tap * step :], kernel[tap]
            for at in range(len(total)):
                total[at] += factor * (before[at] + after[at])
        flat = blurred
    return flat


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _over(blurred: Array, weight: Array) -> Array:
    for at in range(len(blurred)):
        blurred[at] /= max(weight[at], np.float32(1e-3))
    return blurred


@njit(cache=True, nogil=True)
def _image(flat: Array, stride: int) -> Array:
    return flat.reshape(-1, stride)[_MARGIN:-_MARGIN, :-_MARGIN]


@njit(cache=True, nogil=True)
def _taken(flat: Array, at: Array) -> Array:
    """This and `_mean` are several times quicker than numba's own."""
    values = np.empty(len(at), np.float32)
    for index in range(len(at)):
        values[index] = flat[at[index]]
    return values


@njit(cache=True, nogil=True, fastmath=True)
def _mean(values: Array) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total / len(values)


@njit(cache=True, nogil=True, error_model="numpy")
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
    middle, second, third, fourth = _mean(values), 1e-8, 0.0, 0.0
    top = np.float32(middle)
    for index in range(len(values)):
        off, top = values[index] - middle, max(top, values[index])
        second += off * off
        third += off * off * off
        fourth += off * off * off * off
    spread = np.sqrt(second / len(values))
    return Moments(
        spread=np.log(spread / mean + 0.005),
        skew=np.arcsinh(third / len(values) / spread**3),
        tails=np.log(fourth / len(values) / spread**4 + 1),
        top=np.log((top - middle) / mean + TINY),
    )


@njit(cache=True, nogil=True, fastmath=True)
def _correlation(first: Array, second: Array) -> float:
    first_mean, second_mean, both, firsts, seconds = _mean(first), _mean(second), 0.0, 1e-6, 1e-6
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
        # Few pixels pass this, so few have all their neighbours read.
        is_peak = (value > 0) & (value >= band[y, max(x - 1, 0)]) & (value >= band[y, min(x + 1, width - 1)])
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


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _bright(values: Array, ys: Array, xs: Array, place: Array) -> Bright:
    """Where the brightest parts lie: to one side, close together, and how far from the nucleus."""
    mean, middle_y, middle_x = _mean(values), _mean(ys), _mean(xs)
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
