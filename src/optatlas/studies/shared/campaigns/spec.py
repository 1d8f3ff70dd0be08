"""The methods, jobs and costs of heat_kernels and gp_ucb, which share their case."""

from pathlib import Path
from typing import Any

from optatlas.formats.text import read_text
from optatlas.formats.yamlfile import MAX_YAML_BYTES
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost
from optatlas.studies.shared.campaigns.keys import Experiments, Search, SearchBenchmark
from optatlas.studies.shared.keys import case_keys

SEARCH = Cost(mem_mb=(1000, 2000, 2000), minutes=(5, 30, 120))


PROBLEM_KEYS = ("goal", "targets", "bounds", "constraints")
CASE_COSTS = {"suggest": SEARCH, "deliver": LIGHT, "plot_case": LIGHT}
SUFFIXES = (".csv", ".tsv", ".txt", ".wcnf")


def plan_search(
    run: Run, settings: SearchBenchmark, problem: str, search: Search, **more: Any
) -> None:
    """Each method's search of one problem, and the peers'."""
    own = search.replace(only=(), peers={})
    for method in chosen(run, search.only):
        for seeds in run.seed_blocks:
            run.add("search", problem=problem, method=method, seeds=seeds, search=own, **more)
    for peer, count in search.peers.items() if settings.with_peers else ():
        seeds = settings.seeds[:count]
        run.add(
            "search",
            problem=problem,
            method=peer,
            seeds=seeds,
            uses=["optuna"],
            search=own,
            peer=peer,
            **more,
        )


def tables_of_space(space: Path) -> list[Path]:
    """The tables that a space file names, so that editing one runs the case again."""
    if "descriptors" not in read_text(space, MAX_YAML_BYTES):
        return []
    from optatlas.bayesopt.space_files import read_declared  # slow to import

    known = read_declared(space).get("descriptors", {}).values()
    return [table for table in known if isinstance(table, Path)]


def plan_experiments(run: Run, case: Experiments, methods: list[str]) -> None:
    """Each method's suggestions, then the best of them."""
    tables = tables_of_space(case.space) if case.space and case.space not in run.upstream else []
    given: dict[str, Any] = {"case": case_keys(case), "tables": tables}
    given["uses"] = ["rdkit"] if case.space or case.smiles or case.descriptors else []
    if case.is_sheet:  # the studies' defaults differ, and a job would take gp_ucb's as stated
        del given["case"]["evaluations"]
    for method in methods:
        run.add("suggest", problem=run.name, method=method, seeds=[case.seed], **given)
        given["quiet"] = True  # the first job tells how the files were read
    run.gather("deliver")
    run.gather("plot_case")
