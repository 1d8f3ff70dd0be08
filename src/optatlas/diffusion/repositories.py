"""Finding a ``diffusers`` model's files, and refusing it before any weights are fetched."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.diffusion.settings import CARD
from optatlas.formats.hub import check_shards, fetch, read_config

INDEX, UNET, SCHEDULER = "model_index.json", "config.json", "scheduler_config.json"
WEIGHTS = "diffusion_pytorch_model"
VARIANTS = (None, "fp16", "bf16")
_CONFIGS = [INDEX, UNET, SCHEDULER, f"unet/{UNET}", f"scheduler/{SCHEDULER}"]
_SUPPORTED = "RODS takes a whole latent pipeline, or a UNet2DModel with a DDPM-style scheduler"


@dataclass(frozen=True)
class Repository:
    """A supported model on disk."""

    name: str
    unet: Path
    """The folder of its config and weights."""
    variant: str | None
    scheduler: dict[str, Any]


def is_repository(folder: Path) -> bool:
    """Whether a folder holds a model, supported or not, that optatlas did not train."""
    marks = (INDEX, UNET, SCHEDULER, "unet", "*.safetensors", "*.bin", "*.ckpt")
    return not (folder / CARD).exists() and any(any(folder.glob(mark)) for mark in marks)


def _parts(index: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in index.items()
        if isinstance(value, list) and value and value[0] and not key.startswith("_")
    }


def whole_pipeline(source: str | Path) -> tuple[Path, dict[str, Any]] | None:
    """The folder and the parts of a pipeline that is more than a UNet and its scheduler."""
    name = str(source)
    root = Path(source) if Path(source).is_dir() else fetch(name, f"{name}:", _CONFIGS)
    parts = _parts(_read(name, root / INDEX)) if (root / INDEX).exists() else {}
    return (root, parts) if set(parts) - {"unet", "scheduler"} else None


def open_repository(source: str | Path) -> Repository:
    """Check a folder, or a hub name whose files are then fetched: JSON and safetensors only."""
    name, local = str(source), Path(source).is_dir()
    root = Path(source) if local else fetch(name, f"{name}:", _CONFIGS)
    if (root / INDEX).exists():
        _check_pipeline(name, _read(name, root / INDEX))
    inner = "unet/" if (root / "unet" / UNET).exists() else ""
    _check_unet(name, _read(name, root / inner / UNET))
    nested = root / "scheduler" / SCHEDULER
    scheduler = _read(name, nested if nested.exists() else root / SCHEDULER)
    _check_scheduler(name, scheduler)
    for variant in VARIANTS:
        tag = f".{variant}" if variant else ""
        files = [
            f"{inner}{WEIGHTS}{tag}.safetensors",
            f"{inner}{WEIGHTS}.safetensors.index{tag}.json",
        ]
        if not local:
            root = fetch(
                name, f"{name}:", [*_CONFIGS, *files, f"{inner}{WEIGHTS}{tag}-*.safetensors"]
            )
        if (root / files[0]).exists():
            return Repository(name, root / inner, variant, scheduler)
        if (root / files[1]).exists():
            check_shards(root / files[1], f"{name}:")
            return Repository(name, root / inner, variant, scheduler)
    raise InputError(
        f"{name}: has no {inner}{WEIGHTS}.safetensors, and pickled weights such as .bin are not "
        "read; if you trust them, load the model in diffusers and call save_pretrained"
    )


def _read(name: str, path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(
            f"{name}: has no {path.name}; give a diffusers pipeline (unet/ and scheduler/), or "
            f"{UNET}, {SCHEDULER} and the weights side by side"
        )
    return read_config(path, f"{name}:")


def _refuse(name: str, kind: str) -> InputError:
    return InputError(f"{name}: {kind} not supported; {_SUPPORTED}")


def _check_pipeline(name: str, index: dict[str, Any]) -> None:
    for part, (library, *_) in _parts(index).items():
        if library != "diffusers":
            raise InputError(
                f"{name}: its {part} needs the repository's own code ({library}), which is never "
                f"run; {_SUPPORTED}"
            )


def _check_unet(name: str, config: dict[str, Any]) -> None:
    kind, channels = config.get("_class_name"), config.get("in_channels", 3)
    if kind == "UNet2DConditionModel":
        raise _refuse(name, "a text-conditioned UNet without its pipeline is")
    if kind != "UNet2DModel":
        raise _refuse(name, f"a model of class {kind or config.get('model_type', 'unknown')} is")
    if config.get("time_embedding_type") == "fourier":
        raise _refuse(name, "variance-exploding score models are")
    if config.get("class_embed_type") == "identity":
        raise _refuse(name, "models conditioned on an embedding are")
    if not isinstance(channels, int) or config.get("out_channels", 3) not in (
        channels,
        2 * channels,
    ):
        raise _refuse(name, "models conditioned on an image (in_channels ≠ out_channels) are")


def _check_scheduler(name: str, config: dict[str, Any]) -> None:
    kind = str(config.get("_class_name", ""))
    if (
        "Flow" in kind
        or config.get("use_flow_sigmas")
        or "flow" in str(config.get("prediction_type"))
    ):
        raise _refuse(name, "a flow-matching UNet without its pipeline is")
    if config.get("rescale_betas_zero_snr"):
        raise _refuse(name, "zero-terminal-SNR schedules are")
    has_betas = "beta_schedule" in config or config.get("trained_betas")
    if not has_betas or kind.startswith("IPNDM") or config.get("snr_shift_scale", 1) != 1:
        raise _refuse(name, f"its scheduler ({kind or 'unnamed'}) is")
