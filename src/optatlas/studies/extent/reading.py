"""What ``optatlas inspect`` says of a case's clouds."""

import numpy as np

from optatlas.core.errors import listing
from optatlas.extent.cloud_files import read_clouds
from optatlas.studies.extent.keys import ExtentCase
from optatlas.studies.shared.ranges import ranges


def inspect(case: ExtentCase) -> str:
    read = read_clouds(case.input, case.columns, case.cloud_id, case.key)
    clouds = read.points.values()
    ends = np.vstack([end for points in clouds for end in (points.min(0), points.max(0))])
    many = "" if "" in read.points else f" in {len(clouds):,} clouds ({listing(read.points)})"
    return (
        f"{sum(map(len, clouds)):,} points of {len(read.columns)} coordinates{many}: "
        f"{ranges(read.columns, ends)}."
    )
