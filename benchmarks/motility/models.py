"""Detectors trained by the starter's recipe on chosen donors, and cached."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from analysis.motility.detection.imaging import HEAD_PX
from analysis.motility.model import CLASSIFIER_FILE
from analysis.motility.training.dataset import Example, synthetic_examples
from benchmarks.common import CACHE
from tests.support import motility as data

SYNTHETIC_STEPS, TUNING_STEPS, PATCHES_A_STEP = 10_000, 2000, 512
SEEDS, SCENES_A_SEED = 45, 250


def detector_trained_on(donors: Sequence[int]) -> Path:
    """With no donors, the detector that knows only rendered pictures, from which the others start."""
    out = CACHE / "motility" / "-".join(["rendered", *map(str, donors)])
    if not (out / CLASSIFIER_FILE).exists():
        from analysis.motility.training.detector import train_detector, video_examples

        start = detector_trained_on(()) if donors else None
        print(f"Training {out.name}", file=sys.stderr, flush=True)
        videos = [video_examples(data.visem_video(d), data.visem_truth(d), HEAD_PX) for d in donors]
        train_detector(
            start, out, _rendered(), videos, TUNING_STEPS if donors else SYNTHETIC_STEPS, PATCHES_A_STEP
        )
    return out


def detector_without(donor: int) -> Path:
    return detector_trained_on([other for other in data.DONORS if other != donor])


@cache
def _rendered() -> list[Example]:
    return [example for seed in range(SEEDS) for example in synthetic_examples(SCENES_A_SEED, seed)]
