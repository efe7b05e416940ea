"""Columns of a table of findings that reviewers' corrections have been laid over."""

import polars as pl

IS_ADDED = pl.col("machine_label").is_null()
