"""Writing XLSX, in which users' text stays text."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

import xlsxwriter

if TYPE_CHECKING:
    import polars as pl

COLUMN_WIDTH = 18  # characters


def workbook_of(sheets: Mapping[str, "pl.DataFrame"]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True, "nan_inf_to_errors": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for title, table in sheets.items():
            sheet = workbook.add_worksheet(title)
            # write() would take some text for a formula or a link, even with its options off.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.width - 1, COLUMN_WIDTH)
            sheet.write_row(0, 0, table.columns, bold)
            for index, row in enumerate(table.iter_rows(), 1):
                sheet.write_row(index, 0, row)
    return content.getvalue()
