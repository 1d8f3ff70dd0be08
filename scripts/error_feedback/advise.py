"""What the theory says of the user's problem: steps, rates, certificates and worst cases."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from optatlas.core.files import write_json
from optatlas.firstorder.feedback.advisor import advise, working_eps
from optatlas.firstorder.feedback.rates import Setting
from optatlas.firstorder.feedback.search import search
from optatlas.numerics.compressors import Compressor
from optatlas.pipeline.step import Step
from optatlas.studies.error_feedback.gradients import recorded
from optatlas.studies.error_feedback.sources import find_constants, load_problem


def main(step: Step) -> None:
    source, accuracy = step.setting("source", dict[str, Any]), step.setting("accuracy", float)
    rule, problem = Compressor.parse(step.setting("compressor", str)), load_problem(source)
    known = find_constants(source, problem)
    pooled = find_constants(source, problem, pooled=True) if known.workers > 1 else known
    eps, schemes = working_eps(rule, known.shape), {}
    for name, c in (("ef", known), ("ef21", known), ("cgd", known), ("gd", pooled)):
        advice = advise(c.mu, c.L, rule, c.shape, c.workers, accuracy, local=c.local)[name]
        setting = Setting(name, c.mu, c.L, eps)
        size = step.optional("size_of_step", float) or setting.best_step
        found = search(setting, size)
        proof = {"step": size, "rate_by_formula": float(setting.rate(size)), **asdict(found)}
        proof |= {"guarantee": found.rate < 1, "worst_case": asdict(setting.worst_case(size))}
        schemes[name] = asdict(advice) | {"lyapunov": proof}
        step.measure("certified_step", advice.step, method=name)
        step.measure("worst_case_rounds", advice.rounds, method=name)
    content = asdict(known) | {"compressor": str(rule), "eps": eps, "accuracy": accuracy}
    if file := step.optional("gradients", Path):
        content["recorded_eps"] = recorded(file, rule, known.shape)
    write_json(step / "advice.json", content | {"schemes": schemes})
