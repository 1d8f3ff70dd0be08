"""Write a case's files, and say what they show and how far to trust them."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from optatlas.core.errors import listing
from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, Score, compare
from optatlas.report.wording import number
from optatlas.studies.shared.campaigns import artefacts
from optatlas.studies.shared.campaigns.plans import (
    Plan,
    best_run,
    explained,
    front_sizes,
    lead,
    log_densities,
    read_plans,
    results,
)

log = logging.getLogger("optatlas.experiments")
WEAK_FIT, SURE, RIVAL = 0.1, 0.9, 0.05


def deliver(step: Step, remarks: Sequence[str] = ()) -> None:
    plans = read_plans(step)
    (method, plan), *others = plans.items()
    targets, folder = plan["targets"], step.public
    for name, own in plans.items():
        step.measure("runs", len(own["runs"]), problem=targets.names[0], method=name)
        for target, model in own["models"].items():
            step.measure("leave_one_out_r2", explained(model), problem=target, method=name)
            step.measure("noise_sd", model["noise_sd"], problem=target, method=name)
    warnings = [*plan["warnings"], *doubts(plan)]
    for warning in warnings:
        log.warning("%s", warning)

    tables = [artefacts.write_next(folder, plan)]
    if plan["searched"]:
        artefacts.write_runs(folder, plan)
    if not targets.plain:
        tables.append(artefacts.write_front(folder, plan))
    elif plan["best"]:
        tables.append(artefacts.write_best(folder, plan))
    if plan["models"]:
        tables.append(artefacts.write_effects(folder, plan))
    wanted = [[target.name, f"target: {target}"] for target in targets]
    tables.append(
        Listing("The space", ["name", "values"], plan["factors"] + plan["constraints"] + wanted)
    )
    baseline = min(dict(others), key=lambda name: lead(plan, plans[name]).value, default=None)
    outcome = compare(lead(plan, plans[baseline]), 0) if baseline else "not compared"
    rival = (step.labels[baseline], plans[baseline]) if baseline else None
    said = sentence(step.labels[method], plan, rival)
    notes = [*notes_on(plan), *remarks]
    Findings(
        headline(plan),
        method,
        baseline,
        outcome,
        said,
        notes=notes,
        warnings=warnings,
        tables=tables,
        score=score(step, plans),
        leads=[] if plan["searched"] else None,  # one search each shows no clear lead
    ).save(folder)


def score(step: Step, plans: dict[str, Plan]) -> Score | None:
    """Measure the figure by which the plans were compared, if there is one."""
    first = next(iter(plans.values()))
    targets = first["targets"]
    if not first["searched"]:
        if not first["models"]:
            return None
        found = Score("left_out_log_density", "Log density of left-out runs", (), True)
        values = [log_densities(plan).mean() for plan in plans.values()]
    elif targets.plain:
        found = Score("best_value", "Best value found", (), next(iter(targets)).sign > 0)
        values = [results(plan)[best_run(plan), 0] for plan in plans.values()]
    else:
        found = Score("front_size", "Size of the front", (), True, relative=True)
        values = front_sizes(list(plans.values()))
    for name, value in zip(plans, values, strict=True):
        step.measure(found.metric, value, problem=targets.names[0], method=name)
    return found


def headline(plan: Plan) -> Headline:
    name = plan["targets"].names[0]
    if not plan["best"]:
        return Headline("Rows to try", exact(len(plan["next"])))
    if not plan["targets"].plain:
        return Headline("Runs on the front", exact(len(plan["front"])))
    if plan["searched"]:
        return Headline(f"Best {name} found", exact(results(plan)[best_run(plan), 0]))
    return Headline(f"{name} of the recommended run", exact(plan["best"]["reading"]))


def sentence(label: str, plan: Plan, rival: tuple[str, Plan] | None) -> str:
    def reached(own: Plan) -> str:
        if own["targets"].plain:
            return number(results(own)[best_run(own), 0])
        return f"a front of {len(own['front'])} runs"

    def fits(own: Plan) -> str:
        named = len(own["targets"]) > 1
        return ", ".join(
            f"{explained(m):.2f}" + f" for {n}" * named for n, m in own["models"].items()
        )

    failed = int(np.isnan(results(plan)).all(1).sum())
    text = (
        f"{label} suggests {len(plan['next'])} row{'s' * (len(plan['next']) != 1)} from "
        f"{len(plan['runs']) - failed} results, {failed} failed and {plan['pending']} pending runs."
    )
    if rival and plan["searched"]:
        return f"{text} Its search reached {reached(plan)}; {rival[0]} reached {reached(rival[1])}."
    if plan["models"]:
        other = f"; {rival[0]}, {fits(rival[1])}" if rival else ""
        return f"{text} It predicts left-out runs with R² = {fits(plan)}{other}."
    return text


def doubts(plan: Plan) -> Iterator[str]:
    """What the user must know before trusting the suggestions."""
    targets, models, found = plan["targets"], plan["models"], results(plan)
    weak = [name for name, model in models.items() if explained(model) < WEAK_FIT]
    if weak and not plan["designed"]:
        whose = f" of {listing(weak)}" * (len(targets) > 1)
        yield f"The model{whose} does not yet predict runs that it has not seen; trust it little."
    if not models and np.isfinite(found).sum(0).max() > 1:
        yield "Every result is the same, so the suggestions only spread out."
    elif models and (idle := [name for name in targets.names if name not in models]):
        yield f"No two results of {listing(idle)} differ yet, so the suggestions ignore it."
    if plan["best"] and not plan["front"]:
        yield "No run has every result and meets every requirement yet, so the front is empty."


def notes_on(plan: Plan) -> Iterator[str]:
    if plan["designed"]:
        yield f"{plan['designed']} of the rows are a starting design, spread over the space."
    if plan["repeats"]:
        yield (
            f"These suggestions repeat earlier runs, to tell luck from merit: number "
            f"{listing(i + 1 for i in plan['repeats'])}. Set replicates=false for new rows only."
        )
    if not plan["targets"].plain:
        yield "The rows are chosen by their expected gain in hypervolume, whatever the rule."
    for name, model in plan["models"].items():
        chances = {own["factor"]: own["chance_to_lead"] for own in artefacts.ranked(model)}
        if max(chances.values()) < SURE:
            rivals = [factor for factor, chance in chances.items() if chance >= RIVAL]
            who = f"any of {listing(rivals)}" if len(rivals) > 1 else "any of several"
            yield f"The data cannot yet tell the factors apart: {who} may matter most for {name}."
