"""What is data in a table, and what its numbers mean."""

import csv
import io

import numpy as np
import pytest

from optatlas.core.errors import InputError
from optatlas.extent.cloud_files import read_clouds
from optatlas.formats.account import accounting
from optatlas.formats.tables import read_table

SITES = "site,x,y,load\nAsh,2,9,40\nOak,7,4,25\nElm,6,2,70\n"


@pytest.fixture
def read(tmp_path):
    def table_and_account(text, *args, **kwargs):
        (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
        with accounting() as account:
            return read_table(path, *args, **kwargs), account

    return table_and_account


def column(cells, delimiter, beside="7"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("v", "w"), *((c, beside) for c in cells)])
    return stream.getvalue()


def test_a_column_is_found_without_its_unit(read):
    table, _ = read("Probe 4,,,\nX [mm],t (s),t (min),x2\n1,2,3,4\n", ["x", "x2"])
    assert (table.index("x"), table.index("t (min)")) == (0, 2)
    assert "x" in table
    assert "t" not in table
    with pytest.raises(InputError, match=r"'t \(s\)', 't \(min\)'"):
        table.index("t")


@pytest.mark.parametrize(
    ("units", "warnings"),
    [
        (",m,m,kg/h", 0),
        ("-,-,-,-", 0),
        ("-,[ft],[ft],[-]", 0),
        ("Unit,°C,,mol %", 0),
        (",rods,rods,sacks", 1),
    ],
)
def test_a_row_of_units_is_skipped(read, units, warnings):
    table, account = read(SITES.replace("\n", f"\n{units}\n", 1))
    assert table.numbers("load").tolist() == [40, 25, 70]
    assert account.roles["t.csv", "row 2"] == ("units", True)
    assert len(account.warnings) == warnings


@pytest.mark.parametrize("row", ["Fir,m,m,t", ",,,lost", ",NA,NA,NA", ",1,m,t"])
def test_a_bad_first_row_is_no_row_of_units(read, row):
    assert len(read(SITES.replace("\n", f"\n{row}\n", 1))[0]) == 4


@pytest.mark.parametrize(
    ("first", "labels", "is_header"),
    [
        ("700,705,710,label", "abab", True),
        ("700,705,710,cultivar", "abab", True),
        ("700,705,710,protein", "1423", True),
        ("1,2,3,class", "0101", True),
        ("1,2,3,a", "abab", False),
        ("1,2,3,e", "abcd", False),
        ("1,2,3,lost", "1423", False),
    ],
)
def test_numbers_are_a_header_where_the_columns_show_it(read, first, labels, is_header):
    rows = "".join(f"{i}.5,{4 - i},{i % 3},{label}\n" for i, label in enumerate(labels))
    table, account = read(f"{first}\n{rows}", header=None)
    assert (table.has_header, len(table), account.warnings) == (is_header, 5 - is_header, [])


def test_a_leading_count_must_agree(read):
    table, account = read("3\n1 2\n3 4\n5 6\n", header=None)
    assert (table.matrix().tolist(), account.warnings) == ([[1, 2], [3, 4], [5, 6]], [])
    assert len(read("2\n1\n5\n", header=None)[0]) == 3
    assert len(read("40\n1 2\n3 4\n5 6\n", header=None, whole=False)[0]) == 3
    with pytest.raises(InputError, match="counts 40 rows, but 3 follow"):
        read("40\n1 2\n3 4\n5 6\n", header=None)


@pytest.mark.parametrize(
    "foot",
    [
        "TOTAL:,,,135",
        "Avg.,5,5,45",
        ",15,15,135",
        ",5.0,5.0,45.0",
        "Total load,,,135",
        "Sum,15,15,135\n\nMean,5,5,45",
        "Min,2,2,25\nAverage,5,5,45\nStd dev,2.6,3.6,22.9",
    ],
)
def test_totals_and_means_are_left_out_with_a_warning(read, foot):
    table, account = read(SITES + foot)
    assert table.text("site") == ["Ash", "Oak", "Elm"]
    assert ["left out" in warning for warning in account.warnings] == [True]


def test_a_total_is_found_on_top_and_below_a_name_that_looks_like_one(read):
    assert len(read(SITES.replace("\n", "\nTotal,,,135\n", 1))[0]) == 3
    assert read(SITES + "Max,1,1,5\nTotal,,,140")[0].text("site")[3:] == ["Max"]


def test_a_total_that_does_not_add_up_is_kept_with_a_warning(read):
    table, account = read(SITES + "Total,,,500")
    assert len(table) == 4
    assert "row 5 is labelled as a total" in account.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        SITES + ",3,3,135",
        SITES + "Max,7,9,70",
        "pool,loss\nmax,1\nmean,3\nsum,2\nnone,2\nmean,2\n",
        "t,p,yield\n10,1,5\n30,3,7\n20,2,\n",
        "yield,t,p\n5,10,1\n7,30,3\n,20,2\n",
    ],
)
def test_rows_of_data_stay(read, text):
    table, account = read(text)
    assert (len(table), account.warnings) == (len(text.split()) - 1, [])


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside", "expected"),
    [
        (["4.150 €", "720 €"], ";", "7", [4150, 720]),
        (["4.150", "1.025"], ";", "7,5", [4150, 1025]),
        (["$61,300", "$112,250"], ",", "7", [61300, 112250]),
        (["£1,005", "£20"], ";", "7", [1005, 20]),
        (["3,100", "640"], ",", "7", [3100, 640]),
        (["1.234", "0.5"], ";", "7", [1.234, 0.5]),
        (["1.230", "15.500"], ",", "7", [1.23, 15.5]),
        (["1,230", "15,500"], ";", "7", [1.23, 15.5]),
        (["123.456", "950"], ",", "7", [123.456, 950]),
        (["1,125", "2"], ";", "7", [1.125, 2]),
        (["1,659 €", "1,749 €"], ";", "7,5", [1.659, 1.749]),
    ],
)
def test_a_column_and_its_neighbours_decide_the_mark(read, cells, delimiter, beside, expected):
    table, account = read(column(cells, delimiter, beside))
    assert (table.numbers("v").tolist(), account.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside", "readings"),
    [
        (["3,100", "640"], ";", "7", "3100 or 3.1"),
        (["3,100", "640"], ";", "7,5", "3100 or 3.1"),
        (["123,456", "640"], ";", "7", "123456 or 123.4560"),
        (["3.125", "640"], ";", "7", "3125 or 3.1250"),
        (["3.100", "640"], "\t", "7", "3100 or 3.1"),
        (["4.150 €", "1.200 €"], ";", "7", "4150 or 4.15"),
    ],
)
def test_two_plausible_readings_are_both_given(read, cells, delimiter, beside, readings):
    with pytest.raises(InputError, match=f"row 2, column 'v': .* two ways, as {readings};"):
        read(column(cells, delimiter, beside))[0].numbers("v")


def test_lists_of_items_are_no_evidence_of_decimal_commas(read):
    table, _ = read('items,value\n"1,2",1.234\n"1,2,3",2.125\n')
    assert table.numbers("value").tolist() == [1.234, 2.125]


def test_bad_cells_are_listed_together(read):
    with pytest.raises(InputError, match=r"row 2, column 'b': 'x'.*row 3, column 'a': is empty"):
        read("a,b\n1,x\n,2\n3,4\n")[0].matrix()
    with pytest.raises(InputError, match=r"row 42, column 'b': 'y'.*and 29 more cells"):
        read("a,b\n" + "x,1\n" * 40 + "1,y\n")[0].matrix()


@pytest.mark.parametrize(
    "texts",
    [
        ['"So" it goes', "fine"],
        ['"It began', "middle", 'and ended"', "after"],
        ["first", '"never closed', "last"],
        ['a 5" nail', '"one', '"two'],
    ],
)
@pytest.mark.parametrize("row", ["{}\tk\n", "k\t{}\n"])
def test_a_stray_quote_between_tabs_is_text(read, texts, row):
    assert read("".join(map(row.format, ["text", *texts])))[0].text("text") == texts


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quoted_cells_between_tabs_still_read(read, quoting):
    rng = np.random.default_rng(0)
    words = ['"so" it', "a\tb", "two\nlines", 'say "x"', "plain", 'x\n\n"y"\nz', "a, b"]
    for _ in range(40):
        rows = [["a", "b", "c"], *rng.choice(words, (4, 3)).tolist()]
        csv.writer(stream := io.StringIO(), delimiter="\t", quoting=quoting).writerows(rows)
        assert read(stream.getvalue(), ["a", "b"])[0].rows == rows[1:]


def test_a_callers_limits_count_data_only(read):
    text = "Sites\n" + SITES + "\n" * 900 + ",,,\n" * 900 + "Total,,,135\n"
    assert len(read(text, max_rows=3, max_columns=4)[0]) == 3
    assert len(read('a,b\n"' + "line\n" * 900 + '",1\n', ["a", "b"], max_rows=1)[0]) == 1
    with pytest.raises(InputError, match="over 2 sites, the limit"):
        read(text, max_rows=2, rows_are="sites")
    with pytest.raises(InputError, match="over 3 items, the limit"):
        read(text, max_columns=3, columns_are="items")


def test_statistics_without_a_total_are_doubted_and_dashes_are_no_row(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_text(
        "name,x,y\n,-,-\na,1,5\nb,2,7\nc,4,6\nMin,1,5\nMax,4,7\n"
    )
    assert read_table(path).text("name")[:3] == ["a", "b", "c"]
    assert "rows 6, 7 are each labelled" in caplog.text


@pytest.mark.parametrize("header", ["", "x y z\n"])
def test_decimal_commas_between_spaces(read, header):
    table, _ = read(header + "1,25 2,50 3,75\n4,5 -5,25 6,5\n7,75 8,5 9,25\n", header=None)
    assert table.matrix().tolist() == [[1.25, 2.5, 3.75], [4.5, -5.25, 6.5], [7.75, 8.5, 9.25]]


@pytest.mark.parametrize("label", ["{} total", "Total {}", "Subtotal"])
@pytest.mark.parametrize("foot", ["", "Grand total,,,150\n", "All sites,0,0,150\n"])
def test_subtotals_are_left_out(read, label, foot):
    north, south = (label.format(name) for name in ("North", "South"))
    table, account = read(f"{SITES}{north},,,135\nYew,1,1,15\n{south},,,15\n{foot}")
    assert table.text("site") == ["Ash", "Oak", "Elm", "Yew"]
    assert len(account.warnings) == 1


def test_names_with_total_in_them_are_data(read):
    table, account = read(SITES.replace("Oak", "Total Energies,3,3,9\nTotal Gaz,1,5,8\nOak"))
    assert (len(table), account.warnings) == (5, [])


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("x,y,z\nm,m,ft\n1,2,3\n4,6,5\n9,7,8\n", True),
        ("x,y,z\nm,m,[m]\n1,2,3\n4,6,5\n9,7,8\n", False),
        ("x,y,unit\n1,2,km\n4,6,m\n9,7,m\n", True),
        ("x,y,unit\n1,2,north wing\n4,6,ward 2\n9,7,ward 3\n", False),
    ],
)
def test_mixed_units_draw_a_warning(tmp_path, text, warned):
    (path := tmp_path / "t.csv").write_text(text)
    with accounting() as account:
        read_clouds(path)
    assert ["unit" in line for line in account.warnings] == [True] * warned


def test_a_column_is_found_by_its_name_and_the_unit_under_it(read):
    table, _ = read("Ligand,Temp,Yield\n,°C,[%]\nXPhos,60,41\nSPhos,80,55\n")
    assert [table.index(name) for name in ("Temp (°C)", "Yield (%)", "yield [%]")] == [1, 2, 2]
    assert "Temp (K)" not in table
