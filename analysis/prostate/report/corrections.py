"""Where a reviewer can add a lesion, and what corrections do to the downloads."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core.extents import Extent
from analysis.core.findings import FINDINGS_FILE
from analysis.core.result import Result, View
from analysis.prostate.report.facts import Facts
from analysis.prostate.report.reader import with_added_placed

REACH_MM, REACH_SLICES = 6, 1.5


def extent_of(view: View) -> Extent:
    slices, rows, columns = view.settings["shape"]
    pixel_mm = math.hypot(*(row[2] for row in view.settings["affine"]))
    return Extent((0, 0, columns, rows), range(slices), REACH_MM / pixel_mm, REACH_SLICES)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """An added lesion has no outline, so it is in the table and not in the masks."""
    from analysis.io.tables.corrected import correct_table

    # The table's x, y and z are LPS millimetres, where a finding's place is on the viewer's grid.
    in_mm = {
        axis: (pl.col("frame") * across + pl.col("y") * down + pl.col("x") * right + start).round(2)
        for axis, (across, down, right, start) in zip("xyz", result.views[0].settings["affine"], strict=True)
    }
    findings = pl.read_parquet(folder / FINDINGS_FILE, glob=False).join(changes, "key", "anti")
    kept = pl.concat([findings, changes.filter(~pl.col("excluded"))], how="diagonal_relaxed")
    lesions = with_added_placed(kept, Facts.model_validate(result.facts)).with_columns(
        **in_mm, excluded=False, machine_label=pl.when(pl.col("lesion").is_not_null()).then("label")
    )
    rows = pl.concat([lesions, changes.filter("excluded")], how="diagonal_relaxed")
    correct_table(folder / "lesions.csv", out / "lesions.csv", rows, ["lesion"], "label")
    if ranks := changes.filter("excluded")["lesion"].to_list():
        _erase_volumes(ranks, folder, out)
        if (folder / "segmentation.dcm").exists():
            _erase_segments(ranks, folder / "segmentation.dcm", out / "segmentation.dcm")


def _erase_volumes(ranks: list[int], folder: Path, out: Path) -> None:
    import nibabel
    import numpy as np

    def volume(path: Path) -> Any:
        return nibabel.load(path)

    erased = np.isin(volume(folder / "lesions.nii.gz").dataobj, ranks)
    for path in (folder / "lesions.nii.gz", *folder.glob("detection_map.nii.gz")):
        image = volume(path)
        data = np.asarray(image.dataobj).copy()
        data[erased] = 0
        nibabel.save(nibabel.Nifti1Image(data, image.affine, image.header), out / path.name)


def _erase_segments(ranks: list[int], source: Path, target: Path) -> None:
    """Their segments stay, empty, since the standard wants segments numbered without a gap."""
    import pydicom
    from pydicom.pixels.utils import pack_bits

    segmentation = pydicom.dcmread(source)
    names, erased = {f"Lesion {rank}" for rank in ranks}, set()
    for segment in (segment for segment in segmentation.SegmentSequence if segment.SegmentLabel in names):
        segment.SegmentLabel += ", excluded"
        erased.add(segment.SegmentNumber)
    frames = segmentation.pixel_array.reshape(-1, segmentation.Rows, segmentation.Columns).copy()
    for frame, groups in zip(frames, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        if groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber in erased:
            frame[:] = 0
    segmentation.PixelData = pack_bits(frames)
    # A PACS would take a second object with the same UIDs for the first.
    segmentation.SeriesInstanceUID = pydicom.uid.generate_uid()
    segmentation.SOPInstanceUID = segmentation.file_meta.MediaStorageSOPInstanceUID = (
        pydicom.uid.generate_uid()
    )
    segmentation.save_as(target)
