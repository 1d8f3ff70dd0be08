import json

import numpy as np
import pandas as pd
import pytest

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.problems import read_model
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.settings import Fit
from optatlas.firstorder.weights import apply_model, save_model
from optatlas.formats.libsvm import read_examples
from optatlas.pipeline.config import load_config
from tests.cases import run_case


def test_the_papers_method_fits_a1a(public_data, tmp_path):
    file = public_data / "firstorder/libsvm/a1a"
    keys = {"l2": 1e-3, "intercept": False, "method": "universal"}
    result, data = run_case(tmp_path, "online_to_batch", input=file, **keys), read_examples(file)
    weights = pd.read_csv(result / "weights.csv")
    assert weights["feature"].tolist() == list(range(1, 120))
    value = LinearModel(data.features, data.signs(), l2=1e-3).value(weights["weight"].to_numpy())
    assert value == pytest.approx(0.32706213126, rel=1e-8)
    assert json.loads((result / "findings.json").read_text())["warnings"] == []

    (tmp_path / "wider").write_text("-1 3:1 123:1\n")
    assert "never saw" in apply_model(result, tmp_path / "wider", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["score"][0] == pytest.approx(weights["weight"][2])


def test_predictions_find_columns_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("intercept,b,kind\n1,10,bad\n2,30,good\n4,50,good\n")
    fitted = read_model(tmp_path / "a.csv", Fit(scale=True))
    assert fitted.model.spreads() == pytest.approx([1, 1])
    save_model(tmp_path, fitted.examples, np.array([1.0, 0.1]), -3.0, "logistic", ["bad", "good"])
    (tmp_path / "new.csv").write_text("id;B;intercept;kind\nx;5;0,5;bad\ny;20;2;bad\n")
    assert "Accuracy 50.00%" in apply_model(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert (found["prediction"].tolist(), found["score"].tolist()) == (["bad", "good"], [-2, 1])
    for content, message in [("b,c\n1,2\n", "no column 'intercept'"), ("1 1:1\n", "same form")]:
        (tmp_path / "new.csv").write_text(content)
        with pytest.raises(InputError, match=message):
            apply_model(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")


def test_a_function_needs_a_start(tmp_path):
    (tmp_path / "f.py").write_text("def f(x): return x\n")
    with pytest.raises(InputError, match="needs start"):
        load_config({"cases": {"online_to_batch": {"a": {"input": f"{tmp_path}/f.py:f"}}}})
