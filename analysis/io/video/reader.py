"""Video files, read with FFmpeg, and finding the recordings among a user's files."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.video.containers import identify
from analysis.io.video.frames import MAX_FRAME_PIXELS, Frame, Video, check_frame_size, eight_bit_window

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".flv")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp")
_LUMA_FIRST = {"gray", "nv12", "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}
_FRAMES_FOR_WINDOW = 30
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told not to. Later ones never do.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


class VideoFile(Video):
    def __init__(self, file: InputFile) -> None:
        self.file, self.files, self.name = file, [file], file.name
        container = identify(file.path)
        if container is None:
            raise self._unreadable("It is not an MP4, MOV, AVI, MKV, WebM or WMV video.")
        with file.path.open("rb") as content:
            if container.is_cut_off(content):
                raise InputError(
                    "The video is cut off: the file ends before its last frames.",
                    "Copy or export it again.",
                    file=self.name,
                    code="unreadable_file",
                )
        self._demuxer = container.demuxer
        with self.opened() as (source, stream):
            codec = stream.codec_context
            if codec.width and codec.height:
                check_frame_size(self.name, codec.width, codec.height)
            first = next(source.decode(stream), None)
            if first is None:
                raise self._unreadable("The video has no frames, or is cut off.")
            self.quarter_turns = round(first.rotation / 90) % 4
            # As players do, keep the height and stretch the width until pixels are square.
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            sides = (round(first.width * self.pixel_aspect), first.height)
            self.width, self.height = sides[::-1] if self.quarter_turns % 2 else sides
            check_frame_size(self.name, self.width, self.height)
            self.kind = f"{container.title} video"
            self.codec, self.pixel_format = codec.name, first.format.name
            rate = stream.guessed_rate or stream.average_rate
            self.stated_rate = float(rate) if rate else None
            seconds = (source.duration or 0) / av.time_base
            self.stated_frames = stream.frames or round(seconds * (self.stated_rate or 0)) or None

    @contextmanager
    def opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        # With the demuxer fixed and no protocol allowed, nothing in the file can make FFmpeg open another.
        options = {"protocol_whitelist": "none", "max_pixels": str(2 * MAX_FRAME_PIXELS)}
        try:
            with (
                self.file.path.open("rb") as content,
                av.open(content, "r", self._demuxer, options, **_ANY_TAGS) as source,
            ):
                stream = source.streams.best("video")
                if not isinstance(stream, av.VideoStream):
                    raise self._unreadable("The file holds no video, or is cut off.")
                if stream.codec_context is None:
                    raise self._unreadable("The video's codec is not one that can be read.")
                stream.codec_context.thread_count = 1
                stream.codec_context.options = {"max_pixels": options["max_pixels"]}
                yield source, stream
        except (av.FFmpegError, OSError):
            raise self._unreadable("The video is damaged or cut off.") from None

    def key_frames(self, fewest: int, start: int = 0, stop: int | None = None) -> Iterator[Frame] | None:
        """From `fewest` to twice as many, evenly spread, without decoding the rest; None if too few."""
        with self.opened() as (source, stream):
            packets = islice(enumerate(source.demux(stream)), start, stop)
            keys = [number for number, packet in packets if packet.is_keyframe]
        if len(keys) < fewest:
            return None
        return (frame for _, frame in self.stamped_frames(set(keys[:: len(keys) // fewest])))

    def stamped_frames(self, packets: Container[int] | None = None) -> Iterator[tuple[float, Frame]]:
        window = None
        if self.pixel_format.startswith("gray1"):
            with self.opened() as (source, stream):
                opening = islice(source.decode(stream), 0, _FRAMES_FOR_WINDOW, 5)
                window = eight_bit_window(frame.to_ndarray(format="gray16le") for frame in opening)
        with self.opened() as (source, stream):
            for number, packet in enumerate(source.demux(stream)):
                if packets is not None and packet.size and number not in packets:
                    continue
                if packet.is_corrupt:
                    raise self._unreadable("The video is damaged or cut off.")
                for frame in packet.decode():
                    assert isinstance(frame, av.VideoFrame)
                    pixels = window(frame.to_ndarray(format="gray16le")) if window else _grey(frame)
                    if self.pixel_aspect != 1:
                        pixels = _stretched(pixels, self.pixel_aspect)
                    if self.quarter_turns:
                        pixels = np.ascontiguousarray(np.rot90(pixels, self.quarter_turns))
                    # AVI stamps packets, not pictures, so a reordered picture carries another's time.
                    stamp = frame.dts if self._demuxer == "avi" else frame.pts
                    yield float(stamp or 0), pixels

    def _unreadable(self, cause: str) -> InputError:
        return InputError(cause, "Export it again as MP4 or AVI.", file=self.name, code="unreadable_file")


def _grey(frame: av.VideoFrame) -> Frame:
    if frame.format.name not in _LUMA_FIRST:
        frame = frame.reformat(format="gray")
    plane = frame.planes[0]
    rows: Frame = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
    # Uncompressed AVI is stored bottom up, which FFmpeg marks with a negative line size.
    return rows[:: 1 if plane.line_size > 0 else -1, : frame.width].copy()


def _stretched(pixels: Frame, factor: float) -> Frame:
    height, width = pixels.shape
    return np.asarray(cv2.resize(pixels, (round(width * factor), height), interpolation=cv2.INTER_CUBIC))


def find_videos(inputs: Sequence[InputFile]) -> tuple[list[Video], list[InputFile]]:
    """The videos, TIFF stacks and numbered image sequences among the inputs, and the files left over."""
    images = [file for file in inputs if file.suffix in IMAGE_SUFFIXES]
    videos: list[Video] = []
    others = []
    for file in inputs:
        if file.suffix in IMAGE_SUFFIXES:
            continue
        if file.suffix in VIDEO_SUFFIXES or identify(file.path):
            videos.append(VideoFile(file))
        else:
            others.append(file)
    if images:
        from analysis.io.video.image_series import find_image_series

        series, stills = find_image_series(images)
        videos += series
        others += stills
    return videos, others
