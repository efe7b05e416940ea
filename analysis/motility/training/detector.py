"""The detector's recipe: rendered pictures first, then labelled videos mixed with them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from analysis.core.errors import InputError
from analysis.io.video.frames import Video
from analysis.motility.training.dataset import Example, labelled_examples
from analysis.motility.training.evaluate import Rows
from analysis.motility.training.fitting import Pools, fit_detector
from analysis.motility.training.networks import Networks

FRAMES_A_VIDEO = 120
_FIRST_RATE, _TUNING_RATE = 4e-3, 1.5e-3


def video_examples(video: Video, heads: Rows, head_px: float) -> list[Example]:
    """From frames spread over those that have labels, in which every head must be labelled."""
    labelled = np.unique(heads[:, 0]).astype(int)
    labelled = labelled[labelled < sum(1 for _ in video.frames())]
    inside = (heads[:, 2:] > -head_px) & (heads[:, 2:] < np.array([video.width, video.height]) + head_px)
    if not len(labelled) or inside.all(axis=1).mean() < 0.9:
        raise InputError(
            "Its labelled heads lie outside its frames.",
            "Give frames from 0, and x and y as column and row in pixels.",
            file=video.name,
        )
    wanted = set(labelled[np.linspace(0, len(labelled) - 1, FRAMES_A_VIDEO).astype(int)].tolist())
    frames = {number: frame for number, frame in enumerate(video.frames()) if number in wanted}
    return labelled_examples(list(frames.values()), [heads[heads[:, 0] == n, 2:] for n in frames], head_px)


def train_detector(
    start: Path | None,
    out: Path,
    rendered: Sequence[Example],
    videos: Sequence[Sequence[Example]],
    steps: int,
    threads: int = 1,
    progress: Callable[[float], None] = lambda _: None,
) -> dict[str, list[float]]:
    """Write the networks into `out`, and give their losses. Half of each batch is rendered."""
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    networks = Networks(start)
    pools: Pools = [(1.0, rendered), *((1 / len(videos), examples) for examples in videos)]
    losses = fit_detector(networks, pools, steps, _TUNING_RATE if start else _FIRST_RATE, progress)
    out.mkdir(parents=True, exist_ok=True)
    networks.save(out)
    return losses
