"""A group's tracks as dense arrays, whose first two axes are always frame and animal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.behavior.tracking.skeleton import Skeleton
from analysis.core.arrays import Flags, Floats


@dataclass
class Tracks:
    """NaN is missing. Angles are radians from +x towards +y, which is clockwise on screen."""

    points: Floats  # (frames, animals, nodes, xy)
    headings: Floats
    seen: Flags  # (frames, animals, nodes): measured, and not filled in
    jumps: Flags  # the step from this frame to the next is a tracker's leap, and no movement
    ticks: Floats  # (frames): when each was filmed, in frame intervals
    names: list[str]
    skeleton: Skeleton
    first_frame: int = 0

    @property
    def centres(self) -> Floats:
        return self.points[:, :, self.skeleton.centre]

    @property
    def present(self) -> Flags:
        return np.asarray(np.isfinite(self.centres[..., 0]))

    @property
    def filled(self) -> Flags:
        return np.asarray(self.present & ~self.seen[:, :, self.skeleton.centre])

    @property
    def measured_steps(self) -> Flags:
        """(frames - 1, animals): whole steps of one frame interval, with nothing guessed at either end."""
        known = self.seen[:, :, self.skeleton.centre] & np.isfinite(self.headings)
        if self.skeleton.head is not None:
            known &= self.seen[:, :, self.skeleton.head]
        regular = np.abs(np.diff(self.ticks) - 1) < 0.5
        return np.asarray(known[:-1] & known[1:] & ~self.jumps[:-1] & regular[:, None])


def side_by_side(groups: Sequence[Tracks]) -> Tracks:
    """The animals of groups that span the same frames."""
    if len(groups) == 1:
        return groups[0]
    return replace(
        groups[0],
        points=np.concatenate([group.points for group in groups], 1),
        headings=np.hstack([group.headings for group in groups]),
        seen=np.concatenate([group.seen for group in groups], 1),
        jumps=np.hstack([group.jumps for group in groups]),
        names=[name for group in groups for name in group.names],
    )
