"""The advice for a model: the hook that reaches the target loss soonest on the stated link."""

from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.intervals import size_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.error_feedback.timelines import hook_labels, target_loss, timelines
from optatlas.studies.shared.corpora.caution import cautious_outcome
from optatlas.training.compression.links import first_reaching

REACHED = {"steps_to_target": "x", "bytes_to_target": "bytes", "seconds_to_target": "seconds"}
MEASURED = ("best_rate", "validation_loss", "test_loss", "bytes_per_step", "step_time")
NOTE = (
    "Losses, bytes and computing time are measured on real ranks. The time on the link is "
    "calculated for a ring, with no latency and no overlap with computing."
)


def advise_on_hooks(step: Step) -> None:
    runs, labels = timelines(step), hook_labels(step)
    target, speed = target_loss(step, runs), step.setting("link_mbps", float)
    metrics = pd.concat([step.metrics(), _reaching(step, runs, target)])
    means = metrics.pivot_table("value", "method", "metric", dropna=False)
    means = means.reindex(index=list(labels), columns=[*MEASURED, *REACHED])
    means = means.sort_values(["seconds_to_target", "validation_loss"], kind="stable")
    means = means.rename(columns={"best_rate": "lr", "step_time": "ms_per_step"})
    method, baseline = pair = Matchup.pick(means.index)
    if np.isinf(means["seconds_to_target"][method]):
        raise InputError(
            f"target_loss: no hook reached {number(target)} on every seed; the least final "
            f"loss is {number(means['validation_loss'].min())}; raise it, or raise steps"
        )
    rows = {
        name: {key: float(f"{x:.5g}") if np.isfinite(x) else None for key, x in row.items()}
        for name, row in means.iterrows()
    }
    about = {"target_loss": target, "link_mbps": speed, "workers": step.setting("workers", int)}
    write_json(step.public / "advice.json", {"recommended": method, **about, "hooks": rows})
    cells = [[name, *("" if x is None else x for x in row.values())] for name, row in rows.items()]
    table = Listing("Advice", ["hook", *means.columns], cells)
    write_table(step.public / "advice.csv", table.columns, table.rows)

    outcome, warnings = cautious_outcome(
        pair, metrics, "seconds_to_target", labels, "raise tuning.trials, or move tuning.rate"
    )
    seconds, final = means["seconds_to_target"], means["validation_loss"]
    short = seconds.index[np.isinf(seconds)]
    spent = runs.groupby("method")["seconds"].max()
    cut = [name for name, s in spent.items() if s < seconds[method] and name in short]
    if cut:
        outcome = "no clear difference"
        warnings.append(
            f"The steps ran out for {', '.join(labels[str(name)] for name in cut)} while there was "
            "still time to win; raise steps and set target_loss."
        )
    if means["steps_to_target"][method] <= runs["x"].min():
        outcome = "no clear difference"
        warnings.append(
            "The target was met at the first evaluation, so the hooks' order says nothing of "
            "training; lower target_loss, or lower steps."
        )
    sentence = (
        f"At {number(speed)} Mbit/s, a validation loss of {number(target)} takes "
        f"{number(seconds[method])} s with {labels[method]}"
    )
    if baseline and np.isfinite(seconds[baseline]):
        sentence += f", and {number(seconds[baseline])} s with {labels[baseline]}"
    sentence += f". Its final loss is {number(final[method])}"
    if method != "all-reduce":
        sentence += f", against {number(final['all-reduce'])} without compression"
    taken = size_interval(values(metrics, "seconds_to_target", method))
    headline = Headline("Time to the target loss", taken, "s")
    score = Score("seconds_to_target", "Time to the target loss")
    pair.findings(headline, outcome, sentence + ".", (), [NOTE], warnings, [table], score).save(
        step.public
    )


def _reaching(step: Step, runs: pd.DataFrame, target: float) -> pd.DataFrame:
    rows = []
    for job in step.inputs("ranks"):
        for seed in job.seeds:
            run = runs[(runs["method"] == job.method) & (runs["seed"] == seed)]
            for metric, x in REACHED.items():
                value = first_reaching(list(run[x]), list(run["validation_loss"]), target)
                rows.append((job.method, seed, metric, value))
                labels: dict[str, Any] = {
                    "problem": job.problem,
                    "method": job.method,
                    "seed": seed,
                }
                step.measure(metric, value, "s" * (x == "seconds"), timed=x == "seconds", **labels)
    return pd.DataFrame(rows, columns=["method", "seed", "metric", "value"])
