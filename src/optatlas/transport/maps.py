"""A saved transport map, ``map.json``, which sends new points to sites."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import StrictInt, TypeAdapter

from optatlas.core.errors import InputError, damage_reported
from optatlas.core.files import atomic, read_json, write_json
from optatlas.formats.functions import guarded
from optatlas.transport.bans import Banning
from optatlas.transport.cells import Cells, Cost, CostFunction
from optatlas.transport.sites import write_beside
from optatlas.transport.source_files import read_like
from optatlas.transport.sources import as_points
from optatlas.transport.sphere import GreatCircle

MAP = "map.json"


@dataclass(frozen=True)
class TransportMap:
    """Sites and their potentials."""

    coordinates: list[str]
    """The names of the d axes."""
    sites: np.ndarray
    """[M, d] coordinates."""
    potentials: np.ndarray
    """[M], in the unit of the cost."""
    numbers: np.ndarray
    """Each site's number in ``potentials.csv``: its place among the input's rows, from 1."""
    names: list[str] | None
    """The sites' names, or else their ids, if the input has either."""
    power: float | None
    """None where the cost was another."""
    ids: list[str] | None = None
    """The sites' own ids, if the input has them."""
    latitude: int | None = None
    """Where the cost was ``great_circle``, the axis of the latitude."""
    ban: float | None = None
    """Where it was a function, which is not stored, the cost from which on a pair is banned."""

    def save(self, path: Path) -> None:
        """Write it as JSON.

        Args:
            path: The file to write.
        """
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a saved map.

        Args:
            path: ``map.json``, or the folder of a case.

        Returns:
            The map.
        """
        path = Path(path, MAP) if Path(path).is_dir() else Path(path)
        stored = read_json(path)
        with damage_reported(path, "is not a whole transport map", "run the case again"):
            for key in ("sites", "potentials", "numbers"):
                stored[key] = np.array(stored[key], int if key == "numbers" else float)
            loaded = cls(**stored)
            shape = (len(loaded.potentials), len(loaded.coordinates))
            labels = filter(None, (loaded.names, loaded.ids))
            lists: list[ArrayLike] = [loaded.potentials, loaded.numbers, *labels]
            if loaded.sites.shape != shape or any(np.shape(one) != shape[:1] for one in lists):
                raise ValueError("its lists differ in length")
            if not np.isfinite([*loaded.potentials, *loaded.sites.flat]).all():
                raise ValueError("a number is missing")
            TypeAdapter(list[str]).validate_python(loaded.coordinates)
            if loaded.power is not None and not loaded.power >= 1:
                raise ValueError("power must be 1 or more")
            if loaded.ban is not None and not float(loaded.ban) > 0:
                raise ValueError("ban must be above 0")
            if loaded.latitude is not None:
                TypeAdapter(StrictInt).validate_python(loaded.latitude)
                if loaded.latitude not in (0, 1) or shape[1] != 2:
                    raise ValueError("latitude must be one of two axes")
        return loaded

    def assign(self, points: ArrayLike, cost: CostFunction | None = None) -> np.ndarray:
        """Send points to their sites.

        Args:
            points: [n, d] coordinates.
            cost: The cost function, for a map that was made with one.

        Returns:
            [n] indices into ``sites``.
        """
        array = as_points(points, "points")
        if array.shape[1] != self.sites.shape[1]:
            raise InputError(f"points of shape {array.shape} do not match {self.coordinates}")
        chosen: Cost
        if self.latitude is not None:
            (chosen := GreatCircle(self.latitude)).check(array, "points")
        elif self.power:
            chosen = self.power
        elif cost:
            chosen = Banning(cost, float(self.ban or np.inf))
        else:
            raise InputError("this map was made with your own cost; set cost to that function")
        return Cells(self.sites, chosen).assign(array, self.potentials)


def apply_map(case: Path, file: Path, out: Path, settings: Any) -> str:
    """``optatlas apply``: the file's rows with their sites as CSV, or the sites' numbers as NPY."""
    saved = TransportMap.load(case)
    key = getattr(settings, "key", None)  # a caller's own settings may lack it
    points = read_like(file, saved.coordinates, settings.coordinates, key=key)
    cost = settings.cost and guarded(settings.cost, CostFunction, finite=False)
    site = saved.assign(points.coordinates, cost)
    if out.suffix.lower() == ".npy":
        with atomic(out) as partial, partial.open("wb") as stream:
            np.save(stream, saved.numbers[site])
    else:
        added: dict[str, ArrayLike] = {"site": saved.numbers[site]}
        if saved.names:
            added["site_name"] = np.array(saved.names)[site]
        for name, values in zip(saved.coordinates, saved.sites[site].T, strict=True):
            added[f"site_{name}"] = values
        if saved.ids:
            added["site_id"] = np.array(saved.ids)[site]
        if saved.latitude is not None:
            sphere = GreatCircle(saved.latitude)
            added["distance_km"] = sphere.paired(points.coordinates, saved.sites[site])
        write_beside(out, points, added)
    return f"Sent {len(site):,} points to {len(np.unique(site)):,} sites: {out}"
