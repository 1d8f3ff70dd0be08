import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.auctions.bundleflow_warm import bundleflow_warm
from optatlas.auctions.buyers import AdditiveBuyers, XorBuyers
from optatlas.auctions.flow import EULER_STEPS, Flow, load_flow, positions, save_flow, train_flow
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.menu_files import load_menu, save_menu
from optatlas.auctions.menus import Menu, PriceRule
from optatlas.auctions.settings import FlowTraining, Market, Training
from optatlas.auctions.task import MenuTask
from optatlas.auctions.truthfulness import audit
from optatlas.studies.auctions.spec import METHODS

pytestmark = pytest.mark.xdist_group("auction methods")
ITEMS = tuple("abcd")
ALL_SETS = np.array(list(itertools.product([False, True], repeat=4)))


def method(name):
    module, function = METHODS[name].target.split(":")
    return getattr(__import__(module, fromlist=[function]), function)


@pytest.fixture(scope="module")
def make_task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flows")

    def make(buyers, **training):
        count = len(buyers.items)
        if not (flow := folder / f"{count}.safetensors").exists():
            save_flow(flow, train_flow(count, FlowTraining(steps=100, batch=64)))
        parts = buyers.split([0.2], np.random.default_rng(0))
        return MenuTask(*parts, Training(**training), flow=flow)

    return make


@pytest.fixture(scope="module")
def exported(make_task, tmp_path_factory):
    """Every method's menu for both kinds of buyer, as read back from its file."""
    path, menus = tmp_path_factory.mktemp("menus") / "menu.json", []
    for distribution in ("arbitrary", "additive"):
        buyers = generate_buyers(Market(distribution=distribution, items=4, buyers=100))
        buyers = replace(buyers, items=ITEMS, values=buyers.values * 10 / buyers.values.max())
        for name in METHODS:
            task = make_task(buyers, menu_size=8, steps=4, batch=32, exact_sample=10)
            menu = method(name)(task)
            save_menu(path, menu, name, buyers)
            menus.append(load_menu(path))
            assert menus[-1].revenue(buyers) == pytest.approx(menu.revenue(buyers))
            assert len(menu.prices) <= 8
    return menus


values = st.integers(0, 12).map(float) | st.floats(0, 12)
xor_bids = st.lists(st.tuples(st.sets(st.integers(0, 3), min_size=1), values), min_size=1)
any_buyer = xor_bids.map(lambda bids: XorBuyers.from_bids(ITEMS, [bids])) | st.lists(
    values, min_size=4, max_size=4
).map(lambda row: AdditiveBuyers(ITEMS, np.array([row])))


@settings(max_examples=25)
@given(any_buyer, any_buyer)
def test_no_misreport_gains_on_any_exported_menu(exported, buyer, lie):
    for menu in exported:
        honest = menu.sell(buyer).utilities(buyer)[0]
        assert honest >= -1e-9
        assert menu.sell(lie).utilities(buyer)[0] <= honest + 1e-9


@given(any_buyer, st.lists(values, min_size=8, max_size=8))
def test_a_price_rule_is_the_menu_of_all_sets(buyer, prices):
    rule = PriceRule(np.cumsum([0, *prices[:4]]) / 4, np.array(prices[4:]) / 4)
    listed = Menu.of_bundles(ITEMS, ALL_SETS, rule.price(ALL_SETS))
    utilities = [menu.sell(buyer).utilities(buyer) for menu in (Menu.of_rule(ITEMS, rule), listed)]
    assert utilities[0] == pytest.approx(utilities[1], abs=1e-9)


def test_the_audit_catches_a_menu_that_rewards_lies():
    class PayAsBid(Menu):
        def sell(self, buyers):
            return replace(super().sell(buyers), payments=buyers.best_values())

    menu = PayAsBid.of_bundles(ITEMS, ALL_SETS[-1:], [0])
    assert audit(menu, AdditiveBuyers(ITEMS, np.ones((3, 4)))).gain > 0.4


def test_flow_with_constant_rates_nears_its_closed_form():
    flow = Flow(3)
    flow.q.forward = lambda start: torch.tensor([0.2, -0.3, 0.05]).expand_as(start)
    flow.eta.forward = lambda time: torch.full_like(time, 0.5)
    end, density = flow(torch.ones(1, 3))
    rates = np.array([0.1, -0.15, 0.025])
    assert end[0].tolist() == pytest.approx((1 + rates / EULER_STEPS) ** EULER_STEPS)
    assert end[0].tolist() == pytest.approx(np.exp(rates), rel=3e-3)
    assert density.item() == pytest.approx(-rates.sum())


def test_two_uniform_items_earn_nearly_the_optimum(make_task):
    buyers = generate_buyers(Market(distribution="additive", items=2, buyers=40_000))
    menu = bundleflow_warm(make_task(buyers, menu_size=16, steps=400, batch=1024))
    axis = (np.arange(400) + 0.5) / 400
    everyone = AdditiveBuyers(buyers.items, np.array(list(itertools.product(axis, axis))))
    assert 0.547 <= menu.revenue(everyone) <= (12 + 2 * math.sqrt(2)) / 27 + 1e-3


@pytest.fixture(scope="module")
def market():
    return generate_buyers(Market(buyers=4000)).split([0.4], np.random.default_rng(0))


def test_the_trained_flow_rounds_and_its_density_rises_with_each_item(make_task, market):
    flow = load_flow(make_task(market[0]).flow)
    points = positions(torch.randn(200, 50, generator=torch.Generator().manual_seed(0)))
    assert ((flow(points)[0] >= 0.5) == (points >= 0.5)).float().mean() > 0.98
    assert flow.slopes(points).min() > 0


@pytest.mark.parametrize(
    ("name", "least"),
    [("bundleflow", 1.3), ("bundleflow_warm", 1.3), ("bundle_search", 1.35), ("size_pricing", 1.8)],
)
def test_revenue_over_the_grand_bundle(make_task, market, name, least):
    task, test = make_task(market[0], menu_size=48, steps=200, batch=128), market[1]
    assert method(name)(task).revenue(test) >= least * method("grand_bundle")(task).revenue(test)


@pytest.mark.parametrize("name", ["bundleflow_warm", "bundleflow", "rochetnet", "exact_lp"])
def test_without_lotteries_every_offer_is_sure(make_task, name):
    buyers = generate_buyers(Market(distribution="arbitrary", items=4, buyers=60))
    assert not method(name)(
        make_task(buyers, menu_size=8, steps=5, lotteries=False, exact_sample=10)
    ).has_lotteries


def test_the_unit_of_money_does_not_matter(make_task):
    buyers = generate_buyers(Market(distribution="arbitrary", items=4, buyers=200))
    scaled = replace(buyers, values=buyers.values * 1024)
    menus = [bundleflow_warm(make_task(b, menu_size=8, steps=30)) for b in (buyers, scaled)]
    assert menus[1].prices == pytest.approx(1024 * menus[0].prices)


def test_the_paper_sized_flow_takes_two_steps(tmp_path):
    save_flow(flow := tmp_path / "f.safetensors", train_flow(500, FlowTraining(steps=2, batch=8)))
    parts = generate_buyers(Market(items=500, buyers=45)).split([0.2], np.random.default_rng(0))
    menu = method("bundleflow")(MenuTask(*parts, Training(menu_size=20, steps=2), flow=flow))
    assert menu.bundles.shape == (20, 8, 500)
    assert np.isfinite(menu.prices).all()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["bundleflow", "bundleflow_warm", "size_pricing", "rochetnet"])
def test_cuda_earns_what_the_cpu_does(make_task, name):
    task = make_task(generate_buyers(Market(items=10, buyers=2000)), menu_size=16, steps=100)
    cpu, cuda = (method(name)(replace(task, device=d, trace=[])) for d in ("cpu", "cuda"))
    assert cuda.revenue(task.validation) == pytest.approx(cpu.revenue(task.validation), rel=0.03)
