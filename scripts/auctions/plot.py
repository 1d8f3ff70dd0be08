"""Draw the figures of a benchmark or a case."""

import numpy as np
import pandas as pd

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import load_menu
from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.auctions import charts, menu_charts
from optatlas.studies.auctions.comparison import about, ranking


def main(step: Step) -> None:
    gallery = Gallery(step.public, step.labels)
    tests = {job.problem: Buyers.load(job / "test.npz") for job in step.inputs("generate")}
    first, *others = tests
    charts.revenues(gallery, step, "revenue", {first: tests[first]})
    for problem, test in tests.items():
        trained = {job.method: job for job in reversed(step.inputs("train", problem=problem))}
        menus = {
            m: load_menu(trained[m] / f"menus/{trained[m].seeds[0]}.json")
            for m in ranking(step, problem)
        }
        if problem == first:
            menu_charts.prices(gallery, menus, test)
            menu_charts.offer_map(gallery, menus, test)
        if about(step, problem)["kind"] == "additive" and len(test.items) == 2:
            menu_charts.two_items(gallery, menus, test, uniform=about(step, problem)["generated"])
    charts.learning(gallery, step, first)
    if others:
        charts.revenues(gallery, step, "other-problems", {name: tests[name] for name in others})
        alike = {p: tests[p] for p in tests if about(step, p)["kind"] == about(step, first)["kind"]}
        if len({len(test.items) for test in alike.values()}) > 1:
            charts.by_items(gallery, step, alike)
    charts.ablations(gallery, step, first, set(tests))
    for paths in (job / "pictures/paths.npy" for job in step.inputs("flow")):
        if paths.exists():
            menu_charts.flow_paths(gallery, np.load(paths))
    for job in step.inputs("check_generators"):
        charts.generators(gallery, pd.DataFrame(read_json(job / "misfits.json")["rows"]))
