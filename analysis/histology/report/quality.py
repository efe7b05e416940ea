"""Warnings about one image, from what the survey measured."""

from collections.abc import Iterator

import polars as pl

from analysis.core.result import QualityWarning
from analysis.histology.segmentation.tile_jobs import SurveyedImage

MIN_SHARPNESS = 0.35  # sharp scans measure 0.43 or more, and a blur of 0.75 µm about 0.28
USUAL_MEDIAN_AREA_UM2 = (10, 80)
COARSE_UM_PER_PX = 0.8


def quality_warnings(image: SurveyedImage) -> list[QualityWarning]:
    return [
        QualityWarning(code=code, message=text, source=image.source.name) for code, text in _problems(image)
    ]


def _problems(image: SurveyedImage) -> Iterator[tuple[str, str]]:
    areas, nuclei = image.areas, image.table
    tissue = max(areas["tissue"], 1e-9)
    ink = areas["ink"] / (tissue + areas["ink"])
    dark_field = areas["dark"] > 0.5 * areas["image"] and areas["bright"] < 0.05 * areas["image"]
    if areas["off_colour"] > 0.2 * tissue or ink > 0.5 or dark_field:
        yield (
            "not_h_and_e",
            (
                "The colours are not those of hematoxylin and eosin under a bright field. "
                "The model knows no other stain, so do not rely on these results."
            ),
        )
    if not areas["tissue"]:
        yield "no_tissue", "No tissue was found. Check that this is the right image, and any regions."
    if ink > 0.005:
        yield (
            "ink",
            (
                f"Ink or dark deposits cover {areas['ink']:.2g} mm², or {ink:.1%} of all that is stained. "
                "It does not count as tissue, and no nuclei were sought there. Check its edges."
            ),
        )
    if (folded := areas["fold"] / tissue) > 0.01:
        yield (
            "folds",
            f"{folded:.0%} of the tissue is as dark as a fold. Look at it, and draw regions around it.",
        )
    blurred, area = nuclei.select((pl.col("sharpness") < MIN_SHARPNESS).mean(), pl.col("area").median()).row(
        0
    )
    if blurred and blurred > 0.2:
        yield (
            "blur",
            (
                f"{blurred:.0%} of the nuclei lie where the image is out of focus; others may be missed. "
                "Scan it again, or check the pixel size."
            ),
        )
    if len(nuclei) >= 30 and area and not USUAL_MEDIAN_AREA_UM2[0] <= area <= USUAL_MEDIAN_AREA_UM2[1]:
        yield (
            "unusual_size",
            (f"The median nucleus is {area:.0f} µm², where 15 to 50 is usual. Check the pixel size."),
        )
    if image.source.um_per_px > COARSE_UM_PER_PX:
        yield (
            "coarse_pixels",
            "The pixels are coarser than those of a 20x scan, so small nuclei will be missed.",
        )
    if (given := image.source.given) and len(nuclei) < len(given.points):
        left_out = len(given.points) - len(nuclei)
        yield "points_not_used", f"{left_out:,} given nuclei lie outside the regions, and were left out."
