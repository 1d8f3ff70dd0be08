"""Data as solvers write it: several arrays, complex values, parameters, times and bare states."""

import h5py
import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.io import savemat

from optatlas.core.errors import InputError
from optatlas.emulators.apply import apply_emulator
from optatlas.emulators.model_files import save_emulator
from optatlas.emulators.networks.equation import equation
from optatlas.emulators.rollout_files import write_rollouts
from optatlas.emulators.settings import Reading
from optatlas.emulators.training import train_emulator
from optatlas.emulators.trajectories import open_trajectories
from optatlas.formats.account import accounting
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.studies.emulators.keys import CASE_TRAINING, EmulatorsApply

RNG = np.random.default_rng(0)
U = RNG.normal(size=(3, 5, 8)).astype(np.float32)


def save(path, **arrays):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    else:
        (savemat if path.suffix == ".mat" else lambda p, a: np.savez(p, **a))(path, arrays)
    return path


def read(path, **keys):
    with accounting(quiet=True) as account, open_trajectories(path, Reading(**keys)) as data:
        return data.load(), data.domain, account.warnings


def heat(nu, points=33, frames=8):
    """Three sines that decay between walls at 1 and 3."""
    x, t, k = np.linspace(0, 1, points), 0.1 * np.arange(frames), np.pi * np.arange(1, 4)
    decay = np.exp(-np.multiply.outer(np.outer(nu, t), k**2))
    return 1 + 2 * x + decay @ np.sin(np.outer(k, x)), x, t


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
def test_separate_and_complex_arrays_with_two_sample_axes_read_and_write_alike(suffix, tmp_path):
    psi = (RNG.normal(size=(2, 4, 3, 6, 2)) + 1j * RNG.normal(size=(2, 4, 3, 6, 2))).astype("c8")
    arrays = {"psi": psi, "p": psi.real[..., 0] + 1, "g": np.arange(6.0).reshape(2, 3)}
    reading = Reading(key=["psi", "p"], axes="STSXC", parameters=["g"])
    with open_trajectories(save(tmp_path / f"in{suffix}", **arrays), reading) as data:
        found = data.load()
        write_rollouts(out := tmp_path / f"out{suffix}", data, found, 4, None)
    assert data.domain.channels == ("Re psi_0", "Im psi_0", "Re psi_1", "Im psi_1", "p")
    assert np.array_equal(found[5, :, 3], psi[1, :, 2, :, 1].imag)
    assert found[:, 2, 5, 1].tolist() == list(range(6))
    for name in ("psi", "p"):
        assert np.array_equal(read_array(out, name, allow_complex=True), arrays[name])


@pytest.mark.parametrize(
    ("others", "keys", "dt", "warning"),
    [
        ({"tspan": np.arange(5)[None] / 4, "step": np.arange(5)}, {}, 0.25, None),
        ({"t": np.tile(np.arange(5) / 2, (3, 1))}, {}, 0.5, None),
        ({"clock": np.arange(5) * 3}, {}, 3, "'clock' is taken as the frames' times; set time"),
        ({"clock": np.arange(5) * 3, "t": np.arange(5)}, {"time": "clock"}, 3, None),
        ({"energy": np.arange(5) ** 2}, {}, None, None),
        ({"nu": [1, 2, 3]}, {}, None, "set parameters=[nu]"),
        ({"x": np.arange(8) ** 2}, {}, None, "not evenly spaced"),
    ],
)
def test_times_are_found_and_guesses_are_told(others, keys, dt, warning, tmp_path):
    _, domain, told = read(save(tmp_path / "a.npz", u=U, **others), key="u", axes="STX", **keys)
    assert domain.dt == dt
    assert [warning in line for line in told] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("others", "keys", "message"),
    [
        ({"v": U[:, :4]}, {"key": ["u", "v"]}, "need the same trajectories, frames and grid"),
        ({}, {"key": ["u", "w"]}, "has no array 'w'"),
        ({"nu": [1, 2]}, {"parameters": ["nu"]}, "one for each of the 3 trajectories"),
        ({"nu": [1, np.nan, 3]}, {"parameters": ["nu"]}, r"'nu' has nan at index \(1,\)"),
        ({"nu": [1, 2, 3]}, {"parameters": ["Nu"]}, "did you mean 'nu'"),
        ({"s": [1, 2]}, {"time": "s"}, "does not hold a time for each of 5 frames"),
        ({"t": np.outer([1, 2, 3], range(5))}, {}, "different time steps"),
        ({}, {"dx": [1, 2]}, "dx lists 2 axes"),
    ],
)
def test_bad_keys_name_the_array_and_the_fix(others, keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path / "a.npz", u=U, **others), axes="STX", **keys)


def test_pdebench_devices_attributes_and_incompressible_flow(tmp_path):
    file = save(tmp_path / "a.h5", tensor=np.stack([U, -U]), **{"x-coordinate": np.arange(8) / 8})
    with h5py.File(file, "a") as opened:
        opened.attrs["Nu"] = 0.5
    found, domain, _ = read(file, parameters="Nu")
    assert np.array_equal(found[:, :, 0], [*U, *-U])
    assert (found[:, :, 1] == 0.5).all()
    assert domain.spacing == (0.125,)

    u, t = RNG.normal(size=(2, 3, 6, 5, 3)).astype("f4"), np.tile([0, 0.5, 1], (2, 1))
    file = save(
        tmp_path / "b.h5", velocity=u[..., :2], particles=u[..., 2:], force=u[:, 0, ..., 1:], t=t
    )
    with open_trajectories(file) as data:
        write_rollouts(tmp_path / "out.h5", data, found := data.load(), 3, 0.5)
    assert np.array_equal(found[:, :, :3], np.moveaxis(u, -1, 2))
    assert (data.domain.constants, data.domain.dt) == (("force_0", "force_1"), 0.5)
    assert list_arrays(tmp_path / "out.h5") == list_arrays(file)
    assert np.array_equal(read(tmp_path / "out.h5")[0], found)


def test_zero_walls_are_not_taken_for_a_seam(tmp_path):
    x, k = np.linspace(0, np.pi, 17), np.arange(1, 7)
    u = (
        RNG.normal(size=(4, 1, 6))
        * np.exp(-0.01 * np.outer(range(5), k**2))
        @ np.sin(np.outer(k, x))
    )
    domain = read(save(tmp_path / "a.npz", u=u), axes="STX")[1]
    assert (domain.boundary, domain.grid) == (("open",), (17,))
    pulses = np.exp(-40 * (x - 1.5 - 0.02 * np.arange(15).reshape(3, 5, 1)) ** 2)
    assert read(save(tmp_path / "b.npz", u=pulses), axes="STX")[1].boundary == ("periodic",)


def test_apply_changes_a_parameter_from_a_bare_state_on_a_finer_grid(tmp_path, caplog):
    u, x, t = heat(nu := np.array([0.01, 0.02, 0.05]))
    reading, out = Reading(axes="STX", parameters=["nu"]), tmp_path / "out.npz"
    with open_trajectories(file := save(tmp_path / "a.npz", u=u, nu=nu, x=x, t=t), reading) as data:
        model = train_emulator(equation, data, CASE_TRAINING, domain=data.domain)
    save_emulator(tmp_path, model, "equation", reading, data.repeated_ends)
    assert model.equation.lines(data.domain) == ["u_t = nu u_xx"]

    apply_emulator(tmp_path, file, out, EmulatorsApply(parameters={"nu": nu[::-1].tolist()}))
    assert np.load(out)["u"] == approx(u[::-1], abs=1e-3)
    assert np.array_equal(np.load(out)["nu"], nu[::-1])
    fine, x, _ = heat([0.08], points=65)
    bare = save(tmp_path / "bare.mat", u0=fine[0, 0], x=x)
    keys = EmulatorsApply(axes="X", steps=7, parameters={"nu": 0.08})
    apply_emulator(tmp_path, bare, out, keys)
    assert np.load(out)["u0"] == approx(fine[0], abs=1e-3)
    assert "nu is outside the 0.01 to 0.05" in caplog.text
    for start, changes, message in (
        (bare, {"parameters": {}}, "give it with --set parameters.nu=VALUE"),
        (bare, {"parameters": {"mu": 1}}, "does not take 'mu'"),
        (save(tmp_path / "long.npz", u=fine[0, 0], x=2 * x), {}, "span another region"),
        (save(tmp_path / "wide.npz", u=fine[0, 0, ::2], x=2 * x[::2]), {}, "span another region"),
        (save(tmp_path / "coarse.npz", u=fine[0, 0, ::4]), {}, "only a finer one"),
    ):
        with pytest.raises(InputError, match=message):
            apply_emulator(tmp_path, start, out, keys.replace(**changes))
