"""Least squares, ridge and lasso, through the server, against NIST, scipy and scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import linear_model as sk
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import leadline
from linear_quality import CASES, held_out
from public_data import public

SHAPES = {"small": (40, 3), "tall": (3000, 20), "broad": (700, 200), "wide": (30, 90)}


def readings(rows, inputs, seed=0):
    """Correlated inputs of different sizes, of which the first three matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs)) + rng.normal(size=(rows, 1))
    y = 5 + x[:, :3] @ [2, -1, 0.5] + rng.normal(0, 0.5, rows)
    return x * np.geomspace(0.1, 30, inputs) + 3, y


def column(model, name="coefficient"):
    return model.report.tables["coefficients"][name]


def assert_close(ours, theirs, tolerance=1e-8):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("Norris", {}),
        ("Pontius", {"degree": 2}),
        ("NoInt1", {"intercept": False}),
        ("Longley", {}),
        ("Wampler1", {"degree": 5}),
        ("Filip", {"degree": 10}),
    ],
)
@pytest.mark.parametrize("expanded", [False, True])
def test_ols_gives_nists_certified_values(lab, problem, options, expanded):
    path = public("nist", f"{problem}.dat")
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", path.read_text(), re.M), float)
    rows = np.loadtxt(path, skiprows=60)
    x = rows[:, 1:]
    digits = 12
    if expanded and "degree" in options:
        # Powers that the user works out are rounded, and Filip's answer changes with that rounding.
        x, options = x ** np.arange(1, options["degree"] + 1), {}
        digits = 7 if problem == "Filip" else 9
    model = lab.fit("ols", x, rows[:, 0], **options)
    ours = np.column_stack([column(model), column(model, "std_error")])
    errors = np.abs(ours - certified) / np.where(certified == 0, 1, np.abs(certified))
    assert errors.max() < 10.0**-digits


@pytest.mark.parametrize("shape", ["small", "tall", "broad"])
@pytest.mark.parametrize("weighted", [False, True])
def test_ols_matches_the_textbook_formulas(lab, shape, weighted):
    x, y = readings(*SHAPES[shape])
    w = np.random.default_rng(1).uniform(0.1, 9, len(y)) if weighted else np.ones(len(y))
    model = lab.fit("ols", x, y, weights=w if weighted else None)

    peer = sk.LinearRegression().fit(x, y, sample_weight=w)
    assert_close(column(model), [peer.intercept_, *peer.coef_])
    assert_close(model.report.metrics["r_squared"], peer.score(x, y, sample_weight=w))
    design, w = np.column_stack([np.ones(len(y)), x]), w / w.mean()
    freedom = len(y) - design.shape[1]
    noise = w @ (y - peer.predict(x)) ** 2 / freedom
    covariance = noise * np.linalg.inv(design.T * w @ design)
    errors = np.sqrt(np.diag(covariance))
    assert_close(column(model, "std_error"), errors)
    assert_close(column(model, "p_value"), 2 * stats.t.sf(np.abs(column(model) / errors), freedom))

    ours = model.predict(x[:9], ["prediction", "std", "latent_std", "lower", "upper"])
    latent = np.einsum("ij,jk,ik->i", design[:9], covariance, design[:9])
    assert_close(ours["latent_std"], np.sqrt(latent))
    interval = stats.t.interval(0.95, freedom, peer.predict(x[:9]), np.sqrt(latent + noise))
    assert_close([ours["lower"], ours["upper"]], interval)


@pytest.mark.parametrize("rows", [12, 30_000])
def test_collinear_columns_share_their_effect(lab, rows):
    x, y = readings(rows, 3)
    model = lab.fit("ols", np.column_stack([x, 2 * x[:, 0] + 1e6]), y)
    alone = sk.LinearRegression().fit(x, y).coef_
    assert_close(column(model)[1:], [alone[0] / 2, *alone[1:], alone[0] / 4], 1e-6)
    assert any('"x0", "x3"' in warning for warning in model.report.warnings)


def test_more_columns_than_rows_give_the_shortest_exact_fit(lab):
    x, y = readings(*SHAPES["wide"])
    model = lab.fit("ols", x, y)
    scaler = StandardScaler().fit(x)
    assert_close(
        column(model)[1:] * scaler.scale_,
        np.linalg.pinv(scaler.transform(x), 1e-10) @ (y - y.mean()),
    )
    assert np.isnan(column(model, "std_error")).all()


@pytest.mark.parametrize("intercept", [True, False])
def test_polynomial_coefficients_are_in_the_users_units(lab, intercept):
    x, y = readings(200, 3)
    model = lab.fit("ols", pd.DataFrame(x, columns=list("abc")), y, degree=3, intercept=intercept)
    powers = PolynomialFeatures(3, include_bias=intercept).fit(x)
    terms = [term.replace(" ", "*") for term in powers.get_feature_names_out(list("abc"))]
    assert list(column(model, "term"))[intercept:] == terms[intercept:]
    expanded = powers.transform(x)
    lengths = np.linalg.norm(expanded, axis=0)
    assert_close(column(model), np.linalg.lstsq(expanded / lengths, y)[0] / lengths, 1e-6)


@pytest.mark.parametrize("algorithm", ["ols", "ridge", "lasso"])
def test_radial_bumps_follow_a_curve_and_can_be_rebuilt(lab, algorithm):
    t = np.linspace(0, 10, 300)
    y = np.sin(2 * t) + np.random.default_rng(0).normal(0, 0.05, 300)
    model = lab.fit(algorithm, {"t": t}, y, radial_centers=20)
    fitted = model.predict({"t": t})["prediction"]
    assert np.std(fitted - np.sin(2 * t)) < 0.03
    width = model.report.metrics["radial_width"] * t.std()
    bumps = np.exp(-0.5 * ((t[:, None] - model.report.tables["radial_centers"]["t"]) / width) ** 2)
    assert_close(np.column_stack([np.ones(300), t, bumps]) @ column(model), fitted, 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "peer"),
    [
        ("ridge", sk.Ridge(3, solver="svd")),
        ("lasso", sk.Lasso(0.05, tol=1e-12, max_iter=200_000, precompute=True)),
    ],
)
def test_a_given_penalty_matches_scikit_learn(lab, shape, intercept, algorithm, peer):
    x, y = readings(*SHAPES[shape])
    w = np.random.default_rng(1).uniform(0.1, 9, len(y))
    options = {"penalty": peer.alpha, "intercept": intercept, "weights": w}
    peer.set_params(fit_intercept=intercept)
    for scale in (1, x.std(axis=0)):
        model = lab.fit(algorithm, x, y, standardize=np.ndim(scale) == 1, **options)
        peer.fit(x / scale, y, sample_weight=w)
        assert model.report.converged
        assert_close(column(model)[intercept:], peer.coef_ / scale, 1e-6)
        assert_close(model.predict(x)["prediction"], peer.predict(x / scale), 1e-6)


@pytest.mark.parametrize("shape", ["small", "broad", "wide"])
def test_ridge_chooses_its_penalty_by_leaving_one_out(lab, shape):
    x, y = readings(*SHAPES[shape])
    model = lab.fit("ridge", x, y)
    curve = model.report.tables["penalties"]
    peer = sk.RidgeCV(curve["penalty"], store_cv_results=True)
    peer.fit(StandardScaler().fit_transform(x), y)
    assert_close(curve["cv_rmse"], np.sqrt(peer.cv_results_.mean(axis=0)), 1e-6)
    assert model.report.metrics["penalty"] == peer.alpha_


@pytest.mark.parametrize("shape", ["small", "wide"])
def test_ridges_errors_and_draws_are_those_of_its_posterior(lab, shape):
    x, y = readings(*SHAPES[shape])
    at, _ = readings(4, x.shape[1], seed=1)
    model = lab.fit("ridge", x, y, penalty=7, standardize=False)
    noise = model.report.metrics["noise_std"] ** 2
    design = np.column_stack([np.ones(len(y)), x])
    covariance = noise * np.linalg.inv(design.T @ design + np.diag([0] + [7] * x.shape[1]))
    assert_close(column(model, "std_error"), np.sqrt(np.diag(covariance)), 1e-6)
    new = np.column_stack([np.ones(4), at])
    joint = new @ covariance @ new.T + noise * np.eye(4)
    ours = model.predict(at)
    assert_close(ours["std"], np.sqrt(np.diag(joint)), 1e-6)

    draws = model.sample(20_000, at=at)["y"]
    freedom = max(model.report.metrics["degrees_of_freedom"], 1)
    contrast = np.array([1, -1, 2, 0.5])
    scores = (draws - ours["prediction"]) @ contrast / np.sqrt(contrast @ joint @ contrast)
    assert stats.kstest(scores, stats.t(freedom).cdf).pvalue > 0.001


@pytest.mark.parametrize("shape", ["tall", "broad", "wide"])
@pytest.mark.parametrize(("algorithm", "peer"), [("ridge", sk.RidgeCV()), ("lasso", sk.LassoCV())])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_chosen_penalties_predict_as_well_as_scikit_learns(lab, shape, algorithm, peer):
    x, y = readings(*SHAPES[shape])
    at, truth = readings(2000, x.shape[1], seed=1)
    scaler = StandardScaler().fit(x)
    theirs = peer.fit(scaler.transform(x), y).predict(scaler.transform(at))
    ours = lab.fit(algorithm, x, y).predict(at)["prediction"]
    # Thirty rows leave the choice to chance.
    slack = 1.2 if shape == "wide" else 1.02
    assert np.std(ours - truth) < slack * np.std(theirs - truth)


def test_intervals_cover_new_readings_of_concrete(lab):
    table = pd.read_csv(public("tables", "concrete.csv")).sample(frac=1, random_state=0)
    model = lab.fit("ridge", table[:700], target="strength", degree=2)
    ours, truth = model.predict(table[700:], ["lower", "upper"]), table["strength"][700:]
    assert 0.92 < np.mean((ours["lower"] < truth) & (truth < ours["upper"])) < 0.98


@pytest.mark.parametrize(("table", "algorithm"), CASES)
def test_defaults_match_scikit_learns_on_public_tables(lab, tmp_path, table, algorithm):
    ours, theirs = held_out(lab, public("tables", f"{table}.csv"), algorithm, tmp_path)
    assert ours > theirs - 0.002 if algorithm == "logistic" else ours < 1.005 * theirs


def test_a_negative_penalty_is_refused(lab):
    with pytest.raises(leadline.InvalidArgument, match="option penalty: -1 is not allowed"):
        lab.fit("ridge", *readings(5, 3), penalty=-1)
