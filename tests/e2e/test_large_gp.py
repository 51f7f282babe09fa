"""The Gaussian process past a few thousand rows."""

import numpy as np
import pytest

import leadline


def fine_ripple(x):
    """Far more detail than 50 inducing points can carry."""
    return np.sin(300 * x[:, 0]) + 3 * x[:, 0]


def cliffs(x):
    return np.floor(4 * x[:, 0]) * np.sign(x[:, 1] - 0.5)


@pytest.mark.parametrize(
    ("function", "inputs", "error"), [(fine_ripple, 1, 0.04), (cliffs, 2, 0.3)]
)
def test_intervals_cover_on_hard_functions(lab, function, inputs, error):
    rng = np.random.default_rng(0)
    x = rng.random((9000, inputs))
    y = function(x) + rng.normal(0, 0.1, len(x))
    ours = lab.fit("gp", x[:5000], y[:5000], inducing_points=50).predict(x[5000:])
    assert np.sqrt(np.mean((ours["prediction"] - function(x[5000:])) ** 2)) < error
    assert 0.935 < np.mean(np.abs(ours["prediction"] - y[5000:]) < 1.96 * ours["std"]) < 0.965


def test_an_input_whose_effect_is_too_fine_for_a_sample_is_found(lab):
    rng = np.random.default_rng(0)
    x = rng.random((31_000, 6))
    truth = np.sin(70 * x[:, 0] * x[:, 1]) + np.cos(100 * x[:, 1] ** 2)
    y = truth + rng.normal(0, 0.1, len(x))
    ours = lab.fit("gp", x[1000:], y[1000:], inducing_points=50).predict(x[:1000], "prediction")
    assert np.std(ours["prediction"] - truth[:1000]) < 0.15


def test_a_fast_cycle_on_a_slow_one_is_not_taken_for_noise(lab):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 2000, (41_000, 1))
    truth = np.sin(2 * np.pi * t[:, 0]) + np.sin(t[:, 0] / 50)
    y = truth + rng.normal(0, 0.1, len(t))
    ours = lab.fit("gp", t[1000:], y[1000:], inducing_points=50).predict(t[:1000], "prediction")
    assert np.std(ours["prediction"] - truth[:1000]) < 0.1


def test_the_approximation_takes_over_and_is_close_to_the_exact_answer(lab):
    rng = np.random.default_rng(0)
    x, at = rng.random((4001, 2)), rng.random((30, 2))
    y = np.column_stack([np.sin(5 * x[:, 0]), x[:, 1] ** 2]) + rng.normal(0, 0.1, (4001, 2))
    y[::7, 1] = np.nan
    options = {"kernel": "rbf(lengthscale=0.3, variance=1)", "noise_std": 0.1}
    with pytest.warns(leadline.LeadlineWarning, match="gaps"):
        model, exact = (lab.fit("gp", x, y, exact=flag, **options) for flag in (None, True))
    assert "inducing points" in model.report.summary
    assert "an exact" in exact.report.summary
    outputs = ["prediction", "std", "latent_std", "covariance"]
    ours, truth = model.predict(at, outputs), exact.predict(at, outputs)
    for output in outputs:
        np.testing.assert_allclose(ours[output], truth[output], atol=5e-4)
    draws = next(iter(model.sample(2000, at=at).values()))
    np.testing.assert_allclose(draws.std(axis=0), ours["latent_std"][:, 0], rtol=0.1)


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
@pytest.mark.parametrize("kernel", ["rbf()", "linear()", "matern52()"])
@pytest.mark.parametrize("slope", [0, 2])
def test_exact_readings_are_reproduced(lab, kernel, slope):
    x = np.linspace(0, 1, 700)[:, None]
    model = lab.fit("gp", x, 1 + slope * x[:, 0], kernel=kernel, noise_std=0, inducing_points=40)
    ours = model.predict(x[1:] - 1e-4)
    np.testing.assert_allclose(ours["prediction"], 1 + slope * (x[1:, 0] - 1e-4), atol=1e-4)
