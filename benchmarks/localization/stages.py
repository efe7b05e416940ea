"""What the starter learns from, and for how long. The training itself is the package's."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from analysis.core.arrays import Array
from analysis.learn.folds import stratified_folds
from analysis.localization.inputs.planes import Planes
from analysis.localization.labels import ATLAS
from analysis.localization.model import ENCODER, THREE_ARCHITECTURES, Model, Settings, load_model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.report.quality import MIN_DIAMETER_PX
from analysis.localization.segmentation.outlining import segment
from analysis.localization.training.dataset import Dataset, ImageCells, LabelledImage, as_targets, image_cells
from analysis.localization.training.drawn_cells import Kind, RealCell, real_cell
from analysis.localization.training.ensemble import cell_training_sets, fit_member
from analysis.localization.training.segmenter import Pool, protein_pools, stain_pools
from benchmarks.common import CACHE
from benchmarks.localization import data

T = TypeVar("T")

TRIAL_EVERY = 9
# A second segmenter never sees these microscopes, and is scored on them.
UNSEEN_GROUPS = ("u2os", "nih3t3", "640x512", "347x260")
NUCLEUS_PX, FOLDS, CELLS_A_BATCH, CROPS_A_BATCH = 32, 3, 128, 40
# Smaller nuclei are enlarged for their crops, and hold no texture that is worth the encoder's time.
ENCODER_FROM_PX = 28
POOLING_WIDTH = 0.2
IMAGENET = "timm/resnet18.a1_in1k"
DRAWN: dict[Kind, int] = {"drawn": 24_000, "blend": 4000, "widefield": 4000}
# Each kind's share of the batches: first without any real label, and then with them.
DRAWN_SHARES = {"drawn": 0.85, "widefield": 0.15}
SHARES = {"drawn": 0.26, "blend": 0.18, "widefield": 0.1, "cell": 0.22, "field": 0.16, "picture": 0.08}


@dataclass(frozen=True)
class Build:
    """Where finished stages are kept. A trial takes a `share` of the steps, and some of the images."""

    folder: Path = CACHE / "localization"
    share: float = 1

    @property
    def is_trial(self) -> bool:
        return self.share < 1

    def count(self, full: int) -> int:
        return math.ceil(self.share * full)

    def some(self, images: Iterable[T]) -> Iterator[T]:
        return islice(images, 0, None, TRIAL_EVERY if self.is_trial else 1)

    def model(self, stage: object) -> Model:
        return load_model(self.folder / str(stage))


def settings() -> Settings:
    return Settings(
        labels=list(ATLAS.values()),
        cell_networks=THREE_ARCHITECTURES,
        rotations=1,  # four were no more accurate
        pooling_width=POOLING_WIDTH,
        fine_from_px=MIN_DIAMETER_PX,
        encoder_from_px=ENCODER_FROM_PX,
        trained_on="591 cells and about 100 images of the Human Protein Atlas, and drawn patterns",
    )


def nucleus_pools(build: Build, without: Collection[str] = ()) -> list[Pool]:
    groups: dict[str, list[tuple[Array, Array]]] = {}
    for field in build.some(data.outlined_fields()):
        if not field.is_held_back and field.group not in without:
            groups.setdefault(field.group, []).append((field.image, field.mask))
    return stain_pools(
        list(groups.values()), [cell.planes["nucleus"] for cell in build.some(data.atlas_cells())]
    )


def unstained_pools(build: Build, real: Sequence[RealCell], outliner: Model) -> list[Pool]:
    fields = [field.planes for field in build.some(data.atlas_fields(*data.FOUR_CHANNELS))]
    return protein_pools(fields, [cell.host for cell in real], outliner.network("nuclei"))


def whole_cells(build: Build, outliner: Model) -> list[RealCell]:
    network = outliner.network("nuclei")
    found = (
        real_cell(cell.planes, cell.patterns[0], cell.group, network)
        for cell in build.some(data.atlas_cells())
    )
    return [cell for cell in found if cell]


def cells_of(
    image: LabelledImage, planes: Planes, model: Model, single: bool = False, nucleus_px: int = NUCLEUS_PX
) -> ImageCells:
    planes, cells = segment(planes, model, LocalizationParameters(single_cells=single))
    whole = np.flatnonzero(~cells.nucleus_cut).tolist() or range(cells.nuclei.count)
    return image_cells(image, planes, cells, {index: str(index + 1) for index in whole}, nucleus_px)


def labelled() -> Iterator[tuple[str, data.LabelledField]]:
    sources = {"cell": data.atlas_cells, "field": data.atlas_fields, "picture": data.textbook_pictures}
    return ((kind, one) for kind, source in sources.items() for one in source())


def labelled_cells(kind: str, field: data.LabelledField, outliner: Model) -> list[ImageCells]:
    """As it came, and again with fewer channels. The image's `sample` is its kind."""
    choices = [tuple(field.planes), ("nucleus", "protein"), *[("protein",)] * (kind != "cell")]
    fewer = dict.fromkeys(frozenset(roles) for roles in choices if set(roles) <= field.planes.keys())
    image = LabelledImage(field.name, field.group, field.patterns, kind)
    return [
        cells_of(image, {role: field.planes[role] for role in roles}, outliner, kind == "cell")
        for roles in fewer
    ]


def fold_of_groups() -> dict[str, int]:
    patterns, groups = zip(*((one.patterns, one.group) for _, one in labelled()), strict=True)
    folds = stratified_folds(as_targets(patterns, list(ATLAS)), groups, FOLDS)
    return dict(zip(groups, folds.tolist(), strict=True))


def fit_on(
    name: str,
    dataset: Dataset,
    shares: dict[str, float],
    held: Collection[str],
    base: Model,
    out: Path,
    steps: int,
) -> None:
    """One member, on all but the `held` groups. A group of fields, and a picture, count once."""
    cells = Counter(dataset.images[owner].group for owner in dataset.owners)
    kinds = np.array([one.sample for one in dataset.images])
    weights = np.array(
        [1 if one.sample in ("cell", "blend") else 1 / cells[one.group] for one in dataset.images]
    )
    for kind, share in shares.items():
        weights[kinds == kind] *= share / weights[dataset.owners][kinds[dataset.owners] == kind].sum()
    images = [replace(one, weight=weight) for one, weight in zip(dataset.images, weights, strict=True)]
    rows = dataset.rows_of(np.flatnonzero([one.sample in shares and one.group not in held for one in images]))
    own, undoubted = settings(), np.zeros((len(rows), len(ATLAS)), bool)
    training_set = cell_training_sets(replace(dataset, images=images), rows, undoubted, own)[name]
    out.mkdir(parents=True, exist_ok=True)
    is_new = name == ENCODER and not base.settings.labels
    imagenet = load_file(hf_hub_download(IMAGENET, "model.safetensors")) if is_new else None
    fit_member(name, training_set, own, base, out, steps, CELLS_A_BATCH, seed=0, imagenet=imagenet)
