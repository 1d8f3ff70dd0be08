import csv
import datetime
import gzip
import re
import zipfile

import openpyxl
import pytest

from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.formats.arrays import read_array
from optatlas.formats.documents import find_files, read_documents
from optatlas.formats.matrices import read_matrix, read_vector
from optatlas.formats.tables import read_table
from optatlas.formats.workbooks import with_sheet
from tests.readers.books import typed, write_book
from tests.readers.catalogue import FORMS
from tests.readers.damage import plain

kinds = pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
GRID = [[1.234, 2], [950, 4.5]]


@kinds
def test_cells_come_as_a_person_sees_them(tmp_path, kind):
    rows = [
        [None, "Trial"],
        [],
        [None, "code", "day", "done", "dose", "text"],
        [None, "007", datetime.date(2025, 3, 1), True, 2.125, "1,5"],
        [None, "NA", datetime.date(2025, 3, 2), 1, 950, "2,5"],
    ]
    with accounting() as account:
        table = read_table(write_book(tmp_path / f"b.{kind}", Blank=[], Runs=rows))
    assert table.columns == rows[2][1:]
    assert table.rows == [
        ["007", "2025-03-01", "TRUE", "2.125", "1,5"],
        ["NA", "2025-03-02", "1", "950", "2,5"],
    ]
    assert table.matrix(["dose", "text"]).tolist() == [[2.125, 1.5], [950, 2.5]]
    assert (table.lines, account.warnings) == ([4, 5], [])
    assert [entry["role"] for entry in account.entries()] == ["not used", "table"]


@kinds
def test_one_of_several_sheets_must_be_named(tmp_path, kind):
    path = write_book(
        tmp_path / f"b.{kind}", Grid=GRID, Side=[[1 / 3], [2]], Prose=[["text"], ["a"]]
    )
    with pytest.raises(InputError, match=r"3 sheets \(Grid, Side, Prose\); set sheet"):
        read_table(path)
    with pytest.raises(InputError, match="did you mean 'Grid'"):
        read_table(with_sheet(path, "Grit"))
    with accounting() as account:
        assert read_array(with_sheet(path, "grid")).tolist() == GRID
        assert read_matrix(with_sheet(path, "Grid")).tolist() == GRID
        assert read_vector(with_sheet(path, "Side")).tolist() == [1 / 3, 2]
    assert [entry["role"] for entry in account.entries()] == ["table", "table", "not used"]
    assert list(read_documents(find_files(with_sheet(path, "Prose")))) == ["a", "\n"]


def test_the_content_tells_a_workbook(tmp_path):
    data = write_book(tmp_path / "b.xlsx", Grid=GRID).read_bytes()
    copies = {"a.csv": data, "A.XLSX.gz": gzip.compress(data), "a.xls": b"1.234\t2\n950\t4.5"}
    for name, content in copies.items():
        (tmp_path / name).write_bytes(content)
        assert read_array(tmp_path / name).tolist() == GRID


def test_errors_and_formulas_without_values_are_not_blanks(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, "#DIV/0!"], [2, "=A3*2"], [3, None]):
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    assert read_table(tmp_path / "b.xlsx").text("b") == ["#DIV/0!", "=A3*2", ""]


def test_errors_in_ods_are_not_blanks(tmp_path):
    source = write_book(tmp_path / "a.ods", S=[["a", "b"], [1, "MARK"]])
    error = (
        b'<table:table-cell office:value-type="string" office:string-value="" xmlns:calcext="c" '
        b'calcext:value-type="error"><text:p>#DIV/0!</text:p>'
    )
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "b.ods", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(
                name, re.sub(rb"<table:table-cell[^>]*><text:p>MARK</text:p>", error, data)
            )
    assert read_table(tmp_path / "b.ods").text("b") == ["#DIV/0!"]


@kinds
def test_a_callers_limits_hold(tmp_path, kind):
    path = write_book(
        tmp_path / f"b.{kind}", Long=[["a", "b"], *[[1, 2]] * 300], Short=[["a"], [1]]
    )
    assert len(read_table(with_sheet(path, "Short"), max_rows=1)) == 1
    with pytest.raises(InputError, match="over 10 rows"):
        read_table(with_sheet(path, "Long"), max_rows=10)


@pytest.mark.parametrize(
    "form", [f for f in FORMS if f.name.endswith(".csv")], ids=lambda f: f.name
)
def test_every_reader_of_tables_reads_a_sheet_like_its_csv(tmp_path, form):
    with (path := form.sample(tmp_path)).open(encoding="utf-8") as stream:
        rows = [list(map(typed, row)) for row in csv.reader(stream)]
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(
            [f"{c:.15g}" if isinstance(c, float) else c for c in r] for r in rows
        )
    book = with_sheet(write_book(tmp_path / "b.xlsx", Notes=[["x"]], Data=rows), "Data")
    found, expected = (re.sub(" at 0x\\w+", "", repr(plain(form.read(p)))) for p in (book, path))
    assert found.replace(book.name, path.name) == expected
