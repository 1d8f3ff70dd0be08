import contextlib
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.auctions.bid_files import read_bids
from optatlas.auctions.buyers import AdditiveBuyers
from optatlas.auctions.grand_bundle import best_price
from optatlas.auctions.menu_files import load_menu, save_menu
from optatlas.auctions.menus import Menu
from optatlas.auctions.quotes import quote_file
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError
from optatlas.pipeline.layout import WORKFLOW
from optatlas.report.theme import Gallery
from optatlas.studies.auctions.menu_charts import two_items

CATS = "goods 3\nbids 3\ndummy 1\n0 10.5 0 1 3 #\n1 4 2 #\n2 7 1 2 3 #\n"
TABLE = "bidder,value,items\nAnn,10.5,0;1\nBo,4,2\nAnn,7,1;2\n"
BIDS = [[({"0", "1"}, 10.5), ({"1", "2"}, 7)], [({"2"}, 4)]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="bids.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_bids(tmp_path / name, **options)

    return read


def lists(buyers):
    items = np.array(buyers.items)
    bids = [(set(items[b]), v) for b, v in zip(buyers.bundles, buyers.values, strict=True)]
    return [bids[a:b] for a, b in zip(buyers.starts, buyers.starts[1:], strict=False)]


@pytest.mark.parametrize(
    ("name", "counts", "best", "grand"),
    [
        ("regions-upv-50", (12001, 2559, 2201), 680.987, 273.898),
        ("arbitrary-npv-10", (4000, 1499, 716), 323.011, 180.616),
        ("arbitrary-upv-150-int", (500, 101, 93), 888868.168, 334980.653),
        ("paths-32", (63, 32, 17), 0.702, 0.393),
        ("regions-npv-16-default", (101, 27, 23), 384.859, 175.145),
    ],
)
def test_real_cats_files(public_data, name, counts, best, grand):
    found = read_bids(public_data / f"auctions/{name}.txt")
    buyers = found.buyers
    assert (len(buyers.values), len(buyers), (buyers.counts > 1).sum()) == counts
    assert buyers.best_values().mean() == pytest.approx(best, abs=1e-3)
    assert best_price(buyers.best_values())[1] == pytest.approx(grand, abs=1e-3)
    assert any("CATS deletes each bid" in warning for warning in found.warnings)


def test_the_largest_dummy_names_the_buyer(read):
    found = read("goods 2\nbids 2\n0 5 0 2 3 #\n1 6 1 3 #\n")
    assert lists(found.buyers) == [[({"0", "2"}, 5), ({"1"}, 6)]]
    assert "several dummy goods" in found.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        CATS,
        CATS.replace("\n", "\r\n").upper().encode("utf-16"),
        gzip.compress(CATS.encode()),
        "% made by hand\n\nbids 3\ngoods 3\n7\t1.05e1\t1 0\n3 #\n9 4 2 # % alone\n4 7 3 2 1 #",
        "goods 3\nbids 3\ndummy 5\n0 10.5 0 1 -1#\n1 4 2 -2#\n2 7 1 2 -1#\n",
        TABLE,
        'Bids of May\n\n Buyer ;Price;Bundle\nAnn;10,5;"0; 1"\nBo;4;2\n\nAnn;7;"1;2;"\n',
    ],
)
def test_every_form_gives_the_same_buyers(read, content):
    assert lists(read(content).buyers) == BIDS


def test_a_padded_array(tmp_path):
    np.save(tmp_path / "b.npy", [[[1, 1, 0, 10.5], [0, 1, 1, 7]], [[0, 0, 1, 4], [0, 0, 0, 0]]])
    assert lists(read_bids(tmp_path / "b.npy").buyers) == BIDS


def test_dummies_restart_in_each_file_of_a_folder(tmp_path):
    for name in ("0000.txt", "0001.txt"):
        (tmp_path / name).write_text(CATS)
    assert lists(read_bids(tmp_path).buyers) == BIDS * 2
    assert read_bids(tmp_path, one_buyer_per_file=True).buyers.counts.tolist() == [3, 3]


@pytest.mark.parametrize("name", ["ANN", "Ann.", "Ａｎｎ"])
def test_names_that_may_be_one_get_a_warning(read, name):
    assert "different bidders" in read(TABLE.replace("Ann", name, 1)).warnings[0]


def test_a_column_of_remarks_is_no_item(read):
    found = read("who,tea,Remarks\nAnn,1,checked\nBo,2,\n")
    assert (found.buyers.items, found.names) == (("tea",), ["Ann", "Bo"])
    assert "'Remarks' holds no numbers" in found.warnings[0]


def test_additive_values(read):
    found = read("customer,tea,NA\n17,1.5,0\n18,2,3\n", "values.csv")
    assert isinstance(found.buyers, AdditiveBuyers)
    assert (found.buyers.items, found.names) == (("tea", "NA"), ["17", "18"])
    assert found.buyers.values.tolist() == [[1.5, 0], [2, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CATS.replace(" 4 ", " -4 "), "line 5: the price '-4' must be a finite number, 0 or more"),
        (CATS.replace(" 4 ", " nan "), "line 5: the price 'nan'"),
        (CATS[:-3], "line 6: this bid has no closing #; is the file cut off"),
        (CATS[:-12], "holds 2 bids, but declares 3"),
        (CATS.replace("dummy 1", "maximums 2 2 2"), "line 3: multi-unit"),
        (CATS.replace("goods 3", "goods 99999999"), "from 1 to 10,000"),
        (CATS + CATS, "line 7: a second header"),
        (TABLE.replace(",4,", ",-4,"), r"row 3.*value.*-4 is negative"),
        (TABLE[:-4], r"row 4.*items.*is empty"),
        ("bidder,value,a,b\nAnn,3,p,q\n", "may be the amount of a package bid, or one more item"),
        ('bidder,value,items\nAnn,3,"a,b"\n', "split items by ;"),
    ],
)
def test_bad_files_name_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(
    st.sampled_from([CATS, TABLE]), st.integers(0, 60), st.integers(0, 60), st.binary(max_size=3)
)
def test_damage_gives_buyers_or_a_clear_error(read, text, start, length, patch):
    data = text.encode()
    with contextlib.suppress(InputError):
        buyers = read(data[:start] + patch + data[start + length :]).buyers
        assert len(buyers) > 0
        assert (np.isfinite(buyers.values) & (buyers.values >= 0)).all()


@given(st.integers(0, len(CATS) - 2))
def test_a_cut_off_cats_file_is_always_refused(read, size):
    with pytest.raises(InputError):
        read(CATS[:size])


def test_quotes(tmp_path):
    items, sets = ("=a", "b", "c"), np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]], bool)
    offers = [[(1, sets[0])], [(0.5, sets[1]), (0.5, sets[2])]]
    menu = Menu.of_lotteries(items, offers, np.array([2.0, 3.0]))
    save_menu(tmp_path / "menu.json", menu, "mine", AdditiveBuyers(items, np.ones((1, 3))))
    (bids := tmp_path / "new.csv").write_text("bidder,value,items\nX,5,=a\nY,8,c\nZ,1,b\n")
    assert "2 of 3 buyers buy, for 5" in quote_file(tmp_path, bids, tmp_path / "q.csv", Reading())
    quotes = pd.read_csv(tmp_path / "q.csv")
    assert quotes[["offer", "price", "utility"]].values.tolist() == [[1, 2, 3], [2, 3, 1], [0] * 3]
    assert not quotes["items"][0].startswith("=")
    bids.write_text("bidder,value,items\nX,5,cc\n")
    with pytest.raises(InputError, match="no item 'cc'; did you mean 'c'"):
        quote_file(tmp_path, bids, tmp_path / "q.csv", Reading())


@pytest.mark.slow
def test_a_case_keeps_its_limits_and_quotes_new_bids(optatlas, tmp_path):
    bids = WORKFLOW / "config/examples/auctions/bids.txt"
    keys = ["method=bundleflow", "menu_size=5", "lotteries=no", "steps=200", "flow.steps=200"]
    optatlas(tmp_path, "run", "auctions", "--input", bids, *(f"--set={key}" for key in keys))
    case = tmp_path / "results/cases/auctions/bids"
    offers = json.loads((case / "menu.json").read_text())["offers"]
    assert offers[0]["price"] == 0
    assert 1 < len(offers) <= 6
    assert all(len(offer["lottery"]) == 1 for offer in offers)
    optatlas(tmp_path, "apply", case, bids, "--out", "quotes.csv")
    paid = load_menu(case / "menu.json").sell(read_bids(bids).buyers).payments
    assert pd.read_csv(tmp_path / "quotes.csv")["price"].tolist() == pytest.approx(paid)


def test_two_uniform_items_are_drawn_beside_the_known_optimum(tmp_path):
    buyers = AdditiveBuyers(("a", "b"), np.random.default_rng(0).random((20, 2)))
    menus = {"grand_bundle": Menu.of_bundles(buyers.items, [[True, True]], [0.8])}
    two_items(Gallery(tmp_path, {}), menus, buyers, uniform=True)
    assert "the known optimum for uniform values" in (tmp_path / "captions.json").read_text()
