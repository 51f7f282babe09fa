"""Principal components, against scikit-learn with its own choice of solver."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

import leadline
from speed.fits import Uploaded, digits, fits_table
from speed.method import Bench


def datasets(smoke: bool) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for rows, width in (
        [(100, 12)] if smoke else [(1000, 12), (200_000, 50), (300, 5000), (3000, 2500)]
    ):
        signal = rng.normal(size=(rows, 30)) / np.arange(1, 31) @ rng.normal(size=(30, width))
        yield "Falling spectrum", signal + rng.normal(0, 0.1, (rows, width))
    if not smoke and (images := digits()) is not None:
        yield "MNIST", np.ascontiguousarray(images[:, :-1])


def explained(ours: leadline.Model, theirs: Any) -> tuple[float, float]:
    return ours.report.metrics["explained"], theirs.explained_variance_ratio_.sum()


def run(bench: Bench) -> None:
    fits_table("Principal components", "Quality is the share of the variance that is explained.")
    for name, x in datasets(bench.smoke):
        data = Uploaded(bench, f"{name}, {len(x):,} x {x.shape[1]:,}", x)
        data.compare("10 components", "pca", {"components": 10}, partial(PCA(10).fit, x), explained)
