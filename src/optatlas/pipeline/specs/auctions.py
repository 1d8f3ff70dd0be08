"""The auctions study: its settings, methods and jobs."""

from pydantic import Field

from optatlas.auctions.settings import FlowTraining, Market, Training
from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings
from optatlas.pipeline.runs import Job, Labels, Run
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import UserFile

METHODS = {
    "bundleflow_warm": Method(
        "optatlas.auctions.bundleflow_warm:bundleflow_warm", "BundleFlow, warm start"
    ),
    "bundleflow": Method("optatlas.auctions.bundleflow:bundleflow", "BundleFlow, released recipe"),
    "size_pricing": Method("optatlas.auctions.size_pricing:size_pricing", "Size pricing"),
    "grand_bundle": Method("optatlas.auctions.grand_bundle:grand_bundle", "Grand bundle"),
}
FLOW_METHODS = ("bundleflow", "bundleflow_warm")


class Holdout(Settings):
    """Buyers that no menu is trained on."""

    validation: float = Field(default=0.15, gt=0, le=0.4)
    """The share of buyers that chooses among checkpoints and methods."""
    test: float = Field(default=0.25, gt=0, le=0.4)
    """The share of buyers that the reported revenue comes from."""


class AuctionsBenchmark(Benchmark):
    """Menus on generated buyers."""

    problems: dict[str, Market | None]
    """The markets, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Files of real bids to add as problems."""
    holdout: Holdout = Holdout()
    training: Training = Training()
    overrides: dict[str, Training] = {}  # noqa: RUF012
    """By method: the keys of training that differ for it."""
    flow: FlowTraining = FlowTraining()


class AuctionsCase(Case):
    """The best menu for the user's bids."""

    menu_size: int = Field(default=256, ge=1)
    """The most offers in a listed menu."""
    steps: int = Field(default=800, ge=1)
    """Gradient steps for each method."""
    holdout: Holdout = Holdout()
    flow: FlowTraining = FlowTraining()


def plan_benchmark(run: Run, settings: AuctionsBenchmark) -> None:
    """Every method on every problem, then claims and figures."""
    for method in set(settings.overrides) - {*METHODS, *run.methods}:
        raise InputError(f"overrides: there is no method '{method}'; {suggest(method, METHODS)}")
    markets = [(name, market, None) for name, market in settings.problems.items() if market]
    for problem, market, file in [*markets, *((file.name, None, file) for file in settings.files)]:
        buyers = run.add(
            "generate", problem=problem, market=market, file=file, holdout=settings.holdout, seed=0
        )
        for method in run.methods:
            changes = settings.overrides.get(method, Training()).model_dump(exclude_unset=True)
            items = market.items if market else None
            _fit(run, buyers, method, settings.training.replace(**changes), settings.flow, items)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: AuctionsCase) -> None:
    """The candidate methods on the user's bids, then the best of them."""
    buyers = run.add(
        "generate", problem=run.name, file=case.input, holdout=case.holdout, seed=case.seed
    )
    training = Training(menu_size=case.menu_size, steps=case.steps)
    # The grand bundle is the yardstick of the headline, even where a method is forced.
    for method in dict.fromkeys([*run.methods, "grand_bundle"]):
        _fit(run, buyers, method, training, case.flow, None)
    run.gather("deliver", candidates=run.methods)
    run.gather("plot")


def _fit(
    run: Run, buyers: Job, method: str, training: Training, stage: FlowTraining, items: int | None
) -> None:
    problem, flow = buyers.ticket.problem, None
    if method in FLOW_METHODS and items:
        flow = run.shared("flow", items=items, flow=stage)
    elif method in FLOW_METHODS:  # a file's number of items is known only once it is read
        flow = run.add("flow", problem=problem, needs=[buyers], flow=stage)
    for seeds in run.seed_blocks:
        labels = Labels(problem=problem, method=method, seeds=seeds)
        menus = run.add("train", **labels, needs=[buyers, flow], training=training)
        run.add("evaluate", **labels, needs=[buyers, menus])


STUDY = Study(
    name="auctions",
    title="Auction menus (BundleFlow)",
    purpose="Finds the truthful menu of priced bundles that earns most from the next buyer.",
    paper="Wang, Jiang and Parkes, BundleFlow: Deep Menus for Combinatorial Auctions by "
    "Diffusion-Based Optimization, NeurIPS 2025, arXiv 2502.15283.",
    brings="past package bids (CATS)",
    gets="menu.json, menu.csv",
    suffixes=(".txt", ".cats", ".csv", ".tsv"),
    methods=METHODS,
    case_methods=("bundleflow_warm", "size_pricing", "grand_bundle"),
    benchmark=AuctionsBenchmark,
    case=AuctionsCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(),
        "flow": Cost(minutes=(5, 10, 120), gpu=True),
        "train": Cost(mem_mb=(1500, 2000, 16000), minutes=(5, 15, 600), gpu=True),
        "evaluate": Cost(),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
)
