"""Rebuild the starter from the public data: `python -m benchmarks.localization.starter`.

The shipped segmenters outline the Atlas's cells for it. The pattern networks first learn from drawn patterns
alone; that model, which has seen no real label, is where every benchmark of training starts.
Finished stages are kept in `.cache`.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from analysis.localization.classification.settings import Settings
from analysis.localization.declaration import ANALYSIS
from analysis.localization.model import FEATURE_NETWORK, THREE_ARCHITECTURES, Model
from analysis.localization.training.dataset import gather
from analysis.localization.training.drawn_cells import drawn_cells
from analysis.localization.training.ensemble import complete_model
from analysis.localization.training.segmenter import Pool, fit_segmenter
from benchmarks.localization import stages
from benchmarks.localization.stages import STAGES

SEGMENTER_STEPS = {"nuclei": 4250, "unseen": 3000, "nuclei_from_protein": 2250}
# On drawn patterns, and then with the real images.
MEMBER_STEPS = dict(zip(THREE_ARCHITECTURES, [(2200, 300), (1800, 250), (2000, 300)], strict=True))
MEMBER_STEPS[FEATURE_NETWORK] = 4000, 500


def fit_segmenters(outliner: Model) -> Model:
    pools: dict[str, Callable[[], list[Pool]]] = {
        "nuclei": stages.nucleus_pools,
        "unseen": partial(stages.nucleus_pools, stages.UNSEEN_GROUPS),
        "nuclei_from_protein": lambda: stages.unstained_pools(stages.whole_cells(outliner), outliner),
    }
    (folder := STAGES / "segmenters").mkdir(parents=True, exist_ok=True)
    fit = partial(fit_segmenter, batch_size=stages.CROPS_A_BATCH, workers=(os.cpu_count() or 1) - 1)
    for name, steps in SEGMENTER_STEPS.items():
        if not (path := folder / f"{name}.onnx").exists():
            fit(pools[name](), path, steps, stained=name != "nuclei_from_protein")
    Settings(labels=[]).save(folder)
    return Model(folder)


def fit_members(outliner: Model, segmenters: Model, scratch: Path) -> None:
    """Into the folders `drawn`, `all`, and one for each fold."""
    real, fold_of = stages.whole_cells(outliner), stages.fold_of_groups()
    drawn = (
        islice(drawn_cells(real, kind, stages.NUCLEUS_PX, seed), count)
        for seed, (kind, count) in enumerate(stages.DRAWN.items())
    )
    labelled = (stages.labelled_cells(kind, field, outliner) for kind, field in stages.labelled())
    dataset = gather(chain.from_iterable(chain(drawn, labelled)), scratch)
    sample = np.arange(0, len(dataset.crops), 80)
    for stage in ("drawn", *map(str, range(stages.FOLDS)), "all"):
        is_first, held = stage == "drawn", {group for group, fold in fold_of.items() if str(fold) == stage}
        base = segmenters if is_first else Model(STAGES / "drawn")
        shares = stages.DRAWN_SHARES if is_first else stages.SHARES
        for name, steps in MEMBER_STEPS.items():
            stages.fit_on(name, dataset, shares, held, base, STAGES / stage, steps[not is_first])
        settings = stages.settings().model_copy(update={"channel_sets": dataset.channel_sets})
        complete_model(STAGES / stage, segmenters, settings, dataset.crops[sample], dataset.features[sample])


def fit_stages() -> None:
    outliner = Model(ANALYSIS.starter_model)
    segmenters = fit_segmenters(outliner)
    if not (STAGES / "all/settings.json").exists():
        with tempfile.TemporaryDirectory() as scratch:
            fit_members(outliner, segmenters, Path(scratch))


if __name__ == "__main__":
    fit_stages()
