"""Detection and identity, by detectors that never saw the scored donor or any real bright field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from analysis.core.cards import Score
from analysis.motility.detection.imaging_profile import Stated
from analysis.motility.model import load_detector
from analysis.motility.tracking.field import track_field
from analysis.motility.training.evaluate import Agreement, Rows, as_rows, compare
from analysis.stats.intervals import bootstrap
from benchmarks.common import print_table
from benchmarks.motility import models
from tests.support import motility as data

VISEM = Stated(um_per_px=data.VISEM_UM_PER_PX)


@dataclass(frozen=True)
class Outcome:
    name: str
    truth: Rows
    found: Rows
    frames: Sequence[int]
    has_identities: bool

    def agreement(self) -> Agreement:
        return compare(self.truth, self.found, self.frames, data.MATCH_PX)

    def count_error(self) -> float:
        """Of the cells in view, and so of the concentration, as a fraction of the labelled."""
        found, true = (np.isin(rows[:, 0], self.frames).sum() for rows in (self.found, self.truth))
        return float(found / true - 1)

    def scores(self) -> Iterator[Score]:
        """F1's interval resamples squares of the picture, as the same cells persist from frame to frame."""
        side = self.truth[:, 2:].max(axis=0) / 4 + 1
        counts = []
        for square in np.ndindex(4, 4):
            true, seen = (
                rows[
                    (np.clip(rows[:, 2:] // side, 0, 3) == square).all(axis=1)
                    & np.isin(rows[:, 0], self.frames)
                ]
                for rows in (self.truth, self.found)
            )
            counts.append((compare(true, seen, self.frames, data.MATCH_PX).f1, len(true) + len(seen)))
        whole = self.agreement()

        def f1(drawn: list[tuple[float, int]]) -> float:
            return sum(score * size for score, size in drawn) / max(sum(size for _, size in drawn), 1)

        # Squares cut some matches in two, so the interval is moved to centre on the whole picture's figure.
        low, high = (min(end + whole.f1 - f1(counts), 1.0) for end in bootstrap(counts, f1))
        yield Score(name="Detection F1", value=whole.f1, interval=(low, high), measured_on=self.name)
        if self.has_identities:
            yield Score(name="IDF1", value=whole.idf1, measured_on=self.name)


def our_outcomes() -> Iterator[Outcome]:
    for donor in data.DONORS:
        tracks = track_field(
            data.visem_video(donor), load_detector(models.detector_without(donor)), VISEM
        ).tracks
        yield Outcome(
            f"VISEM donor {donor}, held out",
            data.visem_truth(donor),
            as_rows(tracks),
            data.SCORED_FRAMES,
            True,
        )
    detector = load_detector(models.detector_trained_on(data.DONORS))
    for clip in data.CLIPS:
        recording = track_field(data.svia_video(clip), detector, Stated())
        found = as_rows(recording.tracks)
        yield Outcome(
            f"SVIA {clip}, bright field", data.svia_truth(clip), found, range(recording.frame_count), False
        )


def run() -> None:
    from benchmarks.motility import peers

    videos = [*map(data.visem_video, data.DONORS), *map(data.svia_video, data.CLIPS)]
    rows = []
    for ours, video in zip(our_outcomes(), videos, strict=True):
        frames = list(islice(video.frames(), len(ours.frames)))
        peer = compare(
            ours.truth, peers.trackpy_tracks(frames, peers.PHASE_CONTRAST), ours.frames, data.MATCH_PX
        )
        f1, *idf1 = ours.scores()
        assert f1.interval
        mine = f"{f1.value:.3f} ({f1.interval[0]:.2f}-{f1.interval[1]:.2f})"
        count = f"{ours.count_error():+.0%}"
        if idf1:
            rows.append([ours.name, count, mine, idf1[0].value, peer.f1, peer.idf1])
        else:
            retuned = compare(
                ours.truth, peers.trackpy_tracks(frames, peers.BRIGHT_FIELD), ours.frames, data.MATCH_PX
            )
            rows.append([ours.name, count, mine, "", f"{peer.f1:.2f}; {retuned.f1:.2f} retuned", ""])
    print_table(
        "Detection and identity",
        ["", "Count", "F1 (95% interval)", "IDF1", "trackpy F1", "trackpy IDF1"],
        rows,
    )
