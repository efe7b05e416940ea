"""Freezing, from bouts as the machine or a reviewer labelled them."""

from collections.abc import Mapping

import polars as pl

_SPEED_ERROR = 1.3  # a factor
_DURATION_ERROR_S = 0.15  # smoothing blurs each end of a rest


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


def surely_and_possibly_freezing(
    bouts: pl.DataFrame, shortest: float, rest_limits: Mapping[str, float]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The same without, and with, the rests that are within a measurement's error of either limit.

    A label that goes against a bout's speed is a reviewer's or a trained model's, and stands.
    """
    limits = pl.col("animal").replace_strict(rest_limits, default=None, return_dtype=pl.Float64)
    relative, label = pl.col("speed") / limits, pl.col("label")
    barely = pl.when(relative.is_between(1 / _SPEED_ERROR, 1)).then(pl.lit("slow")).otherwise(label)
    nearly = pl.when(relative.is_between(1, _SPEED_ERROR)).then(pl.lit("rest")).otherwise(label)
    return (
        freezing_bouts(bouts.with_columns(label=barely), shortest + _DURATION_ERROR_S),
        freezing_bouts(bouts.with_columns(label=nearly), shortest - _DURATION_ERROR_S),
    )
