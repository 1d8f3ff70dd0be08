"""Cases that earlier commits stored, each with what `optatlas apply` gave for it there.

Those of bilevel_rl, cdro, dc_frank_wolfe and mecefo are from d1ec8db, and the others from 0ad5901.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.cli import run_command
from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.pipeline import status
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.study import load_study, study_names
from optatlas.pipeline.values import Places

STORED = Path(__file__).parent / "format_1"
INPUTS = {
    "asgo": ["asgo/logbook.jsonl", "--set", "tokens=500"],
    "auctions": ["auctions/bids.txt"],
    "bilevel_rl": ["bilevel_rl/trajectories.csv"],
    "cdro": ["cdro/shifted.csv"],
    "dc_frank_wolfe": ["online_to_batch/new_parts.csv"],
    "emulators": ["emulators/reference.npz", "--set", "steps=2"],
    "extent": ["extent/bore.csv"],
    "mecefo": ["asgo/logbook.jsonl", "--set", "tokens=500"],
    "online_to_batch": ["online_to_batch/new_parts.csv"],
    "semidiscrete_ot": ["semidiscrete_ot/orders.csv"],
}
VALUES = [None, -1, 0, 10**11, 1e308, 0.5, True, "", "x", [], {}, [None], [[1]], {"x": 1}]
each_case = pytest.mark.parametrize("study", INPUTS)


def apply(study, case, folder):
    (expected,) = (STORED / study).glob("applied.*")
    file, *keys = INPUTS[study]
    paths = [case, WORKFLOW / "config/examples" / file, "--out", folder / expected.name]
    return run_command(["apply", *map(str, paths), *keys]), folder / expected.name, expected


def test_every_study_that_applies_has_a_stored_case():
    assert [name for name in study_names() if load_study(name).apply] == list(INPUTS)


@each_case
def test_a_stored_case_gives_what_it_gave(study, tmp_path):
    code, found, expected = apply(study, STORED / study, tmp_path)
    assert code == 0
    if found.suffix == ".csv":
        table = pd.read_csv(expected)
        pd.testing.assert_frame_equal(pd.read_csv(found)[: len(table)], table)
    elif found.suffix == ".npz":
        for key, array in np.load(expected).items():
            np.testing.assert_allclose(np.load(found)[key], array, atol=1e-5)
    else:
        assert read_json(found) == pytest.approx(read_json(expected), rel=1e-5)


@each_case
def test_its_settings_are_a_config_still(study):
    keys = read_json(STORED / study / "summary.json")["settings"]
    config = load_config({"cases": {study: {"a": keys}}}, Places([WORKFLOW / "config"]))
    assert Plan(config, cache=None).jobs


def test_the_index_shows_stored_cases(tmp_path):
    for study in INPUTS:
        shutil.copytree(STORED / study, tmp_path / "results/cases" / study / "a")
    status.refresh(tmp_path, Plan(load_config({"benchmarks": []}), cache=None), ended=True)
    index = (tmp_path / "results/report.html").read_text()
    assert [study for study in INPUTS if f"cases/{study}/a/report.html" not in index] == []


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "menu.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="upgrade optatlas"):
        read_json(tmp_path / "menu.json")


def test_a_task_whose_label_is_not_text_gives_one_line(tmp_path, capsys):
    card = shutil.copytree(STORED / "cdro", tmp_path / "case") / "model/task.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"label": []}))
    assert apply("cdro", tmp_path / "case", tmp_path)[0]
    assert "task.json: is damaged" in capsys.readouterr().err


def edit(content, rng):
    """Drop or replace one value, at any depth."""
    key = list(content if isinstance(content, dict) else range(len(content)))
    key = key[rng.integers(len(key))]
    if isinstance(content[key], dict | list) and content[key] and rng.random() < 0.7:
        edit(content[key], rng)
    elif rng.random() < 0.2:
        del content[key]
    else:
        content[key] = VALUES[rng.integers(len(VALUES))]


@each_case
@settings(max_examples=30)
@given(seed=st.integers(0, 2**32))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_case_applies_or_gives_one_line(study, seed, tmp_path, capsys):
    rng, case = np.random.default_rng(seed), tmp_path / "case"
    shutil.copytree(STORED / study, case, dirs_exist_ok=True)
    file = rng.choice(sorted(set(case.rglob("*.*")) - set(case.glob("applied.*"))))
    if file.suffix != ".json":
        file.write_bytes(file.read_bytes()[: rng.integers(file.stat().st_size)])
    else:
        edit(content := json.loads(file.read_text()), rng)
        if content.get("tokenizer") == "x":  # that would ask a model hub
            return
        file.write_text(json.dumps(content))
    code, errors = apply(study, case, tmp_path)[0], capsys.readouterr().err
    assert not code or (errors.startswith("error: ") and errors.count("\n") == 1)
