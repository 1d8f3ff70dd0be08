import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from optatlas.core.errors import InputError
from optatlas.diffusion.budget import afford
from optatlas.diffusion.curvature import Gate
from optatlas.diffusion.pretrained import PREDICTIONS, Pretrained, load_pretrained
from optatlas.diffusion.samplers import sample
from optatlas.diffusion.settings import Schedule, Steering

WEIGHTS = "unet/diffusion_pytorch_model.safetensors"
SCHEDULER = "scheduler/scheduler_config.json"


@torch.no_grad()
def both_ways(model, scheduler, seeds, steps):
    """Our Euler on DDIM's noise levels, and DDIM itself from the same noise."""
    scheduler.set_timesteps(steps)
    x = torch.stack(
        [torch.randn(model.shape, generator=torch.Generator().manual_seed(s)) for s in seeds]
    )
    classes = torch.tensor(seeds) % model.class_count if model.class_count else None
    for t in scheduler.timesteps:
        output = model.unet(x, t, classes).sample[:, : x.shape[1]]
        x = scheduler.step(output, t, x).prev_sample
    levels = np.append(model.sigmas[scheduler.timesteps.tolist()], 0)
    return sample(model, seeds, levels).x, x.numpy()


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("prediction", PREDICTIONS)
@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"in_channels": 3, "out_channels": 6, "num_class_embeds": 3},
        {"time_embedding_type": "learned", "num_train_timesteps": 200},
    ],
    ids=["grey", "classes and variance", "learned times"],
)
def test_the_adapter_is_ddim(prediction, kind, diffusers, tiny_unet, tmp_path):
    # A random network removes no noise: a short schedule keeps its samples near unit size.
    scheduler = diffusers.DDIMScheduler(
        num_train_timesteps=200, prediction_type=prediction, clip_sample=False
    )
    diffusers.DDIMPipeline(tiny_unet(**kind), scheduler).save_pretrained(tmp_path)
    ours, theirs = both_ways(load_pretrained(tmp_path), scheduler, [3, 4], 5)
    assert np.abs(ours - theirs).max() < 1e-5


@pytest.mark.rare_model
def test_cifar_is_ddim_and_affords_few_seeds(diffusers):
    try:
        model = load_pretrained("google/ddpm-cifar10-32")
    except InputError as error:
        pytest.skip(str(error))
    assert model.sigmas[[0, -1]] == pytest.approx([0.01, 157.4], rel=1e-3)
    ours, theirs = both_ways(model, diffusers.DDIMScheduler(clip_sample=False), [0], 2)
    assert np.abs(ours - theirs).max() < 1e-5
    budget = afford(model, Schedule(), Steering.for_images(model.dimension))
    assert (budget.samples, budget.calibration, budget.tuning) == (16, 0, False)


def test_levels_stay_within_what_the_model_knows(diffusers, tiny_unet):
    alphas = diffusers.DDPMScheduler(20).alphas_cumprod
    smooth = Pretrained(tiny_unet(), alphas)
    assert smooth.levels(Schedule())[[0, -2]] == pytest.approx(smooth.sigmas[[-1, 0]])
    assert smooth.time(np.sqrt(smooth.sigmas[3] * smooth.sigmas[4])) == pytest.approx(3.5)
    whole = Pretrained(tiny_unet(time_embedding_type="learned", num_train_timesteps=20), alphas)
    levels = whole.levels(Schedule())
    assert set(levels[:-1]) <= set(whole.sigmas)
    assert (np.diff(levels) < 0).all()


def test_a_sample_keeps_its_class_when_only_some_are_nudged(diffusers, tiny_unet):
    unet, alphas = tiny_unet(num_class_embeds=3), diffusers.DDPMScheduler().alphas_cumprod
    model, levels = Pretrained(unet, alphas), np.array([1.0, 0.5, 0.0])
    index = sample(model, range(4), levels, gate=Gate(0.5, {0: np.inf})).curvature[:, 0]
    gate = Gate(0.5, {0: np.median(index)}, "sas")
    together = sample(model, range(4), levels, gate=gate).x
    for seed in range(4):
        alone = sample(Pretrained(unet, alphas, label=seed % 3), [seed], levels, gate=gate)
        assert alone.x[0] == pytest.approx(together[seed], abs=1e-4)
    with pytest.raises(InputError, match="3 is outside the model's classes, 0 to 2"):
        Pretrained(unet, alphas, label=3)


def test_every_layout_gives_the_same_model_and_runs_none_of_its_code(pipeline, tmp_path):
    model, flat = load_pretrained(pipeline), shutil.copytree(pipeline / "unet", tmp_path / "flat")
    model.unet.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    model.unet.save_pretrained(tmp_path / "variant", variant="fp16")
    (flat / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    shutil.copy(pipeline / "model_index.json", flat)
    edit(flat / "model_index.json", _module="own.py", _class_name=["own", "Pipeline"])
    levels = np.array([1.0, 0.0])
    for folder in (flat, tmp_path / "shards", tmp_path / "variant"):
        shutil.copy(pipeline / SCHEDULER, folder)
        found = [sample(m, [0], levels).x for m in (model, load_pretrained(folder))]
        assert np.allclose(*found, atol=1e-5)
    assert not (tmp_path / "ran").exists()
    edit(next((tmp_path / "shards").glob("*.index.json")), weight_map={"a": "a.bin"})
    with pytest.raises(InputError, match="must list safetensors"):
        load_pretrained(tmp_path / "shards")


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("model_index.json", {"vqvae": ["diffusers", "VQModel"]}, "vqvae has no weights"),
        ("model_index.json", {"unet": ["own", "Net"]}, "own code"),
        ("unet/config.json", {"_class_name": "UNet1DModel"}, "class UNet1DModel"),
        ("unet/config.json", {"in_channels": 4}, "conditioned on an image"),
        ("unet/config.json", {"block_out_channels": [16]}, "do not fit"),
        ("unet/config.json", {"sample_size": None}, "set shape"),
        (SCHEDULER, {"_class_name": "FlowMatchEulerDiscreteScheduler"}, "flow-matching"),
        (SCHEDULER, {"rescale_betas_zero_snr": True}, "zero-terminal-SNR"),
        (SCHEDULER, {"trained_betas": [0.1, 0.5, 1.0]}, "zero-terminal-SNR"),
        (SCHEDULER, {"prediction_type": "v"}, "v_prediction"),
        (SCHEDULER, {"beta_schedule": "steep"}, "betas cannot be read"),
    ],
)
def test_what_is_not_supported_is_named(file, changes, message, pipeline):
    edit(pipeline / file, **changes)
    with pytest.raises(InputError, match=message):
        load_pretrained(pipeline)


def test_incomplete_damaged_and_pickled_weights_are_refused(pipeline):
    weights = {name: value.clone() for name, value in load_file(pipeline / WEIGHTS).items()}
    save_file({k: v for k, v in weights.items() if k != "conv_in.bias"}, pipeline / WEIGHTS)
    with pytest.raises(InputError, match=r"conv_in\.bias"):
        load_pretrained(pipeline)
    (pipeline / WEIGHTS).write_bytes(b"not weights")
    with pytest.raises(InputError, match="damaged"):
        load_pretrained(pipeline)
    (pipeline / WEIGHTS).unlink()
    torch.save(weights, (pipeline / WEIGHTS).with_suffix(".bin"))
    with pytest.raises(InputError, match="pickled weights"):
        load_pretrained(pipeline)
    with pytest.raises(InputError, match=r"has no scheduler_config\.json"):
        load_pretrained(pipeline / "unet")


def test_a_missing_model_is_named(diffusers, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"nobody/nothing: is no folder here, and no model"):
        load_pretrained("nobody/nothing")


@pytest.mark.gpu
def test_the_adapter_on_cuda_agrees_with_the_cpu(pipeline):
    levels, gate = np.array([1.0, 0.5, 0.0]), Gate(0.5, {0: 0.0})
    models = [load_pretrained(pipeline, device=device) for device in ("cpu", "cuda")]
    assert np.allclose(*(sample(m, range(3), levels, gate=gate).x for m in models), atol=1e-2)
