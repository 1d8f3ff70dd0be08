"""Judge the benchmark's claims."""

from optatlas.core.intervals import median_quartiles
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, Score, compare
from optatlas.report.wording import number
from optatlas.studies.emulators.comparison import Results
from optatlas.studies.emulators.data import BASELINES, CLAIM_STEP
from optatlas.studies.emulators.theory_verdicts import theory_claims
from optatlas.studies.emulators.verdicts import experiment_claims, over_seeds

NOTES = (
    "ξ is an emulator's mean error over the coarse solver's, both against the reference; below 1 "
    "the emulator is the better. Claims take its geometric mean over seeds, on fixed test states.",
    "Where a claim names one network, it is the best on separate validation states.",
    "The better solver takes one more Picard iteration, two half steps of implicit advection, "
    "or ETDRK2 for ETDRK1. It needs no training.",
    "This is a reconstruction from the authors' code and notebooks.",
)


def main(step: Step) -> None:
    results = Results(step)
    problem = next((name for name in results.main if results.trained(name)), results.main[0])
    ranked = results.ranking(problem)
    method = (results.networks(problem) or results.trained(problem) or ranked)[0]
    rivals = [name for name in ranked if name not in (method, *results.networks(problem))]
    at = min(CLAIM_STEP, results.data[problem].truth().shape[1] - 1)
    own, other = (results.values(problem, name, f"xi_{at}") for name in (method, rivals[0]))
    xi, rival = over_seeds(own), over_seeds(other).value
    still = median_quartiles(results.values(problem, "persistence", f"xi_{at}")).value
    Findings(
        Headline(f"ξ at step {at} on {problem}", xi, "times the coarse solver's error"),
        method,
        rivals[0],
        compare(xi, rival, higher_is_better=False),
        f"Trained on the coarse solver alone, {results.labels[method]} has {number(xi.value)} "
        f"times its error after {at} steps; the strongest baseline "
        f"({results.labels[rivals[0]].lower()}) has {number(rival)}"
        + ("." if rivals[0] == "persistence" else f", and persistence {number(still)}."),
        claims=[*theory_claims(), *experiment_claims(results)],
        notes=NOTES,
        warnings=[] if xi.value < still else ["The model does no better than persistence."],
        tables=[ratios(results)],
        score=Score(f"xi_{at}", "Error over the coarse solver's", [problem], average="geometric"),
    ).save(step.public)


def ratios(results: Results) -> Listing:
    rows = []
    for problem in results.data:
        for method in results.ranking(problem):
            if method in BASELINES and method != "better_solver":
                continue
            cells = []
            for metric in ("xi_1", f"xi_{CLAIM_STEP}", "least_xi"):
                found = median_quartiles(results.values(problem, method, metric))
                spread = found.count > 1 and found.low < found.high
                quartiles = f" ({number(found.low)} to {number(found.high)})" if spread else ""
                cells.append(number(found.value) + quartiles)
            rows.append([problem, results.labels[method], *cells])
    columns = ["problem", "method", "ξ at step 1", f"ξ at step {CLAIM_STEP}", "least ξ"]
    return Listing("The superiority ratio: median and quartiles", columns, rows)
