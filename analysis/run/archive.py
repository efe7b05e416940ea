"""The manifest of an archive: a row for each sample, with its files, details and parameters."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from analysis.core.contract import Analysis
from analysis.core.dates import day_order, read_moment
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under, with_content
from analysis.io.tables.manifest import paths_in
from analysis.io.tables.table import TableColumn, read_table

MAX_ROWS = 100_000

FILES = TableColumn(
    "files", str, ("file", "path", "paths", "input", "inputs", "filename", "video", "image"), blank_ok=True
)
DETAILS = (
    TableColumn("name", str, ("sample", "sample name"), required=False),
    TableColumn("accession", str, ("accession number",), required=False),
    TableColumn("subject", str, ("subject code", "subject id"), required=False),
    TableColumn("group", str, required=False),
    TableColumn("outcome", str, ("known outcome",), required=False),
)
RECEIVED = TableColumn("received", str, ("date",), required=False)


class ArchiveRow(BaseModel):
    line: int
    details: dict[str, str]
    parameters: dict[str, Any] = {}
    files: dict[str, Path] = {}  # by the name that each gets in the sample
    received: datetime | None = None
    problem: str = ""


class Archive(BaseModel):
    rows: list[ArchiveRow]
    unused_columns: list[str]


def read_archive(analysis: Analysis, manifest: InputFile, within: Path | None = None) -> Archive:
    """A row that cannot be imported has a `problem`. With `within`, no path may leave that folder."""
    described = analysis.parameters.describe()
    parameters = [
        TableColumn(p.name, p.kind if p.kind in (int, float) else str, (p.title,), required=False)
        for p in described
    ]
    columns = [FILES, *DETAILS, RECEIVED, *parameters]
    table = read_table(manifest, columns, keep_others=True, tolerant=True)
    if table.height > MAX_ROWS:
        raise InputError(f"It has over {MAX_ROWS:,} rows.", "Split it.", file=manifest.name, code="too_large")
    dated = [
        name for name in ("received", *(p.name for p in described if p.kind is datetime)) if name in table
    ]
    day_first = day_order(text for name in dated for text in table[name].drop_nulls())
    rows = []
    for cells in table.iter_rows(named=True):
        details = {column.name: " ".join((cells.get(column.name) or "").split()) for column in DETAILS}
        row = ArchiveRow(line=cells["line"], details=details)
        try:
            if cells["problem"]:
                raise InputError(cells["problem"])
            for name in filter(cells.get, dated):
                cells[name] = read_moment(
                    name, cells[name], needs_time=name != "received", day_first=day_first
                )
            row.received = cells.get("received")
            row.parameters = analysis.parameters.parse(
                {c.name: cells.get(c.name) for c in parameters}
            ).given()
            row.files = _files(paths_in(manifest, cells["files"], within))
        except InputError as error:
            row.problem = error.message
        rows.append(row)
    known = {"line", "problem", *(column.name for column in columns)}
    return Archive(rows=rows, unused_columns=[name for name in table.columns if name not in known])


def _files(paths: list[Path]) -> dict[str, Path]:
    files = {file.name: file.path for file in with_content(list(files_under(paths)))}
    if not files:
        raise InputError("The row has no files.", "Name files or folders, with ; between them.")
    return files
