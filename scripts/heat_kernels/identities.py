"""Gram matrices of the heat kernel and of three kernels that are coded independently."""

import numpy as np

from optatlas.bayesopt.equivalents import casmopolitan, combo, one_hot_rbf
from optatlas.bayesopt.formulas import heat_kernel
from optatlas.pipeline.step import Step

OTHERS = {"COMBO": combo, "CASMOPOLITAN": casmopolitan, "one-hot RBF": one_hot_rbf}


def main(step: Step) -> None:
    rng = np.random.default_rng(0)
    levels, beta = np.array([2, 3, 4, 5, 11]), rng.uniform(0.2, 0.8, 5)
    points = rng.integers(levels, size=(60, 5))
    heat = heat_kernel(points, points, beta, levels)
    grams = {name: kernel(points, beta, levels) for name, kernel in OTHERS.items()}
    np.savez(step / "grams.npz", allow_pickle=False, heat=heat, **grams)
    moved = np.column_stack([rng.permutation(n)[x] for n, x in zip(levels, points.T, strict=True)])
    gaps = {
        "equivalence_gap": max(np.abs(gram - heat).max() for gram in grams.values()),
        "relocation_gap": np.abs(heat_kernel(moved, moved, beta, levels) - heat).max(),
    }
    for name, gap in gaps.items():
        step.measure(name, gap, problem="Gram matrices")
