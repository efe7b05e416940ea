"""A plate map: what each well holds, as a row for each well or laid out like the plate."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.readings import readings_of
from analysis.io.tables.table import read_table
from analysis.study.doses import DOSE
from analysis.study.plates import PLATE_SIZES, wells_in

MAX_GRID_LINES = 200
_COLUMNS = (
    TableColumn("well", str, ("well id",)),
    TableColumn("group", str, ("condition", "treatment"), required=False),
)

PlateMap = dict[str, dict[str, str]]
"""By well, written like B02: the cells that it adds to that sample's row."""


def read_plate_map(file: InputFile) -> PlateMap:
    try:
        table = read_table(file, _COLUMNS, keep_others=True)
    except InputError as error:
        if error.code == "missing_column" and (laid_out := dict(_grid(file))):
            return laid_out
        raise
    wells: PlateMap = {}
    for well, cells in zip(wells_in(table["well"]), table.iter_rows(named=True), strict=True):
        line, typed = cells.pop("line"), cells.pop("well")
        if well is None or well in wells:
            cause = "is not a well from A1 to P24" if well is None else "is listed twice"
            raise InputError(f"On line {line}, {typed!r:.20} {cause}.", "Map one plate.", file=file.name)
        wells[well] = {name: text or "" for name, text in cells.items()}
    return wells


def mapped(plate_map: PlateMap, name: str, columns: dict[str, str]) -> dict[str, str]:
    """A sample's columns, with what the map says of its well. Its own cells come first."""
    stated = next((text for heading, text in columns.items() if heading.lower() == "well"), "")
    well = wells_in(pl.Series([stated or name]))[0]
    if well is None:
        return columns
    added = plate_map.get(well, {}) | ({} if stated else {"well": well})
    return columns | {heading: text for heading, text in added.items() if not columns.get(heading)}


def _grid(file: InputFile) -> Iterator[tuple[str, dict[str, str]]]:
    """Numbers across, letters down, and in each cell a group, which may end in a dose: Drug A 10 µM."""
    seen = set()
    for reading in readings_of(file):
        numbers: dict[int, int] = {}
        for line, cells in islice(reading.rows(), MAX_GRID_LINES):
            filled = {place: cell.strip() for place, cell in enumerate(cells) if cell.strip()}
            digits = {place: int(cell) for place, cell in filled.items() if re.fullmatch(r"\d\d?", cell)}
            letter = next(iter(filled.values()), "").upper()
            if numbers and re.fullmatch("[A-P]", letter):
                if letter in seen:
                    raise InputError(f"Line {line} starts a second layout.", "Keep one.", file=file.name)
                seen.add(letter)
                yield from (
                    (f"{letter}{n:02}", _content(filled[p])) for p, n in numbers.items() if p in filled
                )
            elif len(digits) > 1 and _are_columns(list(digits.values())):
                numbers = digits
        if seen:
            return


def _are_columns(numbers: list[int]) -> bool:
    """A layout may leave some out, such as the plate's rim."""
    return numbers == sorted(set(numbers) & set(range(1, PLATE_SIZES[-1][1] + 1)))


def _content(cell: str) -> dict[str, str]:
    dosed = re.fullmatch(rf"(?:(.*?)[\s,:]+)?({DOSE})", cell)
    return {"group": cell} | ({"compound": dosed[1] or "", "dose": dosed[2]} if dosed else {})
