"""A copy of a video that every browser plays: H.264 in MP4, evenly timed, without sound or metadata."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np

from analysis.io.video.frames import Frame, Video, frame_ticks
from analysis.io.video.reader import VideoFile

MAX_SIDE = 1280
ENCODED_RATE = 30
_MAX_COPIED_BITS_A_PIXEL = 1.0
_MP4_OPTIONS = {"movflags": "+faststart"}


def write_browser_video(video: Video, path: Path, on_frame: Callable[[int], None] | None = None) -> float:
    """Give the copy's frame rate: frame n shows from n / rate seconds."""
    if isinstance(video, VideoFile) and (rate := copyable_rate(video)):
        _copy(video, path)
        return rate
    shrink = min(1.0, MAX_SIDE / max(video.width, video.height))
    width, height = (max(2, 2 * round(side * shrink / 2)) for side in (video.width, video.height))
    write_h264(video.frames(), path, (width, height), ENCODED_RATE, on_frame=on_frame)
    return ENCODED_RATE


def copyable_rate(video: VideoFile) -> float | None:
    """Its frame rate, if browsers play it as it is."""
    plain = video.codec == "h264" and video.pixel_format in ("yuv420p", "yuvj420p")
    reshaped = video.quarter_turns or video.pixel_aspect != 1
    if reshaped or not plain or video.kind not in ("MP4 video", "MOV video"):
        return None
    with video.opened() as (source, stream):
        stamps = sorted(packet.pts for packet in source.demux(stream) if packet.pts is not None)
        unit = float(stream.time_base or 0)
    # A first stamp other than 0 is an edit list, which players and decoders count differently.
    if len(stamps) < 2 or stamps[0] != 0 or len(set(stamps)) < len(stamps) or not unit:
        return None
    even = np.array_equal(frame_ticks(stamps), np.arange(len(stamps)))
    bits = 8 * video.file.path.stat().st_size / (len(stamps) * video.width * video.height)
    rate = (len(stamps) - 1) / (stamps[-1] * unit)
    return rate if even and bits < _MAX_COPIED_BITS_A_PIXEL and 5 <= rate <= 125 else None


def _copy(video: VideoFile, path: Path) -> None:
    with video.opened() as (source, stream), av.open(path, "w", "mp4", _MP4_OPTIONS) as target:
        copy = target.add_stream_from_template(stream)
        for packet in source.demux(stream):
            if packet.dts is not None:
                packet.stream = copy
                target.mux(packet)


def write_h264(
    frames: Iterable[Frame],
    path: Path,
    size: tuple[int, int],
    rate: int,
    quality: int = 25,
    on_frame: Callable[[int], None] | None = None,
) -> None:
    """Write `frames` as `h264_writer` does, and tell `on_frame` each one's number."""
    with h264_writer(path, size, rate, quality) as write:
        for number, frame in enumerate(frames):
            write(frame)
            if on_frame:
                on_frame(number)


@contextmanager
def h264_writer(
    path: Path, size: tuple[int, int], rate: int, quality: int = 25, control: Literal["crf", "qp"] = "crf"
) -> Iterator[Callable[[Frame], None]]:
    """It takes grey frames, which it scales to an even `size` (width, height), or RGB frames that have it.

    `quality` is x264's: lower is better. Held as `qp`, it spares looking ahead, and a third of the time.
    """
    (width, height), numbers = size, count()
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    with av.open(path, "w", "mp4", _MP4_OPTIONS) as target:
        options = {"preset": "ultrafast", control: str(quality), "g": str(rate), "threads": "1"}
        stream = target.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"

        def write(frame: Frame) -> None:
            if frame.ndim == 3:
                cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420, planes)
            else:
                if frame.shape != (height, width):
                    how = cv2.INTER_AREA if frame.shape[1] >= 2 * width else cv2.INTER_LINEAR
                    frame = np.asarray(cv2.resize(frame, size, interpolation=how), np.uint8)
                cv2.convertScaleAbs(frame, planes[:height], 219 / 255, 16)  # players show 16 to 235
            picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")  # x264 copies it at once
            picture.pts, picture.time_base = next(numbers), Fraction(1, rate)
            target.mux(stream.encode(picture))

        yield write
        target.mux(stream.encode(None))
