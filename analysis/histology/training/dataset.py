"""A labelled image as something to train on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.histology.inputs.sources import Source
from analysis.histology.inputs.user_nuclei import read_instances
from analysis.histology.labels import type_named
from analysis.histology.model import STRIDE, TYPES, Model
from analysis.histology.segmentation.detection import SAME_NUCLEUS_PX, detect, outline_points
from analysis.histology.training.augmentation import NO_OUTLINE, UNMARKED, Example
from analysis.vision.instances import paint_outlines
from analysis.vision.outlines import circles, measure_outlines
from analysis.vision.tiling import Box, plan_tiles

_SMALL_PX = 35
_DOUBT = 0.5  # of the centre threshold: above this, an unmarked spot may be a nucleus


def true_types(source: Source) -> NDArray[np.int64]:
    """Indices into TYPES, and -1 for unknown."""
    assert source.user_nuclei
    return np.array(
        [TYPES.index(name) if (name := type_named(label)) else -1 for label in source.user_nuclei.labels], int
    )


def true_mask(source: Source) -> NDArray[np.int32] | None:
    """Numbered in the order of the given nuclei, or None where only points were given."""
    given = source.user_nuclei
    assert given
    if given.mask:
        return read_instances(given.mask, source.slide.size)[0]
    return None if given.outlines is None else _painted(given.outlines, source.slide.size)


def example_of(source: Source, teacher: Model | None) -> Example:
    """Where only points were given, `teacher` outlines them."""
    assert source.user_nuclei
    mask = true_mask(source)
    if mask is not None:
        return Example(
            source.slide.read(0, 0, *source.slide.size), mask, true_types(source), source.um_per_px
        )
    assert teacher
    size = source.slide.size_at(source.scale)
    window = plan_tiles(size, STRIDE * max(size), STRIDE, STRIDE)[0].window
    rgb = source.slide.read(*window, source.scale)
    maps, threshold = teacher.maps(rgb), teacher.settings.centre_threshold
    points = (source.user_nuclei.points + 0.5) / source.scale - 0.5 + STRIDE
    marked = outline_points(maps, threshold, points)
    instances = _painted(marked.outlines - STRIDE, size)

    # People skip nuclei when they place points, so what looks like one is not taught as background.
    found = detect(maps, _DOUBT * threshold)
    distances = np.array([np.hypot(*(points - seed).T).min() for seed in found.seeds])
    unmarked = found.outlines[distances > SAME_NUCLEUS_PX]
    middles = unmarked.mean(1, keepdims=True)
    doubt = np.zeros(instances.shape, np.uint8)
    doubt[_painted(middles + 1.3 * (unmarked - middles) - STRIDE, size) > 0] = UNMARKED
    doubt[instances > 0] = 0
    # Where the teacher saw little or nothing at a point, the centre is taught and the outline is not.
    missed = ~marked.outlined | (measure_outlines(marked.outlines)["area"] < _SMALL_PX)
    doubt[_painted(circles(points[missed], SAME_NUCLEUS_PX + 2) - STRIDE, size) > 0] = NO_OUTLINE
    pixels = np.ascontiguousarray(rgb[Box(0, 0, *size).within(window)])
    return Example(pixels, instances, true_types(source), source.um_per_px * source.scale, False, doubt)


def _painted(outlines: NDArray[Any], size: tuple[int, int]) -> NDArray[np.int32]:
    return paint_outlines(outlines, np.arange(1, len(outlines) + 1), (size[1], size[0]))
