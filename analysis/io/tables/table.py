"""The one reader of users' tables, and the writer of ours."""

import csv
import io
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import TableColumn, find_layout, plain_heading, read_cells
from analysis.io.tables.numbers import parse_numbers
from analysis.io.tables.readings import WORKBOOK_SUFFIXES, readings_of

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *WORKBOOK_SUFFIXES)
SUMMARY_ROW = r"(?i)^\s*((grand |sub ?)?totals?|sum|mean|average)[: ]*$"  # what a spreadsheet calls one
_OUR_UNITS = ("", "px", "pixel", "pixels", "frame", "frames")


def read_table(
    file: InputFile,
    columns: Sequence[TableColumn],
    *,
    headerless: bool = False,
    keep_others: bool = False,
    tolerant: bool = False,
) -> pl.DataFrame:
    """Read the given columns, and `line`, from delimited text or a workbook.

    Optional columns appear only where the file has them. With `headerless`, a file without a header is
    read in the order of `columns`. `keep_others` keeps the remaining named columns as text. With
    `tolerant`, a bad number fails only its own row, which says why in the column `problem`.
    """
    readings = readings_of(file)
    try:
        layout = find_layout(file, readings, columns, headerless, keep_others)
        cells = read_cells(file, layout)
    except csv.Error as error:
        raise InputError(
            f"It cannot be read as a table ({error}).", "Check its quotation marks.", file=file.name
        ) from None
    present = [column for column in columns if column.name in layout.positions]
    kinds = {column.name: column.kind for column in present if column.kind is not str}
    table = parse_numbers(_without_units(cells, kinds), kinds, comma_locale=layout.reading.separator == ";")
    if not tolerant:
        for line, problem in table.drop_nulls("problem").select("line", "problem").head(1).rows():
            raise InputError(f"On line {line}, {problem}", file=file.name)
        table = table.drop("problem")
    for column in present:
        blank = table.filter(pl.col(column.name).is_null())
        if column.required and not column.blank_ok and blank.height:
            raise InputError(
                f"Line {blank['line'][0]} has no {column.name}.",
                "Fill it in, or delete the line.",
                file=file.name,
            )
    return table


def _without_units(cells: pl.DataFrame, numeric: Collection[str]) -> pl.DataFrame:
    """A row of units under the header goes. One with any other unit stays, and is refused."""
    texts = [text for name in numeric if (text := cells[name][0])]
    is_units = any(map(str.isalpha, "".join(texts))) and all(
        plain_heading(text) in _OUR_UNITS for text in texts
    )
    return cells[1:] if is_units and cells.height > 1 else cells


def write_table(table: pl.DataFrame, path: Path | io.BytesIO) -> None:
    """Write CSV in which no text is taken for a formula by a spreadsheet."""
    texts = pl.col(pl.String, pl.Categorical).cast(pl.String)
    table.with_columns(texts.str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")).write_csv(path)
