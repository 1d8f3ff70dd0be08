import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from optatlas.bayesopt.factors import describe
from optatlas.bayesopt.sheets import read_sheet, read_space
from optatlas.core.errors import InputError
from optatlas.formats.tables import write_table

SPACE = """
factors:
  additive: [NA, None, "C#N"]
  temp: [90, 105, 120]
  conc: {low: 0, high: 1}
"""
CLEAN = "additive,temp,conc,yield\nNA,105,0.5,10.5\nNone,90,0.25,failed\nC#N,120,1,\n"
HEADER = "additive,temp,conc,yield\n"


@pytest.fixture
def read(tmp_path):
    def run(sheet, space=SPACE, candidates=None, **keys):
        for name, text in (("runs", sheet), ("space", space), ("candidates", candidates)):
            if text is not None:
                (tmp_path / name).write_text(text, encoding="utf-8")
                keys[name] = tmp_path / name
        return read_sheet(keys.pop("runs"), **keys)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffadditive;temp;conc;yield\r\nNA;105,0;0,5;10,5\r\nNone;90;0,25;FAILED\r\nC#N;120;1;\r\n",
        "Screen 4\n\nid,Yield,Conc,notes,Temp,Additive\n1,10.5,.5,,105.0,NA\n"
        '2,error,0.25,"oops, spilt",90,None\n3,pending,1.0,,120,C#N\n4,,,,,\n',
        HEADER + "NA,105,0.5,10.5,9,1,11\nNone,90,0.25,failed,-3,1e-3,2\nC#N,120,1,,1,2,5\n",
    ],
)
def test_a_sheet_as_people_save_it(read, text):
    sheet = read(text)
    assert sheet.target.lower() == "yield"
    assert sheet.runs[0] == ({"additive": "NA", "temp": 105, "conc": 0.5}, 10.5)
    assert sheet.runs[1][0] == {"additive": "None", "temp": 90, "conc": 0.25}
    assert [math.isnan(value) for _, value in sheet.runs] == [False, True]
    assert sheet.pending == [{"additive": "C#N", "temp": 120, "conc": 1}]


@pytest.mark.parametrize("text", ["", "\n", HEADER, "additive;temp;conc\n"])
def test_an_empty_sheet(read, text):
    sheet = read(text, target="yield")
    assert (sheet.runs, sheet.columns) == ([], ["additive", "temp", "conc", "yield"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Nonee,90,0.5,1", "row 5, column 'additive': 'Nonee' is not a known level; did you mean"),
        ("c#n,90,0.5,1", "row 5, column 'additive'"),
        ("NA,100,0.5,1", "row 5, column 'temp': .* the choices are 90, 105, 120"),
        ("NA,90,5,1", "row 5, column 'conc': 5 is outside 0 to 1"),
        (",90,0.5,1", "row 5, column 'additive': is empty"),
        ("NA,90,0.5,good", "row 5, column 'yield': 'good' is not a result"),
        ("NA,90,0.5,10,5", "row 5 has more than the table's 4 columns"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN + row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("factor: {a: [1]}", "did you mean 'factors'"),
        ("factors: {a: [x, x]}", "factor 'a': a level is listed twice"),
        ("factors: {a: {low: 2, high: 1}}", "low at most high"),
        ("factors: {a: {low: 0, high: 1, log: true}}", "above 0"),
        ("factors: {a: {low: 0, hihg: 1}}", "did you mean 'high'"),
        ("factors: {a: {type: intger}}", "did you mean 'integer'"),
        ("factors: {a: {low: 0, high: 1, step: 1e-9}}", "the limit"),
        ("factors: {a: [x, y]}\nforbidden: [{a: z}]", "forbidden entry 1, 'a': 'z' is not"),
        ("factors: {a: [x, y]}\nforbidden: [{b: x}]", "no such factor"),
        ("factors: {a: [x, y]}\nforbidden: [x]", "should map factors to levels"),
    ],
)
def test_a_bad_space_is_named(tmp_path, text, message):
    (path := tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"space\.yaml: .*{message}"):
        read_space(path)


def test_candidates_give_the_space_without_ids_or_results(read):
    pool = "plate,base,temp,yield\nA1,NA,90,3\nA2,NA,105.0,4\nA3,K,105,5\nA4,K,120,6\n"
    sheet = read("plate,temp,base,yield\nA2,105,NA,4\n", None, pool, target="yield")
    rows = [sheet.space.decode(point) for point in sheet.space.listed]
    assert [tuple(row.values()) for row in rows] == [
        ("K", 105),
        ("K", 120),
        ("NA", 90),
        ("NA", 105),
    ]
    with pytest.raises(InputError, match="set target"):
        read("plate,temp,base,yield\nA2,105,NA,4\n", None, pool)


def test_a_misspelt_target_does_not_lose_the_runs(read):
    with pytest.raises(InputError, match="no column 'yeild'; did you mean 'yield'"):
        read(CLEAN, target="yeild")


def test_a_sheet_alone_shows_its_space(read):
    rows = [
        f"{i},{'ab'[i % 2]},{90 + 15 * (i % 3)},{i * 7 % 12 / 10},00{i % 4},{i}," for i in range(12)
    ]
    sheet = read("\n".join(["vial,base,temp,conc,lot,yield,remark", *rows]), None, target="yield")
    assert {factor.name: describe(factor) for factor in sheet.space.factors} == {
        "base": "categorical: a, b",
        "temp": "numbers: 90, 105, 120",
        "conc": "real from 0 to 1.1",
        "lot": "categorical: 000, 001, 002, 003",
    }


def test_the_public_table_with_missing_cells(public_data):
    file = public_data / "bayesopt/buchwald_hartwig.csv"
    space = read_sheet(None, candidates=file, target="yield").space
    assert (space.sizes.tolist(), len(space.listed)) == ([15, 22, 3, 4], 3955)


LABELS = st.text('aB1 ,;"#=-é.', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(st.lists(LABELS, min_size=1, max_size=5, unique=True))
def test_written_labels_are_read_back(tmp_path, labels):
    factors = {"first": labels, "second": {"low": 0.1, "high": 0.7, "step": 0.1}}
    (space := tmp_path / "space.yaml").write_text(yaml.safe_dump({"factors": factors}))
    write_table(sheet := tmp_path / "runs.csv", [*factors, "y"], [[x, 0.1 * 3, 1] for x in labels])
    rows = [row for row, _ in read_sheet(sheet, space=space).runs]
    assert rows == [{"first": label, "second": 0.3} for label in labels]
