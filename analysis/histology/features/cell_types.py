"""Each nucleus's final type: the user's own where they gave one, else the model's where it can be trusted."""

import polars as pl

from analysis.histology.labels import UNTYPED, Classes
from analysis.histology.parameters import HistologyParameters


def with_final_types(nuclei: pl.DataFrame, parameters: HistologyParameters, trusted: bool) -> pl.DataFrame:
    """Sets `label` and `confidence`, and adds the model's own `model_type` and the lab's own `class`."""
    classes, by_model = Classes(parameters.classes), parameters.types == "model"
    meanings = {label: classes.type_of(label) for label in nuclei["given"].drop_nulls().unique()}
    given = pl.col("given").replace_strict({} if by_model else meanings, default=None, return_dtype=pl.String)
    trusted = trusted or by_model
    return nuclei.with_columns(
        pl.coalesce("given", pl.when(trusted).then("model_class")).alias("class"),
        label=pl.coalesce(given, "label" if trusted else pl.lit(UNTYPED)),
        confidence=pl.when(given.is_not_null()).then(1).otherwise("confidence"),
        model_type="label",
    ).drop("model_class")
