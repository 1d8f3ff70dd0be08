"""Labelled rows as people keep them: text features, ids, several classes and huge indices."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.lbfgs import lbfgs_tuned
from optatlas.firstorder.convex.problems import read_model
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.firstorder.settings import Fit
from optatlas.firstorder.weights import apply_model, save_model
from optatlas.formats.account import accounting
from optatlas.formats.libsvm import read_examples


def flowers(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    soil = np.array(["clay", "loam", "sand"])[(kind + (rng.random(rows) < 0.4)) % 3]
    size = rng.normal(kind, 0.8).round(2)
    return pd.DataFrame({"size": size, "soil": soil, "class": np.array([7, 2, 5])[kind]})


def fit(file, **keys):
    fitted = read_model(file, Fit(**keys))
    start = np.zeros((len(fitted.by_class) or 1) * fitted.model.size)
    problem = Problem(fitted.objective, start, fitted.model.smoothness, fitted.model.l2)
    found = minimize(problem, lbfgs_tuned, tolerance=1e-12)
    assert found.converged
    weights, intercepts = fitted.coefficients(found.x)
    classes = fitted.examples.classes()
    save_model(file.parent, fitted.examples, weights, intercepts, fitted.model.loss, classes)
    return fitted


def test_three_classes_and_a_text_feature_agree_with_scikit_learn(tmp_path):
    (rows := flowers()).to_csv(file := tmp_path / "rows.csv", index=False)
    with accounting() as account:
        fitted = fit(file)
    assert fitted.examples.names == ["size", "soil=clay", "soil=loam", "soil=sand"]
    assert account.warnings == []
    coded = pd.get_dummies(rows[["size", "soil"]]).astype(float)
    peer = OneVsRestClassifier(LogisticRegression(tol=1e-12, max_iter=10_000))
    peer.fit(coded, rows["class"])

    rows[["soil", "class", "size"]].to_csv(tmp_path / "new.csv", index=False)
    line = apply_model(tmp_path, tmp_path / "new.csv", out := tmp_path / "out.csv")
    found = pd.read_csv(out)
    shares = found[[f"probability: {label}" for label in (2, 5, 7)]]
    np.testing.assert_allclose(shares, peer.predict_proba(coded), atol=1e-4)
    assert found["prediction"].tolist() == peer.predict(coded).tolist()
    assert f"{peer.score(coded, rows['class']):.2%}" in line

    (tmp_path / "new.csv").write_text("size,soil\n1.5,peat\n")
    with accounting() as account:
        apply_model(tmp_path, tmp_path / "new.csv", out)
    assert "never saw peat" in account.warnings[0]


@given(seed=st.integers(0, 99), extra=st.sampled_from(["Sample ID", "notes", "row"]))
def test_order_ids_and_notes_change_no_feature(seed, extra, tmp_path):
    clean = flowers(40, seed)
    added = [f"plant {i} x" for i in range(40)] if extra == "notes" else range(101, 141)
    messy = clean.assign(**{extra: added}).sample(frac=1, axis=1, random_state=seed)
    clean.to_csv(tmp_path / "clean.csv", index=False)
    messy.to_csv(tmp_path / "messy.csv", index=False, sep=";", decimal=",")
    with accounting() as account:
        found = read_examples(tmp_path / "messy.csv")
    np.testing.assert_array_equal(found.features, read_examples(tmp_path / "clean.csv").features)
    assert {name for _, name in account.roles} == set(messy)
    assert [extra in warning for warning in account.warnings] == [True] * (extra == "notes")


@pytest.mark.parametrize(
    ("header", "keys", "loss", "warning"),
    [
        ("class", {}, "logistic", ""),
        ("stars", {"target": "stars"}, "squared", "taken as amounts; set loss"),
        ("stars", {"target": "stars", "loss": "logistic"}, "logistic", ""),
        ("stars", {"loss": "squared"}, "squared", "the last column, 'stars'"),
    ],
)
def test_a_guess_about_the_labels_is_told(header, keys, loss, warning, tmp_path):
    flowers().rename(columns={"class": header}).to_csv(tmp_path / "rows.csv", index=False)
    with accounting() as account:
        assert read_model(tmp_path / "rows.csv", Fit(**keys)).model.loss == loss
    assert [warning in line for line in account.warnings] == [True] * bool(warning)


def test_stray_words_are_all_named_and_make_no_category(tmp_path):
    rows = flowers().astype(object)
    rows.loc[3, "size"], rows.loc[8, "class"] = "large", "tbd"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=r"row 5, column 'size'.*row 10, column 'class'"):
        read_examples(tmp_path / "rows.csv")


def test_a_numeric_header_is_a_feature_even_where_it_counts(tmp_path):
    (tmp_path / "rows.csv").write_text("500,510,class\n1,0.4,a\n2,0.7,b\n3,0.1,a\n4,0.9,b\n")
    assert read_examples(tmp_path / "rows.csv").names == ["500", "510"]


def test_only_the_indices_in_use_get_weights(tmp_path):
    rows = [f"{(-1) ** i} {i % 3 + 1}:{i / 10} 19000000:{(-1) ** i}\n" for i in range(12)]
    (file := tmp_path / "rows.libsvm").write_text("".join(rows))
    assert fit(file).examples.names == [1, 2, 3, 19_000_000]
    assert "Accuracy 100.00%" in apply_model(tmp_path, file, tmp_path / "out.csv")
