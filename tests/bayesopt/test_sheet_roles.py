"""Sheets as experimenters keep them, with no space file to say what each column is."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.bayesopt.factors import describe
from optatlas.bayesopt.sheets import read_sheet
from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.pipeline.layout import WORKFLOW
from tests.readers.books import typed, write_book

HEAD = "Enzyme,Buffer,pH,Titer (g/L)\n"
BODY = (
    "LipA,Tris,7,3.5\nLipB,MES,6,1.25\nLipA,MES,8,4\nLipC,Tris,6,2\nLipB,Tris,8,6\nLipC,MES,7,5\n"
)


@pytest.fixture
def read(tmp_path):
    def run(text, target="Titer", **keys):
        if isinstance(path := text, str):
            (path := tmp_path / "runs.csv").write_text(text, encoding="utf-8")
        with accounting(quiet=True) as account:
            sheet = read_sheet(path, target=target, **keys)
        return sheet, " ".join(account.warnings)

    return run


def kinds(sheet):
    return {factor.name: describe(factor) for factor in sheet.space.factors}


def test_clean_sheets_give_no_warning(read):
    assert read(HEAD + BODY)[1] == ""
    for study, target in (("heat_kernels", "yield"), ("gp_ucb", "hardness")):
        folder = WORKFLOW / "config/examples" / study
        assert read(folder / "runs.csv", target)[1] == ""
        assert read(folder / "runs.csv", target, space=folder / "space.yaml")[1] == ""


@pytest.mark.parametrize("name", ["direct_arylation.csv", "buchwald_hartwig.csv"])
def test_the_public_screens_give_no_warning(read, public_data, name):
    sheet, said = read(public_data / "bayesopt" / name, "yield")
    assert (said, "entry" in sheet.space.names) == ("", False)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_a_workbook_with_a_row_of_units(read, tmp_path, suffix):
    rows = [line.split(",") for line in ("Enzyme,Buffer,pH,Titer\n,,-,g/L\n" + BODY).split()]
    book = write_book(tmp_path / f"a{suffix}", Runs=[list(map(typed, row)) for row in rows])
    (sheet, said), (clean, _) = read(book), read(HEAD + BODY)
    assert (sheet.runs, kinds(sheet), said) == (clean.runs, kinds(clean), "")


@pytest.mark.parametrize(
    ("cell", "value"),
    [("<0.5", 0.25), ("≤ 1", 0.5), ("Traces", 0), ("N.D.", 0), ("<LOQ", 0), (">9", 9), ("~3", 3)],
)
def test_results_at_a_limit_are_results(read, cell, value):
    sheet, said = read(f"{HEAD}{BODY}LipA,MES,6,{cell}\n")
    assert (sheet.runs[-1][1], sheet.pending) == (value, [])
    assert f"'{cell}' (row 8)" in said


@pytest.mark.parametrize("cell", ["#VALUE!", "#NAME?", "Err:502"])
def test_a_formula_that_broke_is_a_failure(read, cell):
    sheet, said = read(f"{HEAD}{BODY}LipA,MES,6,{cell}\n")
    assert math.isnan(sheet.runs[-1][1])
    assert "failed runs" in said


def test_a_row_of_dashes_is_no_run(read):
    sheet, said = read(f"{HEAD},-,-,-\n{BODY}")
    assert (sheet.runs, sheet.pending, said) == (read(HEAD + BODY)[0].runs, [], "")


def test_bad_cells_are_listed_together(read):
    with pytest.raises(InputError, match=r"row 8.*'neutral'.*row 9.*'foamed'.*row 10.*'3-4'"):
        read(f"{HEAD}{BODY}LipA,MES,neutral,1\nLipA,MES,6,foamed\nLipB,MES,7,3-4\n")


def test_a_word_among_numbers_is_a_label_only_if_so_stated(read):
    sheet, _ = read(f"{HEAD}{BODY}LipA,MES,neutral,1\n", categorical=["pH"])
    assert kinds(sheet)["pH"] == "categorical: 6, 7, 8, neutral"


def test_a_swept_or_mostly_blank_factor_is_kept(read):
    rows = [f"{4 + i},{'EDTA' * (i > 4)},{'2.5' * (i == 1)},{i * i % 7}\n" for i in range(7)]
    sheet, said = read("hours,chelator,salt,Titer\n" + "".join(rows))
    assert kinds(sheet) == {
        "hours": "7 values from 4 to 10",
        "chelator": "categorical: (blank), EDTA",
        "salt": "numbers: 0, 2.5",
    }
    assert "blanks in 'chelator'" in said


def test_amounts_with_their_unit_keep_their_order(read):
    sheet, _ = read("glycerol,soak,Titer\n10%,2 h,1\n5%,12 h,2\n20%,0.5 h,3\n5%,2 h,5\n")
    assert list(kinds(sheet).values()) == ["ordered: 5%, 10%, 20%", "ordered: 0.5 h, 2 h, 12 h"]


def test_labels_that_differ_in_case_draw_a_warning(read):
    assert "'Tris' and 'TRIS'" in read(f"{HEAD}{BODY}LipA,TRIS,6,1\n")[1]


def test_a_second_result_is_no_factor(read):
    rows = [f"{line},{90 + i}\n" for i, line in enumerate(BODY.split())]
    sheet, said = read(HEAD.strip() + ",Purity\n" + "".join(rows))
    assert sheet.space.names == ["Enzyme", "Buffer", "pH"]
    assert "'Purity' is taken as another result" in said


def test_the_limit_on_levels(read, tmp_path):
    def pool(levels):
        lines = (f"L{i},{i % 2}\n" for i in range(levels))
        (path := tmp_path / "all.csv").write_text("Enzyme,pH\n" + "".join(lines))
        return read("", candidates=path)[0]

    assert pool(20_000).space.sizes[0] == 20_000
    with pytest.raises(InputError, match="'Enzyme' has over 100,000 levels"):
        pool(100_001)


@given(st.permutations(range(4)), st.permutations(range(6)))
def test_the_order_of_rows_and_columns_does_not_matter(read, columns, order):
    lines = [line.split(",") for line in [HEAD.strip(), *(BODY.split()[i] for i in order)]]
    sheet, _ = read("\n".join(",".join(line[i] for i in columns) for line in lines))
    clean, _ = read(HEAD + BODY)
    assert (kinds(sheet), sheet.runs) == (kinds(clean), [clean.runs[i] for i in order])


def with_columns(**columns):
    lines = (HEAD + BODY).splitlines()
    added = zip(*([name, *cells.split(",")] for name, cells in columns.items()), strict=True)
    return "".join(f"{','.join(own)},{line}\n" for own, line in zip(added, lines, strict=True))


READINGS = "3.4,1.2,4.1,2,6.2,5"


@pytest.mark.parametrize(
    "columns",
    [
        {"Std": "4,1,6,2,5,3", "PtType": "1,1,0,-1,1,0"},
        {"Std": "4,1,9,2,,", "CenterPt": "1,1,0,1,1,0"},
        {"Space Type": "Axial,Center,Axial,Factorial,Axial,Center", "Pattern": "+-,--,00,++,a0,0A"},
        {"rep1": READINGS, "rep2": READINGS, "rep3": READINGS},
        {"Replicate A": READINGS, "Titer_2": READINGS, "yield1": READINGS},
        {"Mean": READINGS, "Std": "0.1,0.2,0.1,0.3,0.2,0.4"},
    ],
)
def test_a_designs_bookkeeping_and_replicate_readings_are_no_factors(read, columns):
    (sheet, said), (clean, _) = read(with_columns(**columns)), read(HEAD + BODY)
    assert (kinds(sheet), sheet.runs) == (kinds(clean), clean.runs)
    assert all(f"'{name}' is taken" in said for name in columns)


@pytest.mark.parametrize(
    ("name", "cells", "warns"),
    [
        ("Seq", "4,1,6,2,5,3", True),
        ("Blocks", "1,1,1,2,2,2", True),
        ("Layers", "4,1,6,2,5,3", False),
        ("Std (mM)", "4,1,6,2,5,3", False),
        ("Pattern", "grid,line,grid,line,grid,line", False),
        ("x1", READINGS, False),
    ],
)
def test_columns_that_only_look_like_those_stay_factors(read, name, cells, warns):
    sheet, said = read(with_columns(**{name: cells}))
    assert (name in sheet.space.names, f"'{name}' may only" in said) == (True, warns)
