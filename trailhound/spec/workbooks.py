"""Converts the sheets of a spreadsheet file (XLSX, XLS or ODS) to tab-separated text."""

import csv
import io

from trailhound.errors import InputError

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of a ZIP archive and of an OLE compound file."""


def convert_workbook(data: bytes) -> dict[str, str]:
    """Return the text of each visible sheet by name. Line N of a text is row N of its sheet."""
    import python_calamine as calamine  # Imported lazily: most seed files are text.

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            sheet.name: _format_rows(
                workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            )
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    except calamine.CalamineError as error:
        raise InputError(f"the file is not a readable XLSX, XLS or ODS workbook: {error}") from None


def _format_rows[Cell](rows: list[list[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).split())
