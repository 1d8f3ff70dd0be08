"""A case's clouds, as the read step leaves them."""

from collections.abc import Iterator

import numpy as np

from optatlas.core.files import read_json
from optatlas.extent.widths import Cloud
from optatlas.pipeline.step import Finished


def stored(job: Finished) -> Iterator[tuple[str, Cloud]]:
    for i, name in enumerate(read_json(job / "reading.json")["names"]):
        yield name, Cloud(np.load(job / f"clouds/{i}.npy"))
