import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from optatlas.core.errors import InputError
from optatlas.diffusion.problems import Shapes
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan

RING = WORKFLOW / "config/examples/rods/ring.py"
FUNCTION = {"input": f"{RING}:denoise", "shape": [2]}


def opened(result):
    findings = json.loads((result / "findings.json").read_text())
    return pd.read_csv(result / "risk.csv"), np.load(result / "samples.npz"), findings


def test_a_pipeline_without_labels_gives_flags_and_no_rates(run_case, pipeline):
    result = run_case(input=pipeline, samples=5, calibration=5, steps=4, seed=3, plot=True)
    risk, samples, findings = opened(result)
    assert risk["seed"].tolist() == samples["seeds"].tolist() == [3, 4, 5, 6, 7]
    assert risk.sort_values("rank")["risk"].is_monotonic_decreasing
    moved = (samples["plain"] != samples["corrected"]).any((1, 2, 3))
    assert (
        moved.tolist() == (risk["flagged"] == 1).tolist() == risk["flagged_steps"].notna().tolist()
    )
    assert findings["headline"]["value"] == moved.sum() > 0
    assert (findings["method"], findings["outcome"]) == ("rods", "not compared")
    assert "%" not in findings["sentence"]
    assert "hallucinated" not in risk
    assert "rest on 10 seeds" in findings["warnings"][0]
    assert Image.open(result / "corrected/000003.png").size == (6, 4)
    assert (result / "contact_sheet.png").exists()
    assert (result / "figures/contact_sheet.pdf").exists()


def test_labels_as_a_function_or_a_table_and_reused_thresholds(run_case, tmp_path):
    first = run_case(
        **FUNCTION, samples=500, calibration=500, labels=f"{RING}:stray", method="rods"
    )
    risk, samples, _ = opened(first)
    assert risk["hallucinated_after"].sum() <= 0.75 * risk["hallucinated"].sum()
    risk.iloc[:300][["seed", "hallucinated"]].to_csv(tmp_path / "labels.csv", index=False)
    second = run_case(
        **FUNCTION,
        samples=500,
        labels=tmp_path / "labels.csv",
        thresholds=first / "thresholds.json",
    )
    again, same, findings = opened(second)
    assert np.array_equal(same["corrected"], samples["corrected"])
    assert again["hallucinated"].notna().sum() == 300
    assert "hallucinated_after" not in again
    false = risk.iloc[:300].query("hallucinated == 0")["flagged"].mean()
    assert f"at {100 * false:.3g}% false positives" in findings["sentence"]


def test_the_plain_sampler_changes_nothing_and_still_has_a_score(run_case):
    keys = {"samples": 200, "calibration": 50, "labels": f"{RING}:stray", "method": "euler"}
    findings = opened(run_case(**FUNCTION, **keys))[2]
    assert "Euler changes 0." in findings["sentence"]
    assert findings["score"]["metric"] == "hallucinated"


def test_the_best_candidate_is_delivered_and_a_users_method_competes(run_case, tmp_path):
    (tmp_path / "own.py").write_text(
        "from optatlas.diffusion.samples import Samples\n"
        "def nowhere(task, seeds): return Samples([[0.0, 0.0]] * len(seeds))\n"
    )
    keys = {"samples": 50, "calibration": 300, "extra_methods": f"{tmp_path}/own.py:nowhere"}
    _, samples, findings = opened(run_case(**FUNCTION, **keys, labels=f"{RING}:stray"))
    assert findings["method"] in ("two_pass", "heun_reject")
    assert "chosen on 300 further seeds" in findings["sentence"]
    assert not samples["corrected_nowhere"].any()


def test_vectors_come_back_in_their_units_and_the_denoiser_can_be_reused(run_case, tmp_path):
    rng = np.random.default_rng(0)
    table = {"price": rng.normal(5000, 100, 400), "width": rng.normal(0, 1e-3, 400), "kind": 7}
    pd.DataFrame(table).to_csv(tmp_path / "parts.csv", index=False)
    keys = {"samples": 200, "calibration": 0, "steps": 20, "method": "rods"}
    result = run_case(input=tmp_path / "parts.csv", updates=60, **keys)
    found = pd.read_csv(result / "corrected.csv")
    assert found["price"].mean() == pytest.approx(5000, abs=40)
    assert found["width"].std() == pytest.approx(1e-3, rel=0.35)
    assert set(found["kind"]) == {7}
    assert np.array_equal(
        opened(run_case(input=result, **keys))[1]["plain"], opened(result)[1]["plain"]
    )


def test_a_folder_of_images_is_trained_on(run_case, tmp_path):
    for i, image in enumerate(Shapes().draw(8, np.random.default_rng(0))):
        Image.fromarray(image[0, :9] > 0).save(tmp_path / f"{i}.png")
    _, samples, _ = opened(run_case(input=tmp_path, updates=2, samples=4, calibration=0, steps=4))
    assert samples["corrected"].shape == (4, 1, 9, 12)
    assert samples["flagged"].sum() == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"input": "no-model"}, "there is no file 'no-model'"),
        ({"input": "data/parts.csv"}, "there is no file 'parts.csv'"),
        ({"input": "own/typo"}, "there is no file 'typo'"),
        ({"input": "some/model", "updates": 5}, "updates does not apply to a trained model"),
        ({"input": "some/model", "thresholds": "l.csv", "steps": 5}, "fixed by thresholds"),
        ({"input": "some/model", "labels": "l.csv", "samples": 4}, "9 is not among the samples"),
    ],
)
def test_bad_keys_stop_the_plan(keys, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own").mkdir()
    (tmp_path / "l.csv").write_text("seed,hallucinated\n0,1\n9,0\n")
    with pytest.raises(InputError, match=message):
        Plan(load_config({"cases": {"rods": {"own": keys}}}), cache=None)
