"""Import paths of earlier releases, each served from where its content is now."""

import importlib
import importlib.machinery
import sys
from types import ModuleType

_SPECS, _STUDIES = "optatlas.pipeline.specs", "optatlas.studies"
_WITH_SPECS = """adamw_l1 asgo auctions bilevel_rl cdro dc_frank_wolfe emulators error_feedback
extent generalized_smoothness gp_ucb heat_kernels lithography mecefo online_to_batch pwgf reg_sgd
rods semidiscrete_ot"""


def _split(folder: str) -> tuple[str, ...]:
    return f"{_STUDIES}.{folder}.keys", f"{_STUDIES}.{folder}.spec"


MOVED: dict[str, tuple[str, ...]] = {
    "optatlas.bilevel.arena": ("optatlas.bilevel.setup",),
    "optatlas.training.mecefo.drills": ("optatlas.training.mecefo.faults",),
    "optatlas.training.mecefo.nursery": ("optatlas.training.mecefo.launcher",),
    "optatlas.pipeline.dag": ("optatlas.pipeline.rules",),
    "optatlas.pipeline.groups": ("optatlas.pipeline.rules",),
    "optatlas.pipeline.ticket": ("optatlas.pipeline.jobspec",),
    _SPECS: (),
    **{f"{_SPECS}.{study}": _split(study) for study in _WITH_SPECS.split()},
    f"{_SPECS}.shared": (),
    f"{_SPECS}.shared.cases": (f"{_STUDIES}.shared.keys",),
    f"{_SPECS}.shared.corpora": _split("shared.corpora"),
    f"{_SPECS}.shared.experiments": _split("shared.campaigns"),
}
"""From an old module to those that now hold its names."""

_RENAMED = {
    "optatlas.bilevel.arena": {"Arena": "Setup"},
    "optatlas.training.mecefo.drills": {"Blow": "Fault", "drill": "inject_faults"},
    "optatlas.training.mecefo.nursery": {"Nursery": "Launcher"},
    "optatlas.pipeline.dag": {"Dag": "Jobs"},
    "optatlas.pipeline.ticket": {"Ticket": "JobSpec"},
    **{f"{_SPECS}.{s}": {"Contest": "Problem"} for s in ("bilevel_rl", "pwgf", "semidiscrete_ot")},
}


class _Finder:
    """Finds and loads the modules of :data:`MOVED`."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in MOVED:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=not MOVED[name])  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(module)
        for home in map(importlib.import_module, MOVED[module.__name__]):
            names.update({k: v for k, v in vars(home).items() if not k.startswith("__")})
        names.update({old: names[new] for old, new in _RENAMED.get(module.__name__, {}).items()})


sys.meta_path.append(_Finder())
