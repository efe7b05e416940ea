"""Decoded frames in a temporary file, from which they come back several times faster than from a video."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from analysis.core.arrays import Array
from analysis.io.video.frames import Frame

MOST_BYTES = 2 * 1024**3  # that a store should be given
_WORDS = 8  # of 8 pixels, in a chunk
_MOST_CHANGED = 0.5  # of the chunks; past it, the whole frame is quicker


class FrameStore:
    """Most of a compressed picture from a fixed camera is exactly as it was, so only the changes are kept.

    Frames that go in or come out must not be written to.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape, self.bytes = shape, 0
        self._changed: list[int | None] = []  # each frame's number of chunks; None where it is kept whole
        self._latest: Frame | None = None
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._changed)

    def add(self, frame: Frame) -> None:
        frame, earlier = np.ascontiguousarray(frame), self._latest
        parts: list[Array] = [frame]
        count = None
        if earlier is not None:
            (chunks, rest), (before, _) = _in_chunks(frame), _in_chunks(earlier)
            changed = np.flatnonzero((chunks != before).view(np.uint64))  # a chunk's eight flags as one
            if len(changed) < _MOST_CHANGED * len(chunks):
                parts, count = [changed, chunks.take(changed, 0), rest], len(changed)
        self._file.seek(self.bytes)
        self.bytes += sum(self._file.write(part.reshape(-1).data) for part in parts)
        self._changed.append(count)
        self._latest = frame

    def frames(self) -> Iterator[Frame]:
        frame, position = np.empty(self.shape, np.uint8), 0
        for count in self._changed:
            self._file.seek(position)
            if count is None:
                position += self._file.readinto((frame := np.empty_like(frame)).data)
            else:
                chunks, rest = _in_chunks(frame := frame.copy())
                changed, values = np.empty(count, np.int64), np.empty(count * _WORDS, np.uint64)
                position += sum(self._file.readinto(part.data) for part in (changed, values, rest))
                chunks[changed] = values.reshape(-1, _WORDS)
            yield frame


def _in_chunks(frame: Frame) -> tuple[Array, Frame]:
    """Views of its pixels as rows of words, and of those that are left over."""
    flat, whole = frame.reshape(-1), frame.size - frame.size % (8 * _WORDS)
    return flat[:whole].view(np.uint64).reshape(-1, _WORDS), flat[whole:]
