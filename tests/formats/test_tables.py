import contextlib
import csv
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.formats.numbers import is_number, parse_number
from optatlas.formats.tables import read_table, write_table
from optatlas.formats.text import read_text

CLEAN = "name,dose mg,yield\nZürich,1.5,1200.25\nNA,-2,7\n007,0.125,3e2\n"
GERMAN = "name;dose mg;yield\nZürich;1,5;1.200,25\nNA;-2;7\n007;0,125;3e2\n"
FORMS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "semicolons and decimal commas": GERMAN.encode(),
    "excel's hint": ("sep=;\n" + GERMAN).encode(),
    "title": ("Runs of May\n\n" + CLEAN).encode(),
    "title with a comma": ("Runs of May, by Ann\n" + GERMAN).encode(),
    "padded title": ("Runs of May,,\nAuthor,Ann,\n,,\n" + CLEAN).encode(),
    "comment": ("# made by: a, b, c\n" + CLEAN).encode(),
    "blank rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "trailing delimiter": CLEAN.replace("\n", ",\n").encode(),
    "padding": CLEAN.replace(",", " , ").encode(),
    "header case": CLEAN.replace("name,dose mg", " Name ,DOSE_MG").encode(),
    "quotes": CLEAN.replace("1200.25", '"1,200.25"').replace("NA,", '"NA" ,').encode(),
    "unicode minus": CLEAN.replace("-2", "\u22122").encode(),
    "total row": (CLEAN + "Total,-0.375,1507.25\n").encode(),
    "full-width digits": CLEAN.replace("1.5", "１．５").encode(),
    "no last newline": CLEAN.strip().encode(),
}


@pytest.fixture
def table(tmp_path):
    def read(content, *args, **kwargs):
        path = tmp_path / "runs.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, *args, **kwargs)

    return read


@pytest.mark.parametrize("required", [(), ("name", "yield")])
@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_like_the_clean_one(table, form, required):
    read = table(FORMS[form], required)
    assert read.text("name") == ["Zürich", "NA", "007"]
    assert read.matrix(["dose mg", "yield"]).tolist() == [[1.5, 1200.25], [-2, 7], [0.125, 300]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n  3\t 4.5\n", [[1, 2], [3, 4.5]]),
        ("1,5;2,5\n3;4\n", [[1.5, 2.5], [3, 4]]),
        ("x,y\n1,2\n", [[1, 2]]),
        ("# x y\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("# made by my program\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("1, 2\n3, 4\n", [[1, 2], [3, 4]]),
        (",0,1\n0,1.5,2\n1,3,4\n", [[1.5, 2], [3, 4]]),
        ("x\n1.5\n2\n", [[1.5], [2]]),
        ("a;b\n1,234;2\n", [[1.234, 2]]),
        ("a;b\n1.234;2,5\n", [[1234, 2.5]]),
        ("cost,share\n$1.5,10%\n-$2,20%\n", [[1.5, 10], [-2, 20]]),
    ],
)
def test_numbers(table, text, expected):
    assert table(text, header=None).matrix().tolist() == expected


@pytest.mark.parametrize("text", ["# x,y\n1,2\n", "# x y\n1 2\n", "name x y\nann 1 2\n"])
def test_headers_of_scientific_text_files(table, text):
    assert table(text).matrix(["x", "y"]).tolist() == [[1, 2]]


@pytest.mark.parametrize("first", ["inf,2,3", ",2,3", "#DIV/0!,2,3", "about 1,2,3", "0,1,2"])
def test_a_doubtful_first_row_of_a_matrix_is_never_dropped_as_a_header(table, first):
    with pytest.raises(InputError, match="row 1"):
        table(f"{first}\n4.5,5,6\n7,8,9\n", header=None).matrix()


def test_one_column_with_decimal_commas(table):
    assert table("dose\n1,5\n2\n").numbers("dose").tolist() == [1.5, 2]


def test_lists_in_cells_do_not_fool_the_delimiter(table):
    assert table("bidder,items\nann,a;b;c\nbob,a;b;d\n").text("items") == ["a;b;c", "a;b;d"]


def test_missing_cells_are_nan_only_on_request(table):
    read = table("a,b\n1,2\n3\n4,NA\n")
    np.testing.assert_array_equal(read.numbers("b", missing=True), [2, np.nan, np.nan])
    with pytest.raises(InputError, match="row 3, column 'b': is empty"):
        read.numbers("b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('a,b\n"1,234",2\n', "row 2, column 'a': '1,234' can be read in two ways"),
        ("a;b\n1,5;1\n2.5;1\n", "row 3, column 'a': '2.5' does not use the decimal mark ','"),
        ("a,b\n1,2\n\n3,inf\n", "row 4, column 'b': 'inf' is not a finite number"),
        ("a,b\n1,1_0\n", "'1_0' is not a finite number"),
        ("a,b\n5%,1\n0.05,1\n", "row 3, column 'a': '0.05' is not in the unit"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "row 4 has more than the table's 2 columns"),
        ('a,b\n1,2\n3,"4', "row 3 has a stray or unclosed quote"),
        ("1,2\n3,4\n", "row 1 holds only numbers; add a row of column names"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        (b"PK\x03\x04....", "save it as CSV"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_faults_name_their_place(table, content, message):
    with pytest.raises(InputError, match=rf"runs\.CSV: .*{message}"):
        table(content).matrix()


def test_a_missing_column_names_the_nearest(table):
    with pytest.raises(InputError, match=r"no column 'yeild'; did you mean 'yield'\?"):
        table(CLEAN, ["yeild"])


def test_a_gzip_bomb_is_refused_at_the_limit(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0" * 20_000_000, 1))
    with pytest.raises(InputError, match="more than 1 MiB once unzipped"):
        read_text(tmp_path / "bomb.gz", 1 << 20)


LABEL = st.text(st.sampled_from("ab1 ,;\"'=+-@\n<é$"), min_size=1, max_size=8).filter(
    lambda text: text == text.strip() and not text.startswith("'")
)


@given(st.lists(st.tuples(LABEL, st.floats(allow_nan=False, allow_infinity=False)), min_size=1))
def test_what_is_written_reads_back_and_holds_no_formula(tmp_path, rows):
    write_table(tmp_path / "out.csv", ["label", "value"], rows)
    read = read_table(tmp_path / "out.csv", ["label", "value"])
    assert list(zip(read.text("label"), read.numbers("value"), strict=True)) == rows
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as stream:
        for label, _ in csv.reader(stream):
            assert not label.startswith(("=", "+", "-", "@")) or is_number(label)


@given(st.integers(-(10**9), 10**9), st.integers(0, 99))
def test_grouped_digits_read_in_either_convention(whole, cents):
    english = f"{whole:,}.{cents:02}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert parse_number(english) == parse_number(german, ",") == float(f"{whole}.{cents:02}")


@given(
    st.sampled_from(list(FORMS.values())), st.integers(0, 80), st.binary(max_size=3), st.booleans()
)
def test_a_damaged_file_reads_or_gives_a_clear_error(table, content, at, junk, cut):
    with contextlib.suppress(InputError):
        read = table(content[:at] + junk + (b"" if cut else content[at:]))
        assert all(len(row) == len(read.columns) for row in read.rows)
        assert np.isfinite(read.numbers(read.columns[-1])).all()
