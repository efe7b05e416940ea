"""One field on one thread, side by side with the watershed and with the published ensemble's networks."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from analysis.learn.head import keep_labels
from analysis.localization.declaration import ANALYSIS
from analysis.localization.features.field import survey_field
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.run.pipeline import analyze
from benchmarks.common import print_table
from benchmarks.localization import data, peers

FIELD, SMALL_FIELD = "10580_1756_B1_1", "000a6c98"
ESTIMATED_ENSEMBLE_SECONDS = 44
# Multiply-adds of DenseNet-121, Inception v3 and MobileNet v3, scaled from their usual sizes to 448 pixels.
ENSEMBLE_MULTIPLY_ADDS = 2.87e9 * 4 + 5.7e9 * (448 / 299) ** 2 + 0.22e9 * 4


def seconds(*works: Callable[[], object], repeats: int = 7) -> list[float]:
    """The median processor time of each, taken in turns so that they meet the same load, after a warm-up."""
    times = np.zeros((repeats + 1, len(works)))
    for index in np.ndindex(times.shape):
        start = time.process_time()
        works[index[1]]()
        times[index] = time.process_time() - start
    return list(np.median(times[1:], axis=0))


def ensemble_floor(cells: int) -> float:
    """The least that its four passes could take here: at the rate of one large, plain convolution."""
    layer, batch = nn.Conv2d(128, 128, 3, padding=1), torch.rand(1, 128, 56, 56)
    with torch.inference_mode():
        rate = 128 * 128 * 9 * 56 * 56 / seconds(lambda: layer(batch))[0]
    return cells * 4 * ENSEMBLE_MULTIPLY_ADDS / rate


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    paths = sorted((data.folder() / "more_hpa/hpa_fields2").glob(f"{FIELD}_*"))
    large, model = data.read_field(paths), Model(ANALYSIS.starter_model)
    small = data.read_field((data.folder() / "hpa_fields").glob(f"{SMALL_FIELD}*"))
    many = {role: np.tile(plane, (3, 3)) for role, plane in small.items()}
    survey = partial(survey_field, model=model, parameters=LocalizationParameters(), relabel=keep_labels)
    rows = []
    with threadpool_limits(1), tempfile.TemporaryDirectory() as out:
        for name, planes, repeats in (("512 px", small, 9), ("1536 px of the same", many, 1)):
            found = survey(planes)
            watershed = partial(peers.watershed_and_features, planes, found.quality.diameter_px or 0)
            own, peer = seconds(partial(survey, planes), watershed, repeats=repeats)
            rows.append((name, found.table.height, own, "watershed and features", peer, peer / own))
        cells, own = survey(large).table.height, seconds(partial(survey, large))[0]
        estimate, floor = ESTIMATED_ENSEMBLE_SECONDS * cells / 20, ensemble_floor(cells)
        rows.append(("2048 px", cells, own, "published ensemble, estimated", estimate, estimate / own))
        rows.append(("2048 px", cells, own, "published ensemble, at best here", floor, floor / own))
        whole = seconds(partial(analyze, ANALYSIS, paths, Path(out)), repeats=3)[0]
        rows.append(
            (
                "2048 px, from files to report",
                cells,
                whole,
                "published ensemble, estimated",
                estimate,
                estimate / whole,
            )
        )
    print_table("Processor time", ("Field", "Cells", "Seconds", "Peer", "Its seconds", "Ratio"), rows)


if __name__ == "__main__":
    main()
