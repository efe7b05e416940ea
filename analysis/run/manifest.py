"""The manifest of an archive: a row for each sample, with its files, details and parameters."""

import contextlib
import os
import posixpath
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from analysis.core.contract import Analysis
from analysis.core.dates import day_order, read_moment
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under, unpack, with_content
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import names_in, paths_in
from analysis.io.tables.table import TABLE_SUFFIXES, read_table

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
    TableColumn("requester", str, ("requested by",), required=False),
)
RECEIVED = TableColumn("received", str, ("date",), required=False)


class ArchiveRow(BaseModel):
    line: int
    details: dict[str, str]
    columns: dict[str, str] = {}  # every cell but the files and the name, as text
    parameters: dict[str, Any] = {}
    paths: list[Path] = []  # the files and folders that it names
    files: dict[str, Path] = {}  # by the name that each gets in the sample
    entries: dict[str, list[str]] = {}  # the names in `files` under each path as written; none if absent
    received: datetime | None = None
    problem: str = ""
    only_lacks_files: bool = False  # nothing else is wrong, so files that came earlier would mend it


class Archive(BaseModel):
    rows: list[ArchiveRow]
    unused_columns: list[str]  # neither details nor parameters
    folders: list[Path]  # where its paths start
    packaging: list[Path]  # the manifest, and the zips that were opened


def read_archive(
    analysis: Analysis, manifest: InputFile, within: Path | None = None, scratch: Path | None = None
) -> Archive:
    """A row that cannot be imported has a `problem`. With `within`, no path may leave that folder.

    Given `scratch` or `within` to unpack into, `manifest` may also be a zip, or a path inside one. Files
    that are not beside the manifest are then sought in the zips that are, if `within` holds them. That is
    for importing, so a table that only names samples also does, since the site may have their files.
    """
    scratch, packaging = scratch or within, []
    zipped = next((p for p in (manifest.path, *manifest.path.parents) if _is_zip(p)), None)
    if zipped and scratch:
        within, packaging = _unpacked(zipped, scratch), [zipped]
        manifest = _manifest_in(within, manifest.path.relative_to(zipped), zipped.name)

    described = analysis.parameters.describe()
    parameters = [
        TableColumn(p.name, p.kind if p.kind in (int, float) else str, (p.title,), required=False)
        for p in described
    ]
    columns = [FILES, *DETAILS, RECEIVED, *parameters]
    table = _read_manifest(manifest, columns, ("files", "accession", "name") if scratch else ("files",))
    if table.height > MAX_ROWS:
        raise InputError(f"It has over {MAX_ROWS:,} rows.", "Split it.", file=manifest.name, code="too_large")
    dated = [
        name for name in ("received", *(p.name for p in described if p.kind is datetime)) if name in table
    ]
    day_first = day_order(text for name in dated for text in table[name].drop_nulls())

    folders = [manifest.path.parent]
    if within and scratch:
        for path in _zips_to_open(folders[0], table["files"].to_list()):
            packaging.append(path)
            folders += _with_lone_subfolder(_unpacked(path, scratch))
    rows = []
    for cells in table.iter_rows(named=True):
        details = {column.name: " ".join((cells.get(column.name) or "").split()) for column in DETAILS}
        row = ArchiveRow(line=cells.pop("line"), details=details)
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
            _find_files(row, cells["files"], folders, within)
        except InputError as error:
            row.problem = error.message
        row.columns = {
            name: details.get(name, _as_text(value))
            for name, value in cells.items()
            if name not in ("files", "name", "problem")
        }
        rows.append(row)
    known = {"line", "problem", *(column.name for column in columns)}
    return Archive(
        rows=rows,
        unused_columns=[name for name in table.columns if name not in known],
        folders=folders,
        packaging=[manifest.path, *packaging],
    )


def _read_manifest(manifest: InputFile, columns: Sequence[TableColumn], keys: Sequence[str]) -> pl.DataFrame:
    """It needs one of the columns `keys`."""
    refusals = []
    for key in keys:
        keyed = [replace(column, required=column.name == key, blank_ok=True) for column in columns]
        try:
            table = read_table(manifest, keyed, keep_others=True, tolerant=True)
        except InputError as error:
            if error.code != "missing_column":
                raise
            refusals.append(error)
        else:
            return table if key == "files" else table.with_columns(files=pl.lit(None, pl.String))
    raise refusals[0]


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def _find_files(row: ArchiveRow, cell: str | None, folders: Sequence[Path], within: Path | None) -> None:
    found: dict[str, Path] = {}
    absences = []
    for name in names_in(cell):
        entry = posixpath.normpath(name)
        row.entries[entry] = []
        try:
            found[entry] = _path_of(name, folders, within)
        except InputError as error:
            absences.append(error.message)
    row.paths = list(found.values())
    files = with_content(list(files_under(row.paths)))
    row.files = {file.name: file.path for file in files}
    for entry, path in found.items():
        top = Path(os.path.normpath(path.absolute()))
        row.entries[entry] = [file.name for file in files if file.path.is_relative_to(top)]
    if absences or not files:
        row.only_lacks_files = bool(absences) or not found
        row.problem = (
            absences[0] if absences else "The row has no files. Name them under files, with ; between them."
        )


def _path_of(name: str, folders: Sequence[Path], within: Path | None) -> Path:
    """From the first of the folders that has it."""
    first, *others = (InputFile(folder / "manifest", "manifest") for folder in folders)
    with contextlib.suppress(InputError):
        return paths_in(first, name, within)[0]
    for beside in others:
        with contextlib.suppress(InputError):
            return paths_in(beside, name, beside.path.parent)[0]
    raise InputError(
        "There is no such file or folder.", "Give its path from the manifest's folder.", file=name
    )


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _unpacked(path: Path, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=".", dir=scratch))  # hidden, so that no row takes it in
    unpack(InputFile(path, path.name), folder)
    return folder


def _with_lone_subfolder(folder: Path) -> list[Path]:
    """Zipping a folder puts everything under its name."""
    inside = list(folder.iterdir())
    return [*inside, folder] if len(inside) == 1 and inside[0].is_dir() else [folder]


def _zips_to_open(folder: Path, cells: Sequence[str | None]) -> list[Path]:
    """The zips beside a manifest that no row names, if the rows name anything that is not there."""
    named = {posixpath.normpath(name) for cell in cells for name in names_in(cell)}
    if all(os.path.lexists(folder / name) for name in named):
        return []
    return [path for path in sorted(folder.iterdir()) if _is_zip(path) and path.name not in named]


def _manifest_in(folder: Path, wanted: Path, zip_name: str) -> InputFile:
    """The table at that path or, with an empty one, the uppermost that lists files."""
    tables = [file for file in files_under([folder], folder) if file.suffix in TABLE_SUFFIXES]
    if wanted.parts:
        tables = [file for file in tables if f"/{file.name}".endswith(f"/{wanted.as_posix()}")]
    top = min((file.name.count("/") for file in tables), default=0)
    tables = [file for file in tables if file.name.count("/") == top]
    if len(tables) > 1:
        tables = [f for f in tables if "manifest" in f.name.lower()] or list(filter(_lists_files, tables))
    if not tables:
        raise InputError("It holds no manifest.", "Zip the manifest with the files.", file=zip_name)
    if len(tables) > 1:
        raise InputError(
            "It holds several manifests.",
            "Leave one in.",
            file=zip_name,
            code="needs_input",
            choices={"manifest": [f"{zip_name}/{file.name}" for file in tables]},
        )
    return tables[0]


def _lists_files(table: InputFile) -> bool:
    try:
        read_table(table, [FILES])
    except InputError:
        return False
    return True
