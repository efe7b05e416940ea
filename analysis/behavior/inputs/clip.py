"""The analysed frames of a video."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from analysis.behavior.detection.background import sample_frames
from analysis.core.errors import InputError
from analysis.core.progress import OnFraction, no_progress
from analysis.io.video.frames import MAX_FRAMES, Frame, Video
from analysis.io.video.reader import VideoFile

_KEY_FRAMES = 24


@dataclass(frozen=True)
class Clip:
    video: Video
    start: int
    last: int | None

    @property
    def stop(self) -> int | None:
        return None if self.last is None else self.last + 1

    @property
    def stated_length(self) -> int:
        return min(self.stop or MAX_FRAMES, self.video.stated_frames or 0) - self.start

    @cached_property
    def key_frames(self) -> list[Frame] | None:
        """Evenly spread, where the file has enough that can be decoded alone."""
        keys = (
            self.video.key_frames(_KEY_FRAMES, self.start, self.stop)
            if isinstance(self.video, VideoFile)
            else None
        )
        return None if keys is None else sample_frames(keys)

    @cached_property
    def first_frame(self) -> Frame:
        for frame in self.frames():
            return frame
        raise InputError("It ends before start_frame.", "Lower start_frame.", file=self.video.name)

    def frames(
        self, on_fraction: OnFraction = no_progress, stamps: list[float] | None = None
    ) -> Iterator[Frame]:
        """`stamps` gets the time stamps from the video's very first frame."""
        for number, frame in enumerate(islice(self.video.frames(stamps), self.stop)):
            expected = min(self.stop or MAX_FRAMES, self.video.stated_frames or number + 1000)
            on_fraction(min(number / expected, 1))
            if number >= self.start:
                yield frame

    def samples(self, on_fraction: OnFraction) -> list[Frame]:
        stamps: list[float] = []
        samples = self.key_frames or sample_frames(self.frames(on_fraction, stamps))
        if len(samples) < 2:
            cause = f"It has {len(stamps):,} frames, which leaves no motion to see."
            raise InputError(
                cause, "Lower start_frame." if self.start else "Give a video.", file=self.video.name
            )
        return samples
