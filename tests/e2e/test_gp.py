"""The Gaussian process, through the server, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import leadline
from public_data import public

SCALES = [0.7, 2, 30]
# Each formula, scikit-learn's spelling of it, and how many inputs to use.
KERNELS = [
    (f"rbf(lengthscale={SCALES}, variance=2)", 2 * sk.RBF(SCALES), 3),
    (f"matern12(lengthscale={SCALES}, variance=2)", 2 * sk.Matern(SCALES, nu=0.5), 3),
    (f"matern32(lengthscale={SCALES}, variance=2)", 2 * sk.Matern(SCALES, nu=1.5), 3),
    (f"matern52(lengthscale={SCALES}, variance=2)", 2 * sk.Matern(SCALES, nu=2.5), 3),
    ("rational_quadratic(lengthscale=3, alpha=0.6, variance=1)", sk.RationalQuadratic(3, 0.6), 3),
    ("linear(lengthscale=1, center=0, offset=4, variance=0.1)", 0.1 * sk.DotProduct(2), 3),
    (
        "polynomial(degree=3, lengthscale=1, center=0, offset=1, variance=0.01)",
        0.01 * sk.DotProduct(1) ** 3,
        2,
    ),
    (
        "3 * rbf(lengthscale=2) + periodic(period=1.3, lengthscale=0.8, variance=0.5)"
        " * linear(lengthscale=1, center=0, offset=1)",
        3 * sk.RBF(2) + 0.5 * sk.ExpSineSquared(0.8, 1.3) * sk.DotProduct(1),
        1,
    ),
]


def readings(rows, inputs, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal([1, -2, 5], [1, 2, 10], (rows, 3))[:, :inputs]
    return x, 2 + np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=rows)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("formula", "kernel", "inputs"), KERNELS)
def test_fixed_hyperparameters_match(lab, formula, kernel, inputs):
    x, y = readings(350, inputs, seed=0)
    at, _ = readings(70, inputs, seed=1)
    model = lab.fit("gp", x, y, kernel=formula, noise_std=0.3, mean="zero")
    peer = GaussianProcessRegressor(kernel, alpha=0.09, optimizer=None).fit(x, y)

    ours = model.predict(at, ["prediction", "std", "latent_std", "covariance"])
    mean, covariance = peer.predict(at, return_cov=True)
    assert_close(ours["prediction"], mean)
    assert_close(ours["covariance"], covariance)
    assert_close(ours["latent_std"], np.sqrt(np.diag(covariance)))
    assert_close(ours["std"], np.sqrt(np.diag(covariance) + 0.09))
    assert_close(model.report.metrics["log_marginal_likelihood"], peer.log_marginal_likelihood())


def test_known_noise_categories_and_several_targets_match(lab):
    x, y = readings(60, 1, seed=0)
    kind = np.resize(["a", "b", "c"], 60)
    error = np.linspace(0.05, 0.5, 60)
    frame = pd.DataFrame({"x": x[:, 0], "kind": kind, "error": error, "y": y, "z": y**2})
    kernel = "rbf(lengthscale=[0.7, 2], variance=1)"
    options = {"kernel": kernel, "noise_column": "error", "noise_std": 0, "mean": "zero"}
    model = lab.fit("gp", frame, target=["y", "z"], **options)

    # Two categories are 1 apart, as their indicator columns are once divided by the root of 2.
    encoded = np.column_stack([x, pd.get_dummies(kind).to_numpy(float) / np.sqrt(2)])
    peer = GaussianProcessRegressor(sk.RBF([0.7, 2, 2, 2]), alpha=error**2, optimizer=None)
    mean, std = peer.fit(encoded, frame[["y", "z"]]).predict(encoded, return_std=True)
    ours = model.predict(frame, ["prediction", "latent_std"])
    assert_close(ours["prediction"], mean)
    assert_close(ours["latent_std"], std)


def test_the_reported_kernel_reproduces_the_model(lab):
    x, y = readings(40, 3, seed=0)
    fitted = lab.fit("gp", x, y, kernel="rbf() + linear()")
    kernel, noise = fitted.report.details["kernel"], fitted.report.metrics["noise_std"]
    fixed = lab.fit("gp", x, y, kernel=kernel, noise_std=noise)
    assert_close(fixed.predict(x + 1)["prediction"], fitted.predict(x + 1)["prediction"])


def test_copied_rows_count_once_but_true_replicates_all_count(lab):
    x, y = readings(60, 2, seed=0)
    outputs = ["prediction", "std", "latent_std"]
    clean = lab.fit("gp", x, y).predict(x + 0.5, outputs)
    with pytest.warns(leadline.LeadlineWarning, match="60 of 120 rows"):
        copied = lab.fit("gp", np.tile(x, (2, 1)), np.tile(y, 2)).predict(x + 0.5, outputs)
    for output in outputs:
        np.testing.assert_allclose(copied[output], clean[output], atol=1e-4)

    counts = lab.fit(
        "gp", {"x": [0] * 10 + [1] * 10, "y": [1] * 9 + [2] + [5] * 9 + [6]}, target="y"
    )
    np.testing.assert_allclose(counts.predict({"x": [0, 1]})["prediction"], [1.1, 5.1], atol=0.03)


def friedman():
    return np.column_stack(make_friedman1(1000, 6, noise=1, random_state=0)), 200


def shuffled(name, separator=","):
    frame = pd.read_csv(public("tables", name), sep=separator)
    return frame.sample(frac=1, random_state=0).to_numpy(float)


def concrete():
    return shuffled("concrete.csv"), 824


def test_intervals_cover_on_a_table_with_many_copied_rows(lab):
    rows = shuffled("winequality-red.csv", ";")
    x, y = rows[:, :-1], rows[:, -1]
    with pytest.warns(leadline.LeadlineWarning, match="copies"):
        model = lab.fit("gp", x[:1200], y[:1200])
    assert 0.4 < model.report.metrics["noise_std"] < 0.7
    ours = model.predict(x[1200:])
    assert 0.90 <= np.mean(np.abs(y[1200:] - ours["prediction"]) < 1.96 * ours["std"]) <= 0.98


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("dataset", [friedman, concrete])
def test_defaults_are_as_accurate_and_their_intervals_cover(lab, dataset):
    rows, count = dataset()
    x, y = rows[:, :-1], rows[:, -1]
    ours = lab.fit("gp", x[:count], y[:count]).predict(x[count:])

    scaled = (x - x[:count].mean(axis=0)) / x[:count].std(axis=0)
    kernel = sk.ConstantKernel() * sk.Matern(np.ones(x.shape[1]), nu=2.5) + sk.WhiteKernel(0.1)
    peer = GaussianProcessRegressor(kernel, normalize_y=True).fit(scaled[:count], y[:count])
    error = y[count:] - ours["prediction"]
    peer_error = y[count:] - peer.predict(scaled[count:])
    assert np.linalg.norm(error) <= 1.02 * np.linalg.norm(peer_error)
    assert 0.90 <= np.mean(np.abs(error) < 1.96 * ours["std"]) <= 0.98
