import gzip
import logging

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.auctions import bid_tables, cats
from optatlas.auctions.bid_files import read_bids
from optatlas.auctions.buyers import AdditiveBuyers
from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.formats.workbooks import with_sheet
from tests.auctions.test_files import lists
from tests.readers.books import write_book

BIDS = [[({"elm", "oak"}, 4100), ({"ash"}, 900)], [({"oak"}, 1750)], [({"ash", "elm"}, 2600)]]
ROWS = [
    ("Ida", 4100, "elm;oak"),
    ("Ida", 900, "ash"),
    ("Jon", 1750, "oak"),
    ("Kai", 2600, "ash;elm"),
]


def table(header="bidder,value,items", row="{who},{value},{items}", mark=";"):
    rows = [
        row.format(
            n=n,
            who=who,
            value=value,
            dotted=f"{value:,}".replace(",", "."),
            items=items.replace(";", mark),
            marks=",".join(str(int(item in items)) for item in ("ash", "elm", "oak")),
        )
        for n, (who, value, items) in enumerate(ROWS, 71)
    ]
    return "\n".join([header, *rows, ""])


@pytest.fixture
def read(tmp_path):
    def read(text, **keys):
        (tmp_path / "bids.csv").write_text(text, encoding="utf-8")
        return read_bids(tmp_path / "bids.csv", **keys)

    return read


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(mark="|"),
        table(mark=" + "),
        table(row='{who},{value},"{items}"', mark=", "),
        table("Bieter;Betrag;Lose", '{who};{dotted} €;"{items}"'),
        table("Company,Amount,Items"),
        table("Bid No,Buyer,Date,Lots,Offer (GBP)", '{n},{who},2024-05-06,{items},"£{value:,}"'),
        table("bidder,ash,elm,oak,price", "{who},{marks},{value}"),
        table("bidder,value,items,Status", "{who},{value},{items},valid"),
    ],
)
def test_tables_as_people_keep_them(read, text):
    found = read(text)
    assert (lists(found.buyers), found.names, found.warnings) == (BIDS, ["Ida", "Jon", "Kai"], ())


@pytest.mark.parametrize(
    ("text", "warning", "keys"),
    [
        (table(mark=" "), "set item_separator", {"item_separator": "space"}),
        (table("p,q,r"), "set value", {"bidder": "p", "value": "q", "items": ["r"]}),
        (table("bidder,value,itms"), "'itms' is taken", {"items": ["itms"]}),
        (table("ID,value,items").replace("Ida", "7"), "'ID' is taken", {"bidder": "ID"}),
        (table("bidder,ash,elm,oak,Sum", "{who},{marks},{value}"), "set value", {"value": "Sum"}),
        (
            table("bidder,value,items,Deposit", "{who},{value},{items},{n}.5"),
            "'Deposit' are not used",
            {"items": ["items"]},
        ),
        (
            table("bidder,value,items,Status", "{who},{value},{items},Withdrawn"),
            "every row counts",
            {"items": ["items"]},
        ),
        (
            table("bidder,value,items,Currency", "{who},{value},{items},{who}"),
            "one currency",
            {"items": ["items"]},
        ),
        (
            "Bid ID,Bidder,Lot,Amount\n1,I,elm,4100\n1,I,oak,4100\n2,I,ash,900\n3,J,oak,1750\n"
            "4,K,ash,2600\n4,K,elm,2600\n",
            "as one package",
            {"bid": "Bid ID"},
        ),
    ],
)
def test_a_guess_warns_until_a_key_settles_it(read, text, warning, keys):
    guessed, stated = read(text), read(text, **keys)
    assert lists(guessed.buyers) == lists(stated.buyers) == BIDS
    assert warning in " ".join(guessed.warnings)
    assert stated.warnings == ()


@pytest.mark.parametrize(
    ("cells", "items", "warns"),
    [
        (["Top Field", "Low Field", "Mill Pond"], 3, False),
        (["Lot 1", "Lot 2", "Lot 1 Lot 2"], 2, False),
        (["4 5", "5", "6"], 3, False),
        (["C++", "C", "C++;C"], 2, False),
        (["1", "3", "1-3"], 3, True),
        (["oak", "Oak", "oak;elm"], 3, True),
    ],
)
def test_names_with_marks_in_them(read, cells, items, warns):
    found = read("bidder,value,items\n" + "".join(f"b{i},5,{c}\n" for i, c in enumerate(cells)))
    assert (len(found.buyers.items), bool(found.warnings)) == (items, warns)


def test_a_bidder_is_a_new_buyer_in_each_auction(read):
    text = "Sale,bidder,value,items\nMay,1,8,a;b\nMay,2,3,a\nJune,1,5,b\nMay,1,4,b\n"
    assert read(text).names == ["1 (May)", "2 (May)", "1 (June)"]
    assert "set auction" in read(text).warnings[0]
    assert read(text, auction="Sale").warnings == ()
    assert read(text, auction="none").names == ["1", "2"]


def test_additive_values_leave_out_ids_and_totals(read):
    found = read("ID,tea,jam,timestamp,Total\n31,1.5,2,1700000000,3.5\n17,4,1,1700000001,5\n")
    assert isinstance(found.buyers, AdditiveBuyers)
    assert (found.buyers.items, found.names) == (("tea", "jam"), ["31", "17"])
    assert "'timestamp', 'Total' are not used" in found.warnings[0]
    assert "'who' repeats" in read("who,plot,cash\nIda,1,50\nIda,2,55\n").warnings[0]
    added = read("bidder,item,value\nIda,tea,2\nIda,jam,3\nJon,tea,1\n", additive=True)
    assert added.buyers.values.tolist() == [[3, 2], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bidder,lots,price,amount\nI,a;b,1,2\n", "'price' or 'amount' may be the value"),
        ("bidder,a,b,price\nI,1,0,5\nJ,1,2,6\nK,0,1,7\n", "row 3, column 'b': '2' is not 0 or 1"),
        ("bidder,value,items\nI,tbd,a\n,4,b\nK,5,\n", "row 3.*bidder.*row 4.*items.*row 2.*'tbd'"),
    ],
)
def test_doubtful_and_bad_cells_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_every_column_is_accounted_for(read):
    text = table("Bid ID,Buyer,Date,Lots,Offer", "{n},{who},2024-05-06,{items},{value}")
    with accounting() as account:
        read(text, value="offer")
    roles = [(entry["role"], entry["guessed"]) for entry in account.entries()]
    guessed = [(role, True) for role in ("bid", "bidder", "not used", "items")]
    assert roles == [*guessed, ("value", False)]


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(1, 9999), st.sets(st.sampled_from("abcd"), min_size=1))),
    st.sampled_from([";", "|", "+", ", ", " "]),
    st.permutations(["Bidder", "Amount (EUR)", "Lots"]),
)
def test_written_bids_read_back(read, more, mark, order):
    bids = [*((7, {item}) for item in "abcd"), *more]
    rows = [(f"firm {i}", value, mark.join(sorted(own))) for i, (value, own) in enumerate(bids)]
    frame = pd.DataFrame(rows, columns=["Bidder", "Amount (EUR)", "Lots"])[order]
    assert lists(read(frame.to_csv(index=False)).buyers) == [[(own, v)] for v, own in bids]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_sheet_of_a_workbook(tmp_path, kind):
    sheets = {"Notes": [["Spring sale"]], "Bids": [["Bidder", "Amount", "Lots"], *ROWS]}
    book = write_book(tmp_path / f"sale.{kind}", **sheets)
    assert lists(read_bids(with_sheet(book, "Bids")).buyers) == BIDS


def test_a_key_for_another_form_warns(read, caplog):
    with caplog.at_level(logging.WARNING):
        assert lists(read(table(), one_buyer_per_file=True).buyers) == BIDS
    assert "one_buyer_per_file does not apply" in caplog.text


def listed(count, item):
    return "bidder,value,items\n" + "".join(f"firm {i},5,i{item(i)}\n" for i in range(count))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: listed(130_000, lambda i: i), "over 10,000 items"),
        (lambda: listed(250_000, lambda i: i // 40), "bids times items"),
        (lambda: listed(600_000, lambda i: i % 2000), "over 500,000 bids on 2,000 items"),
        (
            lambda: "".join(f"i{i}," for i in range(10_001)) + ("\n" + "2," * 10_001) * 30,
            "over 10,000 items",
        ),
        (lambda: "goods 5000\nbids 300000\n0 1 0 #\n", "300,000 bids on 5,000 items"),
    ],
)
def test_a_long_file_past_a_limit_is_refused_unread(tmp_path, monkeypatch, text, message):
    (path := tmp_path / "bids.gz").write_bytes(gzip.compress(text().encode(), 1))
    monkeypatch.delattr(bid_tables, "read_table")
    monkeypatch.delattr(cats, "read_text")
    with pytest.raises(InputError, match=message):
        read_bids(path)


def test_a_long_file_within_the_limits_is_read(read):
    buyers = read(listed(30_000, lambda i: f"tem {i % 300}")).buyers
    assert (len(buyers), len(buyers.items)) == (30_000, 300)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("bidder,elm,oak,elm+oak\nIda,3,4,9\nJon,2,5,8\nKai,6,1,11\n", "'elm+oak'"),
        ("bidder,value,items\nIda,3,elm\nIda,9,All\nJon,2,oak;elm\n", "'All'"),
        ("bidder,value,items,withdrawn\nIda,3,elm,no\nJon,2,oak;elm,yes\n", "'withdrawn'"),
        ("bidder,value,items,valid\nIda,3,elm,no\nJon,2,oak;elm,yes\n", "'valid'"),
        ("bidder,value,items,withdrawn\nIda,3,elm,no\nJon,2,oak;elm,no\n", None),
    ],
)
def test_packages_as_items_and_void_bids_draw_a_warning(read, text, named):
    with accounting() as account:
        read(text)
    assert [named in line for line in account.warnings] == [True] * bool(named)
