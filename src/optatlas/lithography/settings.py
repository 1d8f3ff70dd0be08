"""Settings of the optics, the mask rules, the correction and the network."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings

MANY_WINDOWS = 48
BLOCK = 11008  # with its margins, nine cores of a fast correction
PRESETS: dict[str, dict[str, float]] = {
    "contest-like": {},
    "immersion": {"na": 1.35, "index": 1.44},
}


class Optics(Settings):
    """A scanner and its resist. The name of a preset may stand for the whole mapping."""

    preset: Literal["contest-like", "immersion"] = "contest-like"
    """What the other keys start from; immersion has NA 1.35 in water."""
    wavelength: float = Field(default=193, gt=0)
    """In nm."""
    na: float = Field(default=0.8, gt=0)
    """The numerical aperture."""
    index: float = Field(default=1, ge=1)
    """The refractive index under the lens."""
    source: Literal["conventional", "annular", "dipole", "quasar"] = "annular"
    """The shape of the illumination."""
    sigma_in: float = Field(default=0.6, ge=0, lt=1)
    """The source's inner radius, as a share of NA; a conventional source has none."""
    sigma_out: float = Field(default=0.9, ge=0, le=1)
    """Its outer radius."""
    opening: float = Field(default=45, gt=0, le=180)
    """The angle that each pole spans, in degrees."""
    rotation: float = 0
    """Turns the poles, in degrees. At 0 a dipole lies on x and a quasar on the diagonals."""
    defocus: float = 60
    """The defocus of the low-dose corner, in nm."""
    dose_range: float = Field(default=0.02, ge=0, lt=0.5)
    """The corners' doses are 1 plus and minus this. Dose scales the amplitude."""
    threshold: float = Field(default=0.225, gt=0, lt=1)
    """The intensity at which the resist prints."""
    window: Literal[1024, 2048, 4096] = 2048
    """The side of a simulation window, in nm."""
    kernel_count: int = Field(default=24, ge=1)
    """The coherent kernels kept at each focus."""

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: Any) -> Any:
        if isinstance(given, str):
            if given not in PRESETS:
                raise InputError(f"there is no preset '{given}'; {suggest(given, PRESETS)}")
            given = {"preset": given}
        if isinstance(given, dict):
            return PRESETS.get(str(given.get("preset")), {}) | given
        return given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.na >= self.index:
            raise InputError(f"na {self.na:g} must be under index {self.index:g}; water has 1.44")
        if self.source != "conventional" and self.sigma_in >= self.sigma_out:
            raise InputError(f"sigma_in {self.sigma_in:g} must be under sigma_out")
        return self


class MaskRules(Settings):
    """What the mask shop can write. Distances are Euclidean, and 0 turns a rule off."""

    width: int = Field(default=20, ge=4, le=100)
    """The least width of a mask feature, in nm."""
    space: int = Field(default=20, ge=4, le=100)
    """The least space between mask features, in nm."""
    corner: int = Field(default=0, ge=0, le=100)
    """The least distance between two corners, across a gap or a neck, if it is more than those."""
    area: int = Field(default=0, ge=0, le=40_000)
    """The least area of a feature or a hole, in nm²."""
    jog: int = Field(default=0, ge=0, le=40)
    """The least length of an edge, in nm; at most width and space."""
    keep_out: int = Field(default=0, ge=0, le=300)
    """The least distance from an assist feature to a main feature, if it is more than space."""

    @property
    def reach(self) -> int:
        """The longest distance over which two edges can break a rule."""
        return max(self.width, self.space, self.corner, self.keep_out)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.jog > min(self.width, self.space):
            raise InputError(
                f"jog {self.jog} must be at most width and space, since the end of a line or a "
                "notch is an edge too; raise them"
            )
        return self


class Correction(Settings):
    """How a mask is refined."""

    steps: int | None = Field(default=None, ge=1)
    """Gradient steps; null is 500 for a clip, falls to 120 as a layout grows, and is 56 if fast."""
    fast: bool | None = None
    """Whether to take fewer and cheaper steps; null does so for a layout of over 48 windows."""
    assists: bool = True
    """Whether to add assist features."""
    piece: int = Field(default=60, ge=20)
    """The length of the edge pieces that move independently, in nm."""
    band_weight: float = Field(default=1, ge=0, le=3)
    """The cost of 1 nm² of process band, against 1 for print error; more narrows the band."""
    epe_weight: float = Field(default=300, ge=0)
    """The cost of an EPE violation, in nm² of print error."""
    epe_tolerance: int = Field(default=15, ge=1, le=39)
    """How far a printed edge may lie from the drawn one before it is a violation, in nm."""
    min_jog: int = Field(default=5, ge=1, le=20)
    """Shorter jogs are flattened before the last steps, which saves shots. In nm."""
    draws: int = Field(default=1, ge=1)
    """Masks that the network draws, all but the first from a noisy start. The best is kept."""
    rules: MaskRules = MaskRules()
    """The rules that the mask must keep."""

    def for_windows(self, count: int) -> Self:
        """With ``fast`` and ``steps`` settled, for a layout of so many windows."""
        fast = count > MANY_WINDOWS if self.fast is None else self.fast
        steps = 56 if fast else min(max(4000 // count, 120), 500)
        return self.replace(fast=fast, steps=self.steps or steps)

    @model_validator(mode="after")
    def _long_pieces(self) -> Self:
        if 2 * self.piece < 3 * self.rules.jog:
            raise InputError(f"piece {self.piece} must be at least 1.5 times rules.jog")
        return self


class Network(Settings):
    """The diffusion transformer and its training."""

    width: int = Field(default=32, ge=4, multiple_of=4)
    """The size of a token's state."""
    blocks: int = Field(default=1, ge=1)
    """Transformer blocks."""
    heads: int = Field(default=4, ge=1)
    """Attention heads."""
    denoising_steps: int = Field(default=14, ge=1)
    """Passes from the drawn layout to the mask. Each simulates the mask once."""
    embeddings: bool = False
    """Whether tokens carry sinusoidal embeddings of point order and polygon."""
    aligned: bool = False
    """Whether edges are cut near corners and opposite their neighbours' corners."""
    clips: int = Field(default=64, ge=1)
    """Generated layouts to train on."""
    updates: int = Field(default=150, ge=1)
    """Gradient updates."""
    batch: int = Field(default=1, ge=1)
    """Layouts in an update."""
    learning_rate: float = Field(default=4e-3, gt=0)
    """AdamW's peak rate."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads:
            raise InputError(f"width {self.width} must be a multiple of heads {self.heads}")
        return self
