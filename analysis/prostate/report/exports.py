"""Masks on the T2's own grid: as NIfTI, and as a DICOM segmentation of the original series."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.errors import InputError
from analysis.core.result import Download
from analysis.io.mri.nifti import write_nifti
from analysis.io.mri.volume import Volume
from analysis.io.tables.table import write_table
from analysis.prostate.detection.lesions import Lesion
from analysis.prostate.inputs.study import Study
from analysis.prostate.segmentation.scan import Scan

LESION_TABLE = Download(path="lesions.csv", title="Lesions (CSV)")
GLAND = Download(path="gland.nii.gz", title="Gland mask (NIfTI)")
ZONES = Download(path="zones.nii.gz", title="Zones: 1 peripheral, 2 transition (NIfTI)")
LESIONS = Download(path="lesions.nii.gz", title="Lesions, by rank (NIfTI)")
SEGMENTATION = Download(path="segmentation.dcm", title="DICOM SEG (holds the patient's identifiers)")


def lesion_map(scan: Scan, lesions: Sequence[Lesion]) -> Volume:
    """Each voxel's rank, on the upright T2. Where outlines overlap, the first wins."""
    outlines = [(rank, lesion.outline) for rank, lesion in enumerate(lesions, 1) if lesion.outline]
    if not outlines:
        return scan.t2.holding(np.zeros_like(scan.gland.zones.data))
    ranks = np.zeros_like(outlines[0][1].data)
    for rank, outline in reversed(outlines):
        ranks[outline.data > 0] = rank
    return outlines[0][1].holding(ranks).onto(scan.t2, nearest=True)


def write_lesion_table(findings: pl.DataFrame, out: Path) -> Download:
    write_table(
        findings.select(
            "lesion",
            *(pl.col(f"{axis}_mm").round(2).alias(axis) for axis in "xyz"),
            pl.col("probability").round(4),
            *("label", "side", "zone", "level", "series", "image"),
            pl.col("size_mm", "volume_ml", "adc").round(2),
        ),
        out / LESION_TABLE.path,
    )
    return LESION_TABLE


def write_masks(study: Study, scan: Scan, outlines: Volume, out: Path) -> list[Download]:
    zones, lesions = (mask.onto(study.t2, nearest=True) for mask in (scan.gland.zones, outlines))
    write_nifti(zones.holding((zones.data > 0).astype(np.uint8)), out / GLAND.path)
    write_nifti(zones, out / ZONES.path)
    write_nifti(lesions, out / LESIONS.path)
    if study.t2_stack is None:
        return [GLAND, ZONES, LESIONS]
    from analysis.prostate.report.dicom_seg import write_segmentation

    try:
        write_segmentation(study.t2_stack, zones.data, lesions.data, out / SEGMENTATION.path)
    except InputError as error:
        study.warn("no_dicom_seg", error.message)
        return [GLAND, ZONES, LESIONS]
    return [GLAND, ZONES, LESIONS, SEGMENTATION]
