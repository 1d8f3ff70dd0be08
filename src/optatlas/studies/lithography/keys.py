"""The keys of the lithography study."""

from typing import Literal

from pydantic import Field, PositiveInt

from optatlas.core.settings import Settings
from optatlas.lithography.settings import BLOCK, Correction, Network, Optics
from optatlas.pipeline.study import Benchmark, Case
from optatlas.pipeline.values import MethodName, UserFile


class Process(Settings):
    """How masks print, and how they are made and scored."""

    optics: Optics = Optics()
    """The scanner: contest-like (193 nm, NA 0.8, annular), immersion (NA 1.35), or a mapping."""
    kernels: UserFile | None = None
    """Kernels to use instead: the contest's folder with M1OPC and M1OPC_def, or an .npz with
    focus_kernels, focus_scales, defocus_kernels and defocus_scales. optics gives the threshold."""
    source_map: UserFile | None = None
    """A square PNG or array of the source's brightness, spanning ±sigma_out."""
    raster: Literal["exact", "inclusive"] = "exact"
    """Inclusive moves right and top edges out by 1 nm, to compare with OpenILT."""
    layer: str | None = None
    """The layer of a layout file, as 68/20, or 68/20+69/20 for two; null takes the only one."""
    cell: str | None = None
    """Its cell; null takes the only top cell."""
    correction: Correction = Correction()
    network: Network = Network()


class Ablation(Settings):
    """Refinement from each network's start and from the drawn layout, at growing budgets."""

    clips: int = Field(default=3, ge=0)
    """How many of the generated clips it uses; 0 skips it."""
    budgets: tuple[PositiveInt, ...] = Field(default=(10, 30, 100), min_length=1)
    """The numbers of steps to try. The claims about time need 100 among them."""
    aligned: bool = False
    """Whether to train a network with the other way of cutting edges too."""


class LithographyBenchmark(Process, Benchmark):
    """Masks for generated layouts."""

    clips: PositiveInt = 3
    """Generated test clips."""
    field: int | None = Field(default=None, ge=1500)
    """The side of a generated layout that needs many windows, in nm; null leaves it out."""
    field_methods: tuple[MethodName, ...] = ("tokman", "edge_ilt", "uncorrected")
    """Those of the methods that run on it."""
    files: tuple[UserFile, ...] = ()
    """Layout files that together make one more problem, such as the ten contest clips."""
    ablation: Ablation = Ablation()


class LithographyCase(Process, Case):
    """The best mask for the user's layout."""

    tiling: Literal["auto", "clip", "windows"] = "auto"
    """One periodic window, or many; auto takes one for GLP and for layouts up to 1,280 nm."""
    block: int | None = Field(default=BLOCK, ge=2048)
    """The side in nm of the blocks that a large layout is split into; null keeps it one job."""
    mask: UserFile | None = None
    """Score this mask instead of making one: polygons in the layout's coordinates (GDSII, OASIS,
    GLP), or a PNG that spans a clip's window."""
    mask_layer: str | None = None
    """Its layers, such as 7/0+8/0; null takes the only one, or 1/0 and 2/0."""
    mask_cell: str | None = None
    """Its cell; null takes the only top cell."""
