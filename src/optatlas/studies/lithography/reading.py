"""Reading a case's files, for its first job and for ``optatlas inspect``."""

import numpy as np

from optatlas.lithography.layout_files import read_polygons
from optatlas.studies.lithography.keys import LithographyCase


def inspect(case: LithographyCase) -> str:
    polygons, cell, layer, _ = read_polygons(case.input, case.layer, case.cell)
    width, height = np.ptp(np.concatenate(polygons), axis=0)
    area = f"{width:,.0f} by {height:,.0f} nm"
    return f"{len(polygons):,} polygons on layer {layer} of cell {cell}, over {area}."
