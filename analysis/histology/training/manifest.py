"""The table of labelled images that training takes, and its split."""

from collections import defaultdict
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under
from analysis.histology.inputs.annotations import attach
from analysis.histology.inputs.sources import Source, calibrate, sort_files
from analysis.histology.labels import type_named
from analysis.histology.model import TYPES
from analysis.histology.parameters import COARSEST_UM_PER_PX, FINEST_UM_PER_PX
from analysis.io.tables.manifest import on_line, paths_in
from analysis.io.tables.splits import SPLIT, Split, Splits, subject_key
from analysis.io.tables.table import TableColumn, read_table

MAX_IMAGE_MM2 = 1.1
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
HELD_OUT_SHARE = 0.15  # of the patients, to validate on and again to test on
COLUMNS = (
    TableColumn("image", str, ("slide", "file", "path")),
    TableColumn("outlines", str, ("mask", "masks", "instances", "annotations"), required=False),
    TableColumn("points", str, ("labels", "types", "nuclei", "cells"), required=False),
    TableColumn("um_per_px", float, ("mpp", "pixel size"), required=False),
    TableColumn("patient", str, ("subject", "case", "group"), required=False),
    SPLIT,
)


def read_manifest(manifest: InputFile, um_per_px: float | None, seed: int) -> dict[str, list[Source]]:
    """The images of `train`, `validation` and `test`. No patient is in two of them."""
    rows = read_table(manifest, COLUMNS).to_dicts()
    patients: dict[str, list[Source]] = defaultdict(list)
    stated: dict[str, Split] = {}
    guard = Splits("patient", SPLITS)
    for row in rows:
        with on_line(manifest, row["line"]):
            source = _source(manifest, row, um_per_px)
            patient = subject_key(row.get("patient") or row["image"])
            stated[patient] = guard.add(row.get("split"), row.get("patient"), [source.slide.path])
            patients[patient].append(source)
    if not any(row.get("split") for row in rows):
        held = max(1, round(HELD_OUT_SHARE * len(patients)))
        names: list[Split] = [*SPLITS[2:] * held, *SPLITS[1:2] * held, *SPLITS[:1] * len(patients)]
        stated = dict(
            zip(np.random.default_rng(seed).permutation(sorted(patients)).tolist(), names, strict=False)
        )
    splits: dict[str, list[Source]] = {
        name: [source for patient, own in patients.items() if stated[patient] == name for source in own]
        for name in SPLITS
    }
    if not all(splits.values()):
        raise InputError(
            "Training needs images to train on, to choose a threshold on and to test on.",
            "List at least three patients or images, and use all three splits if you give any.",
            file=manifest.name,
        )
    return splits


def _source(manifest: InputFile, row: dict[str, Any], um_per_px: float | None) -> Source:
    def files(*columns: str) -> list[InputFile]:
        return list(files_under([path for name in columns for path in paths_in(manifest, row.get(name))]))

    size = row.get("um_per_px") or um_per_px
    if size and not FINEST_UM_PER_PX <= size <= COARSEST_UM_PER_PX:
        raise InputError(f"um_per_px is not from {FINEST_UM_PER_PX} to {COARSEST_UM_PER_PX}.")
    if len(images := files("image")) != 1:
        raise InputError("It must name one image.")
    source, *_ = calibrate(sort_files(images), size)
    if np.prod(source.slide.size) * (source.um_per_px / 1000) ** 2 > MAX_IMAGE_MM2:
        raise InputError(
            f"The image is over {MAX_IMAGE_MM2} mm².", "Cut out the labelled parts.", code="too_large"
        )
    attach([source], files("outlines", "points"), "nuclei")
    if not source.user_nuclei or source.regions:
        raise InputError(
            "It needs outlines or points for the whole image, and no regions.",
            "Name a file in the column outlines or points.",
        )
    if unknown := sorted(
        label for label in set(source.user_nuclei.labels) if label and not type_named(label)
    ):
        raise InputError(f"The label {unknown[0]!r} is not a type.", f"Use {', '.join(TYPES)}, or none.")
    return source
