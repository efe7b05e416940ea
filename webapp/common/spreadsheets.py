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
    import xlsxwriter

    if any(table.height > MAX_XLSX_ROWS for table in sheets.values()):
        raise InputError(f"There are over {MAX_XLSX_ROWS:,} rows.", "Download the CSV.", code="too_large")
    release_database()
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True, "nan_inf_to_errors": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for title, table in sheets.items():
            sheet = workbook.add_worksheet(title)
            # write() would take some text for a formula or a link, even with its options off.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.width - 1, 18)
            sheet.write_row(0, 0, table.columns, bold)
            for index, row in enumerate(table.iter_rows(), 1):
                sheet.write_row(index, 0, row)
    return attachment(content.getvalue(), f"{name}.xlsx")
