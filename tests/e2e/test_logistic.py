"""Logistic regression, through the server, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import leadline


def labelled(rows, inputs, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs)) + 0.5 * rng.normal(size=(rows, 1))
    scores = x @ rng.normal(size=(inputs, classes)) / np.sqrt(inputs)
    return x * np.geomspace(0.5, 5, inputs) + 1, np.argmax(
        scores + rng.gumbel(size=scores.shape), 1
    )


def exact(**options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)


def table(model, name, classes):
    return model.report.tables["coefficients"][name].reshape(1 if classes == 2 else classes, -1)


@pytest.mark.parametrize(
    ("rows", "inputs", "classes"), [(200, 4, 2), (200, 4, 3), (30_000, 6, 2), (30_000, 6, 4)]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_coefficients_and_probabilities_match(lab, rows, inputs, classes, intercept):
    x, y = labelled(rows, inputs, classes)
    w = np.random.default_rng(1).uniform(0.1, 3, rows)
    model = lab.fit("logistic", x, y, weights=w, penalty=4, intercept=intercept)
    scale = x.std(axis=0)
    peer = exact(C=0.25, fit_intercept=intercept).fit(x / scale, y, sample_weight=w)
    assert model.report.converged
    ours = table(model, "coefficient", classes)
    np.testing.assert_allclose(ours[:, intercept:], peer.coef_ / scale, atol=1e-5)
    predicted = model.predict(x[:100])
    chances = peer.predict_proba(x[:100] / scale)
    np.testing.assert_allclose(predicted["probabilities"], chances, atol=1e-5)
    np.testing.assert_array_equal(predicted["prediction"], chances.argmax(axis=1))


def test_many_coefficients_reach_the_same_optimum(lab):
    x, y = labelled(600, 40, 8)
    scaled = StandardScaler().fit_transform(x)
    model = lab.fit("logistic", x, y, tolerance=1e-9)
    assert model.report.converged
    chances = exact().fit(scaled, y).predict_proba(scaled)
    np.testing.assert_allclose(model.predict(x)["probabilities"], chances, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_standard_errors_come_from_the_information(lab, classes):
    x, y = labelled(500, 3, classes)
    model = lab.fit("logistic", x, y, penalty=0)
    design = np.column_stack([np.ones(500), x])
    chances = model.predict(x)["probabilities"][:, classes == 2 :]
    information = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
        for p, row in zip(chances, design, strict=True)
    )
    errors = np.sqrt(np.diag(np.linalg.pinv(information, 1e-10)))
    np.testing.assert_allclose(table(model, "std_error", classes).ravel(), errors, rtol=1e-6)
    tails = 2 * stats.norm.sf(np.abs(table(model, "coefficient", classes).ravel() / errors))
    np.testing.assert_allclose(table(model, "p_value", classes).ravel(), tails, atol=1e-6)


@pytest.mark.parametrize(
    "optimizer", leadline.algorithms.catalog()["logistic"].options["optimizer"].allowed.split(", ")
)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_optimizer_finds_the_optimum_by_default(lab, optimizer, classes):
    x, y = labelled(300, 4, classes)
    scaled = StandardScaler().fit_transform(x)
    model = lab.fit("logistic", x, y, optimizer=optimizer)
    assert model.report.converged, model.report.warnings
    chances = exact().fit(scaled, y).predict_proba(scaled)
    np.testing.assert_allclose(model.predict(x)["probabilities"], chances, atol=3e-3)


def test_a_sorted_table_with_a_rare_class_and_rare_categories(lab):
    x, y = labelled(20_000, 2, 2)
    y[:3] = 2
    kinds = np.random.default_rng(2).zipf(2, len(y)).clip(max=25).astype(str)
    frame = pd.DataFrame({"a": x[:, 0], "kind": "k" + kinds, "y": y}).sort_values(["y", "kind"])
    model = lab.fit("logistic", frame, target="y")
    assert model.report.converged
    dummies = pd.get_dummies(frame[["a", "kind"]], dtype=float)
    dummies["a"] /= dummies["a"].std(ddof=0)
    chances = exact().fit(dummies, frame["y"]).predict_proba(dummies)
    np.testing.assert_allclose(model.predict(frame)["probabilities"], chances, atol=1e-4)


def test_draws_follow_the_probabilities(lab):
    x, y = labelled(200, 2, 3)
    model = lab.fit("logistic", x, np.array(["low", "mid", "top"])[y])
    scores = np.column_stack([np.ones(3), x[:3]]) @ table(model, "coefficient", 3).T
    draws = model.sample(20_000, at=x[:3])["y"]
    shares = np.column_stack([(draws == name).mean(axis=0) for name in model.classes])
    np.testing.assert_allclose(shares, special.softmax(scores, axis=1), atol=0.015)
