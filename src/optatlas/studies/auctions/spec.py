"""The methods, jobs and costs of the auctions study."""

from typing import TypeVar

from optatlas.auctions.settings import FlowTraining, Market, Reading, Training
from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.problems import check_methods, chosen
from optatlas.pipeline.runs import Job, Labels, Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.auctions.keys import AuctionsBenchmark, AuctionsCase

_Keys = TypeVar("_Keys", Training, FlowTraining)


def _method(target: str, label: str) -> Method:
    return Method(f"optatlas.auctions.{target}", label)


METHODS = {
    "bundleflow_warm": _method("bundleflow_warm:bundleflow_warm", "BundleFlow, warm start"),
    "bundleflow": _method("bundleflow:bundleflow", "BundleFlow"),
    "size_pricing": _method("size_pricing:size_pricing", "Size pricing"),
    "grand_bundle": _method("grand_bundle:grand_bundle", "Grand bundle"),
    "bundle_search": _method("bundle_search:bundle_search", "Bundle search"),
    "random_bundles": _method("fixed_bundles:random_bundles", "Random bundles"),
    "rochetnet": _method("rochetnet:rochetnet", "Bundle-RochetNet"),
    "big_bundles": _method("fixed_bundles:big_bundles", "Big bundles"),
    "small_bundles": _method("fixed_bundles:small_bundles", "Small bundles"),
    "exact_lp": _method("exact:exact_lp", "Exact LP on a sample"),
    "exact_milp": _method("exact:exact_milp", "Exact MILP on a sample"),
    "no_network": _method("bundleflow:without_network", "BundleFlow without the network"),
}
FLOW_METHODS = ("bundleflow", "bundleflow_warm")


def plan_benchmark(run: Run, settings: AuctionsBenchmark) -> None:
    """Every method on every problem, the ablations, then claims and figures."""
    problems = {name: problem for name, problem in settings.problems.items() if problem}
    check_methods(run, settings.overrides, "overrides")
    sources = [(name, problem, None) for name, problem in problems.items()]
    for name, problem, file in [*sources, *((file.name, None, file) for file in settings.files)]:
        if not (methods := chosen(run, problem.suited if problem else ())):
            continue
        market = problem and problem.part(Market)
        is_first = not run.jobs
        buyers = run.add(
            "generate", problem=name, market=market, file=file, holdout=settings.holdout, seed=0
        )
        items = problem.items if problem else None
        for method in methods:
            own = problem.training if problem else None
            training = _changed(settings.training, settings.overrides.get(method), own)
            once = bool(problem and problem.once)
            _fit(run, name, buyers, method, training, settings.flow, items, once=once)
            for variant, keys in settings.ablations.items():
                if keys and is_first and method == keys.method:
                    label, varied = f"{name}, {variant}", _changed(training, keys)
                    stage = _changed(settings.flow, keys.flow)
                    _fit(run, label, buyers, method, varied, stage, items, once=once or keys.once)
    if not run.jobs:
        raise InputError("settings.auctions: no problem is left for these methods; add one")
    if settings.check_generators:
        run.add("check_generators")
    run.gather("claims")
    run.gather("plot")


def _changed(settings: _Keys, *changes: Settings | None) -> _Keys:
    known = set(type(settings).model_fields)
    for change in filter(None, changes):
        settings = settings.replace(**change.model_dump(include=known, exclude_unset=True))
    return settings


def plan_case(run: Run, case: AuctionsCase) -> None:
    """The candidate methods on the user's bids, then the best of them."""
    reading = case.part(Reading)
    buyers = run.add(
        "generate",
        problem=run.name,
        file=case.input,
        reading=reading,
        holdout=case.holdout,
        seed=case.seed,
    )
    training = Training(menu_size=case.menu_size or 256, steps=case.steps, lotteries=case.lotteries)
    # The grand bundle is the yardstick of the headline, even where a method is forced.
    for method in dict.fromkeys([*run.methods, "grand_bundle"]):
        _fit(run, run.name, buyers, method, training, case.flow, None)
    run.gather(
        "deliver", candidates=run.methods, menu_size=case.menu_size, lotteries=case.lotteries
    )
    run.gather("plot")


def _fit(
    run: Run,
    problem: str,
    buyers: Job,
    method: str,
    training: Training,
    stage: FlowTraining,
    items: int | None,
    *,
    once: bool = False,
) -> None:
    flow = None
    if method in FLOW_METHODS and items:
        flow = run.shared("flow", items=items, flow=stage)
    elif method in FLOW_METHODS:  # a file's number of items is known only once it is read
        flow = run.add("flow", problem=buyers.spec.problem, flow=stage)
    for seeds in [run.seed_blocks[0][:1]] if once else run.seed_blocks:
        labels = Labels(problem=problem, method=method, seeds=seeds)
        run.add("train", **labels, links=[buyers, flow], training=training)
        run.add("evaluate", **labels, links=[buyers])


STUDY = Study(
    name="auctions",
    title="Auction menus (BundleFlow)",
    purpose="Finds the truthful menu of priced bundles that earns most from the next buyer.",
    paper="Wang, Jiang and Parkes, BundleFlow: Deep Menus for Combinatorial Auctions by "
    "Diffusion-Based Optimization, NeurIPS 2025, arXiv 2502.15283.",
    brings="past package bids (CATS text or CSV), or additive values",
    gets="menu.json, menu.csv",
    suffixes=(".txt", ".cats", ".csv", ".tsv", ".npy", ".npz"),
    methods=METHODS,
    case_methods=("bundleflow", "size_pricing", "bundle_search", "rochetnet", "grand_bundle"),
    benchmark=AuctionsBenchmark,
    case=AuctionsCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("holdout", "additive"),
    costs={
        "generate": Cost(),
        "flow": Cost(minutes=(5, 10, 120), gpu=True),
        "train": Cost(mem_mb=(1500, 2000, 16000), minutes=(5, 15, 600), gpu=True),
        "evaluate": Cost(),
        "check_generators": Cost(),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.auctions.quotes:quote_file", Reading),
)
