"""Distributions, through the server, against SciPy and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import leadline

# Each family in Leadline's parameters, and values to draw from.
FAMILIES = {
    "normal": (stats.norm, [3, 0.5]),
    "lognormal": (lambda mean, std: stats.lognorm(std, scale=np.exp(mean)), [-1, 0.7]),
    "exponential": (lambda rate: stats.expon(scale=1 / rate), [40]),
    "gamma": (lambda shape, scale: stats.gamma(shape, scale=scale), [0.6, 30]),
    "weibull": (lambda shape, scale: stats.weibull_min(shape, scale=scale), [2.5, 700]),
    "beta": (stats.beta, [0.8, 5]),
    "poisson": (stats.poisson, [6.5]),
}


def drawn(family, rows):
    make, truth = FAMILIES[family]
    return make(*truth).rvs(rows, random_state=np.random.default_rng(0)).astype(float)


def log_densities(family, parameters, x):
    frozen = FAMILIES[family][0](*parameters)
    return frozen.logpmf(x) if family == "poisson" else frozen.logpdf(x)


def found(model):
    table = model.report.tables["parameters"]
    return table["estimate"], table["std_error"]


def peak(log_posterior, start):
    """Its maximum by Nelder and Mead's method, and the errors that its curvature gives."""
    options = {"xatol": 1e-10, "fatol": 1e-9, "maxiter": 5000}
    best = optimize.minimize(
        lambda p: -log_posterior(p), start, method="Nelder-Mead", options=options
    ).x
    sizes = 1e-4 * np.abs(best)
    f, steps = log_posterior, np.diag(sizes)
    bends = [
        [f(best + a + b) - f(best + a - b) - f(best - a + b) + f(best - a - b) for a in steps]
        for b in steps
    ]
    return best, 2 * sizes * np.sqrt(np.diag(np.linalg.inv(-np.array(bends))))


def assert_at_peak(model, log_posterior, start):
    best, errors = peak(log_posterior, start)
    assert model.report.converged
    assert_allclose(found(model)[0], best, rtol=1e-6)
    assert_allclose(found(model)[1], errors, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [12, 5000])
def test_each_family_maximises_scipys_likelihood(lab, family, rows):
    x = drawn(family, rows)
    w = np.random.default_rng(1).uniform(0.2, 3, rows)
    model = lab.fit("distribution", {"x": [np.nan, *x]}, weights=[9, *w], family=family)
    assert_at_peak(model, lambda p: w @ log_densities(family, p, x), FAMILIES[family][1])
    estimate = found(model)[0]
    logs = log_densities(family, estimate, x)
    ours = model.predict({"x": x}, ["density", "log_density", "cumulative"])
    assert_allclose(ours["log_density"], logs, atol=1e-10)
    assert_allclose(ours["density"], np.exp(logs), rtol=1e-10)
    assert_allclose(ours["cumulative"], FAMILIES[family][0](*estimate).cdf(x), atol=1e-12)
    assert_allclose(model.report.metrics["aic"], 2 * len(estimate) - 2 * w @ logs)


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_follow_the_fit(lab, family):
    model = lab.fit("distribution", {"x": drawn(family, 100)}, family=family)
    theirs = FAMILIES[family][0](*found(model)[0]).rvs(20_000, random_state=0)
    assert stats.ks_2samp(model.sample(20_000)["x"], theirs).pvalue > 0.001


@pytest.mark.parametrize("family", ["normal", "lognormal", "gamma", "weibull", "exponential"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_change_only_the_scale(lab, family, unit):
    x = drawn("weibull", 50)
    plain, scaled = (lab.fit("distribution", {"x": u * x}, family=family) for u in (1, unit))
    assert scaled.report.converged
    expected = plain.predict({"x": x})["log_density"] - np.log(unit)
    assert_allclose(scaled.predict({"x": unit * x})["log_density"], expected, atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"prior": "0 * mean"}])
def test_a_shift_changes_only_the_mean(lab, options):
    model = lab.fit("distribution", {"t": 1.7e9 + np.array([0, 1, 2, 3])}, **options)
    assert_allclose(found(model)[0] - [1.7e9, 0], [1.5, np.sqrt(1.25)], atol=1e-9)
    assert_allclose(found(model)[1], np.sqrt([1.25 / 4, 1.25 / 8]), rtol=1e-3)


def test_a_constant_column_has_a_finite_density_and_a_warning(lab):
    model = lab.fit("distribution", {"x": np.full(1000, 14.62)})
    assert "no two different values" in model.report.warnings[0]
    assert_allclose(model.sample(10)["x"], 14.62, rtol=1e-8)
    assert model.predict({"x": [14.62, 15]})["density"].astype(bool).tolist() == [True, False]


def correlated(rows):
    mixing = [[1, 0.5, 0], [0, 2, -30], [0, 0, 20]]
    return np.random.default_rng(0).normal(size=(rows, 3)) @ mixing + [5, -3, 100]


def covariance_of(model):
    matrix = np.zeros((3, 3))
    matrix[np.triu_indices(3)] = model.report.tables["covariances"]["covariance"]
    return matrix + np.triu(matrix, 1).T


def test_a_multivariate_normal_matches_scipy_and_integrates_out_gaps(lab):
    x = correlated(3000)
    model = lab.fit("distribution", x)
    mean, covariance = stats.multivariate_normal.fit(x)
    assert_allclose(found(model)[0][::2], mean)
    assert_allclose(covariance_of(model), covariance)
    whole = stats.multivariate_normal(mean, covariance).logpdf(x)
    assert_allclose(model.predict(x)["log_density"], whole)
    ends = stats.multivariate_normal(mean[::2], covariance[::2, ::2]).logpdf(x[:, ::2])
    assert_allclose(model.predict(x * [1, np.nan, 1])["log_density"], ends)
    draws = pd.DataFrame(model.sample(40_000))
    assert_allclose(draws.corr(), np.corrcoef(x.T), atol=0.02)
    assert_allclose(draws.std(), x.std(axis=0), rtol=0.02)


def test_one_very_heavy_row_leaves_the_others_their_share_of_the_covariance(lab):
    x, w = correlated(20), np.array([1e15] + [1] * 19)
    model = lab.fit("distribution", x, weights=w)
    assert_allclose(covariance_of(model), np.cov(x.T, aweights=w, ddof=0), rtol=1e-6)


def test_gaps_that_depend_on_other_columns_do_not_bias_the_normal(lab):
    # With gaps in one column only, the likelihood factors into a normal and a regression.
    x = correlated(400)
    seen = x[:, 1] < -2
    model = lab.fit("distribution", np.where(seen[:, None], x, x * [1, 1, np.nan]))
    slopes = np.linalg.lstsq(np.column_stack([np.ones(400), x[:, :2]])[seen], x[seen, 2])[0]
    assert_allclose(found(model)[0][4], slopes @ [1, *x[:, :2].mean(axis=0)], rtol=1e-6)
    expected = np.cov(x[:, :2].T, ddof=0) @ slopes[1:]
    assert_allclose(covariance_of(model)[2, :2], expected, rtol=1e-5, atol=1e-5)


def test_categories_are_counted_with_their_imagined_rows(lab):
    model = lab.fit("distribution", {"kind": ["b", "a", "b", "b", None]}, prior_count=1)
    assert model.report.tables["parameters"]["parameter"].tolist() == ["a", "b"]
    assert_allclose(found(model), [[2 / 6, 4 / 6], [np.sqrt(2 / 9 / 6)] * 2])
    ours = model.predict({"kind": ["a", "b", "new", None]})["density"]
    assert_allclose(ours, [2 / 6, 4 / 6, 0, 1])
    die = lab.fit("distribution", {"x": [6, 1, 6, 6]}, family="categorical")
    assert_allclose(np.mean(die.sample(20_000)["x"]), 19 / 4, atol=0.05)


def test_conjugate_priors_give_their_known_modes(lab):
    normal = lab.fit("distribution", {"x": [4, 6]}, prior_count=2, prior_mean=1, prior_std=2)
    assert_allclose(found(normal)[0], np.array([3, np.std([4, 6, -1, 3])]))
    # A gamma prior of shape 3 and rate 2, with no events in four trials.
    counts = lab.fit("distribution", {"x": [0] * 4}, family="poisson", prior="2*log(rate) - 2*rate")
    assert_allclose(found(counts), [[2 / 6], [np.sqrt(2) / 6]], rtol=1e-6)


def test_a_prior_formula_pulls_the_estimate(lab):
    x = drawn("weibull", 8)
    model = lab.fit("distribution", {"x": x}, family="weibull", prior="-(shape - 1)^2 / 0.5")
    assert_at_peak(
        model, lambda p: log_densities("weibull", p, x).sum() - (p[0] - 1) ** 2 / 0.5, [2, 700]
    )


@pytest.mark.parametrize("rows", [300, 17_000])
def test_a_likelihood_formula_fits_censored_lifetimes(lab, rows):
    life = drawn("weibull", rows)
    hours, failed = np.minimum(life, 800), life < 800
    model = lab.fit(
        "distribution",
        {"hours": hours, "end": np.where(failed, "failed", "stopped"), "unused": life},
        log_likelihood="(end == 'failed') * log(k / s * (hours / s)^(k - 1)) - (hours / s)^k",
        start="k=1, s=100",
    )

    def log_likelihood(p):
        frozen = stats.weibull_min(p[0], scale=p[1])
        return np.where(failed, frozen.logpdf(hours), frozen.logsf(hours)).sum()

    assert_at_peak(model, log_likelihood, [2, 700])


def test_a_formula_of_whole_numbers_is_fitted_and_drawn_from(lab):
    x = stats.nbinom(3, 0.3).rvs(500, random_state=0)
    model = lab.fit(
        "distribution",
        {"x": x},
        log_likelihood="lgamma(x + r) - lgamma(r) - lgamma(x + 1) + r * log(p) + x * log(1 - p)",
        start="r=1, p=0.5",
        prior="log(p) + log(1 - p)",
        **{"whole_numbers": True, "low": 0, "high": 200},
    )
    assert_at_peak(
        model, lambda p: stats.nbinom(*p).logpmf(x).sum() + np.log(p[1] * (1 - p[1])), [3, 0.3]
    )
    theirs = stats.nbinom(*found(model)[0])
    assert_allclose(model.predict({"x": [0, 7, 0.5]})["density"], theirs.pmf([0, 7, 0.5]))
    draws = model.sample(20_000)["x"]
    assert stats.ks_2samp(draws, theirs.rvs(20_000, random_state=0)).pvalue > 0.001


def test_a_continuous_formula_is_drawn_from_within_its_range(lab):
    formula = {"log_likelihood": "-(x - m)^2 / 2", "start": "m=-1"}
    draws = lab.fit("distribution", {"x": [1, 3]}, low=-6, high=10, **formula).sample(20_000)["x"]
    assert stats.kstest(draws - 2, special.ndtr).pvalue > 0.001


@pytest.mark.parametrize("formula", ["-(x - a - b)^2", "a * x + b"])
def test_a_likelihood_with_no_peak_says_so(lab, formula):
    model = lab.fit("distribution", {"x": [1, 2]}, log_likelihood=formula, start="a=1, b=1")
    assert not model.report.converged
    assert np.isnan(found(model)[1]).all()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 0], {"family": "gamma"}, '"x" holds 0, but family gamma gives only numbers above 0'),
        ([0.5, 1], {"family": "beta"}, "holds 1"),
        ([1.5], {"family": "poisson"}, "whole numbers"),
        ([2, 2], {"family": "weibull"}, "too few different values"),
        ([np.nan], {"family": "exponential"}, "too few different values"),
        ([1, 2], {"family": "gamma", "prior_count": 1}, "option prior_count"),
        ([1, 2], {"prior": "-maen^2"}, 'option prior: .*did you mean "mean"'),
        ([1, 2], {"log_likelihood": "-(x - m)^2"}, "name its parameters in option start"),
        ([1, 2], {"log_likelihood": "-(x - m)^2", "start": "m=1, m=2"}, "once each"),
        ([1, 2], {"log_likelihood": "-m^2", "start": "m=1"}, "must name a column"),
        ([1, 2], {"log_likelihood": "x * log(m)", "start": "m=-1"}, "where the search starts"),
    ],
)
def test_mistakes_are_explained(lab, x, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("distribution", {"x": x}, **options)


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
@pytest.mark.parametrize("mean", [1e1, 1e2, 1e3, 1e4, 1e5, 1e6])
def test_a_narrow_gammas_standard_error_is_right_or_absent(lab, mean):
    x = np.random.default_rng(0).normal(mean, 1, 300)
    report = lab.fit("distribution", {"x": x}, family="gamma").report
    shape, error = (report.tables["parameters"][name][0] for name in ("estimate", "std_error"))
    if report.converged or mean <= 100:
        assert error == pytest.approx(shape * np.sqrt(2 / 300), rel=0.05)
    else:
        assert np.isnan(error)
