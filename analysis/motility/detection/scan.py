"""One pass over a video: proposals in every frame, and the classifier's scores in some."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.io.video.frames import Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.detector import Detector
from analysis.motility.detection.imaging import PATCH_PX, ImagingProfile

CLASSIFY_EVERY = 16
_CLASSIFY_EVERY_AT_FIRST = 8  # so that a short clip still has several scores on each track
_FIRST_FRAMES = 48
_SURE_LOGIT = 1.0

_Numbered = tuple[int, list[Frame]]


@dataclass(frozen=True)
class Detections:
    """Proposals in frame order, in the working frame's pixels."""

    frame_count: int
    size: tuple[int, int]  # width, height
    frames: NDArray[np.int32]
    points: NDArray[np.float32]
    logits: NDArray[np.float32]
    classified: NDArray[np.int64]  # the proposals that have a score, an embedding and a thumbnail
    scores: NDArray[np.float32]
    masses: NDArray[np.float32]
    embeddings: NDArray[np.float16]
    sharpness: float | None  # of heads: their steepest slope for each px, over their contrast


@dataclass(frozen=True)
class _Batch:
    size: tuple[int, int]
    found: list[NDArray[np.float32]]
    classified: int  # the frame, within the batch
    scores: NDArray[np.float32]
    masses: NDArray[np.float32]
    embeddings: NDArray[np.float16]
    thumbnails: NDArray[np.uint8]
    sharpness: float | None


def scan(
    detector: Detector,
    frames: Iterable[Frame],
    profile: ImagingProfile,
    *,
    threads: int = 1,
    thumbnails: BinaryIO | None = None,
    on_frame: Callable[[int], None] = lambda _: None,
) -> Detections:
    """Thumbnails of the classified proposals go to the file, as they would outgrow memory."""
    found, counts, classified, scores, masses, embeddings, sharpness = [], [], [], [], [], [], []
    total = 0
    for batch in _in_order(partial(_scan_batch, detector, profile), _batches(frames), threads):
        sizes = [len(heads) for heads in batch.found]
        classified.append(total + sum(sizes[: batch.classified]) + np.arange(sizes[batch.classified]))
        total += sum(sizes)
        counts += sizes
        found.append(np.concatenate(batch.found))
        scores.append(batch.scores)
        masses.append(batch.masses)
        embeddings.append(batch.embeddings)
        if batch.sharpness is not None:
            sharpness.append(batch.sharpness)
        if thumbnails:
            thumbnails.write(batch.thumbnails.tobytes())
        on_frame(len(counts))
    heads = np.concatenate(found)
    return Detections(
        frame_count=len(counts),
        size=batch.size,
        frames=np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        points=heads[:, :2],
        logits=heads[:, 2],
        classified=np.concatenate(classified),
        scores=np.concatenate(scores),
        masses=np.concatenate(masses),
        embeddings=np.concatenate(embeddings),
        sharpness=float(np.median(sharpness)) if sharpness else None,
    )


def read_thumbnail(thumbnails: BinaryIO, number: int) -> NDArray[np.uint8]:
    thumbnails.seek(number * PATCH_PX**2)
    return np.frombuffer(thumbnails.read(PATCH_PX**2), np.uint8).reshape(PATCH_PX, PATCH_PX)


def _batches(frames: Iterable[Frame]) -> Iterator[_Numbered]:
    stream = iter(frames)
    for number in count():
        early = number * _CLASSIFY_EVERY_AT_FIRST < _FIRST_FRAMES
        if not (batch := list(islice(stream, _CLASSIFY_EVERY_AT_FIRST if early else CLASSIFY_EVERY))):
            return
        yield number, batch


def _in_order(
    work: Callable[[_Numbered], _Batch], batches: Iterable[_Numbered], threads: int
) -> Iterator[_Batch]:
    if threads <= 1:
        yield from map(work, batches)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[_Batch]] = deque()
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _scan_batch(detector: Detector, profile: ImagingProfile, numbered: _Numbered) -> _Batch:
    number, frames = numbered
    working = [imaging.working_frame(frame, profile) for frame in frames]
    halves = [imaging.halve(frame) for frame in working]
    middle = len(frames) // 2
    level = imaging.background(halves[middle])
    lights = [cv2.mean(half[::4])[0] for half in halves]
    found = []
    for frame, half, light in zip(working, halves, lights, strict=True):
        flicker = light - lights[middle]
        own_level = level if abs(flicker) < 0.02 * profile.contrast else level + np.float32(flicker)
        found.append(detector.propose(frame, half, own_level, profile.contrast))
    points = found[middle][:, :2]
    scores = detector.classify(working[middle], level, profile.contrast, points, pose=3 * number)
    seen = imaging.patches(working[middle], points, outside=lights[middle])
    return _Batch(
        (working[0].shape[1], working[0].shape[0]),
        found,
        middle,
        scores.head,
        scores.mass,
        scores.embedding.astype(np.float16),
        seen if profile.bright else ~seen,
        _sharpness(seen[scores.head > _SURE_LOGIT]),
    )


def _sharpness(heads: NDArray[np.uint8]) -> float | None:
    if not len(heads):
        return None
    core = heads[:, 16:32, 16:32].astype(np.float32)
    slopes = np.hypot(core[:, 2:, 1:-1] - core[:, :-2, 1:-1], core[:, 1:-1, 2:] - core[:, 1:-1, :-2]) / 2
    return float(np.median(slopes.max(axis=(1, 2)) / np.maximum(np.ptp(core, axis=(1, 2)), 1)))
