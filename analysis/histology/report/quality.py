"""Warnings about one image, from what its tiles measured."""

from collections.abc import Iterator

import polars as pl

from analysis.core.result import QualityWarning, warnings_of
from analysis.histology.segmentation.tile_jobs import SegmentedImage

MIN_SHARPNESS = 0.35  # sharp scans measure 0.43 or more, and a blur of 0.75 µm about 0.28
USUAL_MEDIAN_AREA_UM2 = (10, 80)
COARSE_UM_PER_PX = 0.8
MIN_NUCLEI_TO_JUDGE = 30
# The shares of the tissue, or of the nuclei, from which a fault is worth a warning.
MAX_OFF_COLOUR, MAX_INK, MAX_FOLDED, MAX_BLURRED = 0.2, 0.005, 0.01, 0.2
MOSTLY, HARDLY = 0.5, 0.05


def quality_warnings(image: SegmentedImage) -> list[QualityWarning]:
    return warnings_of(_problems(image), image.source.name)


def _problems(image: SegmentedImage) -> Iterator[tuple[str, str]]:
    areas, nuclei = image.areas, image.table
    tissue = max(areas["tissue"], 1e-9)
    ink = areas["ink"] / (tissue + areas["ink"])
    dark_field = areas["dark"] > MOSTLY * areas["image"] and areas["bright"] < HARDLY * areas["image"]
    if areas["off_colour"] > MAX_OFF_COLOUR * tissue or ink > MOSTLY or dark_field:
        yield (
            "not_h_and_e",
            (
                "The colours are not those of hematoxylin and eosin under a bright field. "
                "The model knows no other stain, so do not rely on these results."
            ),
        )
    if not areas["tissue"]:
        yield "no_tissue", "No tissue was found. Check that this is the right image, and any regions."
    if ink > MAX_INK:
        yield (
            "ink",
            (
                f"Ink or dark deposits cover {areas['ink']:.2g} mm², or {ink:.1%} of all that is stained. "
                "It does not count as tissue, and no nuclei were sought there. Check its edges."
            ),
        )
    if (folded := areas["fold"] / tissue) > MAX_FOLDED:
        yield (
            "folds",
            f"{folded:.0%} of the tissue is as dark as a fold. Look at it, and draw regions around it.",
        )
    blurred = nuclei.select((pl.col("sharpness") < MIN_SHARPNESS).mean()).item()
    area = nuclei.select(pl.col("area").median()).item()
    if blurred and blurred > MAX_BLURRED:
        yield (
            "blur",
            (
                f"{blurred:.0%} of the nuclei lie where the image is out of focus; others may be missed. "
                "Scan it again, or check the pixel size."
            ),
        )
    if (
        len(nuclei) >= MIN_NUCLEI_TO_JUDGE
        and area
        and not USUAL_MEDIAN_AREA_UM2[0] <= area <= USUAL_MEDIAN_AREA_UM2[1]
    ):
        yield (
            "unusual_size",
            (f"The median nucleus is {area:.0f} µm², where 15 to 50 is usual. Check the pixel size."),
        )
    if image.source.um_per_px > COARSE_UM_PER_PX:
        yield (
            "coarse_pixels",
            "The pixels are coarser than those of a 20x scan, so small nuclei will be missed.",
        )
    if (given := image.source.user_nuclei) and len(nuclei) < len(given.points):
        left_out = len(given.points) - len(nuclei)
        yield "points_not_used", f"{left_out:,} given nuclei lie outside the regions, and were left out."
