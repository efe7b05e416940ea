"""CSV and XLSX downloads, in which users' text stays text."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.http import HttpResponse

from analysis.core.errors import InputError
from webapp.common.files import attachment, release_database

if TYPE_CHECKING:
    import polars as pl

MAX_XLSX_ROWS = 200_000


def csv_download(table: "pl.DataFrame", name: str) -> HttpResponse:
    from analysis.io.tables.table import write_table

    content = io.BytesIO()
    content.write("\ufeff".encode())  # without it, Excel misreads accents
    write_table(table, content)
    return attachment(content.getvalue(), f"{name}.csv")


def xlsx_download(sheets: Mapping[str, "pl.DataFrame"], name: str) -> HttpResponse:
    from analysis.io.tables.workbook import workbook_of

    if any(table.height > MAX_XLSX_ROWS for table in sheets.values()):
        raise InputError(f"There are over {MAX_XLSX_ROWS:,} rows.", "Download the CSV.", code="too_large")
    release_database()
    return attachment(workbook_of(sheets), f"{name}.xlsx")
