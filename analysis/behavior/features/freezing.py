"""Freezing, from bouts as the machine or a reviewer labelled them."""

import polars as pl


def freezing_bouts(bouts: pl.DataFrame, shortest: float) -> pl.DataFrame:
    """Rests that follow each other are one."""
    begins = (pl.col("frame") != pl.col("end_frame").shift()) | (pl.col("animal") != pl.col("animal").shift())
    return (
        bouts.filter(pl.col("label") == "rest", pl.col("duration").is_not_null())
        .sort("animal", "frame")
        .group_by(begins.fill_null(True).cum_sum().alias("rest"), maintain_order=True)
        .agg(pl.col("animal", "frame", "start").first(), pl.col("end_frame").last(), pl.col("duration").sum())
        .filter(pl.col("duration") >= shortest - 1e-9)
    )
