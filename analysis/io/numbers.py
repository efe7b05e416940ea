"""Numbers as spreadsheets write them, in any locale."""

from collections.abc import Mapping

import polars as pl

from analysis.core.errors import InputError

_BLANKS = ["na", "n/a", "#n/a", "nan", "null", "none", "-"]
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL_POINT = r"^[+-]?(\d*|\d{1,3}(,\d{3})+)\.\d*([eE][+-]?\d+)?$|^[+-]?\d{1,3}(,\d{3}){2,}$"
_DECIMAL_COMMA = r"^[+-]?(\d*|\d{1,3}(\.\d{3})+),\d*([eE][+-]?\d+)?$|^[+-]?\d{1,3}(\.\d{3}){2,}$"


def parse_numbers(
    cells: pl.DataFrame, kinds: Mapping[str, type], file: str, comma_locale: bool
) -> pl.DataFrame:
    """Turn the text columns in `kinds` into floats or integers.

    "1,234" and "1.234" follow the table's other numbers. Where those don't settle it, a point marks
    decimals, unless the file comes from a `comma_locale`; all else is refused.
    """
    if not kinds:
        return cells
    texts = cells.select(_tidy(name) for name in kinds)
    values = pl.concat(texts.get_columns())
    unclear = values.str.contains(_EITHER_WAY)
    points, commas = (values.filter(~unclear).str.contains(p).any() for p in (_DECIMAL_POINT, _DECIMAL_COMMA))
    for name, kind in kinds.items():
        text = texts[name]
        unclear = text.str.contains(_EITHER_WAY)
        if points == commas:
            doubtful = unclear if comma_locale or commas else unclear & text.str.contains(",")
            _refuse(cells, name, doubtful, file, "could have decimals or thousands")
        has_comma = (text.str.contains(_DECIMAL_COMMA) & ~unclear) | (unclear & bool(commas))
        has_point = text.str.contains(_DECIMAL_POINT) | unclear
        plain = (
            pl.when(has_comma)
            .then(text.str.replace_all(".", "", literal=True).str.replace(",", "."))
            .when(has_point)
            .then(text.str.replace_all(",", ""))
            .otherwise(text)
        )
        numbers = pl.select(plain).to_series().cast(pl.Float64, strict=False).alias(name)
        _refuse(
            cells, name, text.is_not_null() & ~numbers.is_finite().fill_null(False), file, "is not a number"
        )
        if kind is int:
            broken = (numbers != numbers.round()) | (numbers.abs() > 2**53)
            _refuse(cells, name, broken, file, "is not a whole number")
            numbers = numbers.cast(pl.Int64)
        cells = cells.with_columns(numbers)
    return cells


def _tidy(name: str) -> pl.Expr:
    text = pl.col(name).str.replace("−", "-").str.replace_all(r"[\s'’](\d{3})\b", "$1")
    return pl.when(text.str.to_lowercase().is_in(_BLANKS)).then(None).otherwise(text).alias(name)


def _refuse(cells: pl.DataFrame, name: str, wrong: pl.Series, file: str, problem: str) -> None:
    if wrong.any():
        row = cells.filter(wrong).row(0, named=True)
        raise InputError(
            f"On line {row['line']}, {name} is {row[name][:40]!r}, which {problem}.",
            "Write plain numbers, with a point for decimals and nothing between thousands.",
            file=file,
        )
