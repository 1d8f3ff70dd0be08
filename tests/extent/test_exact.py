import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.exact import SOLVERS, least_ball, least_ellipsoid, least_shell, thinnest_shell
from optatlas.extent.kernels import Task, find_kernel, greedy
from optatlas.extent.measures import measure
from optatlas.extent.shapes import Slab
from optatlas.extent.widths import Cloud, even_directions, unit, widths


@pytest.mark.parametrize("d", [2, 3, 5])
def test_cube_and_simplex(d):
    cube = np.array(list(itertools.product([-1.0, 1], repeat=d)))
    assert least_ball(cube).radius == pytest.approx(d**0.5, rel=1e-12)
    np.testing.assert_allclose(least_ellipsoid(cube).axes, d**0.5, rtol=1e-7)
    assert least_shell(cube).size < 1e-12
    along = even_directions(7, d)
    np.testing.assert_allclose(widths(cube, along), 2 * np.abs(along).sum(1))
    simplex = np.eye(d + 1) / 2**0.5
    assert least_ball(simplex).radius == pytest.approx((d / (2 * (d + 1))) ** 0.5, rel=1e-12)


def test_small_known_answers():
    triangle = np.array([[0, 0], [10, 0], [3, 1]])
    assert least_ball(triangle).radius == pytest.approx(5)
    assert least_ellipsoid(triangle).axes.prod() == pytest.approx(4 / 27**0.5 * 5, rel=1e-7)
    assert least_ball([[-6, -4, 5], [0, -2, 0], [-2, -6, -1]]).radius ** 2 == pytest.approx(
        16.763158
    )
    shell = least_shell(np.vstack([np.eye(2) * k for k in (1, -1, 2, -2)]))
    assert (shell.inner_radius, shell.outer_radius) == pytest.approx((1, 2))
    assert [solver([[3.0, 4.0]] * 3).size for solver in SOLVERS.values()] == [0, 0, 0]
    with pytest.raises(InputError, match="row 2 of the cloud"):
        least_ball([[0, 0], [1, np.nan]])
    with pytest.raises(InputError, match="one point or more"):
        least_ball(np.empty((0, 3)))


@st.composite
def awkward_clouds(draw):
    rng, d = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(2, 5))
    n, rank = draw(st.sampled_from([1, 2, 3, 5, 12, 200])), draw(st.integers(1, d))
    points = rng.normal(size=(n, rank))
    kind = draw(st.sampled_from(["normal", "lattice", "sphere", "nearly a sphere", "thin"]))
    if kind == "lattice":
        points = points.round()
    elif kind == "thin":
        points[:, -1] *= 10.0 ** -draw(st.integers(3, 14))
    elif kind != "normal":
        points = unit(points) * (1 + (kind != "sphere") * 1e-7 * rng.normal(size=(n, 1)))
    points = np.pad(points, ((0, 0), (0, d - rank)))[rng.integers(n, size=n + 2)]
    if draw(st.booleans()):
        points = points @ np.linalg.qr(rng.normal(size=(d, d)))[0]
    scale, shift = draw(st.sampled_from([(1, 0), (20, 5.6e6), (1e-2, 5.6e6), (1e-9, 0), (1e9, 0)]))
    return scale * points + shift


@given(awkward_clouds())
def test_every_delivered_shape_encloses_every_point(points):
    cloud = Cloud(points)
    found = measure(cloud, {"greedy": find_kernel(greedy, Task(cloud, 4))})
    ball, ellipsoid = found["ball"], found["ellipsoid"]
    assert np.linalg.norm(points - ball["center"], axis=1).max() <= ball["radius"]
    along = np.einsum("ni,ij->nj", points - ellipsoid["center"], ellipsoid["rotation"])
    assert np.linalg.norm(along / np.maximum(ellipsoid["axes"], 1e-300), axis=1).max() <= 1
    for shell in (found["shell"], found["thinnest_shell"]):
        if "normal" in shell:
            assert np.abs((points - shell["center"]) @ shell["normal"]).max() <= shell["half_width"]
        else:
            radii = np.linalg.norm(points - shell["center"], axis=1)
            assert shell["inner_radius"] <= radii.min() <= radii.max() <= shell["outer_radius"]

    # Nor is it loose: Jung's and John's theorems, and a solve from another start.
    diameter, rounding = (
        np.linalg.norm(points[:, None] - points, axis=2).max(),
        1e-15 * points.max(),
    )
    assert ball["radius"] <= diameter / 2**0.5 + 8 * abs(rounding)
    assert ball["radius"] == pytest.approx(
        least_ball(points).radius, rel=1e-8, abs=8 * abs(rounding)
    )
    assert ellipsoid["axes"].max() <= points.shape[1] * diameter
    assert found["thinnest_shell"]["width"] <= 1.002 * found["shell"]["width"]


@pytest.mark.parametrize("d", [2, 3])
def test_convex_programmes_agree(d):
    import cvxpy as cp

    rng = np.random.default_rng(d)
    points = rng.normal(size=(150, d)) @ rng.normal(size=(d, d))
    c, r, low, matrix = cp.Variable(d), cp.Variable(), cp.Variable(), cp.Variable((d, d), PSD=True)
    rows = np.ones((150, 1)) @ c[None]
    radius = cp.Problem(cp.Minimize(r), [cp.norm(points - rows, axis=1) <= r]).solve("CLARABEL")
    assert least_ball(points).radius == pytest.approx(radius, rel=1e-6)
    inside = [cp.norm(points @ matrix + rows, axis=1) <= 1]
    volume = -cp.Problem(cp.Maximize(cp.log_det(matrix)), inside).solve("CLARABEL")
    assert np.log(least_ellipsoid(points).axes).sum() == pytest.approx(volume, abs=1e-5)
    heights = (points**2).sum(1) - 2 * points @ c
    area = cp.Problem(cp.Minimize(r - low), [low <= heights, heights <= r]).solve("CLARABEL")
    shell = least_shell(points, start=[0])
    assert shell.outer_radius**2 - shell.inner_radius**2 == pytest.approx(area, rel=1e-6)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_ellipsoid_follows_affine_maps(seed):
    rng = np.random.default_rng(seed)
    points, matrix = rng.normal(size=(300, 3)), rng.normal(size=(3, 3))
    first, second = least_ellipsoid(points), least_ellipsoid(points @ matrix + 7)
    np.testing.assert_allclose(second.center, first.center @ matrix + 7, atol=1e-6)
    mapped = np.linalg.svd(matrix.T @ first.rotation * first.axes)[1]
    np.testing.assert_allclose(second.axes, mapped, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_thinnest_annulus_is_at_a_crossing_of_bisectors(seed):
    rng = np.random.default_rng(seed)
    points = even_directions(9, 2) * rng.uniform(0.8, 1.1, (9, 1))
    lines = [(2 * (p - q), p @ p - q @ q) for p, q in itertools.combinations(points, 2)]
    pairs = itertools.combinations(lines, 2)
    centers = np.array([np.linalg.solve([a, b], [s, t]) for (a, s), (b, t) in pairs])
    least = np.ptp(np.linalg.norm(centers[:, None] - points, axis=2), axis=1).min()
    assert thinnest_shell(points).size == pytest.approx(least, rel=1e-5)


def test_a_straight_band_is_a_slab():
    band = np.array(list(itertools.product(np.linspace(0, 10, 9), [0, 0.1])))
    slab = thinnest_shell(band)
    assert isinstance(slab, Slab)
    assert slab.size == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "count", "radius", "axes", "radii"),
    [
        ("bunny.ply", 8171, 0.1000814, (0.117287, 0.079497, 0.064268), (0.0090193, 0.1000817)),
        ("points_agisoft.xyz", 100, 21.038020, (26.3219, 9.37932, 5.09008), (23.88735, 29.09288)),
        ("1.2-with-color.npy", 1065, 271610.446, (339728, 229191, 11758.2), (38608.89, 273973.31)),
    ],
)
def test_public_clouds(public_data, name, count, radius, axes, radii):
    found = measure(Cloud(read_clouds(public_data / "extent" / name).points[""]), {})
    assert (found["points"], found["ball"]["radius"]) == (count, pytest.approx(radius, rel=1e-6))
    np.testing.assert_allclose(found["ellipsoid"]["axes"], axes, rtol=1e-4)
    shell = found["shell"]
    np.testing.assert_allclose([shell["inner_radius"], shell["outer_radius"]], radii, rtol=1e-5)
