import numpy as np

from optatlas.extent import kernels, network, shape_models, training
from tests.verdicts.breaking import breaks

KERNELS = ["bound", "falls", "any_n", "unseen.published", "unseen.relaxed"]
KERNELS += ["beats_nearest", "beats_greedy", "training_helps", "scans"]
SHAPES = ["radius.ball", "radius.ellipsoid", "radius.shell", "shell_width", "beats_direct"]


@breaks(*(f"{id}.2d-k16" for id in KERNELS), *SHAPES)
def test_no_training_no_matching_and_plain_means(benchmark, monkeypatch, tmp_path):
    for module in (training, shape_models):
        monkeypatch.setattr(module, "fit", lambda *arguments, **keys: None)
    monkeypatch.setattr(network, "matching", lambda scores: scores.argmin(0)[:4])
    monkeypatch.setattr(kernels, "relaxed_points", lambda points, *_: points.mean(0)[None] + 0.5)
    np.save(scan := tmp_path / "scan.npy", np.random.default_rng(0).random((500, 3)))
    return benchmark(
        "extent",
        methods=["network", "matched", "greedy", "nearest", "relaxed", "published", "construction"],
        problems={"2d-k16": {"published": {"steps": 200}}},
        files=[str(scan)],
        shapes={
            "kinds": ["ball", "ellipsoid", "shell"],
            "clouds": 8,
            "test_clouds": 8,
            "steps": 100,
        }
        | {"latent": {"steps": 100}},
    )
