import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from optatlas.firstorder.feedback import schemes
from optatlas.firstorder.feedback.rates import Setting
from optatlas.report.claims import Claim
from optatlas.training.compression import hook, trial
from tests.cases import findings_of, run_jobs
from tests.verdicts.breaking import breaks

ALL = ["ef", "ef21", "cgd"]


@breaks("valid", "optimal", "same_rate", "cgd_ahead", "certified_ranking", "tight", "any_step")
def test_best_steps_that_are_too_short(benchmark, monkeypatch):
    """The formulas also forget that a compressor may overshoot or fall short."""
    best, shares = Setting.best_step.fget, {"ef": 1, "ef21": 0.5, "cgd": 0.1}
    monkeypatch.setattr(Setting, "best_step", property(lambda s: shares[s.scheme] * best(s)))
    monkeypatch.setattr(Setting, "best_rate", property(lambda s: 1 - s.best_step * s.mu / 4))
    monkeypatch.setattr(Setting, "corners", lambda s: [(s.mu, 1.0)])
    return benchmark(
        "error_feedback", methods=ALL, certified_rounds=3000, accuracy=0.1, theory={"cells": 1}
    )


def flipped(folder):
    ef21, send = schemes.ef21, hook.feedback_hook

    def uphill(state, bucket):
        bucket.buffer().neg_()
        return send(state, bucket)

    schemes.ef21, trial.feedback_hook = lambda g, *rest: ef21(-g, *rest), uphill
    settings = {"methods": ALL, "accuracy": 0.1, "hooks": {"steps": 5, "rates": [0.1]}}
    config = {"benchmarks": ["error_feedback"], "size": "smoke"}
    return findings_of(run_jobs(folder, config | {"settings": {"error_feedback": settings}}))


@breaks("never_worse", "tuned_ranking", "unlike_workers", "hook_power", "hook_top_k")
def test_feedback_with_a_flipped_sign(tmp_path):
    # The job forks its ranks, which can hang in a process where earlier tests have used threads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return [Claim(**claim) for claim in fresh.submit(flipped, tmp_path).result()["claims"]]
