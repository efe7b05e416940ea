"""The ways in which a file can be cut into rows of cells: by each separator, or as each sheet."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TABLE_BYTES = 512 * 1024**2
SEPARATORS = (",", ";", "\t", "|", " ")
ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]  # the first that can decode a file is its own
Row = tuple[int, Sequence[str]]  # the line number, and the cells


@dataclass(frozen=True)
class Reading:
    """One way to cut a file into cells: by one separator, or as one sheet."""

    rows: Callable[[], Iterator[Row]]
    separator: str = ""


def readings_of(file: InputFile) -> list[Reading]:
    return _sheets(file) if file.suffix in WORKBOOK_SUFFIXES else _delimited(file)


def _delimited(file: InputFile) -> list[Reading]:
    try:
        with gzip.open(file.path) if file.suffix == ".gz" else file.path.open("rb") as stream:
            content = stream.read(MAX_TABLE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _not_a_table(file) from None
    _check_size(file, len(content))
    readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=float("inf"))
    decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in (text := str(decoded).removeprefix("\ufeff")):
        raise _not_a_table(file)

    def reading(separator: str) -> Reading:
        def rows() -> Iterator[Row]:
            lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+", text))
            if separator == " ":
                lines = (line.replace("\t", " ").strip() for line in lines)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            return ((reader.line_num, cells) for cells in reader)

        return Reading(rows, separator)

    return [reading(separator) for separator in SEPARATORS]


def _sheets(file: InputFile) -> list[Reading]:
    try:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as zipped:
                _check_size(file, sum(member.file_size for member in zipped.infolist()))
        with file.path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        has_merges = file.suffix != ".ods"
        sheets = [workbook.get_sheet_by_name(n, load_merged_cells=has_merges) for n in workbook.sheet_names]
    except (CalamineError, zipfile.BadZipFile):
        raise _not_a_table(file) from None

    def reading(sheet: CalamineSheet) -> Reading:
        values = sheet.to_python(skip_empty_area=False)
        # A cell merged downwards, such as one subject's over several samples, holds for each of its rows.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else []:
            for row in values[top + 1 : bottom + 1]:
                row[column : column + 1] = values[top][column : column + 1]
        return Reading(lambda: ((line, list(map(_cell_text, row))) for line, row in enumerate(values, 1)))

    return list(map(reading, sheets))


def _cell_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _check_size(file: InputFile, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"The table is over {MAX_TABLE_BYTES // 1024**2} MB.",
            "Split it.",
            file=file.name,
            code="too_large",
        )


def _not_a_table(file: InputFile) -> InputError:
    return InputError(
        "It is not a table, or it is damaged.",
        "Save it again as CSV or XLSX.",
        file=file.name,
        code="unreadable_file",
    )
