"""The methods, jobs and costs of the lithography study."""

from functools import partial
from typing import Any

from optatlas.core.errors import InputError
from optatlas.lithography.settings import BLOCK, MANY_WINDOWS
from optatlas.pipeline.runs import Job, Labels, Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.pipeline.values import UserFile
from optatlas.studies.lithography.keys import LithographyBenchmark, LithographyCase, Process

_AREA = "optatlas.lithography"
METHODS = {
    "tokman": Method(f"{_AREA}.tokman:tokman", "TokMan, refined"),
    "edge_ilt": Method(f"{_AREA}.edge_ilt:edge_ilt", "Edge ILT"),
    "network": Method(f"{_AREA}.tokman:network_alone", "TokMan's network alone"),
    "regressor": Method(f"{_AREA}.tokman:network_alone", "One-pass regressor"),
    "edges_only": Method(f"{_AREA}.edge_ilt:edges_only", "Edge ILT, no assists"),
    "multilevel_ilt": Method(f"{_AREA}.pixel_ilt:multilevel_ilt", "Multi-level pixel ILT"),
    "multilevel_snapped": Method(f"{_AREA}.pixel_ilt:multilevel_snapped", "Multi-level, snapped"),
    "simple_ilt": Method(f"{_AREA}.pixel_ilt:simple_ilt", "Simple pixel ILT"),
    "model_opc": Method(f"{_AREA}.classic_opc:model_opc", "Model-based OPC"),
    "bias": Method(f"{_AREA}.classic_opc:best_bias", "Uniform bias"),
    "uncorrected": Method(f"{_AREA}.uncorrected:uncorrected", "Uncorrected"),
}
LEARNED = ("tokman", "network", "regressor")
SPLITTABLE = ("tokman", "edge_ilt", "edges_only")
"""Seams are healed by moving edges, which would change what any other method is."""
_SCORED_NM2 = 200e6  # of layout in one job


def plan_benchmark(run: Run, settings: LithographyBenchmark) -> None:
    """Every method on every problem, the ablation, then claims and figures."""
    kernels = _kernels(run, settings)
    clips = _generate(run, settings, kernels, "generated", clips=settings.clips)
    problems = [(clips, run.methods)]
    if settings.files:
        files = _generate(
            run, settings, kernels, "files", **_reading(run, settings, settings.files)
        )
        problems.append((files, run.methods))
    if settings.field:
        methods = [name for name in run.methods if name in settings.field_methods]
        problems.append((_generate(run, settings, kernels, "field", field=settings.field), methods))
    for layouts, methods in problems:
        for method in methods:
            _correct(run, settings, kernels, layouts, method)
    if settings.ablation.clips and set(LEARNED) & set(run.methods):
        variants = ["network", "regressor", *["recut"] * settings.ablation.aligned]
        for seeds in run.seed_blocks:
            networks = [_network(run, settings, kernels, name, seeds) for name in variants]
            run.add(
                "ablate",
                problem="ablation",
                seeds=seeds,
                links=[kernels, clips, *networks],
                starts={
                    name: job.wildcards["problem"]
                    for name, job in zip(variants, networks, strict=True)
                },
                clips=settings.ablation.clips,
                budgets=sorted(set(settings.ablation.budgets)),
                correction=settings.correction.replace(steps=None),
            )
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: LithographyCase) -> None:
    """The candidate methods on the user's layout, or the user's mask; then the best of them."""
    kernels = _kernels(run, case)
    reading = _reading(run, case, (case.input,))
    layouts = _generate(run, case, kernels, run.name, tiling=case.tiling, **reading)
    if case.mask and (case.method or case.extra_methods):
        raise InputError("mask is only scored, so no method runs; set mask or method, not both")
    candidates = ["given"] if case.mask else run.methods
    if case.mask:
        labels = Labels(problem=run.name, method="given", seeds=(case.seed,))
        given = {"mask": case.mask, "layer": case.mask_layer, "cell": case.mask_cell}
        run.add("adopt", **labels, given=given)
        run.add("evaluate", **labels, links=[kernels], **_scoring(case))
    methods = list(dict.fromkeys([*([] if case.mask else run.methods), "uncorrected"]))
    if not _correct_in_blocks(run, case, kernels, layouts, methods):
        for method in methods:
            _correct(run, case, kernels, layouts, method)
    run.gather("deliver", candidates=candidates, correction=case.correction)
    run.gather("plot")


def _reading(run: Run, process: Process, files: tuple[UserFile, ...]) -> dict[str, object]:
    """The settings that read these files, which are checked now.

    Otherwise a wrong layer would be reported only once the shared network had trained.
    """
    from optatlas.lithography.layout_files import read_polygons

    for file in files:
        if file not in run.upstream:
            read_polygons(file, process.layer, process.cell)
    return {"files": files, "layer": process.layer, "cell": process.cell}


def _kernels(run: Run, process: Process) -> Job:
    if process.kernels and process.source_map:
        raise InputError("kernels already hold their source; set kernels or source_map, not both")
    return run.shared(
        "kernels", optics=process.optics, file=process.kernels, source=process.source_map
    )


def _generate(run: Run, process: Process, kernels: Job, problem: str, **source: object) -> Job:
    common = {"raster": process.raster, "rules": process.correction.rules}
    return run.add("generate", problem=problem, links=[kernels], source=source | common)


def _network(run: Run, process: Process, kernels: Job, name: str, seeds: tuple[int, ...]) -> Job:
    changes: dict[str, dict[str, int]] = {
        "regressor": {"denoising_steps": 1},
        "recut": {"aligned": not process.network.aligned},
    }
    network = process.network.replace(**changes.get(name, {}))
    piece = process.correction.piece
    return run.shared("train", links=[kernels], network=network, piece=piece, of_seeds=seeds)


def _correct(run: Run, process: Process, kernels: Job, layouts: Job, method: str) -> None:
    # The other built-in methods draw nothing at random, so one seed says it all.
    random = method in LEARNED or method not in METHODS
    for seeds in run.seed_blocks if random else [run.seed_blocks[0][:1]]:
        network = _network(run, process, kernels, method, seeds) if method in LEARNED else None
        labels = Labels(problem=layouts.spec.problem, method=method, seeds=seeds)
        run.add("solve", **labels, links=[kernels, network], correction=process.correction)
        run.add("evaluate", **labels, links=[kernels], **_scoring(process))


def _scoring(process: Process) -> dict[str, Any]:
    return {"rules": process.correction.rules, "tolerance": process.correction.epe_tolerance}


def _correct_in_blocks(
    run: Run, case: LithographyCase, kernels: Job, layouts: Job, methods: list[str]
) -> bool:
    """Add a job for each distinct block and seam, if the layout is to be split.

    It is split here, and not in a checkpoint, whose every run would outdate every block. Blocks
    are named by their content, so an edit leaves those that do not see it as they are.
    """
    from optatlas.lithography.blocks import split_layout
    from optatlas.studies.lithography.splitting import Source, cross_name, read_source

    if case.mask or not case.block or case.input in run.upstream:
        return False
    if not set(run.methods) <= set(SPLITTABLE):
        return False
    source = Source.model_validate(layouts.spec.settings["source"])
    layout = read_source(case.input, source, case.optics.window)[1]
    # Blocks that nobody asked for would only slow a small layout.
    if not layout.halo or (len(layout.origins) <= MANY_WINDOWS and case.block >= BLOCK):
        return False
    if not (split := split_layout(layout, case.block)):
        return False
    run.add("split", block=case.block)
    seeds, correction = (case.seed,), case.correction.for_windows(len(layout.origins))
    axes = split.grid.axes
    shares = max(2, round(split.work / _SCORED_NM2))
    for method in methods:
        add = partial(run.add, method=method, seeds=seeds)
        blocks, seams = {}, []
        if method != "uncorrected":
            network = _network(run, case, kernels, method, seeds) if method in LEARNED else None
            for key in dict.fromkeys(block.key for block in split.blocks.values()):
                links = [kernels, network]
                blocks[key] = add(
                    "block", problem=key, links=links, piece=key, correction=correction
                )
            for cross in dict.fromkeys(split.crosses.values()):
                links = [kernels, *(blocks[key] for key in sorted({b.key for b in cross.blocks}))]
                settings: dict[str, Any] = {
                    **cross._asdict(),
                    "axes": axes,
                    "correction": correction,
                }
                seams.append(add("seam", problem=cross_name(cross), links=links, **settings))
        merge = add(
            "merge", problem=run.name, links=[*blocks.values(), *seams], rules=correction.rules
        )
        settings = _scoring(case) | {"shares": shares, "written": method != "uncorrected"}
        scores = [
            add("score", problem=str(n), links=[kernels, merge], **settings) for n in range(shares)
        ]
        add("evaluate", problem=run.name, links=[kernels, *scores], **_scoring(case))
    return True


STUDY = Study(
    name="lithography",
    title="Lithography masks (TokMan)",
    purpose="Corrects a chip layout into a rule-clean Manhattan mask that prints as drawn.",
    paper="Wu, Chen, Xia, Zhao, Wang, He, Geng and Yu, TokMan: Tokenize Manhattan Mask "
    "Optimization for Inverse Lithography, NeurIPS 2025.",
    brings="a layout (GDSII, OASIS, GLP)",
    gets="mask.gds, hotspots.csv",
    suffixes=(".gds", ".gds2", ".gdsii", ".oas", ".oasis", ".glp"),
    methods=METHODS,
    case_methods=("tokman", "edge_ilt"),
    benchmark=LithographyBenchmark,
    case=LithographyCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=(
        "optics",
        "raster",
        "layer",
        "cell",
        "clips",
        "correction.band_weight",
        "correction.epe_weight",
        "correction.epe_tolerance",
    ),
    costs={
        "kernels": Cost(),
        "generate": Cost(),
        "train": Cost(mem_mb=(1500, 2000, 32000), minutes=(5, 15, 1440), gpu=True),
        "solve": Cost(mem_mb=(1500, 4000, 8000), minutes=(5, 120, 240), gpu=True),
        "split": Cost(),
        "block": Cost(mem_mb=(1500, 2000, 2000), gpu=True),
        "seam": Cost(mem_mb=(1500, 2000, 2000), gpu=True),
        "merge": Cost(),
        "score": Cost(),
        "adopt": Cost(),
        "evaluate": Cost(minutes=(5, 30, 60)),
        "ablate": Cost(mem_mb=(1500, 2000, 8000), gpu=True),
        "claims": LIGHT,
        "deliver": Cost(minutes=(5, 30, 60)),
        "plot": LIGHT,
    },
)
