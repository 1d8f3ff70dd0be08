import csv
from dataclasses import replace

import numpy as np
import pytest
import torch

from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import lay_out
from optatlas.lithography.layout_files import read_layout
from optatlas.lithography.objective import PrintCost, Renderer, Weights
from optatlas.lithography.optics import Kernels, abbe_kernels, compute_kernels, source_map
from optatlas.lithography.scoring import edge_distances, process_window, score_mask
from optatlas.lithography.settings import Optics
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.simulator import Simulator
from optatlas.lithography.tokens import tokenise

SMALL = Optics(window=1024, source="dipole")
PATTERN = Shapes.from_boxes([(100, 200, 700, 290), (100, 200, 183, 800), (400, 450, 531, 577)])


def test_the_spectrum_and_image_equal_those_of_the_raster():
    kernels = compute_kernels(SMALL.replace(kernel_count=2))
    simulator, orders = Simulator(kernels), np.arange(-kernels.radius, kernels.radius + 1)
    low = np.ix_(orders, orders)
    spectrum = np.fft.fft2(PATTERN.corners.raster(np.zeros(2, int), 1024))[low] / 1024**2
    assert np.abs(simulator.spectrum(PATTERN.corners) - spectrum).max() < 1e-14
    image, padded = 0, np.zeros((1024, 1024), complex)
    for kernel in kernels.defocus:
        padded[low] = kernel * spectrum
        image += np.abs(np.fft.ifft2(padded, norm="forward")) ** 2
    assert np.abs(simulator.pixels(simulator.image(PATTERN.corners)[1]) - image).max() < 1e-6


def test_all_kernels_together_are_the_abbe_sum():
    every = compute_kernels(SMALL.replace(kernel_count=1000))
    abbe = Kernels(abbe_kernels(SMALL, 0), abbe_kernels(SMALL, SMALL.defocus), 1024)
    ours, theirs = (Simulator(k).image(PATTERN.corners) for k in (every, abbe))
    assert np.abs(ours - theirs).max() < 1e-6
    clear = Simulator(every).image(Shapes.from_boxes([(0, 0, 1024, 1024)]).corners)
    assert np.allclose(clear, 1, atol=1e-5)


def test_the_immersion_preset_has_the_known_radius_and_trace():
    abbe = abbe_kernels(Optics.model_validate("immersion"), 0)
    assert abbe.shape[1] == 2 * 27 + 1
    assert (abbe**2).sum() == pytest.approx(np.pi * (1.35 * 2048 / 193) ** 2, rel=1e-3)


def test_a_coherent_grating_has_the_textbook_peak():
    simulator = Simulator(compute_kernels(SMALL.replace(source="conventional", sigma_out=0)))
    image = simulator.image(Shapes.from_boxes([(0, 0, 256, 1024), (512, 0, 768, 1024)]).corners)
    assert simulator.pixels(image[0]).max() == pytest.approx(1.2919045, abs=1e-4)


@pytest.mark.parametrize(
    ("source", "lit"),
    [
        ("conventional", [1, 1, 1, 1]),
        ("annular", [0, 1, 1, 1]),
        ("dipole", [0, 1, 0, 0]),
        ("quasar", [0, 0, 0, 1]),
    ],
)
def test_source_shapes(source, lit):
    centre_east_north_diagonal = [20, 20, 37, 32], [20, 37, 20, 32]
    assert source_map(Optics(source=source))[centre_east_north_diagonal].tolist() == lit


def test_the_contest_oracle_table(contest, contest_kernels):
    clear = (np.abs(contest_kernels.focus[:, 17, 17]) ** 2).sum()
    assert clear == pytest.approx(0.951537, abs=1e-6)
    for row in csv.DictReader((contest / "oracle_mask_equals_target.csv").read_text().splitlines()):
        shapes = read_layout(contest / f"M1_test{row['case']}.glp").shapes
        layout, row = lay_out(shapes, raster="inclusive"), {k: int(v) for k, v in row.items()}
        score = score_mask(layout.target, layout, contest_kernels, defects=False)
        assert layout.target.areas.sum() == row["target_px"]
        assert (score.l2, score.pvb) == pytest.approx((row["l2"], row["pvb"]), abs=3)
        counts = score.epe_inner, score.epe_outer, len(score.distances)
        assert counts == (row["epe_inner"], row["epe_outer"], row["epe_sites"])
    exact = lay_out(read_layout(contest / "M1_test1.glp").shapes)
    score = score_mask(exact.target, exact, contest_kernels)
    assert (score.l2, score.pvb) == pytest.approx((116661, 42918), abs=3)


def test_edge_distance_is_sub_pixel_and_capped():
    centres = np.arange(-40, 40) + 0.5
    profiles = np.array([[3.3], [-7.25], [90], [-90]]) - centres
    assert edge_distances(profiles) == pytest.approx([3.3, -7.25, 40, -40])


def test_a_tiled_score_is_its_print_and_the_process_window_agrees(kernels, tmp_path):
    layout = lay_out(generate_field(1500).moved((-7000, 123_456)))
    score = score_mask(layout.target, layout, kernels, contours=True)
    assert len(layout.origins) == 4
    assert len(score.distances) == len(layout.sites()[0])
    corner = layout.origins[0] + layout.halo
    printed, wanted = (s.corners.raster(corner, 2048) for s in (score.printed, layout.target))
    assert score.l2 == (printed != wanted).sum()
    share = process_window(layout.target, layout, [kernels], np.ones(1)).item()
    assert share == pytest.approx(
        1 - sum(h.kind == "epe" for h in score.hotspots) / len(score.distances)
    )
    shifted = score_mask(layout.target, layout.covering(layout.target, shifted=True), kernels)
    assert shifted.l2 == pytest.approx(score.l2, rel=0.03)


def test_empty_space_gets_no_windows():
    far = Shapes.join([generate_clip(0), generate_clip(1).moved((10**7, 10**7))])
    assert len(lay_out(far).origins) <= 18


def test_the_fast_imager_sees_what_the_exact_one_does_in_every_window(kernels):
    rail = Shapes.from_boxes([(-3000, -300, 4000, -130)])
    layout, imager = lay_out(Shapes.join([generate_field(1500), rail])), Imager(kernels)
    tokens, simulator = tokenise(layout.target), Simulator(kernels)
    offsets = np.random.default_rng(0).integers(-9, 10, len(tokens.lines))
    renderer, pixels = (
        Renderer(tokens, layout, imager),
        np.random.default_rng(1).integers(2048, size=(300, 2)),
    )
    fast = torch.cat(
        [renderer.images(imager.tensor(offsets), n) for n in range(len(renderer.batches))]
    )
    for image, mask in zip(fast, layout.crops(tokens.shapes(offsets)), strict=True):
        exact = simulator.at(simulator.image(mask)[0], pixels)
        assert np.abs(imager.at(image[:1], torch.tensor(pixels)[None]).numpy() - exact).max() < 1e-3


def test_the_written_gradient_is_autograds(kernels):
    layout, imager = lay_out(generate_clip(0)), Imager(kernels)
    tokens, (sites, normals) = tokenise(layout.target), layout.sites()
    renderer, read = Renderer(tokens, layout, imager), imager.reader(np.arange(128) * 16 + 7.5)
    offsets = imager.tensor(np.random.default_rng(0).uniform(0, 12, len(tokens.lines)))
    ours = renderer.gradient(offsets, PrintCost(layout, imager, 16), Weights(50, 0.7, 100))

    focus, defocus = renderer.images(offsets.requires_grad_())[0]
    nominal, most, least = (
        (50 * (gain * read @ image @ read.T - 0.225)).sigmoid()
        for gain, image in zip(kernels.gains, (focus, focus, defocus), strict=True)
    )
    cover = layout.target.corners.coverage(layout.origins[0], 16, 128, 128)
    target = torch.tensor(cover * 255).round() / 255
    error = torch.nn.functional.smooth_l1_loss(nominal, target, reduction="sum", beta=1 / 30)
    cost = 256 * (error + 0.7 * (most - least).abs().sum())
    for side in (-1, 1):
        light = imager.at(
            focus[None], torch.tensor(sites - layout.origins + side * 13 * normals)[None]
        )
        cost = cost + 100 * torch.nn.functional.softplus(200 * side * (light - 0.225)).sum()
    cost.backward()
    assert (ours - offsets.grad).norm() < 1e-3 * ours.norm()


def test_the_digest_names_the_process_and_not_the_basis(kernels):
    assert replace(kernels, focus=-kernels.focus[::-1]).digest == kernels.digest
    assert replace(kernels, threshold=0.3).digest != kernels.digest
    assert not Simulator(kernels).image(Corners.total([])).any()


def test_the_basis_has_its_slope(kernels):
    imager, x = Imager(kernels), torch.linspace(0, 2000, 9)
    change = imager.basis(x + 0.5) - imager.basis(x - 0.5)
    assert torch.allclose(imager.basis_slope(x), change, atol=1e-4)
