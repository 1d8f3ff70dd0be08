"""A sampler against its strongest rival."""

from optatlas.core.intervals import Estimate, mean_interval
from optatlas.studies.rods.pooled import Pool

FAMILY = ("rods", "rods_sas", "rods_constant", "always_on")


def rival(pool: Pool, method: str) -> str | None:
    others = [name for name in pool.methods if name not in (*FAMILY, method)]
    return min(others, key=lambda name: pool[f"bad_{name}"].mean(), default=None)


def excess(pool: Pool, method: str, other: str) -> Estimate:
    return mean_interval(pool[f"bad_{method}"].astype(float) - pool[f"bad_{other}"])
