"""Least squares, ridge, lasso and logistic regression, against scikit-learn."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import linear_model as sk

import leadline
from linear_quality import CASES, held_out
from speed.fits import Uploaded, digits, fits_table
from speed.method import Bench, row, table

HELD_OUT = 1000
REGRESSIONS = [
    ("OLS", "ols", {}, sk.LinearRegression()),
    ("Ridge, given penalty", "ridge", {"penalty": 1}, sk.Ridge(1)),
    ("Ridge, chosen penalty", "ridge", {}, sk.RidgeCV()),
    ("Lasso, chosen penalty", "lasso", {}, sk.LassoCV()),
]
CLASSIFICATIONS = [("Logistic", "logistic", {"task": "classification"}, sk.LogisticRegression())]


def compare(bench: Bench, name: str, x: np.ndarray, y: np.ndarray, fits: Any, **more: Any) -> None:
    at, truth = x[:HELD_OUT], y[:HELD_OUT]
    x, y = np.ascontiguousarray(x[HELD_OUT:]), y[HELD_OUT:]
    data = Uploaded(bench, f"{name}, {len(x):,} x {x.shape[1]}", np.column_stack([x, y]))

    def quality(ours: leadline.Model, theirs: Any) -> tuple[float, float]:
        both = np.array([ours.predict(at)["prediction"], theirs.predict(at)])
        if ours.classes:
            return tuple(np.mean(both == truth, axis=1))
        return tuple(np.sqrt(np.mean((both - truth) ** 2, axis=1)))

    for work, algorithm, options, peer in fits:
        keywords = {"target": f"x{x.shape[1]}", **options, **more}
        rounds = 3 if "chosen" in work else 5
        data.compare(work, algorithm, keywords, partial(peer.fit, x, y), quality, rounds)


def run(bench: Bench) -> None:
    fits_table("Linear models", "Quality is the error, or the accuracy, on held-out rows.")
    rng = np.random.default_rng(0)
    for rows, width in [(100, 4)] if bench.smoke else [(1000, 10), (200_000, 50), (5000, 500)]:
        # Columns of deviation 1 that share a factor, so that the peer needs no scaling.
        x = 0.8 * rng.normal(size=(rows + HELD_OUT, width))
        x += 0.6 * rng.normal(size=(len(x), 1))
        score = x @ (rng.normal(size=width) * (np.arange(width) % 2)) / np.sqrt(width)
        compare(bench, "Correlated", x, score + rng.normal(0, 0.3, len(x)), REGRESSIONS)
        compare(
            bench, "Correlated", x, 1.0 * (4 * score > rng.logistic(size=len(x))), CLASSIFICATIONS
        )
    if bench.smoke or (images := digits()) is None:
        return
    compare(bench, "MNIST", images[:, :-1] / 255, images[:, -1], CLASSIFICATIONS, standardize=False)

    note = "Five folds with default options: the error, or for `logistic` the accuracy."
    table("Linear models on public tables", note, "Table", "Algorithm", "Leadline", "scikit-learn")
    for name, algorithm in CASES:
        path = Path(os.environ["LEADLINE_DATA"], "tables", f"{name}.csv")
        scores = held_out(bench.lab, path, algorithm, bench.folder)
        row(name, algorithm, *(f"{score:.5g}" for score in scores))
