"""What is thinner than a trunk: the limbs by which a still animal is no object, and a fish's faint tail."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from analysis.behavior.detection.blobs import Pixels, moments
from analysis.behavior.geometry.vectors import directions, unit_vectors
from analysis.core.arrays import Flags, Floats
from analysis.io.video.frames import Frame

_LIMB_CONTRAST, _LEAST_LIMB_CONTRAST = 0.15, 10  # of the body's; and grey levels
_JOINT_CONTRAST = 0.3  # above most shadows
_LIMB_RADIUS, _LIMB_REACH = 0.5, 1.0  # of the body's radius: what a limb is thinner than, and longer
_CLUTTERED, _SPRAWLING = 0.03, 0.25  # of its surroundings; on such a floor, anything seems to have limbs
_STATIONS = np.arange(1, 61) / 20  # beyond a body's end, in its lengths
_FAN = np.radians(np.linspace(-15, 15, 21))  # about its axis
_AIMED_BY = 30  # stations
_FLANK = 0.4  # of the body's width, from a tail's middle to the floor beside it
_STRAIGHT = 0.6  # the quantile of the poses, since a tail that bends leaves the fan
_TAIL_CONTRAST, _LEAST_TAIL_CONTRAST = 0.04, 2.5  # of the body's; and grey levels
_TAIL_FIN = (0.25, 0.5)  # body lengths: the longest, which a fish's standard length omits; and surely none
_LARVAL_LENGTHS, _LARVAL_WIDTHS = 1.25, 3  # of a trunk, both of which a larva's tail exceeds and no rodent's


class Body(NamedTuple):
    """An animal that touches no other, or a mark."""

    picture: Frame
    floor: Frame
    pixels: Pixels


def has_limbs(body: Body, bright: bool) -> bool:
    """Whether a tail or a leg stands out from it. A cup, a block and a pen have none."""
    patches, whole, own = _patches_around(body, bright, _LIMB_CONTRAST, margin=1)
    if (patches & ~whole).mean() > _CLUTTERED or whole.mean() > _SPRAWLING:
        return False
    from_outline = _distances(~whole)
    radius = from_outline[own].max()
    from_core = _distances(from_outline > max(_LIMB_RADIUS * radius, 1))
    return bool(radius > 1 and from_core[whole].max() > (_LIMB_RADIUS + _LIMB_REACH) * radius + 1)


def is_limb(body: Body, bright: bool) -> bool:
    """Whether it is joined to something much thicker, as the knee of a large spider is."""
    _, whole, own = _patches_around(body, bright, _JOINT_CONTRAST, margin=4)
    from_outline = _distances(~whole)
    return bool(from_outline.max() * _LIMB_RADIUS > from_outline[own].max())


def _patches_around(body: Body, bright: bool, contrast: float, margin: int) -> tuple[Flags, Flags, Flags]:
    """Within `margin` times its extent: all that has the fraction `contrast` of its own, the part of that
    which is joined to it, and its own pixels.
    """
    low, high = body.pixels.min(0), body.pixels.max(0) + 1
    reach = margin * (high - low).max()
    (left, top), (right, bottom) = np.maximum(low - reach, 0), high + reach
    picture, floor = body.picture[top:bottom, left:right], body.floor[top:bottom, left:right]
    depths = cv2.subtract(picture, floor) if bright else cv2.subtract(floor, picture)
    own = np.zeros(depths.shape, bool)
    own[body.pixels[:, 1] - top, body.pixels[:, 0] - left] = True
    patches = depths > max(contrast * np.quantile(depths[own], 0.9), _LEAST_LIMB_CONTRAST)
    numbers = cv2.connectedComponents(patches.astype(np.uint8))[1]
    return patches, patches & (numbers == numbers[own][depths[own].argmax()]), own


def _distances(targets: Flags) -> Floats:
    return np.asarray(cv2.distanceTransform((~targets).astype(np.uint8), cv2.DIST_L2, 5), np.float64)


def tail_factor(
    bodies: Sequence[Body], bright: bool, contrast: float, length: float, width: float, is_trunk: bool
) -> float:
    """The animals' whole length, over the `length` at which they were outlined.

    A tail is a ridge that goes straight on from one end in most poses; the other end shows what the bare
    floor gives. That of a trunk counts only where it is most of the body, as in a larval fish.
    """
    if not bodies:
        return 1.0
    ridges = np.array([_ridges(body, bright, length, width) for body in bodies])
    seen = np.isfinite(ridges).any(0)
    beyond_head, tail = np.nanquantile(np.where(seen, ridges, 0), _STRAIGHT, axis=0)
    least = max(np.median(beyond_head), 0) + max(_TAIL_CONTRAST * contrast, _LEAST_TAIL_CONTRAST)
    has_faded = np.convolve(np.pad(tail, 1, "edge"), np.ones(3) / 3, "valid") < least
    # A ridge that never ends is a line on the floor.
    reach = float(np.r_[0, _STATIONS][has_faded.argmax()])
    is_larval = reach > max(_LARVAL_LENGTHS, _LARVAL_WIDTHS * width / length)
    if is_trunk:
        return 1 + reach * is_larval
    return 1 + reach * float(np.interp(reach, _TAIL_FIN, (0, 1)))


def _ridges(body: Body, bright: bool, length: float, width: float) -> Floats:
    """(the lesser end and the greater, stations): by how much the best ray stands out from both its flanks.

    It is NaN outside the picture.
    """
    x, y, angle, _, _ = moments(body.pixels, np.ones(len(body.pixels)))
    along = (body.pixels - (x, y)) @ unit_vectors(np.array(angle))
    ends = np.array([body.pixels[side > side.max() - 1].mean(0) for side in (along, -along)])
    angles = directions(ends - (x, y))[:, None, None] + _FAN[:, None]
    rays = ends[:, None, None] + unit_vectors(angles) * (length * _STATIONS)[:, None]
    flank = unit_vectors(angles + np.pi / 2) * (_FLANK * width + 1)
    places = np.array([rays, rays + flank, rays - flank], np.float32)
    flat = places.reshape(-1, len(_STATIONS), 2)
    x_map, y_map = flat[..., 0].copy(), flat[..., 1].copy()
    picture, floor = (cv2.remap(own, x_map, y_map, cv2.INTER_LINEAR) for own in (body.picture, body.floor))
    shades = np.subtract(picture, floor, dtype=np.float64)
    middle, *flanks = shades.reshape(places.shape[:-1]) * (1.0 if bright else -1.0)
    is_inside = ((rays >= 0) & (rays <= np.subtract(body.picture.shape[::-1], 1))).all(-1)
    ridges = np.where(is_inside, middle - np.maximum(*flanks), np.nan)
    totals = np.nansum(ridges[..., :_AIMED_BY], -1)
    return np.asarray(ridges[[0, 1], totals.argmax(1)][totals.max(1).argsort()])
