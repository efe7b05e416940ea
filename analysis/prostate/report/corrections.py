"""Where a reviewer can add a lesion, and what corrections do to the downloads."""

import math
from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.core.extents import Extent
from analysis.core.findings import FINDINGS_FILE
from analysis.core.result import Result, View
from analysis.prostate.labels import SUSPICIOUS
from analysis.prostate.report.facts import Facts
from analysis.prostate.report.reader import with_added_placed

REACH_MM, REACH_SLICES = 6, 1.5


def extent_of(view: View) -> Extent:
    slices, rows, columns = view.settings["shape"]
    pixel_mm = math.hypot(*(row[2] for row in view.settings["affine"]))
    return Extent((0, 0, columns, rows), range(slices), REACH_MM / pixel_mm, REACH_SLICES)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """An added lesion has no outline, so a ball marks it, and no probability, so its label stands for one."""
    from analysis.io.tables.corrected import correct_table

    # The table's x, y and z are LPS millimetres, where a finding's place is on the viewer's grid.
    in_mm = {
        axis: (
            pl.col("frame").fill_null(0) * across + pl.col("y") * down + pl.col("x") * right + start
        ).round(2)
        for axis, (across, down, right, start) in zip("xyz", result.views[0].settings["affine"], strict=True)
    }
    findings = pl.read_parquet(folder / FINDINGS_FILE, glob=False)
    kept = pl.concat(
        [findings.join(changes, "key", "anti"), changes.filter(~pl.col("excluded"))], how="diagonal_relaxed"
    )
    rank, facts = pl.col("lesion"), Facts.model_validate(result.facts)
    lesions = with_added_placed(kept, facts).with_columns(
        **in_mm,
        excluded=False,
        machine_label=pl.when(rank.is_not_null()).then("label"),
        lesion=rank.fill_null(findings.height + rank.is_null().cum_sum()),
    )
    rows = pl.concat([lesions, changes.filter("excluded")], how="diagonal_relaxed")
    correct_table(folder / "lesions.csv", out / "lesions.csv", rows, ["lesion"], "label")
    erased, added = changes.filter("excluded")["lesion"].to_list(), lesions.filter(IS_ADDED)
    if not erased and added.is_empty():
        return
    from analysis.prostate.report.exports import SEGMENTATION, correct_masks

    positions = {rank: position for rank, *position in added.select("lesion", *"xyz").iter_rows()}
    by_reader = pl.when(pl.col("label") == SUSPICIOUS).then(1.0).otherwise(facts.threshold / 2)
    probabilities = lesions.select("lesion", pl.when(IS_ADDED).then(by_reader).otherwise("probability"))
    correct_masks(erased, positions, dict(probabilities.iter_rows()), folder, out)
    if (folder / SEGMENTATION.path).exists():
        from analysis.prostate.report.dicom_seg import correct_segmentation

        correct_segmentation(erased, positions, folder / SEGMENTATION.path, out / SEGMENTATION.path)
