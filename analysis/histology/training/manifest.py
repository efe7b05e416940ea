"""The table of labelled images that training takes, and its split."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under
from analysis.core.terms import meaning_of
from analysis.histology.inputs.annotations import attach
from analysis.histology.inputs.sources import Source, calibrate, sort_files
from analysis.histology.labels import HOW_TO_NAME, Classes
from analysis.histology.parameters import COARSEST_UM_PER_PX, FINEST_UM_PER_PX, TrainingParameters
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import on_line, paths_in
from analysis.io.tables.splits import SPLIT, Split, Splits, subject_key
from analysis.io.tables.table import read_table

MAX_IMAGE_MM2 = 1.1
MAX_WEIGHT = 100
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
HELD_OUT_SHARE = 0.15  # of the patients, to validate on and again to test on
COLUMNS = (
    TableColumn("image", str, ("slide", "file", "path")),
    TableColumn("outlines", str, ("mask", "masks", "instances", "annotations"), required=False),
    TableColumn("points", str, ("labels", "types", "nuclei", "cells"), required=False),
    TableColumn("um_per_px", float, ("mpp", "pixel size"), required=False),
    TableColumn("patient", str, ("subject", "case", "group"), required=False),
    TableColumn("complete", str, required=False),
    TableColumn("weight", float, required=False),
    SPLIT,
)
_YES_OR_NO = {"|yes|y|true|1": True, "no|n|false|0": False}


@dataclass(frozen=True)
class LabelledImage:
    source: Source
    complete: bool = True  # every nucleus is marked
    weight: float = 1.0  # how often crops are drawn from it

    @property
    def outlined(self) -> bool:
        return self.source.user_nuclei is not None and self.source.user_nuclei.outlines is not None


def read_manifest(manifest: InputFile, parameters: TrainingParameters) -> dict[Split, list[LabelledImage]]:
    """The images of each split. No patient is in two of them."""
    rows = read_table(manifest, COLUMNS).to_dicts()
    patients: dict[str, list[LabelledImage]] = defaultdict(list)
    stated: dict[str, Split] = {}
    guard = Splits("patient", SPLITS)
    for row in rows:
        with on_line(manifest, row["line"]):
            image = labelled_image(manifest, row, parameters)
            patient = subject_key(row.get("patient") or row["image"])
            stated[patient] = guard.add(row.get("split"), row.get("patient"), [image.source.slide.path])
            patients[patient].append(image)
    if not any(row.get("split") for row in rows):
        scorable = sorted(name for name, own in patients.items() if any(image.complete for image in own))
        shuffled = np.random.default_rng(parameters.seed).permutation(scorable).tolist()
        held = max(1, round(HELD_OUT_SHARE * len(shuffled)))
        stated.update(dict.fromkeys(shuffled[:held], "test"))
        stated.update(dict.fromkeys(shuffled[held : 2 * held], "validation"))
    splits = {
        name: [image for patient, own in patients.items() if stated[patient] == name for image in own]
        for name in SPLITS
    }
    if not splits["train"] or not all(any(image.complete for image in splits[name]) for name in SPLITS[1:]):
        raise InputError(
            "Training needs images to train on, and fully labelled ones to validate and to test on.",
            "List at least three patients or images, and use all three splits if you give any.",
            file=manifest.name,
        )
    return splits


def labelled_image(manifest: InputFile, row: dict[str, Any], parameters: TrainingParameters) -> LabelledImage:
    def files(*columns: str) -> list[InputFile]:
        return list(files_under([path for name in columns for path in paths_in(manifest, row.get(name))]))

    complete = meaning_of(row.get("complete") or "", _YES_OR_NO)
    if complete is None:
        raise InputError(f"complete is {row['complete']!r:.40}.", "Write yes or no.")
    weight = 1.0 if row.get("weight") is None else row["weight"]
    if not 0 < weight <= MAX_WEIGHT:
        raise InputError(f"weight is not over 0 and at most {MAX_WEIGHT}.")
    source = _source(files("image"), row.get("um_per_px") or parameters.um_per_px)
    attach([source], files("outlines", "points"), "nuclei")
    if source.regions or (complete and not source.user_nuclei):
        raise InputError(
            "It needs outlines or points for the whole image, and no regions.",
            "Name a file in the column outlines or points, or write no in the column complete.",
        )
    if source.user_nuclei and (unknown := Classes(parameters.classes).unknown(source.user_nuclei.labels)):
        raise InputError(
            f"The label {unknown[0]!r} is not a type.",
            HOW_TO_NAME,
            code="needs_input",
        )
    return LabelledImage(source, complete, weight)


def _source(images: list[InputFile], um_per_px: float | None) -> Source:
    if um_per_px and not FINEST_UM_PER_PX <= um_per_px <= COARSEST_UM_PER_PX:
        raise InputError(f"um_per_px is not from {FINEST_UM_PER_PX} to {COARSEST_UM_PER_PX}.")
    if len(images) != 1:
        raise InputError("It must name one image.")
    source, *_ = calibrate(sort_files(images), um_per_px)
    if np.prod(source.slide.size) * (source.um_per_px / 1000) ** 2 > MAX_IMAGE_MM2:
        raise InputError(
            f"The image is over {MAX_IMAGE_MM2} mm².", "Cut out the labelled parts.", code="too_large"
        )
    return source
