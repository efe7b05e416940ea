"""The fitted experts, and their vote on a cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from analysis.core.arrays import Floats, Integers
from analysis.motility.experts.dtw import dtw
from analysis.motility.experts.segments import FEATURES, Segments

EXPERTS = ("kinematics", "axis", "dtw")
PROGRESSIVE, INTERMEDIATE, NON_PROGRESSIVE = "progressive", "intermediate", "non-progressive"
FAST = "unusually fast"
_WARPED_AT_ONCE = 2048
_ANOMALY_REASONS = {
    "speed": ("unusually slow", FAST),
    "net progress": ("gains unusually little ground", FAST),
    "linearity": ("unusually roundabout", "unusually direct"),
    "straightness": ("doubles back or circles", "unusually direct"),
    "wobble": ("wobbles unusually widely", "wobbles unusually little"),
    "turning": ("turns unusually little", "turns unusually sharply"),
}


@dataclass(frozen=True)
class Vote:
    pattern: str
    votes: tuple[str, ...]  # of each expert
    along: Integers  # the cluster of each segment
    anomaly_scores: Floats  # from the centres, for each expert; 1 is its limit
    anomaly_reason: str  # how the kinematics differ most from their centre

    @property
    def anomalous(self) -> bool:
        return int((self.anomaly_scores > 1).sum()) >= 2


class Experts(BaseModel):
    """Cluster n means the same to all three, and `names[n]` is what."""

    names: list[str]
    feature_mean: list[float]
    feature_scale: list[float]
    kinematics: list[list[float]]
    axis: list[list[float]]
    dtw: list[list[tuple[float, float]]]
    limits: list[float] = [1.0, 1.0, 1.0]  # each in its own expert's distance
    progressive_um_s: float | None = None  # a segment that gains so much is never non-progressive

    def standardised(self, features: Floats) -> Floats:
        return np.asarray((features - self.feature_mean) / self.feature_scale)

    def distances(self, cells: Sequence[Segments]) -> list[Floats]:
        """For each cell, (experts, segments, clusters)."""
        features = self.standardised(np.concatenate([cell.features for cell in cells]))
        on_axis = np.concatenate([cell.on_axis for cell in cells])
        to_end = np.concatenate([cell.to_end for cell in cells])
        starts = range(0, len(to_end), _WARPED_AT_ONCE)
        every = np.stack(
            [
                np.linalg.norm(features[:, None] - self.kinematics, axis=2),
                np.linalg.norm(on_axis[:, None] - self.axis, axis=2),
                np.concatenate([dtw(to_end[n : n + _WARPED_AT_ONCE], np.array(self.dtw)) for n in starts]),
            ]
        )
        return np.split(every, np.cumsum([len(cell) for cell in cells])[:-1], axis=1)

    def vote(self, cells: Sequence[Segments]) -> list[Vote]:
        return list(map(self._vote, cells, self.distances(cells))) if cells else []

    def _vote(self, cell: Segments, distances: Floats) -> Vote:
        scaled = distances / np.array(self.limits)[:, None, None]
        clusters = np.equal.outer(self.names, self.names).astype(int)  # those of one name pool their votes
        if self.progressive_um_s:
            ruled_out = np.outer(cell.gain(self.progressive_um_s), np.array(self.names) == NON_PROGRESSIVE)
        else:
            ruled_out = np.zeros(distances.shape[1:], bool)
        allowed = np.where(ruled_out, np.inf, distances)
        along = _winner(clusters[allowed.argmin(axis=2)].sum(axis=0), scaled.sum(axis=0))
        # A cell is never intermediate: there, each such segment counts for the next nearest cluster.
        barred = np.where(np.array(self.names) == INTERMEDIATE, np.inf, 0)
        votes = _winner(clusters[(allowed + barred).argmin(axis=2)].sum(axis=1), scaled.mean(axis=1) + barred)
        pattern = _winner(clusters[votes].sum(axis=0), scaled.mean(axis=(0, 1)) + barred)
        nearest = np.array(self.kinematics)[distances[0].argmin(axis=1)]
        off = (self.standardised(cell.features) - nearest).mean(axis=0)
        oddest = int(np.abs(off).argmax())
        return Vote(
            pattern=self.names[int(pattern)],
            votes=tuple(self.names[vote] for vote in votes),
            along=along,
            anomaly_scores=anomaly_scores(scaled),
            anomaly_reason=_ANOMALY_REASONS[FEATURES[oddest]][int(off[oddest] > 0)],
        )


def anomaly_scores(distances: Floats) -> Floats:
    """How far a cell's segments usually lie from their nearest centre, for each expert."""
    return np.asarray(distances.min(axis=2).mean(axis=1))


def _winner(counts: Floats, distances: Floats) -> Integers:
    """The cluster with the most votes; of several, the nearest."""
    return np.asarray(
        np.where(counts == counts.max(axis=-1, keepdims=True), distances, np.inf).argmin(axis=-1)
    )
