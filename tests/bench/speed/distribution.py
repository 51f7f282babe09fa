"""Maximum likelihood, against SciPy. Both sides give the estimate and its log-likelihood."""

from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, stats

import leadline
from speed.fits import Uploaded, fits_table
from speed.method import Bench

# SciPy's family, the shapes to draw from, and what its fit must hold fixed.
FAMILIES: dict[str, tuple[Any, list[float], dict[str, float]]] = {
    "normal": (stats.norm, [], {}),
    "lognormal": (stats.lognorm, [0.5], {"floc": 0}),
    "gamma": (stats.gamma, [2.5], {"floc": 0}),
    "weibull": (stats.weibull_min, [1.7], {"floc": 0}),
    "beta": (stats.beta, [2, 5], {"floc": 0, "fscale": 1}),
}
GUMBEL = {"log_likelihood": "-log(s) - (x0 - m) / s - exp(-(x0 - m) / s)", "start": "m=0, s=1"}


def fit_named(family: Any, x: np.ndarray, fixed: dict[str, float]) -> float:
    return float(-family.nnlf(family.fit(x, **fixed), x))


def fit_gumbel(x: np.ndarray) -> float:
    def loss(p: np.ndarray) -> float:
        z = (x - p[0]) / p[1]
        return float(np.log(p[1]) + np.mean(z + np.exp(-z)))

    return float(-len(x) * optimize.minimize(loss, [0, 1], bounds=[(None, None), (1e-9, None)]).fun)


def fit_joint(x: np.ndarray) -> float:
    return float(stats.multivariate_normal(*stats.multivariate_normal.fit(x)).logpdf(x).sum())


def likelihoods(ours: leadline.Model, theirs: float) -> tuple[float, float]:
    return ours.report.metrics["log_likelihood"], theirs


def run(bench: Bench) -> None:
    fits_table(
        "Distributions", "Quality is the log-likelihood. Only Leadline gives standard errors."
    )
    rng = np.random.default_rng(0)

    def compare(work: str, x: np.ndarray, options: dict[str, Any], peer: Any) -> None:
        rows = x.reshape(len(x), -1)
        data = Uploaded(bench, f"{len(x):,} x {rows.shape[1]}", rows)
        data.compare(work, "distribution", options, partial(peer, x=x), likelihoods, rounds=3)

    for rows in [100] if bench.smoke else [1000, 1_000_000]:
        for name, (family, shapes, fixed) in FAMILIES.items():
            x = family(*shapes).rvs(rows, random_state=rng)
            compare(name, x, {"family": name}, partial(fit_named, family, fixed=fixed))
        compare("Gumbel, as a formula", rng.gumbel(3, 2, rows), GUMBEL, fit_gumbel)
        x = rng.normal(size=(min(rows, 200_000), 20)) @ rng.normal(size=(20, 20))
        compare("multivariate normal", x, {}, fit_joint)
