"""Masks on the T2's own grid: as NIfTI, and as a DICOM segmentation of the original series."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy import ndimage

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import Download
from analysis.io.mri.nifti import read_nifti, write_nifti
from analysis.io.mri.volume import Volume
from analysis.io.tables.table import write_table
from analysis.prostate.detection.candidates import MAX_RADIUS_MM, PIXEL_MM
from analysis.prostate.detection.lesions import Lesion
from analysis.prostate.inputs.study import Study
from analysis.prostate.preprocessing.scan import Scan
from analysis.prostate.report.columns import CSV_COLUMNS
from analysis.prostate.segmentation.anatomy import POINT_RADIUS_MM

LESION_TABLE = Download(path="lesions.csv", title="Lesions (CSV)")
GLAND = Download(path="gland.nii.gz", title="Gland mask (NIfTI)")
ZONES = Download(path="zones.nii.gz", title="Zones: 1 peripheral, 2 transition (NIfTI)")
LESIONS = Download(path="lesions.nii.gz", title="Lesions, by rank (NIfTI)")
DETECTIONS = Download(path="detection_map.nii.gz", title="Detection map: each lesion's probability (NIfTI)")
SEGMENTATION = Download(path="segmentation.dcm", title="DICOM SEG (holds the patient's identifiers)")


def lesion_map(scan: Scan, lesions: Sequence[Lesion]) -> Volume:
    """Each voxel's rank, on the upright T2. Where outlines overlap, the first wins."""
    t2, ranks = scan.t2, np.zeros_like(scan.gland.zones.data)
    for rank, lesion in reversed(list(enumerate(lesions, 1))):
        index, reach = (
            t2.nearest(lesion.position),
            np.ceil((MAX_RADIUS_MM + PIXEL_MM) / t2.spacing).astype(int) + 1,
        )
        box = tuple(map(slice, (index - reach).clip(0), index + reach + 1))
        part = t2.part(box)
        if lesion.outline:
            ranks[box][lesion.outline.onto(part, nearest=True).data > 0] = rank
        else:
            positions = part.position(np.moveaxis(np.indices(part.data.shape), 0, -1))
            ranks[box][np.linalg.norm(positions - t2.position(index), axis=-1) <= POINT_RADIUS_MM] = rank
    return t2.holding(ranks)


def detection_map(ranks: Volume, probabilities: Sequence[float | None]) -> Volume:
    """Each lesion's probability in its voxels. `picai_eval` joins what touches, so they are kept apart."""
    confidence = np.zeros(ranks.data.shape, np.float32)
    boxes = ndimage.find_objects(ranks.data, len(probabilities))
    for rank, (box, probability) in enumerate(zip(boxes, probabilities, strict=True), 1):
        if box and probability:
            box = tuple(slice(max(0, side.start - 1), side.stop + 1) for side in box)
            free = (ranks.data[box] == rank) & (ndimage.maximum_filter(confidence[box], 3) == 0)
            pieces, count = ndimage.label(free, np.ones((3, 3, 3)))
            if count:
                confidence[box][pieces == np.bincount(pieces[free]).argmax()] = probability
    return ranks.holding(confidence)


def write_lesion_table(findings: pl.DataFrame, out: Path) -> Download:
    table = findings.with_columns(
        *(pl.col(f"{axis}_mm").round(2).alias(axis) for axis in "xyz"),
        pl.col("probability").round(4),
        pl.col("size_mm", "volume_ml", "adc").round(2),
        origin=pl.when("is_found").then(pl.lit("search")).otherwise(pl.lit("point")),
    )
    write_table(
        table.select(column.name for column in CSV_COLUMNS[LESION_TABLE.path]), out / LESION_TABLE.path
    )
    return LESION_TABLE


def write_masks(
    study: Study, scan: Scan, outlines: Volume, findings: pl.DataFrame, out: Path
) -> list[Download]:
    zones, lesions = (mask.onto(study.t2, nearest=True) for mask in (scan.gland.zones, outlines))
    write_nifti(zones.holding((zones.data > 0).astype(np.uint8)), out / GLAND.path)
    write_nifti(zones, out / ZONES.path)
    write_nifti(lesions, out / LESIONS.path)
    write_nifti(detection_map(lesions, findings["probability"].to_list()), out / DETECTIONS.path)
    masks = [GLAND, ZONES, LESIONS, DETECTIONS]
    if study.t2_stack is None:
        return masks
    from analysis.prostate.report.dicom_seg import write_segmentation

    try:
        write_segmentation(study.t2_stack, zones.data, lesions.data, out / SEGMENTATION.path)
    except InputError as error:
        study.warn("no_dicom_seg", error.message)
        return masks
    return [*masks, SEGMENTATION]


def correct_masks(
    erased: Sequence[int],
    added: Mapping[int, Sequence[float]],
    probabilities: Mapping[int, float | None],
    folder: Path,
    out: Path,
) -> None:
    """Each is by a lesion's rank, and `added` gives LPS mm."""
    from analysis.vision.places import paint_balls

    (stored,) = read_nifti(InputFile(folder / LESIONS.path, LESIONS.path))
    ranks = stored.holding(np.where(np.isin(stored.data, erased), 0, stored.data).astype(np.uint8))
    if added:
        paint_balls(ranks.data, ranks.index([*added.values()]), [*added], POINT_RADIUS_MM / ranks.spacing)
    write_nifti(ranks, out / LESIONS.path)
    if (folder / DETECTIONS.path).exists():
        by_rank = [probabilities.get(rank) for rank in range(1, max(probabilities, default=0) + 1)]
        write_nifti(detection_map(ranks, by_rank), out / DETECTIONS.path)
