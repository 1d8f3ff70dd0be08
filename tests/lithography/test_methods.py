import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function
from optatlas.lithography import denoising
from optatlas.lithography.attention import Block
from optatlas.lithography.denoising import train_network
from optatlas.lithography.edge_ilt import correct_clips, edge_ilt, edges_only
from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.guard import Guard
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import lay_out
from optatlas.lithography.layout_files import read_layout
from optatlas.lithography.manufacture import count_shots
from optatlas.lithography.mask_files import load_mask, write_mask
from optatlas.lithography.network import load_network
from optatlas.lithography.objective import Weights
from optatlas.lithography.scene import Scene
from optatlas.lithography.scoring import print_error, score_mask
from optatlas.lithography.settings import Correction, Network
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import MaskTask
from optatlas.lithography.tokens import tokenise
from optatlas.lithography.tokman import network_alone, paths, tokman
from optatlas.pipeline.config import load_config
from optatlas.studies.lithography.spec import METHODS


@pytest.fixture(scope="module")
def task(kernels, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "network.safetensors"
    settings = Network(width=16, denoising_steps=6, clips=3, updates=10)
    train_network(kernels, settings).save(path)
    return MaskTask(lay_out(generate_clip(0)), kernels, Correction(steps=40), network=path)


def share_left(mask, layout, kernels):
    return print_error(mask.shapes, layout, kernels) / print_error(layout.target, layout, kernels)


@pytest.mark.parametrize(
    ("method", "at_most"),
    [
        ("tokman", 0.3),
        ("network", 0.4),
        ("edges_only", 0.4),
        ("multilevel_snapped", 0.5),
        ("model_opc", 0.5),
        ("bias", 0.8),
    ],
)
def test_methods_make_clean_masks_that_print_better(
    task, tmp_path, region, faults, method, at_most
):
    write_mask(
        tmp_path / "mask.gds", load_function(METHODS[method].target)(task), task.layout.target
    )
    assert faults(region(tmp_path / "mask.gds", 1, 2)) == 0
    assert share_left(load_mask(tmp_path / "mask.gds"), task.layout, task.kernels) < at_most


def test_the_first_contest_clip_beats_the_published_l2(contest, contest_kernels):
    layout = lay_out(read_layout(contest / "M1_test1.glp").shapes)
    mask = edge_ilt(MaskTask(layout, contest_kernels, Correction(steps=200))).shapes
    score = score_mask(mask, layout, contest_kernels)
    assert score.l2 < 37_783  # CurvyILT's
    assert score.pvb < 48_831  # CurvMulti's
    assert score.epe <= 3
    assert count_shots(mask) <= 170
    assert not any(score.defects("nominal").values())
    assert 10 <= (mask.points - layout.origins).min() < (mask.points - layout.origins).max() <= 2038


def test_more_draws_are_never_worse(task):
    one, three = (network_alone(replace(task, correction=Correction(draws=n))) for n in (1, 3))
    assert share_left(three, task.layout, task.kernels) <= share_left(
        one, task.layout, task.kernels
    )


@pytest.mark.parametrize("tiling", ["clip", "windows"])
def test_a_network_of_the_first_release_makes_the_mask_that_it_made(kernels, tiling):
    stored = Path(__file__).parents[1] / "released/lithography"
    shapes = Shapes.from_boxes([[0, 0, 500, 80], [0, 160, 80, 600], [200, 200, 320, 320]])
    layout, network = lay_out(shapes, tiling=tiling), stored / "network.safetensors"
    task = MaskTask(layout, kernels, Correction(steps=5), network=network)
    made = json.loads((stored / "masks.json").read_text())[tiling]
    assert network_alone(task).shapes.points.tolist() == made
    assert len(tokman(task).assists)


def test_training_descends_the_print_cost_through_every_pass(task):
    """What one pass moves changes the gradient that the next one reads."""
    tokens = tokenise(task.layout.target)
    scene, weights = Scene(task.layout, tokens, Imager(task.kernels)), Weights(20, 0)
    torch.manual_seed(0)
    offsets, way = torch.full((len(scene.pieces),), 5.0), torch.randn(len(scene.pieces))
    offsets.requires_grad_()
    (pulled,) = torch.autograd.grad(scene.gradient(offsets, weights) @ way, offsets)
    ahead, behind = (scene.slope(offsets + side * way / 10, weights) for side in (1, -1))
    assert (pulled - 5 * (ahead - behind)).norm() < 0.2 * pulled.norm()

    untrained = Network(width=16, denoising_steps=6, updates=1, learning_rate=1e-9)
    train_network(task.kernels, untrained).save(path := task.network.with_name("untrained"))
    before, after = (network_alone(replace(task, network=n)).shapes for n in (path, task.network))
    before, after = (
        score_mask(m, task.layout, task.kernels, defects=False) for m in (before, after)
    )
    assert after.l2 + after.pvb < 0.97 * (before.l2 + before.pvb)


def test_the_network_moves_assist_features_and_trains_on_noisy_starts(task, monkeypatch):
    tokens, path = next(paths(task))
    assert path[-1][tokens.outline.loop >= tokens.main_loops].abs().mean() > 1
    spreads = []

    def watched(model, scene, start):
        spreads.append(float(start.std()))
        return model.head.bias.sum()

    monkeypatch.setattr(denoising, "_linearised_cost", watched)
    train_network(task.kernels, Network(clips=1, updates=10))
    assert min(spreads) == 0
    assert 2 < max(spreads) < 6


def test_edges_that_come_too_close_are_parted_by_halves(kernels):
    layout = lay_out(Shapes.from_boxes([[0, 0, 60, 60], [100, 0, 160, 60]]))
    scene = Scene(layout, tokenise(layout.target), Imager(kernels))
    parted = scene.parted(torch.full((8,), 15.0))
    assert sorted(parted.tolist()) == [10] * 2 + [15] * 6  # a space of 40 nm, where 20 must stay
    assert scene.parted(torch.full((8,), -25.0)).tolist() == [-20] * 8


def test_a_token_attends_to_its_neighbours_as_dense_attention_would():
    torch.manual_seed(0)
    block, state, bias = Block(8, 2), torch.randn(5, 8), torch.randn(2, 5, 5)
    torch.nn.init.normal_(block.modulate.bias)
    everyone, time = torch.arange(5).expand(5, 5), torch.zeros(8)
    dense = block(state[None], time, bias[None])[0]
    assert torch.allclose(block(state, time, bias.mT, everyone), dense, atol=1e-5)


def test_a_network_refuses_other_optics(task):
    with pytest.raises(InputError, match="other optics"):
        load_network(task.network, replace(task.kernels, threshold=0.3))


def test_the_papers_model_takes_two_steps(kernels):
    paper = load_config({"benchmarks": ["lithography"], "size": "paper"}).benchmarks["lithography"]
    model = train_network(
        kernels, paper.network.replace(clips=1, updates=2, batch=1, denoising_steps=1)
    ).model
    assert (len(model.blocks), model.settings.width, model.settings.heads) == (6, 512, 16)
    assert model.position.weight.grad.abs().sum() > 0
    assert all(weights.isfinite().all() for weights in model.parameters())


def test_a_tiled_layout_is_clean_and_holds_on_a_shifted_grid(task, tmp_path, region, faults):
    layout = lay_out(generate_field(1700, space=90).moved((10**8, -5000)))
    mask = load_function(METHODS["tokman"].target)(replace(task, layout=layout))
    write_mask(tmp_path / "mask.gds", mask, layout.target)
    assert faults(region(tmp_path / "mask.gds", 1, 2)) == 0
    assert len(mask.main) == len(layout.target)
    assert share_left(mask, layout.covering(mask.shapes, shifted=True), task.kernels) < 0.4


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_batch_of_clips_is_as_good_as_each_alone(kernels, device):
    clips, correction = (
        [lay_out(generate_clip(n)) for n in (1, 2)],
        Correction(steps=30, assists=False),
    )
    for clip, mask in zip(clips, correct_clips(clips, kernels, correction, device), strict=True):
        alone = edges_only(MaskTask(clip, kernels, correction))
        assert share_left(mask, clip, kernels) == pytest.approx(
            share_left(alone, clip, kernels), rel=0.1
        )


@pytest.mark.parametrize("fast", [False, True])
def test_an_interrupted_correction_resumes_to_the_same_mask(task, tmp_path, monkeypatch, fast):
    task = replace(task, correction=Correction(steps=20, assists=False, fast=fast))
    whole, move, calls = edge_ilt(task), Guard.move, []

    def counted(guard, wanted):
        calls.append(wanted)
        if len(calls) == 6:
            raise KeyboardInterrupt
        move(guard, wanted)

    monkeypatch.setattr(Guard, "move", counted)
    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, every=0):
        edge_ilt(task)
    with checkpointing(tmp_path, every=0):
        assert np.array_equal(edge_ilt(task).main.points, whole.main.points)
    resumed = len(calls) - 6
    edge_ilt(task)
    assert resumed == len(calls) - 6 - resumed - 5
