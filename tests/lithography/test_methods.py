from dataclasses import replace

import numpy as np
import pytest

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function
from optatlas.lithography.denoising import train_network
from optatlas.lithography.edge_ilt import correct_clips, edge_ilt, edges_only
from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.guard import Guard
from optatlas.lithography.layout import lay_out
from optatlas.lithography.layout_files import read_layout
from optatlas.lithography.manufacture import count_shots
from optatlas.lithography.mask_files import load_mask, write_mask
from optatlas.lithography.network import load_network
from optatlas.lithography.scoring import print_error, score_mask
from optatlas.lithography.settings import Correction, Network
from optatlas.lithography.task import MaskTask
from optatlas.lithography.tokman import network_alone
from optatlas.pipeline.config import load_config
from optatlas.studies.lithography.spec import METHODS


@pytest.fixture(scope="module")
def task(kernels, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "network.safetensors"
    settings = Network(
        width=32, blocks=1, denoising_steps=2, clips=16, updates=50, learning_rate=0.01
    )
    train_network(kernels, settings).save(path)
    return MaskTask(lay_out(generate_clip(0)), kernels, Correction(steps=40), network=path)


def share_left(mask, layout, kernels):
    return print_error(mask.shapes, layout, kernels) / print_error(layout.target, layout, kernels)


@pytest.mark.parametrize(
    ("method", "at_most"),
    [
        ("tokman", 0.3),
        ("network", 0.5),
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


def test_a_network_refuses_other_optics(task):
    with pytest.raises(InputError, match="other optics"):
        load_network(task.network, replace(task.kernels, threshold=0.3))


def test_the_papers_model_takes_two_steps(kernels):
    paper = load_config({"benchmarks": ["lithography"], "size": "paper"}).benchmarks["lithography"]
    model = train_network(
        kernels, paper.network.replace(updates=2, batch=1, denoising_steps=1)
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
