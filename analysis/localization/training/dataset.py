"""Cells to learn from, each with the labels of its image."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.localization.features.crops import CROP_PX, FIELD_PX, cut_crops, field_picture
from analysis.localization.features.pattern_names import NAMES
from analysis.localization.features.patterns import describe
from analysis.localization.inputs.planes import CALLED_ROLES, Planes
from analysis.localization.segmentation.cells import Cells


@dataclass(frozen=True)
class LabelledImage:
    name: str
    group: str  # never on both sides of a split
    patterns: tuple[str, ...]
    sample: str = ""
    may_be_scored: bool = True
    is_certain: bool = False  # every cell shows the patterns, so none is cleaned away
    is_test: bool = False  # the manifest keeps it for scoring, so it is never fitted
    weight: float = 1.0


@dataclass(frozen=True)
class ImageCells:
    """The cells of one image."""

    image: LabelledImage
    roles: tuple[str, ...]
    crops: Array
    features: Array
    keys: Sequence[str]
    picture: Array | None = None
    reviewed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a person's patterns, by key


@dataclass(frozen=True)
class Dataset:
    """A row for each cell. Crops and pictures stay on disk."""

    images: list[LabelledImage]
    pictures: Array  # one for each image, or none
    channel_sets: list[list[str]]
    crops: Array
    features: Array
    owners: Array  # each cell's image
    keys: list[str]
    patterns: list[tuple[str, ...]]
    is_certain: Array

    def rows_of(self, images: Array) -> Array:
        return np.flatnonzero(np.isin(self.owners, images))


def as_targets(patterns: Iterable[Sequence[str]], classes: Sequence[str]) -> NDArray[np.float32]:
    rows = [[name in own for name in classes] for own in patterns]
    return np.array(rows, np.float32).reshape(-1, len(classes))


def image_cells(
    image: LabelledImage,
    planes: Planes,
    cells: Cells,
    chosen: dict[int, str],
    nucleus_px: int,
    with_picture: bool = False,
) -> ImageCells:
    """`chosen` gives the key of each cell to use, by its index."""
    crops = cut_crops(planes, cells, nucleus_px)[list(chosen)]
    picture = field_picture(planes, cells) if with_picture else None
    return ImageCells(
        image,
        tuple(sorted(planes.keys() & CALLED_ROLES)),
        crops,
        describe(crops),
        list(chosen.values()),
        picture,
    )


def gather(batches: Iterable[ImageCells], folder: Path) -> Dataset:
    """Images in which there is no cell are left out."""
    images: list[LabelledImage] = []
    features, roles = [np.zeros((0, len(NAMES)), np.float32)], set()
    owners, keys, patterns, certain = [], [], [], []
    with (folder / "crops").open("wb") as crops, (folder / "pictures").open("wb") as pictures:
        for batch in (batch for batch in batches if batch.keys):
            batch.crops.tofile(crops)
            if batch.picture is not None:
                batch.picture.tofile(pictures)
            for key in batch.keys:
                owners.append(len(images))
                keys.append(key)
                patterns.append(batch.reviewed.get(key, batch.image.patterns))
                certain.append(batch.image.is_certain or key in batch.reviewed)
            images.append(batch.image)
            features.append(batch.features)
            roles.add(batch.roles)
    return Dataset(
        images,
        _mapped(folder / "pictures", FIELD_PX),
        [list(one) for one in sorted(roles)],
        _mapped(folder / "crops", CROP_PX),
        np.concatenate(features),
        np.array(owners, int),
        keys,
        patterns,
        np.array(certain, bool),
    )


def _mapped(path: Path, side: int) -> Array:
    content = np.memmap(path, np.uint8, "r") if path.stat().st_size else np.zeros(0, np.uint8)
    return content.reshape(-1, side, side, 5)
