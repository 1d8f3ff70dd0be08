"""Whole pipelines: tiny random ones of each family, beside what they draw by themselves."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from optatlas.core.errors import InputError
from optatlas.diffusion import Schedule, Steering, calibrate, load_pretrained, methods
from optatlas.diffusion.curvature import score_and_gradient
from optatlas.diffusion.noise_scales import NoiseScale
from optatlas.diffusion.samplers import sample
from optatlas.formats.tables import read_table

d = pytest.importorskip("diffusers")
transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # in diffusers

PROMPTS, STEPS, SIZE = ("a b", "b c c"), 4, {"height": 8, "width": 8}
BLOCKS = {"block_out_channels": (8,), "norm_num_groups": 2, "layers_per_block": 1}
BETAS = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012}
SCHEDULERS = {
    "pndm": lambda: d.PNDMScheduler(**BETAS, skip_prk_steps=True, steps_offset=1),
    "dpm": lambda: d.DPMSolverMultistepScheduler(**BETAS, use_karras_sigmas=True, steps_offset=1),
    "ancestral": lambda: d.EulerAncestralDiscreteScheduler(**BETAS, steps_offset=1),
    "tcd": lambda: d.TCDScheduler(**BETAS, steps_offset=1),
    "zero snr": lambda: d.DDIMScheduler(
        prediction_type="v_prediction",
        rescale_betas_zero_snr=True,
        timestep_spacing="trailing",
        clip_sample=False,
        steps_offset=1,
    ),
}


def text_parts(suffix="", kind="CLIPTextModel"):
    words = ["<|startoftext|>", "<|endoftext|>", "a</w>", "b</w>", "c</w>"]
    vocabulary = {word: i for i, word in enumerate(words)}
    sizes = {"hidden_size": 8, "intermediate_size": 8, "projection_dim": 8, "vocab_size": 5}
    config = transformers.CLIPTextConfig(
        **sizes, num_hidden_layers=1, num_attention_heads=1, bos_token_id=0, eos_token_id=1
    )
    return {
        f"text_encoder{suffix}": getattr(transformers, kind)(config),
        f"tokenizer{suffix}": transformers.CLIPTokenizer(vocabulary, [], model_max_length=6),
    }


def build(family, scheduler="pndm"):
    torch.manual_seed(0)
    vae = d.AutoencoderKL(**BLOCKS, sample_size=8, scaling_factor=0.7, shift_factor=0.1)
    flow, projected = d.FlowMatchEulerDiscreteScheduler, "CLIPTextModelWithProjection"
    plain = {"down_block_types": ("DownBlock2D",), "up_block_types": ("UpBlock2D",), **BLOCKS}
    crossed = plain | {"sample_size": 8, "attention_head_dim": 2}
    heads = {"num_layers": 1, "attention_head_dim": 8, "num_attention_heads": 1}
    if family == "latent":
        ddim = d.DDIMScheduler(**BETAS, clip_sample=False)
        codes = d.VQModel(**BLOCKS, scaling_factor=100)
        torch.nn.init.normal_(codes.quantize.embedding.weight, std=0.2)
        return d.LDMPipeline(codes, d.UNet2DModel(8, **plain), ddim)
    if family == "sd":
        unet = d.UNet2DConditionModel(**crossed, cross_attention_dim=8)
        unchecked = {"safety_checker": None, "feature_extractor": None}
        parts = {"unet": unet, "scheduler": SCHEDULERS[scheduler](), **text_parts(), **unchecked}
        return d.StableDiffusionPipeline(vae, **parts, requires_safety_checker=False)
    if family == "sdxl":
        unet = d.UNet2DConditionModel(
            **crossed,
            cross_attention_dim=16,
            addition_embed_type="text_time",
            addition_time_embed_dim=2,
            projection_class_embeddings_input_dim=20,
        )
        parts = text_parts() | text_parts("_2", projected)
        return d.StableDiffusionXLPipeline(
            vae, unet=unet, scheduler=d.EulerDiscreteScheduler(**BETAS), **parts
        )
    if family == "sd3":
        widths = {"joint_attention_dim": 16, "caption_projection_dim": 8}
        net = d.SD3Transformer2DModel(
            8, 2, 4, **heads, **widths, pooled_projection_dim=16, out_channels=4
        )
        parts = text_parts("", projected) | text_parts("_2", projected)
        parts |= {"text_encoder_3": None, "tokenizer_3": None}
        return d.StableDiffusion3Pipeline(net, flow(shift=3.0), vae, **parts)
    net = d.FluxTransformer2DModel(
        in_channels=16,
        **heads,
        num_single_layers=0,
        joint_attention_dim=8,
        pooled_projection_dim=8,
        guidance_embeds=True,
        axes_dims_rope=(2, 2, 4),
    )
    config = transformers.T5Config(
        vocab_size=5, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1
    )
    parts = (
        text_parts() | text_parts("_2") | {"text_encoder_2": transformers.T5EncoderModel(config)}
    )
    return d.FluxPipeline(flow(use_dynamic_shifting=True), vae, transformer=net, **parts)


def own_images(pipeline, seeds, prompts=(), **options):
    images = []
    for seed in seeds:
        text = {"prompt": prompts[seed % len(prompts)]} if prompts else {}
        rng = torch.Generator().manual_seed(seed)
        run = pipeline(
            **text, **options, generator=rng, num_inference_steps=STEPS, output_type="np"
        )
        images.append(run.images[0].transpose(2, 0, 1))
    return 2 * np.array(images) - 1


@pytest.mark.parametrize(
    ("family", "scheduler"),
    [("latent", ""), *(("sd", s) for s in SCHEDULERS), ("sdxl", ""), ("sd3", ""), ("flux", "")],
)
def test_without_correction_the_samples_are_the_pipelines_own(family, scheduler):
    pipeline, seeds = build(family, scheduler), [3, 4, 5]
    asked = {} if family == "latent" else {"prompt": PROMPTS, "guidance": 3, **SIZE}
    theirs = {} if family == "latent" else {"prompts": PROMPTS, "guidance_scale": 3, **SIZE}
    model = load_pretrained(pipeline, **asked)
    task = calibrate(model, Steering(flag_rate=0.3), Schedule(steps=STEPS), seeds)
    plain, expected = methods.euler(task, seeds).x, own_images(pipeline, seeds, **theirs)
    assert np.abs(model.restore(plain) - expected).max() < 1e-4
    assert expected.std(0).mean() > 0.02
    moved = np.abs(methods.rods(task, seeds).x - plain).reshape(3, -1).max(1)
    assert (moved > 1e-4 * np.abs(plain).max()).sum() == 1


def test_a_model_keeps_the_scheduler_that_it_was_loaded_with():
    pipeline, seeds = build("sd"), [3, 4]
    expected = own_images(pipeline, seeds, PROMPTS, **SIZE)
    model = load_pretrained(pipeline, prompt=PROMPTS, **SIZE)
    pipeline.scheduler = d.EulerDiscreteScheduler.from_config(pipeline.scheduler.config)
    task = calibrate(model, Steering(flag_rate=0.3), Schedule(steps=STEPS), seeds)
    assert np.abs(model.restore(methods.euler(task, seeds).x) - expected).max() < 1e-4


@pytest.mark.parametrize("family", ["sd", "sd3"])
def test_the_gradient_goes_through_the_guidance(family):
    model = load_pretrained(build(family), prompt=PROMPTS, negative_prompt="c")
    x, seeds = model.noise([0, 1]), np.arange(2)
    _, g = score_and_gradient(model, x, 0.8, seeds)
    way = g / g.flatten(1).norm(dim=1)[:, None, None, None]
    ahead, behind = (
        score_and_gradient(model, x + h * way, 0.8, seeds)[0].flatten(1).norm(dim=1)
        for h in (0.02, -0.02)
    )
    assert (ahead - behind) / 0.04 == pytest.approx(g.flatten(1).norm(dim=1), rel=0.01)
    assert np.abs(sample(model, [0], model.levels(Schedule(steps=3)), heun=True).x).max() < 1e3


def test_a_true_prediction_stands_for_the_clean_sample():
    clean, noise = torch.randn(2, 5, generator=torch.Generator().manual_seed(0))
    flow = d.FlowMatchEulerDiscreteScheduler(shift=3.0)
    ddim = d.DDIMScheduler(prediction_type="v_prediction")
    for scheduler in (flow, ddim):
        scheduler.set_timesteps(5)
        scale, time = NoiseScale(scheduler), scheduler.timesteps[2:3]
        sigma = scale.levels(scheduler)[2]
        if scheduler is flow:
            held, output = flow.scale_noise(clean, time, noise), noise - clean
        else:
            held, output = ddim.add_noise(clean, noise, time), ddim.get_velocity(clean, noise, time)
        x = held * scale.of_sample(sigma)
        assert x == pytest.approx(clean + sigma * noise, abs=1e-4)
        assert scale.denoised(x, sigma, output) == pytest.approx(clean, abs=1e-4)
        assert scale.time(1.000001 * sigma) == pytest.approx(float(time), abs=0.01)


def test_a_case_takes_a_saved_pipeline(run_case, tmp_path):
    (pipeline := build("sd3")).save_pretrained(tmp_path / "net")
    keys = {"prompt": list(PROMPTS), "steps": STEPS, "samples": 4, "calibration": 0}
    result = run_case(input=str(tmp_path / "net"), **keys)
    plain = np.load(result / "samples.npz")["plain"]
    assert plain == pytest.approx(own_images(pipeline, range(4), PROMPTS), abs=1e-3)
    assert read_table(result / "risk.csv").text("prompt") == [*PROMPTS, *PROMPTS]
    assert len(list(result.glob("corrected/*.png"))) == 4


def test_a_name_fetches_only_what_is_read(tmp_path, monkeypatch):
    hub, cache = tmp_path / "hub", tmp_path / "cache"
    (pipeline := build("sd")).save_pretrained(hub, variant="fp16")
    (hub / "unet/diffusion_pytorch_model.bin").touch()

    def download(name, allow_patterns, ignore_patterns):
        for pattern in allow_patterns:
            for file in hub.glob(pattern):
                (copy := cache / file.relative_to(hub)).parent.mkdir(exist_ok=True, parents=True)
                copy.write_bytes(file.read_bytes())
        return cache

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    model = load_pretrained("some/pipeline", prompt="a")
    ours = model.restore(sample(model, [0], model.levels(Schedule(steps=STEPS))).x)
    assert ours == pytest.approx(own_images(pipeline, [0], ["a"]), abs=1e-4)
    assert not list(cache.rglob("*.bin"))


def test_what_cannot_be_followed_is_refused():
    pipeline = build("sd")
    for source, asked, message in [
        (pipeline, {}, "set prompt"),
        (pipeline, {"promt": "a"}, "did you mean 'prompt'"),
        (pipeline, {"prompt": "a", "height": 9, "width": 8}, "divisible by 8"),
        (pipeline.unet, {}, "not a UNet2DConditionModel"),
        (build("latent"), {"prompt": "a"}, "prompt does not apply to a LDMPipeline"),
    ]:
        with pytest.raises(InputError, match=message):
            load_pretrained(source, **asked)

    class Rescaled(d.StableDiffusionPipeline):
        guidance_rescale = 0.9

    rescaled = Rescaled(**pipeline.components, requires_safety_checker=False)
    with pytest.raises(InputError, match="in a way of its own"):
        load_pretrained(rescaled, prompt="a", guidance=1000)
    pipeline.scheduler = d.HeunDiscreteScheduler()
    with pytest.raises(InputError, match=r"scheduler \(HeunDiscreteScheduler\)"):
        load_pretrained(pipeline, prompt="a")


def test_a_saved_pipeline_is_whole_and_runs_none_of_its_code(tmp_path):
    build("latent").save_pretrained(tmp_path)
    index, weights = tmp_path / "model_index.json", next(tmp_path.glob("vqvae/*.safetensors"))
    kept = {name: value.clone() for name, value in load_file(weights).items()}
    save_file({k: v for k, v in kept.items() if k != "quant_conv.bias"}, weights)
    with pytest.raises(InputError, match=r"vqvae has no weights for quant_conv\.bias"):
        load_pretrained(tmp_path)
    weights.rename(weights.with_suffix(".bin"))
    with pytest.raises(InputError, match="pickled weights"):
        load_pretrained(tmp_path)
    index.write_text(json.dumps(json.loads(index.read_text()) | {"_class_name": ["own", "Mine"]}))
    with pytest.raises(InputError, match="own code is never run"):
        load_pretrained(tmp_path)
    (tmp_path / "scheduler/diffusers.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="scheduler needs the repository's own code"):
        load_pretrained(tmp_path)


def test_python_has_the_defaults_of_a_case(pipeline):
    model, short = load_pretrained(pipeline), Schedule(steps=12)
    assert calibrate(model, None, short, [0, 1]).steering.radius == pytest.approx(0.1 * 24**0.5)
    mine = calibrate(model, Steering(radius=2), short, [0, 1]).steering
    assert (mine.radius, mine.window) == (2, (0.17, 1.3))
    with pytest.raises(InputError, match="model: should be a Model, not a UNet2DModel"):
        calibrate(model.unet)


@pytest.mark.gpu
def test_a_pipeline_on_cuda_agrees_with_the_cpu():
    models = [load_pretrained(build("sd3"), prompt="a", device=on) for on in ("cpu", "cuda")]
    tasks = [calibrate(model, None, Schedule(steps=STEPS), [0, 1]) for model in models]
    images = [task.model.restore(methods.always_on(task, [0, 1]).x) for task in tasks]
    assert np.allclose(*images, atol=2e-2)
