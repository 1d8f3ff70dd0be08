import gzip

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy.io import savemat

from optatlas.core.errors import InputError
from optatlas.emulators.apply import apply_emulator
from optatlas.emulators.holdout import pair_reference, restrict, rollout_steps, split
from optatlas.emulators.model_files import save_emulator
from optatlas.emulators.networks.stencil import stencil
from optatlas.emulators.problems import fourier_states
from optatlas.emulators.rollout_files import write_rollouts
from optatlas.emulators.schemes import advect
from optatlas.emulators.settings import Reading
from optatlas.emulators.training import train_emulator
from optatlas.emulators.trajectories import open_trajectories
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.studies.emulators.keys import CASE_TRAINING, EmulatorsApply


def waves(count=4, steps=5, grid=(16,), gamma=-0.5, scheme="explicit", **states):
    u = fourier_states(count, np.random.default_rng(0), grid=grid, **states)
    return advect(u, steps, gamma, scheme).astype(np.float32)


def load(path, **reading):
    with open_trajectories(path, Reading(**reading)) as data:
        return data.load(), data.domain


def save(path, **arrays):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    elif path.suffix == ".mat":
        savemat(path, arrays)
    elif path.suffix == ".npy":
        np.save(path, *arrays.values())
    else:
        np.savez(path, **arrays)
    return path


def save_well(path, u):
    """Pressure and a tensor evolve; a profile along y and a scalar for each sample do not."""
    with h5py.File(path, "w") as file:
        file.create_group("dimensions").attrs["spatial_dims"] = ["x", "y"]
        for name, length in zip(("time", "x", "y"), (u.shape[1], *u.shape[3:]), strict=True):
            file[f"dimensions/{name}"] = 0.5 * np.arange(length)
        file["t0_fields/pressure"] = u[:, :, 0]
        file["t0_fields/profile"] = np.arange(u.shape[4])[None]
        file["t0_fields/profile"].attrs.update(
            sample_varying=False, time_varying=False, dim_varying=[False, True]
        )
        file["t2_fields/stress"] = np.moveaxis(u[:, :, 1:], 2, -1).reshape(*u[:, :, 0].shape, 2, 2)
        file["scalars/nu"] = np.arange(len(u))
        file["scalars/nu"].attrs.update(sample_varying=True, time_varying=False)
        for name, kind, length in (("x", "Periodic", u.shape[3]), ("y", "WALL", u.shape[4])):
            file[f"boundary_conditions/{name}/mask"] = np.arange(length) == 0
            file[f"boundary_conditions/{name}"].attrs.update(bc_type=kind, associated_dims=name)
    return path


@given(st.permutations("STCXY"), st.sampled_from([".npz", ".npy", ".mat", ".h5"]))
def test_any_order_of_axes_reads_and_writes_alike(tmp_path, order, suffix):
    u, axes = waves(2, 2, (6, 5), channels=3), "".join(order)
    stored = u.transpose(["STCXY".index(axis) for axis in axes])
    with open_trajectories(
        save(tmp_path / f"in{suffix}", w=stored), Reading(axes=axes.lower())
    ) as data:
        assert np.array_equal(data.load(), u)
        write_rollouts(tmp_path / f"out{suffix}", data, u, 3, None)
    assert np.array_equal(read_array(tmp_path / f"out{suffix}", "w"), stored)


def test_public_layouts_hold_the_oracles(public_data):
    folder = public_data / "emulators"
    one, two = (np.load(folder / f"burgers{name}.npz")["u"] for name in ("1d_etdrk4", "2d_etdrk2"))
    for name, expected in (
        ("pdebench_flat.hdf5", one),
        ("pdebench_grouped.h5", two),
        ("the_well.hdf5", two),
    ):
        found, domain = load(folder / f"layout_{name}")
        assert found[:, :, : len(domain.channels)] == approx(expected, abs=1e-6)
        assert (domain.dt, set(domain.boundary)) == (approx(0.005), {"periodic"})
    assert domain.constants == ("initial_speed", "nu")
    assert found[:, :, 3] == approx(0.03)
    shock, domain = load(folder / "burgers_shock.mat", axes="XT")
    assert (shock.shape, domain.dt, domain.boundary) == ((1, 100, 1, 255), 0.01, ("periodic",))


@pytest.mark.parametrize(
    "name",
    [
        "layout_pdebench_flat.hdf5",
        "layout_pdebench_grouped.h5",
        "layout_the_well.hdf5",
        "burgers_shock.mat",
    ],
)
def test_each_public_layout_trains_reloads_and_rolls_out(name, public_data, tmp_path):
    file, out = public_data / "emulators" / name, tmp_path / name
    reading = Reading(axes="XT" if name.endswith(".mat") else None)
    with open_trajectories(file, reading) as data:
        parts = split(data, range(data.shape[0]), rollout_steps(data), 0)
        model = train_emulator(stencil, parts.train.of(data), CASE_TRAINING, domain=data.domain)
        save_emulator(tmp_path, model, "stencil", reading, data.repeated_ends)
        expected = model.rollout(data.load()[:, 0], data.shape[1] - 1)
    apply_emulator(tmp_path, file, out, EmulatorsApply())
    assert load(out, axes=reading.axes, boundary="periodic")[0] == approx(
        expected, rel=1e-4, abs=1e-5
    )
    assert list_arrays(out) == ({"usol": (256, 100)} if reading.axes else list_arrays(file))


def test_the_well_broadcasts_constants_and_joins_a_folder(tmp_path):
    u = waves(2, 4, (8, 6), channels=5)
    for name in ("a.hdf5", "b.HDF5"):
        save_well(tmp_path / name, u)
    found, domain = load(tmp_path, time_stride=2, space_stride=2)
    assert np.array_equal(found[2:, :, :5], u[:, ::2, :, ::2, ::2])
    assert (found[:, :, 5] == [0, 2, 4]).all()
    assert found[:, 1, 6, 1, 1].tolist() == [0, 1, 0, 1]
    assert (domain.boundary, domain.constants, domain.dt) == (
        ("periodic", "wall"),
        ("profile", "nu"),
        1,
    )


def test_strided_rollouts_carry_their_coordinates(tmp_path):
    file = save_well(tmp_path / "in.hdf5", waves(2, 4, (8, 12), channels=5))
    with open_trajectories(file, Reading(time_stride=2, space_stride=2)) as data:
        longer = data.load()[:, [0, 1, 2, 2]]
        write_rollouts(tmp_path / "out.h5", data, longer, 4, data.domain.dt)
    found, domain = load(tmp_path / "out.h5")
    assert np.array_equal(found, longer)
    assert domain == data.domain
    assert read_array(tmp_path / "out.h5", "dimensions/x").tolist() == [0, 1, 2, 3]


def test_pdebench_fields_device_axis_and_gzip(tmp_path):
    u, grid = waves(channels=3), {"x-coordinate": np.arange(16), "t-coordinate": np.arange(7) / 4}
    flow = save(
        tmp_path / "flow.h5", density=u[:, :, 0], pressure=u[:, :, 1], Vx=u[:, :, 2], **grid
    )
    found, domain = load(flow)
    assert np.array_equal(found, u)
    assert (domain.channels, domain.dt) == (("density", "pressure", "Vx"), 0.25)
    home = save(tmp_path / "home.h5", tensor=u[None, :, :, 0], **grid)
    (tmp_path / "HOME.DAT.GZ").write_bytes(gzip.compress(home.read_bytes()))
    assert np.array_equal(load(tmp_path / "HOME.DAT.GZ")[0], u[:, :, :1])


def test_a_layout_needs_no_key_and_a_lookalike_is_not_guessed(tmp_path):
    u = waves(2, 2, (8, 6), channels=5)
    with open_trajectories(save_well(tmp_path / "a.h5", u), Reading(key="u", axes="STX")) as data:
        assert np.array_equal(data.load()[:, :, :5], u)
        assert "key and axes were not used" in data.notes[0]
    one = load(tmp_path / "a.h5", key="t0_fields/pressure", axes="STXY", boundary="wall")[0]
    assert np.array_equal(one, u[:, :, :1])
    with pytest.raises(InputError, match="ambiguous"):
        load(save(tmp_path / "b.h5", density=u[:, :, 0]))


def test_hdf5_is_read_lazily(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:  # 400 GB, of which nothing is stored
        file.create_dataset("tensor", (10**5, 1000, 1024), "f4", chunks=(1, 1, 1024), fillvalue=2)
    with open_trajectories(tmp_path / "huge.h5") as data:
        assert data[99_999, 5:7].tolist() == [[[2] * 1024]] * 2


def test_boundaries_and_repeated_ends_are_found(tmp_path):
    x, decay = np.linspace(0, 1, 33), np.exp(-np.arange(5.0))[:, None]
    for u, boundary, points in (
        (np.cos(2 * np.pi * x + 1), "periodic", 32),
        (np.cos(2 * np.pi * x + 1)[:-1], "periodic", 32),
        (np.sin(np.pi * x), "open", 33),
        (x, "open", 33),
    ):
        domain = load(save(tmp_path / "u.npy", u=decay * u), axes="TX")[1]
        assert (domain.boundary, domain.grid) == ((boundary,), (points,))


@pytest.mark.parametrize(
    ("arrays", "reading", "message"),
    [
        ({"u": np.ones((3, 4, 5, 6))}, {}, r"'u' of shape \(3, 4, 5, 6\) is ambiguous.*STCX.*STXY"),
        ({"u": np.ones((3, 4, 5))}, {"axes": "SXY"}, "no time axis"),
        ({"u": np.ones((3, 4, 5))}, {"axes": "STXY"}, "does not fit axes STXY"),
        ({"u": np.ones((3, 4, 5))}, {"axes": "STX", "key": "U"}, "did you mean 'u'"),
        ({"u": np.ones((3, 4)), "v": np.ones((3, 4))}, {}, "name the trajectories with key"),
        ({"u": np.ones((3, 4), "S1")}, {"axes": "TX"}, "real or complex numbers"),
        ({"u": np.ones((0, 3, 4))}, {"axes": "STX"}, "is empty"),
        ({"u": np.ones((9, 2))}, {"axes": "TX"}, "an axis needs 4 points"),
        ({"u": np.ones((3, 9))}, {"axes": "TX", "space_stride": 2}, "does not divide the 9 points"),
        ({"u": np.ones((3, 4)), "t": [0, 1, 5]}, {"axes": "TX"}, "do not rise evenly"),
        ({"nu": np.ones((2, 5, 5)), "tensor": np.ones((2, 1, 5, 5))}, {}, "Darcy.*no time axis"),
        ({"tensor": np.ones((2, 3, 5, 5))}, {}, "ambiguous; set key to tensor, and axes"),
        (
            {"0/data": np.ones((3, 8, 1)), "1/data": np.ones((2, 8, 1))},
            {},
            "'/1/data' has 2 frames",
        ),
    ],
)
def test_bad_files_name_the_place_and_the_fix(arrays, reading, message, tmp_path):
    with pytest.raises(InputError, match=f"bad.h5: .*{message}"):
        load(save(tmp_path / "bad.h5", **arrays), **reading)


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".mat", ".h5"])
def test_cut_off_files_are_refused(suffix, tmp_path):
    file = save(tmp_path / f"cut{suffix}", u=waves(20))
    file.write_bytes(file.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut off"):
        load(file, axes="STCX")


def test_nan_trajectories_are_named(tmp_path):
    u = waves().astype(float)
    u[1, 3:], u[3, 0, 0, 2] = np.nan, 1e300
    with (
        open_trajectories(save(tmp_path / "u.npz", u=u), Reading(axes="STCX")) as data,
        pytest.raises(InputError, match=r"trajectory 1 \(frame 3\), 3 \(frame 0\)"),
    ):
        data.check_finite(range(4), "repair them")


@given(st.integers(1, 12), st.integers(4, 30), st.integers(0, 9))
def test_no_step_is_in_two_parts(tmp_path, count, frames, seed):
    file = save(tmp_path / "u.npy", u=np.ones((count, frames, 4)))
    with open_trajectories(file, Reading(axes="STX")) as data:
        parts = split(data, range(count), rollout_steps(data), seed)
    steps = [
        {(sample, t) for sample in part.samples for t in range(part.first, part.stop - 1)}
        for part in (parts.train, parts.validation, parts.test)
    ]
    assert all(steps)
    assert sum(map(len, steps)) == len(set.union(*steps)) == count * (frames - 1)
    assert (parts.warning is None) == (count > 2)


def paired(tmp_path, coarse, fine, **times):
    files = save(tmp_path / "c.npz", u=coarse, dt=1.0), save(tmp_path / "f.npz", u=fine, **times)
    reading = Reading(axes="STCX")
    with (
        open_trajectories(files[0], reading) as data,
        open_trajectories(files[1], reading) as reference,
    ):
        return pair_reference(data, reference, range(len(coarse)), coarse.shape[1] - 1)


@pytest.mark.parametrize("rule", ["Fourier truncation", "cell averaging", "sampling"])
def test_a_finer_reference_is_matched_in_space_and_time(rule, tmp_path):
    fine = waves(6, 8, (48,), modes=10, scheme="exact")
    coarse = np.array([restrict(frames[::2], (16,), rule) for frames in fine])
    pairing = paired(tmp_path, coarse, fine[[4, 1]], dt=0.5)
    assert (pairing.samples, pairing.rule) == ([4, 1], rule)
    assert pairing.frames == approx(coarse[[4, 1]], abs=1e-6)


def test_restrictions_of_a_known_field():
    x = 2 * np.pi * np.arange(32)[None, None] / 32
    assert restrict(np.sin(x) + np.cos(9 * x), (8,), "Fourier truncation") == approx(
        np.sin(x[..., ::4])
    )
    assert restrict(np.arange(6.0)[None, None], (2,), "cell averaging").tolist() == [[[1, 4]]]


def test_a_reference_that_does_not_match_is_refused(tmp_path):
    u = waves()
    for fine, times, message in (
        (u[:2] + 0.5, {}, "frame 0 of trajectory . differs"),
        (u[:, :3], {}, "set dt and reference_dt"),
        (u, {"dt": 0.4}, "does not divide"),
        (u[..., ::2], {}, "refinement"),
    ):
        with pytest.raises(InputError, match=message):
            paired(tmp_path, u, fine, **times)


def test_apply_takes_initial_states_and_refuses_other_files(tmp_path):
    u, out = waves(8, modes=3), tmp_path / "out.npz"
    save_emulator(tmp_path, train_emulator(stencil, u), "stencil", Reading(axes="STCX"), (False,))
    starts = save(tmp_path / "starts.npz", field=u[:, :1])
    apply_emulator(tmp_path, starts, out, EmulatorsApply(steps=5))
    assert np.load(out)["field"] == approx(u, abs=1e-5)
    for file, target, message in (
        (starts, out, "steps=N"),
        (save(tmp_path / "wide.npz", u=waves(grid=(20,))), out, r"takes .* the grid \(16,\)"),
        (save(tmp_path / "nan.npz", u=u * np.nan), out, "NaN"),
        (save(tmp_path / "u.npz", u=u), tmp_path / "out.csv", "end its name with"),
    ):
        with pytest.raises(InputError, match=message):
            apply_emulator(tmp_path, file, target, EmulatorsApply())
    assert np.load(out)["field"].shape == u.shape
