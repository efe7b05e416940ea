"""Animals that never stir, which only their look tells from objects."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from analysis.behavior.detection.background import bare_floors
from analysis.behavior.detection.blobs import SHAPE
from analysis.behavior.detection.marks import Mark, Marks
from analysis.behavior.detection.segmenter import Segmenter
from analysis.behavior.detection.target import Target
from analysis.io.video.frames import Frame

CROWD = 5  # animals, among which one is likelier to sleep than an object to look like them
_ALIKE_UNASKED, _ALIKE_IF_EMPTY, _ALIKE_IF_MISSING = 0.25, 0.5, 0.7  # the greatest log ratio of a measure
_ALIKE_WITH_LIMBS = 0.5
_UNLIKE = 1.0  # the same ratio, past which a mark is surely no animal
_CLUTTER = 2  # more marks that are somewhat alike, among which one may well match by chance
_SHAPE_WEIGHTS = (0.7, 1, 1, 1)
_FAINTER_IF_MISSING, _FAINTER = 1.5, 3  # what it weighs to be fainter, as husks and stains are
_SALIENT_CONTRAST, _SALIENT_LENGTH = 40, 0.04  # grey levels; of the arena's side
SALIENT = 3  # times the next mark

LookAlikes = list[tuple[float, Mark]]  # each with how unlike the animals it is, the least first


@dataclass(frozen=True)
class Sleepers:
    marks: list[Mark] = field(default_factory=list)
    is_count_unsure: bool = False  # more of them may be keeping still
    may_be_objects: bool = False


def look_alikes(
    marks: Marks, against: Callable[[Frame], Segmenter], background: Frame, target: Target
) -> LookAlikes:
    """The marks left in `background` that have about the target's shape, by a segmenter `against` a floor."""
    assert target.shape is not None and target.contrast is not None
    floor = bare_floors(background, marks.samples.bright, 10 * target.shape[2])[-1]
    blobs = against(floor).blobs(background)
    shapes = blobs.table()[:, SHAPE]
    logs = np.log(shapes / target.shape)
    fainter = -logs[:, -1] * (_FAINTER_IF_MISSING if target.animals else _FAINTER)
    unlike = np.maximum((np.abs(logs) * _SHAPE_WEIGHTS).max(1), fainter)
    near = np.argsort(unlike)[: np.count_nonzero(unlike < _UNLIKE)]
    alike = [(unlike[n], Mark(blobs.pixels_of(n), floor, target.contrast, shapes[n])) for n in near]
    return [(distance, mark) for distance, mark in alike if marks.is_isolated(mark)]


def sleepers_among(alike: LookAlikes, marks: Marks, target: Target, found: int, all_rest: bool) -> Sleepers:
    """Beside `found` animals that stir. They must look more alike the less reason there is to expect one."""
    if target.animals and found:
        alike = [(distance, mark) for distance, mark in alike if not marks.is_limb(mark)]
    if target.animals or all_rest:
        tolerance = _ALIKE_IF_MISSING
    elif 0 < found < CROWD:
        return _unasked(alike, marks, target, found)
    else:
        tolerance = _ALIKE_IF_EMPTY
    most = target.animals - found if target.animals else found or 1
    chosen = [mark for distance, mark in alike[:most] if distance < tolerance]
    in_a_crowd = not target.animals and found + len(chosen) >= CROWD
    return Sleepers(
        chosen,
        is_count_unsure=in_a_crowd and 0 < len(chosen) < len(alike),
        may_be_objects=not found and target.has_limbs and not all(map(marks.has_limbs, chosen)),
    )


def _unasked(alike: LookAlikes, marks: Marks, target: Target, found: int) -> Sleepers:
    """Beside a few that move. Where those show limbs, so must a sleeper, which may then lie curled up."""
    twins = [mark for distance, mark in alike if distance < _ALIKE_UNASKED]
    chosen = twins[:found]
    if target.has_limbs:
        chosen = [mark for distance, mark in alike if distance < _ALIKE_WITH_LIMBS and marks.has_limbs(mark)]
    if len(alike) - len(chosen) >= _CLUTTER:
        return Sleepers(is_count_unsure=len(twins) == len(alike))
    return Sleepers(chosen, is_count_unsure=any(twin not in chosen for twin in twins))


def salient(marks: Marks, count: int) -> list[Mark]:
    """Where nothing moves: `count` marks, if they stand out far more than any other."""
    depth = max((mark.depth for mark in marks.deepest()), default=0)
    if depth < _SALIENT_CONTRAST:
        return []
    found = list(filter(marks.is_isolated, marks.of(depth, floors=marks.samples.floors[-1:], trunks=True)))
    found.sort(key=lambda mark: -mark.depth * len(mark.pixels))
    masses = [*(mark.depth * len(mark.pixels) for mark in found), 0]
    if len(found) < count or masses[count - 1] < SALIENT * masses[count]:
        return []
    is_large = found[count // 2].shape[1] >= _SALIENT_LENGTH * marks.samples.side
    return found[:count] if is_large else []
