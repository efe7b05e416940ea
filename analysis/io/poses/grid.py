"""Trackers' tables, whose columns are known by pattern and whose headers may have several rows."""

import csv
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import MAX_LINES_ABOVE_HEADER, Layout, read_cells
from analysis.io.tables.numbers import parse_numbers
from analysis.io.tables.readings import readings_of

_INFINITE = r"(?i)^([+-]?(inf(inity)?|nan)|#num!|#name\?)$"  # the last two: as a spreadsheet saves them


@dataclass(frozen=True)
class Grid:
    """A table that has been found by its header, and is not yet read."""

    file: InputFile
    header: Sequence[str]
    above: Sequence[Sequence[str]]
    layout: Layout

    def read(
        self, numbers: Iterable[int], whole: Collection[int] = (), texts: Collection[int] = ()
    ) -> pl.DataFrame:
        """Columns by position, each named `title(position)`, and `line`. Infinite numbers are missing."""
        kinds = {self.title(n): int if n in whole else float for n in numbers}
        positions = {
            self.title(n): n for n in range(len(self.header)) if n in texts or self.title(n) in kinds
        }
        try:
            cells = read_cells(self.file, replace(self.layout, positions=positions))
        except csv.Error as error:
            raise InputError(f"It cannot be read as a table ({error}).", file=self.file.name) from None
        plain = cells.with_columns(pl.col(list(kinds)).cast(pl.Float64, strict=False))
        comma_locale = self.layout.reading.separator == ";"
        if not comma_locale and plain.null_count().equals(cells.null_count()):  # as trackers write them
            plain = plain.with_columns(pl.when(pl.col(n).is_finite()).then(pl.col(n)) for n in kinds)
            if all((plain[self.title(n)] % 1 == 0).all() for n in whole):
                return plain
        cells = cells.with_columns(pl.when(~pl.col(n).str.contains(_INFINITE)).then(pl.col(n)) for n in kinds)
        table = parse_numbers(cells, kinds, comma_locale)
        for line, problem in table.drop_nulls("problem").select("line", "problem").head(1).rows():
            raise InputError(f"On line {line}, {problem}", file=self.file.name)
        return table.drop("problem").cast(dict.fromkeys(kinds, pl.Float64))

    def renamed(self, names: Mapping[str, str]) -> "Grid":
        """With only the columns that `names` knows in lower case, under their new names."""
        return replace(self, header=[names.get(title, "") for title in plain_titles(self.header)])

    def title(self, position: int) -> str:
        return f"{self.header[position].strip()[:60]} (column {position + 1})"

    def required(self, table: pl.DataFrame, position: int) -> Array:
        """A column of `table` that may have no blank."""
        column = table[self.title(position)]
        if column.has_nulls():
            raise InputError(
                f"Line {table['line'].filter(column.is_null())[0]} has no {self.title(position)}.",
                "Fill it in, or delete the line.",
                file=self.file.name,
            )
        return column.to_numpy().clip(-(2.0**53), 2.0**53)


def plain_titles(cells: Sequence[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFKC", cell).split()).casefold() for cell in cells]


def find_grids(file: InputFile, is_header: Callable[[Sequence[str]], bool]) -> Iterator[Grid]:
    """One for each sheet of a workbook, or each separator of a text, that shows such a header."""
    for reading in readings_of(file):
        above: list[Sequence[str]] = []
        with suppress(csv.Error):
            for line, cells in islice(reading.rows(), MAX_LINES_ABOVE_HEADER + 1):
                if len(cells) > 1 and is_header(cells):
                    yield Grid(file, cells, above, Layout(reading, cells, line + 1, len(cells), {}))
                    break
                above.append(cells)
