from dataclasses import replace

import pandas as pd
import pytest
import torch

from optatlas.lithography.denoising import train_network
from optatlas.lithography.generators import generate_clip
from optatlas.lithography.guard import Guard
from optatlas.lithography.layout import lay_out
from optatlas.lithography.network import Denoiser
from optatlas.lithography.objective import Renderer
from optatlas.lithography.optics import compute_kernels
from optatlas.lithography.pixel_ilt import multilevel_ilt
from optatlas.lithography.scoring import score_mask
from optatlas.lithography.settings import Correction, Network, Optics
from optatlas.lithography.task import MaskTask
from optatlas.lithography.tokman import network_alone, tokman
from optatlas.lithography.uncorrected import uncorrected
from optatlas.studies.lithography import verdicts
from optatlas.studies.lithography.assessment import assess
from scripts.lithography.ablate import attempt
from tests.verdicts.breaking import breaks


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    kernels, path = compute_kernels(Optics(window=1024)), tmp_path_factory.mktemp("net") / "net"
    train_network(kernels, Network(width=8, denoising_steps=8, clips=1, updates=1)).save(path)
    layout = lay_out(generate_clip(0, window=1024), 1024)
    return MaskTask(layout, kernels, Correction(steps=20), network=path)


def twice(rows, key):
    """Equal samples leave no interval, so that no verdict is merely inconclusive."""
    return pd.DataFrame(row | {key: number} for row in rows for number in range(2))


def scores(task, **methods):
    rows = []
    for name, method in methods.items():
        mask = method(task)
        score = score_mask(mask.shapes, task.layout, task.kernels)
        figures = assess(mask, score, task.correction.rules)[0]
        rows.append(figures | {"method": name, "l2_shifted": score.l2})
    return twice(rows, "layout")


@breaks(
    "manufacturable",
    "learns_without_labels",
    "best_fidelity",
    "fewer_shots",
    "lower_l2",
    "whole_layout",
)
def test_random_gradients_and_no_rule_guard(task, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(Renderer, "gradient", lambda _, offsets, *more: torch.randn_like(offsets))
    monkeypatch.setattr(Guard, "_broken", lambda _, lines, pairs: pairs[0, 0] < 0)
    settings, path = Network(width=8, clips=1, updates=1), task.network.with_name("fine")
    train_network(task.kernels, settings, piece=20).save(path)  # each jog costs a shot
    task = replace(task, correction=Correction(steps=20, min_jog=1), network=path)
    table = scores(
        task,
        tokman=tokman,
        network=network_alone,
        multilevel_ilt=multilevel_ilt,
        uncorrected=uncorrected,
    )
    return [verdicts.clean(table), *verdicts.ratio_claims(table), verdicts.seams({"field": table})]


@breaks("network_cost", "third_of_the_time", "faster_seconds", "denoising_helps")
def test_a_network_that_moves_the_wrong_way(task, monkeypatch):
    forward = Denoiser.forward

    def flipped(*arguments):
        moves, state = forward(*arguments)
        return -moves, state

    monkeypatch.setattr(Denoiser, "forward", flipped)
    one_pass = task.network.with_name("one")
    settings = Network(width=8, denoising_steps=1, clips=1, updates=1)
    train_network(task.kernels, settings).save(one_pass)
    tried = [("network", task.network, 0), ("network", task.network, 10)]
    tried += [("regressor", one_pass, 10), ("edge_ilt", None, 100)]
    rows = [
        {"method": name, "steps": steps} | attempt(replace(task, network=network), steps)
        for name, network, steps in tried
    ]
    return verdicts.ablation_claims(twice(rows, "clip"))
