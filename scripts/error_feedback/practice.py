"""One scheme on logistic regression: at its certified step, tuned, and on unlike workers."""

from pathlib import Path

import numpy as np

from optatlas.firstorder.feedback.advisor import sweep_steps, working_eps
from optatlas.firstorder.feedback.problems import Linear, census
from optatlas.firstorder.feedback.rates import SCHEMES, Setting
from optatlas.firstorder.feedback.simulation import lyapunov_values, simulate
from optatlas.formats.libsvm import read_examples
from optatlas.numerics.compressors import Compression, Compressor
from optatlas.pipeline.step import Step
from optatlas.studies.error_feedback.sweeps import PATIENCE, record, scheme_of

WORKERS, WATCHED_ROUNDS = 5, 200


def main(step: Step) -> None:
    rules = [Compressor.parse(name) for name in step.setting("compressors", list[str])]
    rounds, accuracy = step.setting("rounds", int), step.setting("accuracy", float)
    scheme, known = scheme_of(step), step.method_name in SCHEMES
    for seed in step.seeds():
        if file := step.optional("file", Path):
            examples = read_examples(file)
            features, labels = examples.features, examples.signs()
        else:
            features, labels = census(step.setting("rows", int), seed)
        alone = Linear(features, labels)
        unlike = Linear(features, labels, workers=WORKERS, split="unlike")
        trials = [(alone, rule, f"{rule}, one worker") for rule in rules]
        trials.insert(1, (unlike, rules[0], f"{rules[0]}, {WORKERS} unlike workers"))
        for problem, rule, name in trials:
            mu, smooth = problem.curvature(pooled=step.method_name == "gd")
            eps = working_eps(rule, problem.shape)
            setting = Setting(step.method_name if known else "ef", mu, smooth, eps)
            steps = sweep_steps(setting.best_step, smooth)
            runs = simulate(
                problem, scheme, rule, steps, rounds, accuracy, patience=PATIENCE, seed=seed
            )
            record(step, runs, setting.best_step, name)
            if problem is alone and known and rule.kind not in ("randk", "powersgd"):
                values = lyapunov_values(
                    alone, setting, Compression(rule, [alone.shape]), WATCHED_ROUNDS
                )
                values = values[: np.argmax(np.append(values, 0) < 1e-8 * values[0])]  # rounding
                share = (values[1:] / values[:-1]).max() / setting.best_rate
                step.measure("worst_share_of_rate", share, problem=name)
                if rule is rules[0]:
                    at, most = range(len(values)), step.setting("certified_rounds", int)
                    step.trace("lyapunov", values / values[0], x_name="round", x=at, problem=name)
                    step.measure("rate", setting.best_rate, problem=name)
                    (run,) = simulate(alone, scheme, rule, [setting.best_step], most, accuracy)
                    step.measure("certified_rounds", run.rounds, problem=name)
