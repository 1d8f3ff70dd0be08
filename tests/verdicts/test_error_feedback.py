from optatlas.firstorder.feedback import schemes
from optatlas.firstorder.feedback.rates import Setting
from optatlas.training.compression import hook, trial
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


@breaks("never_worse", "tuned_ranking", "unlike_workers", "hook_power", "hook_top_k")
def test_feedback_with_a_flipped_sign(benchmark, monkeypatch):
    ef21, send = schemes.ef21, hook.feedback_hook

    def uphill(state, bucket):
        bucket.buffer().neg_()
        return send(state, bucket)

    monkeypatch.setattr(schemes, "ef21", lambda g, *rest: ef21(-g, *rest))
    monkeypatch.setattr(trial, "feedback_hook", uphill)
    hooks = {"steps": 5, "rates": [0.1]}
    return benchmark("error_feedback", methods=ALL, accuracy=0.1, hooks=hooks)
