"""A result, from a folder or from a site."""

import base64
import html
import io
import json
import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverslip.errors import InputError
from coverslip.files import StrPath, absolute

if TYPE_CHECKING:
    import polars as pl

MAX_SHOWN_PICTURES = 2


@dataclass(frozen=True)
class Measurement:
    title: str
    value: float | str | None  # None where it is withheld, for the reason in `note`
    unit: str
    interval: tuple[float, float] | None  # 95%
    lower_limit: float | None  # the field's reference limit
    note: str
    digits: int

    def __str__(self) -> str:
        if self.value is None:
            return "withheld"
        shown = f"{self.value:z,.{self.digits}f}" if isinstance(self.value, float) else self.value
        ends = " to ".join(f"{end:z,.{self.digits}f}" for end in self.interval or ())
        return f"{shown} {self.unit}".strip() + (f" ({ends})" if ends else "")


@dataclass(frozen=True)
class QualityWarning:
    code: str
    message: str
    source: str | None

    def __str__(self) -> str:
        return f"{self.source}: {self.message}" if self.source else self.message


class Result:
    """One sample's figures, warnings and tables. Data frames are Polars'."""

    def __init__(self, document: Mapping[str, Any], files: Sequence[str]) -> None:
        self.summary = {key: _measurement(stored) for key, stored in document["summary"].items()}
        self.warnings = [QualityWarning(w["code"], w["message"], w["source"]) for w in document["warnings"]]
        self.notes: list[str] = document["notes"]
        self.provenance: dict[str, Any] = document["provenance"]
        self.files = list(files)
        self._pictures: list[dict[str, str]] = document.get("pictures", [])

    def read(self, name: str) -> bytes:
        """The content of one of `files`."""
        raise NotImplementedError

    @cached_property
    def findings(self) -> "pl.DataFrame":
        """A row for each finding: `key`, `source`, `label`, `confidence`, `x`, `y`, and its measurements."""
        return self._findings()

    def table(self, name: str) -> "pl.DataFrame":
        """Any CSV of the result, such as "cells" for cells.csv."""
        tables = {
            file.removesuffix(".gz").removesuffix(".csv"): file for file in self.files if ".csv" in file
        }
        if (file := tables.get(name.removesuffix(".csv"))) is None:
            raise InputError(f"The result has no table {name!r}.", f"Choose from: {', '.join(tables)}.")
        return read_csv(self.read(file))

    def __repr__(self) -> str:
        lines = [f"  {key}: {measurement}" for key, measurement in self.summary.items()]
        lines += [f"  Warning: {warning}" for warning in self.warnings]
        return "\n".join([f"<{self.provenance['analysis']} result", *lines]) + ">"

    def _repr_html_(self) -> str:
        rows = [(one.title, str(one), key, one.note) for key, one in self.summary.items()]
        warnings = "".join(f"<li>{html.escape(str(warning))}</li>" for warning in self.warnings)
        parts = [f"<strong>Warnings</strong><ul>{warnings}</ul>"] if warnings else []
        parts.append(html_table(("Measurement", "Value (95% interval)", "Key", "Note"), rows))
        for picture in self._pictures[:MAX_SHOWN_PICTURES]:
            kind, content = mimetypes.guess_type(picture["path"])[0], self.read(picture["path"])
            source, title = f"data:{kind};base64,{base64.b64encode(content).decode()}", picture["title"]
            parts.append(f'<img src="{source}" alt="{html.escape(title)}" style="max-height: 420px">')
        return f"<div>{''.join(parts)}</div>"

    def _findings(self) -> "pl.DataFrame":
        raise NotImplementedError


class FolderResult(Result):
    def __init__(self, folder: Path) -> None:
        try:
            document = json.loads((folder / "result.json").read_bytes())
            super().__init__(document, [file["path"] for file in document["files"]])
        except (OSError, ValueError, KeyError, TypeError):
            fix = "Give a folder that `analyze` wrote."
            raise InputError("It has no readable result.json.", fix, file=str(folder)) from None
        self.folder = folder

    def read(self, name: str) -> bytes:
        if not (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
            raise InputError("It is no file of this result.", file=name)
        return (self.folder / name).read_bytes()

    def _findings(self) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self.folder / "findings" / "all.parquet", glob=False)


def load(folder: StrPath) -> FolderResult:
    """Open a result folder that `analyze` or the command wrote."""
    return FolderResult(absolute(folder))


def read_csv(content: bytes, text_columns: Sequence[str] = ("name", "key", "source")) -> "pl.DataFrame":
    """A table of Coverslip's own. A name such as 007 stays text."""
    import polars as pl

    header = pl.read_csv(io.BytesIO(content), n_rows=0).columns
    texts = {name: pl.String for name in text_columns if name in header}
    table = pl.read_csv(io.BytesIO(content), infer_schema_length=None, schema_overrides=texts)
    # The files guard spreadsheets with a quote before any text that could be a formula.
    return table.with_columns(pl.col(pl.String).str.replace(r"^'(\s*[=+\-@]|[\t\r])", "$1"))


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        shown = (f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(shown)}</tr>"

    return f"<table><thead>{line('th', header)}</thead>{''.join(line('td', row) for row in rows)}</table>"


def _measurement(stored: Mapping[str, Any]) -> Measurement:
    fields = {name: stored[name] for name in Measurement.__dataclass_fields__}
    fields["interval"] = stored["interval"] and tuple(stored["interval"])
    return Measurement(**fields)
