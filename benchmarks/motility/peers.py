"""What we compare with, each on one thread."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
import trackpy

from analysis.io.video.frames import Frame
from analysis.motility.parameters import WHO_PROGRESSIVE_UM_S
from analysis.motility.tracking.tracks import Points
from analysis.motility.training.evaluate import Rows

# From a grid on the scored frames themselves: the fastest setting within 0.005 of the best F1.
PHASE_CONTRAST = {"diameter": 13, "minmass": 1600}
BRIGHT_FIELD = {"diameter": 19, "minmass": 3000, "invert": True}
STILL_UM = 0.5


def trackpy_tracks(frames: Iterable[Frame], settings: dict[str, Any]) -> Rows:
    trackpy.quiet()
    warnings.filterwarnings("ignore", "No maxima survived")
    spots = [
        trackpy.locate(frame, characterize=False, **settings).assign(frame=n)
        for n, frame in enumerate(frames)
    ]
    linked = trackpy.link(pd.concat(spots), search_range=15, memory=5)
    kept = trackpy.filter_stubs(linked, 5)
    return np.asarray(kept[["frame", "particle", "x", "y"]].to_numpy(), np.float64)


class Figures(NamedTuple):
    in_view: float  # the mean count, from which the concentration follows
    progressive: float  # %
    motile: float


def trackpy_figures(rows: Rows, frames: int, um_per_px: float, fps: float) -> Figures:
    """The rest of the job as a lab would script it: WHO's cut-offs for each track, weighted by its length."""
    spots = pd.DataFrame(rows[rows[:, 0] < frames], columns=["frame", "particle", "x", "y"])
    tracks = []
    for _, track in spots.groupby("particle"):
        places = track.set_index("frame")[["x", "y"]] * um_per_px
        places = places.reindex(np.arange(places.index.min(), places.index.max() + 1)).interpolate()
        if (lag := min(round(fps), len(places) - 1)) > 0:
            speed = np.hypot(*places.diff(lag).dropna().to_numpy().T).mean() * fps / lag
            spread = np.sqrt(places.rolling(lag + 1).var().sum(axis=1, skipna=False).median())
            tracks.append((len(places), speed >= WHO_PROGRESSIVE_UM_S, spread > STILL_UM))
    lengths, progressive, moving = np.array(tracks).T
    shares = (100 * float(np.average(own, weights=lengths)) for own in (progressive, progressive | moving))
    return Figures(float(lengths.sum()) / frames, *shares)


def published_offsets(frames: Iterable[Frame]) -> Points:
    """The published method: new corners in every frame, Mahalanobis rejection, and the mean flow."""
    steps, previous = [np.zeros(2)], None
    for frame in frames:
        if previous is not None:
            height, width = frame.shape
            mask = np.full_like(frame, 255)
            cv2.circle(mask, (width // 2, height // 2), min(frame.shape) // 7, (0,), -1)
            corners = cv2.goodFeaturesToTrack(previous, 50, 0.01, 7, mask=mask, blockSize=7)
            ends, followed, _ = cv2.calcOpticalFlowPyrLK(
                previous, frame, corners, corners.copy(), winSize=(15, 15), maxLevel=2
            )
            flows = (ends - corners).reshape(-1, 2)[followed.ravel() == 1]
            off = flows - flows.mean(axis=0)
            squared = np.einsum("ni,ij,nj->n", off, np.linalg.pinv(np.cov(off.T)), off)
            steps.append(flows[squared <= 4].mean(axis=0))
        previous = frame
    return np.cumsum(steps, axis=0)
