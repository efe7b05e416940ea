"""30 s of real video, once or ten times over."""

from itertools import chain
from pathlib import Path
from typing import Any

from analysis.io.video.browser import write_h264
from tests.support import motility as data

LONG_DONOR = 12  # 30 s


def write(folder: Path, times: int) -> dict[str, Any]:
    video = data.visem_video(LONG_DONOR)
    frames = chain.from_iterable(video.frames() for _ in range(times))
    write_h264(frames, folder / "video.mp4", (video.width, video.height), data.VISEM_FPS)
    return {"um_per_px": data.VISEM_UM_PER_PX, "fps": data.VISEM_FPS}
