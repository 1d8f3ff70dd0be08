import json

import numpy as np
import pandas as pd

from optatlas.emulators.apply import apply_emulator
from optatlas.emulators.equations.samples import simulate
from optatlas.studies.emulators.keys import EmulatorsApply
from tests.cases import run_case


def test_a_forced_fno_learns_public_burgers_data_and_reloads(public_data, tmp_path):
    file = public_data / "emulators/neuraloperator_burgers16.npz"
    keys = {"method": "fno", "updates": 500, "sizes": {"fno": {"width": 16}}}
    case = run_case(tmp_path, "emulators", input=file, axes="STX", **keys)
    summary = json.loads((case / "findings.json").read_text())
    assert summary["score"]["metric"] == "final_error"
    assert summary["method"] == "fno"
    assert summary["headline"]["value"] < 0.02
    assert "ξ is undefined" in summary["sentence"]

    apply_emulator(case, file, tmp_path / "out.npz", EmulatorsApply())
    held = np.load(case / "rollouts.npz")
    found, truth = (np.load(f)["u"][held["trajectories"]] for f in (tmp_path / "out.npz", file))
    np.testing.assert_allclose(found, held["rollouts"], atol=1e-5)
    error = np.mean(np.linalg.norm(found - truth, axis=2) / np.linalg.norm(truth, axis=2), axis=0)
    np.testing.assert_allclose(pd.read_csv(case / "errors.csv")["error"], error[1:], rtol=1e-2)


def test_a_case_prints_the_equation_of_a_complex_field(tmp_path):
    data, domain = simulate("Schrödinger", 0, count=4, steps=10)
    psi = (data[:, :, 0] + 1j * data[:, :, 1]).reshape(2, 2, 11, -1)
    np.savez(tmp_path / "wave.npz", psi=psi, tt=domain.dt * np.arange(11), x=np.arange(128) / 12.8)
    keys = {"axes": "SSTX", "method": "equation"}
    case = run_case(tmp_path, "emulators", input=tmp_path / "wave.npz", **keys)
    summary = json.loads((case / "findings.json").read_text())
    line = "(Im psi)_t = 0.5 (Re psi)_xx + (Re psi)^3 + (Re psi) (Im psi)^2"
    assert line in summary["sentence"]
    assert line in (case / "equation.txt").read_text()
    assert "persistence" in summary["headline"]["label"]
    held = np.load(case / "rollouts.npz")
    np.testing.assert_allclose(
        held["rollouts"], psi.reshape(4, 11, -1)[held["trajectories"]], atol=1e-4
    )
