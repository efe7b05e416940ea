"""What the lesion model sees: an axial patch of each sequence, simple measures of them, and the zone."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from analysis.io.volume import Array
from analysis.prostate.scan import Scan

PIXEL_MM = {"t2": 0.5, "adc": 2.0, "dwi": 2.0}
SIDE, CENTRE = 32, (15, 16)
IMAGE_SIDE = 16
ZONES = ("PZ", "TZ", "AS")
MEASURES = 7  # of each sequence
IMAGE_VALUES = len(PIXEL_MM) * IMAGE_SIDE**2

_OFFSETS = np.mgrid[:SIDE, :SIDE] - np.array(CENTRE)[:, None, None]
_RADIUS = np.hypot(*_OFFSETS)


def cut_patches(scan: Scan, positions: Array) -> Array:
    """(position, sequence, row, column), each from its sequence's nearest slice."""
    patches = np.empty((len(positions), len(PIXEL_MM), SIDE, SIDE), np.float32)
    for channel, (role, mm) in enumerate(PIXEL_MM.items()):
        volume = scan.sequences[role]
        spacing = volume.spacing[1:]
        for row, index in enumerate(volume.index(positions)):
            plane = volume.data[int(np.clip(round(index[0]), 0, len(volume.data) - 1))]
            plane = ndimage.gaussian_filter(plane, np.sqrt((mm**2 / spacing**2 - 1).clip(0) / 12))
            places = index[1:, None, None] + _OFFSETS * (mm / spacing)[:, None, None]
            patches[row, channel] = ndimage.map_coordinates(plane, places, order=1, mode="nearest")
    return patches


def model_input(patches: Array, zones: Sequence[str]) -> Array:
    """A row for each patch: its three small images, then each sequence's measures, then its zone."""
    t2, adc, dwi = patches.transpose(1, 0, 2, 3)
    around = dwi[:, _RADIUS * PIXEL_MM["dwi"] <= 16].mean(axis=1)[:, None, None]
    t2, adc, dwi = np.log(t2.clip(0.1, 4)), adc.clip(0.3, 2.4), np.log((dwi / (around + 1e-6)).clip(0.3, 6))
    middle = slice(SIDE // 4, -SIDE // 4)
    halved = t2.reshape(-1, IMAGE_SIDE, 2, IMAGE_SIDE, 2).mean(axis=(2, 4))
    images = [2 * halved, 2 * (adc[:, middle, middle] - 1.2), 2 * dwi[:, middle, middle]]
    # The diffusion images' brightest spot nearby is the lesion, which a mark on T2 may miss.
    focus = np.exp(4 * ndimage.gaussian_filter(dwi, (0, 0.6, 0.6)) - (_RADIUS * PIXEL_MM["dwi"] / 3) ** 2 / 2)
    spot = np.exp(-((_RADIUS * PIXEL_MM["t2"] / 2) ** 2) / 2)[None]
    measures = [_measures(t2, "t2", spot), _measures(adc, "adc", focus), _measures(dwi, "dwi", focus)]
    flat = [image.reshape(-1, IMAGE_SIDE**2) for image in images]
    return np.hstack([*flat, *measures, np.array(zones, str)[:, None] == np.array(ZONES)]).astype(np.float32)


def _measures(images: Array, role: str, focus: Array) -> Array:
    radius = _RADIUS * PIXEL_MM[role]
    smooth = ndimage.gaussian_filter(images, (0, 1.5 / PIXEL_MM[role], 1.5 / PIXEL_MM[role]))
    near, disc = smooth[:, radius <= 4.5], images[:, radius <= 6]
    centre = (images * focus).sum(axis=(1, 2)) / focus.sum(axis=(1, 2))
    ring = np.median(images[:, (radius > 6) & (radius <= 14)], axis=1)
    spread = images[:, radius <= 16].std(axis=1)
    extreme = near.max(axis=1) if role == "dwi" else near.min(axis=1)
    columns = [centre, extreme, disc.mean(axis=1), disc.std(axis=1), ring, spread]
    return np.column_stack([*columns, (centre - ring) / (spread + 0.05)])
