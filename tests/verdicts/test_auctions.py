from dataclasses import replace

from optatlas.auctions.flow import Flow
from optatlas.auctions.menus import Menu
from tests.verdicts.breaking import breaks

RIVALS = ["grand_bundle", "big_bundles", "small_bundles", "rochetnet", "size_pricing"]


@breaks(
    "released_revenue",
    "released_peak",
    "released_scale",
    "released_step",
    "released_seconds",
    "released_simple",
    "every_seed",
    "flow_helps",
)
def test_a_density_that_falls_with_size(benchmark, monkeypatch):
    def flipped(flow, start, forward=Flow.forward):
        end, density = forward(flow, start)
        return end, density if flow.q[0].weight.requires_grad else -density  # once it is trained

    monkeypatch.setattr(Flow, "forward", flipped)
    large = {
        "items": 500,
        "buyers": 90,
        "training": {"steps": 40},
        "only": ["bundleflow", "grand_bundle"],
    }
    return benchmark(
        "auctions",
        seeds=[0],
        methods=["bundleflow", "no_network", "random_bundles", *RIVALS],
        problems={"regions-10": {"items": 50, "buyers": 400}, "large": large},
        training={"steps": 30},
        overrides={name: {"steps": 120} for name in ("bundleflow", "no_network")},
        flow={"steps": 20, "batch": 16},
    )


@breaks("truthful")
def test_buyers_who_pay_their_bids(benchmark, monkeypatch):
    def pay_as_bid(menu, buyers, sell=Menu.sell):
        return replace(sell(menu, buyers), payments=buyers.best_values())

    monkeypatch.setattr(Menu, "sell", pay_as_bid)
    return benchmark("auctions", methods=["grand_bundle"])
