"""Writing workbooks."""

import datetime

import pandas as pd
import xlwt


def write_book(path, **sheets):
    """Each sheet is a list of rows, and None a blank cell."""
    if path.suffix.lower() != ".xls":
        with pd.ExcelWriter(str(path)) as writer:
            for name, rows in sheets.items():
                frame = pd.DataFrame([dict(enumerate(row)) for row in rows], dtype=object)
                frame.to_excel(writer, sheet_name=name, header=False, index=False)
        return path
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.write(i, j, cell, *[day] * isinstance(cell, datetime.date))
    book.save(path)
    return path


def typed(cell):
    """A cell of a CSV file as a spreadsheet would hold it."""
    try:
        return float(cell)
    except ValueError:
        return cell or None
