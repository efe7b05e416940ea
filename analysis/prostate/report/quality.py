"""What a reader must know of the examination, and of the lesions as corrected."""

from collections.abc import Iterator

import polars as pl

from analysis.prostate.labels import SUSPICIOUS
from analysis.prostate.report.facts import Facts

NOT_NEGATIVE = (
    "That is not a negative study: the search misses cancers, and a radiologist must read the images."
)


def vendor_warnings(vendor: str | None, known: list[str]) -> Iterator[tuple[str, str]]:
    if vendor and known and vendor not in known:
        yield (
            "other_vendor",
            f"This is a {vendor} study, and the model knows only {' and '.join(known)} "
            "scanners. Train it on your own archive before you rely on its probabilities.",
        )


def outside_model(facts: Facts) -> str:
    return f"The model cannot judge this study: {'; '.join(facts.obstacles)}."


def lesion_warnings(
    findings: pl.DataFrame, facts: Facts, has_probability: bool, unmatched_categories: int
) -> Iterator[tuple[str, str]]:
    if facts.obstacles:
        yield "outside_model", outside_model(facts)
    called = findings.filter(pl.col("label") == SUSPICIOUS)
    if called.is_empty():
        lead = "No lesion is called suspicious." if findings.height else "No lesion is listed."
        lead = lead if facts.searched or findings.height else "Lesions were not searched for."
        yield "no_lesion", f"{lead} {NOT_NEGATIVE}"
    if has_probability and facts.whole_gland_score is None and called["score"].null_count():
        yield (
            "unscored_lesion",
            "A suspicious lesion has no score, so the probability leaves it out. Score it as a point.",
        )
    if unmatched_categories:
        yield (
            "pirads_not_used",
            f"Of the PI-RADS categories entered, {unmatched_categories} fit no lesion of this report, and "
            "are left out. Enter them again.",
        )
