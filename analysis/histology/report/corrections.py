"""Where a reviewer can add a nucleus, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.core.extents import Extent
from analysis.core.result import Result, View
from analysis.histology.report.facts import SourceFacts

REACH_UM = 3  # the radius of a small nucleus


def extent_of(view: View) -> Extent:
    width, height = view.settings["size"]
    return Extent((0, 0, width, height), reach=REACH_UM / view.settings["umPerPx"])


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """An added nucleus has no outline, so a disc marks it."""
    from analysis.histology.report.geojson import correct_geojson
    from analysis.histology.report.instance_mask import correct_mask
    from analysis.io.tables.added import with_added_numbered
    from analysis.io.tables.corrected import correct_table

    changes = with_added_numbered(changes, folder, "nucleus")
    correct_table(folder / "nuclei.csv", out / "nuclei.csv", changes, ["source", "nucleus"], "type")
    for (image,), nuclei in changes.with_columns(is_added=IS_ADDED).group_by("source"):
        facts = SourceFacts.model_validate(result.facts["sources"][image])
        mask, outlines = f"masks/{image}_nuclei.tif", f"masks/{image}_nuclei.geojson"
        if any(file.path == f"{outlines}.gz" for file in result.files):
            outlines += ".gz"
        (out / mask).parent.mkdir(parents=True, exist_ok=True)
        radius_px = REACH_UM / facts.um_per_px
        correct_geojson(folder / outlines, out / outlines, nuclei, facts.origin, radius_px)
        if (redrawn := nuclei.filter(pl.col("excluded") | pl.col("is_added"))).height:
            correct_mask(folder / mask, out / mask, redrawn, facts.um_per_px, radius_px)
