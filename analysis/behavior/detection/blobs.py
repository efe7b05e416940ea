"""Segmentation: connected patches that differ from the background, and have an edge as a body does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.behavior.detection.lighting import local_gain
from analysis.core.arrays import Floats, Integers, Singles
from analysis.io.video.frames import Frame

OUTSIDE = 255  # the limit where nothing is looked for
EDGE = 0.3  # of the animals' contrast, at which they are outlined
CORE = 0.5  # and which each must reach somewhere, as a shadow or a ripple does not
LEAST_AREA = 6.0  # px²
X, Y, AREA, LENGTH, WIDTH, STRENGTH = range(6)  # the columns of `Blobs.table`
SHAPE = slice(AREA, None)  # those by which two blobs are alike or not

_MOST_COVERED = 0.3  # past this, it is the whole picture that has changed
_TILE = 16  # px
_LEAST_EDGE = 0.2  # of a blob's contrast, across its outline; a soft shadow has less, and a ghost none
_ENCLOSED = 0.75  # of its outline, which a body has even when it leans on a wall
_THINNEST_BODY = 20  # lengths in widths, as a straight nematode has
_EDGE_REACHES = 200  # in the picture's shorter side; each is 2 px at least
_TRUNK_LIMIT, _TRUNK_OF_PEAK = 1.5, 0.55  # a trunk is outlined at the lower of these, above most shadows
_THINNEST = 0.4  # of a trunk's greatest thickness; what is thinner is a tail, a leg or a wing
_LONGEST_WAIST = 0.6  # of its width
_LEAST_PIECE = 0.3  # of the largest piece of a blob's trunk

Pixels = NDArray[np.int32]


@dataclass(frozen=True)
class Blobs:
    pixels: Pixels  # (x, y), one blob after another
    bounds: Integers
    strengths: Floats  # each one's contrast, as a multiple of the limit

    def __len__(self) -> int:
        return len(self.strengths)

    def pixels_of(self, blob: int) -> Pixels:
        return self.pixels[self.bounds[blob] : self.bounds[blob + 1]]

    def table(self) -> Floats:
        """A row for each, in pixels."""
        return np.column_stack([_shapes(self.pixels, self.bounds), self.strengths])


@dataclass(frozen=True)
class Segmenter:
    bright: bool  # the animals are lighter than the floor
    background: Frame
    limits: Frame  # the least difference from it that is part of an animal
    core: float  # the multiple of its limit that a blob must reach somewhere
    min_area: float
    trunks: bool = False  # leave out tails, legs and the shadows that touch a body
    linking: float = 1.0  # the multiple of the limit down to which a trunk's limbs stay joined to it
    stride: int = 1  # px between the places that are searched first; under the animals' width

    @cached_property
    def difference(self) -> Frame:
        """From the background, in the latest frame. It is only kept up around the blobs."""
        return np.zeros_like(self.background)

    @cached_property
    def _scratch(self) -> tuple[Frame, Pixels]:
        most = int(_MOST_COVERED * self.background.size)
        return np.zeros_like(self.background), np.empty((most, 2), np.int32)

    def blobs(self, frame: Frame) -> Blobs:
        (mask, seeds), difference, limits = self._scratch, self.difference, self.limits
        gain, sign = local_gain(frame, self.background), 1 if self.bright else -1
        linking = self.linking if self.trunks else 1.0
        count = _subtract(
            frame, self.background, limits, gain, sign, self.stride, linking, difference, mask, seeds
        )
        found = _components(mask, seeds[:count], self.min_area)
        found = _with_edges(*found, frame, difference, limits, sign, self.core)
        if self.trunks:
            found = _trunks(*found, difference, limits, mask, self.min_area)
        return Blobs(*found, _strengths(*found, frame, difference, limits, sign))


@njit(cache=True, nogil=True)
def _subtract(
    frame: Frame,
    background: Frame,
    limits: Frame,
    gain: Singles,
    sign: int,
    stride: int,
    linking: float,
    difference: Frame,
    mask: Frame,
    seeds: Pixels,
) -> int:
    """Fill in `difference` and `mask` near any change, and count the masked pixels, which go into `seeds`."""
    height, width = frame.shape
    rows, columns = (height - 1) // _TILE + 1, (width - 1) // _TILE + 1
    gains, wanted = np.empty((rows, columns), np.float32), np.zeros((rows + 2, columns + 2), np.bool_)
    for row in range(rows):
        for column in range(columns):
            gains[row, column] = gain[
                int((row + 0.5) * len(gain) / rows), int((column + 0.5) * gain.shape[1] / columns)
            ]
    for y in range(0, height, stride):
        for x in range(0, width, stride):
            row, column = y // _TILE, x // _TILE
            if sign * (gains[row, column] * frame[y, x] - background[y, x]) > limits[y, x]:
                for near in range(9):
                    wanted[row + near // 3, column + near % 3] = True
    count = 0
    for row in range(rows):
        for column in range(columns):
            for y in range(row * _TILE, min((row + 1) * _TILE, height) * wanted[row + 1, column + 1]):
                for x in range(column * _TILE, min((column + 1) * _TILE, width)):
                    change = sign * (gains[row, column] * frame[y, x] - background[y, x])
                    difference[y, x] = int(min(max(change, 0), 255))
                    if difference[y, x] > linking * limits[y, x] and limits[y, x] < OUTSIDE:
                        if count == len(seeds):
                            mask[:] = 0
                            return 0
                        mask[y, x], seeds[count, 0], seeds[count, 1] = 1, x, y
                        count += 1
    return count


@njit(cache=True, nogil=True)
def _components(mask: Frame, seeds: Pixels, min_area: float) -> tuple[Pixels, Integers]:
    """Of a mask whose pixels are all among `seeds`. It is left empty."""
    pixels, bounds = np.empty_like(seeds), np.zeros(len(seeds) + 1, np.int64)
    height, width = mask.shape
    count = 0
    for seed in range(len(seeds)):
        x, y = seeds[seed, 0], seeds[seed, 1]
        if not mask[y, x]:
            continue
        start = bounds[count]
        pixels[start, 0], pixels[start, 1], mask[y, x] = x, y, 0
        done, end = start, start + 1
        while done < end:
            x, y = pixels[done, 0], pixels[done, 1]
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    if mask[row, column]:
                        pixels[end, 0], pixels[end, 1], mask[row, column] = column, row, 0
                        end += 1
            done += 1
        if end - start >= min_area:
            count += 1
            bounds[count] = end
    return pixels[: bounds[count]], bounds[: count + 1]


@njit(cache=True, nogil=True)
def _peak(pixels: Pixels, difference: Frame) -> int:
    peak = 0
    for n in range(len(pixels)):
        peak = max(peak, difference[pixels[n, 1], pixels[n, 0]])
    return peak


@njit(cache=True, nogil=True)
def _append(pixels: Pixels, bounds: Integers, count: int, blob: Pixels) -> int:
    for n in range(len(blob)):
        pixels[bounds[count] + n, 0], pixels[bounds[count] + n, 1] = blob[n, 0], blob[n, 1]
    bounds[count + 1] = bounds[count] + len(blob)
    return count + 1


@njit(cache=True, nogil=True)
def _with_edges(
    pixels: Pixels, bounds: Integers, frame: Frame, difference: Frame, limits: Frame, sign: int, core: float
) -> tuple[Pixels, Integers]:
    """The blobs that reach `core`, and have a sharp outline."""
    kept, kept_bounds, count = np.empty_like(pixels), np.zeros_like(bounds), 0
    for blob in range(len(bounds) - 1):
        own, has_core = pixels[bounds[blob] : bounds[blob + 1]], False
        for n in range(len(own)):
            has_core |= difference[own[n, 1], own[n, 0]] >= core * limits[own[n, 1], own[n, 0]]
        if has_core and _outline(own, frame, difference, sign)[0] >= _LEAST_EDGE:
            count = _append(kept, kept_bounds, count, own)
    return kept[: kept_bounds[count]], kept_bounds[: count + 1]


@njit(cache=True, nogil=True)
def _outline(pixels: Pixels, frame: Frame, difference: Frame, sign: int) -> tuple[float, float]:
    """By what fraction of a blob's peak the frame itself changes across its outline at half that peak, and
    the fraction of that outline at which it changes much at all.
    """
    (height, width), peak = frame.shape, _peak(pixels, difference)
    reach, drops, edges, places = max(2, min(height, width) // _EDGE_REACHES), 0.0, 0, 0
    for n in range(len(pixels)):
        x, y = pixels[n, 0], pixels[n, 1]
        if 2 * difference[y, x] < peak or not (reach <= x < width - reach and reach <= y < height - reach):
            continue
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            if 2 * difference[y + dy, x + dx] < peak:
                outer, here = float(frame[y + reach * dy, x + reach * dx]), float(frame[y, x])
                inner = float(frame[y - (reach - 1) * dy, x - (reach - 1) * dx])
                drop = max(sign * (inner - outer), sign * (here - outer)) / peak
                drops, edges, places = drops + drop, edges + (drop > _LEAST_EDGE / 2), places + 1
    return (drops / places, edges / places) if places else (0.0, 0.0)


@njit(cache=True, nogil=True)
def _trunks(
    pixels: Pixels, bounds: Integers, difference: Frame, limits: Frame, mask: Frame, min_area: float
) -> tuple[Pixels, Integers]:
    """Each blob after a morphological opening by a disc that suits its own thickness."""
    kept, kept_bounds, count = np.empty_like(pixels), np.zeros(len(pixels) + 1, np.int64), 0
    for blob in range(len(bounds) - 1):
        own = pixels[bounds[blob] : bounds[blob + 1]]
        left, top, peak = own[:, 0].min() - 1, own[:, 1].min() - 1, _peak(own, difference)
        depths = np.zeros((own[:, 1].max() - top + 2, own[:, 0].max() - left + 2), np.float32)
        levels = np.zeros(depths.shape, np.uint8)
        for n in range(len(own)):
            x, y = own[n, 0], own[n, 1]
            is_solid = difference[y, x] >= min(_TRUNK_LIMIT * limits[y, x], _TRUNK_OF_PEAK * peak)
            levels[y - top, x - left] = 2 if is_solid else difference[y, x] > limits[y, x]
        _fill_between_solid(levels, depths)
        radius = _THINNEST * _distance_transform(depths)
        from_core = np.full_like(depths, np.inf)
        for n in range(len(own)):
            if depths[own[n, 1] - top, own[n, 0] - left] > radius:
                from_core[own[n, 1] - top, own[n, 0] - left] = 0
        _distance_transform(from_core)
        for n in range(len(own)):
            x, y = own[n, 0], own[n, 1]
            mask[y, x] = levels[y - top, x - left] > 0 and from_core[y - top, x - left] <= radius + 1
        pieces, ends = _components(mask, own, LEAST_AREA)
        count = _append_bodies(kept, kept_bounds, count, pieces, ends, min_area)
    return kept[: kept_bounds[count]], kept_bounds[: count + 1]


@njit(cache=True, nogil=True)
def _append_bodies(
    kept: Pixels, bounds: Integers, count: int, pieces: Pixels, ends: Integers, min_area: float
) -> int:
    """The largest piece with those at its waist, as one blob; then any other that is large enough."""
    shapes, largest = _shapes(pieces, ends), 0
    for piece in range(len(shapes)):
        largest = piece if shapes[piece, AREA] > shapes[largest, AREA] else largest
    joined, start = np.zeros(len(shapes), np.bool_), bounds[count]
    for piece in range(len(shapes)):
        own, is_large = (
            pieces[ends[piece] : ends[piece + 1]],
            shapes[piece, AREA] > _LEAST_PIECE * shapes[largest, AREA],
        )
        main, waist = pieces[ends[largest] : ends[largest + 1]], _LONGEST_WAIST * shapes[largest, WIDTH]
        if piece == largest or (is_large and _are_near(own, main, waist)):
            joined[piece] = True
            _append(kept, bounds, count, own)
            bounds[count] = bounds[count + 1]
    body, bounds[count + 1], bounds[count] = bounds[count] - start, bounds[count], start
    count += body >= min_area
    for piece in range(len(shapes)):
        if not joined[piece] and shapes[piece, AREA] >= max(_LEAST_PIECE * body, min_area):
            count = _append(kept, bounds, count, pieces[ends[piece] : ends[piece + 1]])
    return count


@njit(cache=True, nogil=True)
def _are_near(first: Pixels, second: Pixels, reach: float) -> bool:
    stride = 1 + len(second) // 500
    for a in range(0, len(first), stride):
        for b in range(0, len(second), stride):
            if (first[a, 0] - second[b, 0]) ** 2 + (first[a, 1] - second[b, 1]) ** 2 <= reach**2:
                return True
    return False


@njit(cache=True, nogil=True)
def _fill_between_solid(levels: Frame, filled: Singles) -> None:
    """Set to infinity the solid pixels (2), and the pale ones (1) between two in a row or a column.

    A body's pale patches are kept by this, and a shadow at its side is not.
    """
    height, width = levels.shape
    above = np.full(width, -1)
    for y in range(height):
        before = -1
        for x in range(width):
            if levels[y, x] == 2:
                for column in range(before if before >= 0 else x, x + 1):
                    filled[y, column] = np.inf
                for row in range(above[x] if above[x] >= 0 else y, y):
                    filled[row, x] = np.inf
                before, above[x] = x, y
            elif levels[y, x] == 0:
                before, above[x] = -1, -1


@njit(cache=True, nogil=True)
def _distance_transform(values: Singles) -> float:
    """Turn all but the border into chamfer distances from the zeros, and give the greatest."""
    height, width = values.shape
    greatest = 0.0
    for step in (1, -1):
        for y in range(1, height - 1) if step > 0 else range(height - 2, 0, -1):
            for x in range(1, width - 1) if step > 0 else range(width - 2, 0, -1):
                if values[y, x]:
                    straight = min(values[y - step, x], values[y, x - step]) + 1
                    slanted = min(values[y - step, x - 1], values[y - step, x + 1]) + 1.4
                    values[y, x] = min(values[y, x], straight, slanted)
                    greatest = max(greatest, values[y, x]) if step < 0 else 0.0
    return greatest


@njit(cache=True, nogil=True)
def _strengths(
    pixels: Pixels, bounds: Integers, frame: Frame, difference: Frame, limits: Frame, sign: int
) -> Floats:
    """The mean over the pixels above half of each blob's peak.

    It is lowered where the outline is open on one side, as that of a wall which has shifted is, and
    where it is thinner than any body, as a wire that sways is.
    """
    strengths = np.zeros(len(bounds) - 1)
    for blob in range(len(strengths)):
        own = pixels[bounds[blob] : bounds[blob + 1]]
        peak, count = _peak(own, difference), 0
        for n in range(len(own)):
            x, y = own[n, 0], own[n, 1]
            if 2 * difference[y, x] >= peak:
                strengths[blob], count = strengths[blob] + difference[y, x] / max(limits[y, x], 1), count + 1
        enclosed = max(_outline(own, frame, difference, sign)[1], 0.3)
        strengths[blob] *= min(enclosed / _ENCLOSED, 1.0) ** 2 / count
        along, across = moments(own, np.ones(len(own)))[3:]
        strengths[blob] *= min(_THINNEST_BODY * across / along, 1.0) ** 2
    return strengths


@njit(cache=True, nogil=True)
def _shapes(pixels: Pixels, bounds: Integers) -> Floats:
    shapes = np.zeros((len(bounds) - 1, STRENGTH))
    for blob in range(len(shapes)):
        own, row = pixels[bounds[blob] : bounds[blob + 1]], shapes[blob]
        x, y, angle, _, across = moments(own, np.ones(len(own)))
        low = high = 0.0
        for n in range(len(own)):
            along = (own[n, 0] - x) * np.cos(angle) + (own[n, 1] - y) * np.sin(angle)
            low, high = min(low, along), max(high, along)
        row[X], row[Y], row[AREA], row[LENGTH], row[WIDTH] = x, y, len(own), high - low + 1, 4 * across
    return shapes


@njit(cache=True, nogil=True)
def moments(pixels: Pixels, weights: Floats) -> tuple[float, float, float, float, float]:
    """The centre, the long axis's angle, and the standard deviations along it and across."""
    total = sx = sy = xx = xy = yy = 1e-9
    for n in range(len(pixels)):
        x, y, w = pixels[n, 0] - pixels[0, 0], pixels[n, 1] - pixels[0, 1], weights[n]
        total, sx, sy = total + w, sx + w * x, sy + w * y
        xx, xy, yy = xx + w * x * x, xy + w * x * y, yy + w * y * y
    sx, sy = sx / total, sy / total
    xx, xy, yy = xx / total - sx**2, xy / total - sx * sy, yy / total - sy**2
    mean, excess = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    along, across = np.sqrt(mean + excess), np.sqrt(max(mean - excess, 1 / 12))
    return pixels[0, 0] + sx, pixels[0, 1] + sy, np.arctan2(2 * xy, xx - yy) / 2, along, across
