"""18 s of eight real zebrafish, once or ten times over."""

from itertools import chain
from pathlib import Path
from typing import Any

from analysis.core.inputs import InputFile
from analysis.io.video.browser import write_h264
from analysis.io.video.reader import VideoFile
from benchmarks.behavior import data


def write(folder: Path, times: int) -> dict[str, Any]:
    video = VideoFile(InputFile(data.folder() / "videos/zebrafish8/test_B.avi", "test_B.avi"))
    frames = chain.from_iterable(video.frames() for _ in range(times))
    write_h264(frames, folder / "video.mp4", (video.width, video.height), 28, quality=20)
    return {"fps": 28, "animals": 8}
