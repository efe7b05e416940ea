"""Finding where in a file its table lies, and which column is which."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.readings import Reading, Row

MAX_LINES_ABOVE_HEADER = 100
ROWS_PER_CHUNK = 20_000
# Without a header: spaces also cut labels, and commas also cut decimals.
_SEPARATORS_BY_TRUST = "\t;| ,"
_NUMBER = re.compile(r"\s*[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class TableColumn:
    name: str
    kind: type = float  # float, int or str
    aliases: tuple[str, ...] = ()
    required: bool = True
    blank_ok: bool = False


@dataclass(frozen=True)
class Layout:
    reading: Reading
    header: Sequence[str]  # empty where the file has none
    first_line: int
    width: int
    positions: dict[str, int]


def plain_heading(name: str) -> str:
    """A header without case, spacing or a pixel unit. Any other unit stays, so that it cannot match."""
    return re.sub(r"[(\[](px|pixels?)[)\]]|[\W_]", "", name.casefold())


def find_layout(
    file: InputFile,
    readings: Sequence[Reading],
    columns: Sequence[TableColumn],
    headerless: bool,
    keep_others: bool,
) -> Layout:
    required = [column.name for column in columns if column.required]
    tops = [(reading, list(islice(reading.rows(), MAX_LINES_ABOVE_HEADER + 1))) for reading in readings]
    candidates = [
        Layout(reading, cells, line + 1, len(cells), _positions(cells, columns))
        for reading, top in tops
        for line, cells in top
    ]
    complete = [c for c in candidates if c.positions and all(name in c.positions for name in required)]
    if complete:
        # Prose above the header can hold its words too, when cut at spaces.
        layout = max(complete, key=lambda c: (c.reading.separator != " ", len(c.positions)))
        sheets = {c.reading for c in complete if not c.reading.separator}
        if len(sheets) > 1:
            raise InputError(
                f"{len(sheets)} sheets hold such a table.", "Keep one, and save it again.", file=file.name
            )
        _check_header(file, layout)
        return _with_others(layout) if keep_others else layout
    closest = max(candidates, key=lambda c: len(c.positions), default=None)
    if headerless and not (closest and len(closest.positions) > 1):
        bare = [found for reading, top in tops if (found := _without_header(reading, top, columns))]
        if bare:
            return min(bare, key=lambda c: (c.first_line, _SEPARATORS_BY_TRUST.find(c.reading.separator)))
    missing = [name for name in required if not (closest and name in closest.positions)]
    seen = f" Its header reads: {', '.join(closest.header)[:200]}." if closest and closest.positions else ""
    raise InputError(
        f"The table has no column named {', '.join(missing)}.{seen}",
        f"It needs a header with {', '.join(required)}.",
        file=file.name,
        code="missing_column",
    )


def _positions(cells: Sequence[str], columns: Sequence[TableColumn]) -> dict[str, int]:
    header = [plain_heading(cell) for cell in cells]
    positions = {}
    for column in columns:
        spellings = [name for name in map(plain_heading, (column.name, *column.aliases)) if name in header]
        if spellings:
            positions[column.name] = header.index(spellings[0])
    return positions


def _check_header(file: InputFile, layout: Layout) -> None:
    header = [plain_heading(cell) for cell in layout.header]
    for name, position in layout.positions.items():
        if header.count(header[position]) > 1:
            raise InputError(f"Two columns are named {name}.", "Rename or delete one.", file=file.name)


def _with_others(layout: Layout) -> Layout:
    positions = dict(layout.positions)
    for position, cell in enumerate(layout.header):
        if cell.strip() not in ("", "line", "problem") and position not in positions.values():
            positions.setdefault(cell.strip(), position)
    return Layout(layout.reading, layout.header, layout.first_line, layout.width, positions)


def _without_header(reading: Reading, top: Sequence[Row], columns: Sequence[TableColumn]) -> Layout | None:
    """The table starts at the first row whose numbers fit, or at a row of the same shape just above it."""
    for index, (line, cells) in enumerate(top):
        filled = [position for position, cell in enumerate(cells) if cell.strip()]
        if len(filled) < sum(column.required for column in columns):
            continue
        places = {column.name: filled[0] + offset for offset, column in enumerate(columns)}
        numeric = [places[c.name] for c in columns if c.kind is not str and places[c.name] < len(cells)]
        if all(_NUMBER.fullmatch(cells[position]) for position in numeric):
            # A row with one bad number is no title, and must be refused like any other.
            for earlier_line, earlier in reversed(top[:index]):
                if len(earlier) != len(cells) or not any(_NUMBER.fullmatch(earlier[p]) for p in numeric):
                    break
                line = earlier_line
            widest = max(len(other) for _, other in top)
            positions = {name: position for name, position in places.items() if position < widest}
            if reading.separator == " " and any(cells[position].endswith(",") for position in numeric):
                return None  # "1, 2" is cut at its commas
            return Layout(reading, (), line, max(len(cells), filled[0] + len(columns)), positions)
    return None


def _body(file: InputFile, layout: Layout) -> Iterator[list[str | int]]:
    """The wanted cells of each row that holds data, and its line."""
    positions = list(layout.positions.values())
    for line, cells in layout.reading.rows():
        if line < layout.first_line or cells == layout.header or not "".join(cells).strip():
            continue
        if cells[0].startswith(("#", "```")) and not any(cells[1:]):
            continue
        if len(cells) > layout.width and "".join(cells[layout.width :]).strip():
            raise InputError(
                f"Line {line} has {len(cells)} values, where the table has {layout.width} columns.",
                "Put quotes around values that hold the separator, such as decimal commas.",
                file=file.name,
            )
        if "\n" in cells[-1] and cells[-1].count(layout.reading.separator or "\0") >= layout.width - 1 > 0:
            raise csv.Error(f"a value that ends on line {line} holds whole rows")
        if len(cells) < layout.width:
            cells = [*cells, *[""] * (layout.width - len(cells))]
        yield [*(cells[position] for position in positions), line]


def read_cells(file: InputFile, layout: Layout) -> pl.DataFrame:
    schema = pl.Schema({**dict.fromkeys(layout.positions, pl.String()), "line": pl.Int64()})
    body = _body(file, layout)
    chunks = []
    while rows := list(islice(body, ROWS_PER_CHUNK)):
        chunks.append(pl.DataFrame(rows, schema, orient="row"))
    if not chunks:
        raise InputError("The table has a header but no rows.", file=file.name, code="empty_file")
    return pl.concat(chunks).with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
