"""The detector's recipe: rendered pictures first, then labelled videos mixed with them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from analysis.core.errors import InputError
from analysis.core.progress import OnFraction, no_progress
from analysis.io.video.frames import Video
from analysis.motility.training.augmentation import Sampler
from analysis.motility.training.dataset import Example, labelled_examples
from analysis.motility.training.evaluate import Rows
from analysis.motility.training.fitting import fit_classifier, fit_heatmap
from analysis.motility.training.networks import Networks

FRAMES_A_VIDEO = 160
PATCHES_A_STEP = 64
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
    patches: int = PATCHES_A_STEP,
    threads: int = 1,
    progress: OnFraction = no_progress,
) -> dict[str, list[float]]:
    """Write the networks into `out`, and give their losses. The classifier sees `patches` in each step."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    networks = Networks(start)
    sampler = Sampler(rendered, videos, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    rate = _TUNING_RATE if start else _FIRST_RATE
    losses = {
        "Heatmap detector": fit_heatmap(
            networks.proposer,
            sampler,
            max(steps // 2, 1),
            patches // 2,
            2 * rate,
            lambda done: progress(done / 3),
        ),
        "Patch classifier": fit_classifier(
            networks.judge, sampler, steps, patches, rate, lambda done: progress((1 + 2 * done) / 3)
        ),
    }
    out.mkdir(parents=True, exist_ok=True)
    networks.save(out)
    return losses
