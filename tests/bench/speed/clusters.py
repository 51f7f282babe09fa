"""k-means and Gaussian mixtures, against scikit-learn."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

import leadline
from speed.fits import Uploaded, digits, fits_table
from speed.method import Bench


def upload(bench: Bench, name: str, x: np.ndarray) -> Uploaded:
    return Uploaded(bench, f"{name}, {len(x):,} x {x.shape[1]}", x)


def blobs(bench: Bench, rows: int, width: int, count: int) -> Uploaded:
    x, _ = make_blobs(rows, width, centers=count, cluster_std=6, random_state=0)
    return upload(bench, "Blobs", x)


def noise(bench: Bench, rows: int, width: int) -> Uploaded:
    """With no clusters to settle into, both sides make every pass that they are allowed."""
    return upload(bench, "Noise", np.random.default_rng(0).uniform(size=(rows, width)))


def kmeans(data: Uploaded, count: int, passes: int = 0) -> None:
    def quality(ours: leadline.Model, theirs: Any) -> tuple[float, float]:
        assert not passes or len(ours.report.loss_curve) == theirs.n_iter_ == passes
        return ours.report.metrics["inertia"], theirs.inertia_

    options: dict[str, Any] = {"clusters": count}
    peer = KMeans(count, random_state=0)
    if passes:
        options |= {"restarts": 0, "max_iterations": passes, "tolerance": 0}
        peer.set_params(max_iter=passes, tol=0)
    work = f"{count} clusters, " + (f"{passes} passes" if passes else "defaults")
    data.compare(work, "kmeans", options, partial(peer.fit, data.rows), quality, rounds=3)


def gmm(data: Uploaded, count: int, covariance: str, passes: int = 0) -> None:
    def quality(ours: leadline.Model, theirs: Any) -> tuple[float, float]:
        assert not passes or len(ours.report.loss_curve) == theirs.n_iter_ == passes
        return ours.report.metrics["log_likelihood"], theirs.score(data.rows)

    options: dict[str, Any] = {"components": count, "covariance": covariance}
    peer = GaussianMixture(count, covariance_type=covariance[:4], random_state=0)
    if passes:
        options |= {"restarts": 0, "max_iterations": passes, "tolerance": 0}
        peer.set_params(max_iter=passes, tol=0)
    work = f"{count} components, {covariance}, " + (f"{passes} passes" if passes else "defaults")
    data.compare(work, "gmm", options, partial(peer.fit, data.rows), quality, rounds=3)


def run(bench: Bench) -> None:
    note = "Quality is the inertia. By default Leadline makes five starts, and the peer one."
    fits_table("k-means", note)
    small = blobs(bench, 1000, 8, 5)
    kmeans(small, 5)
    if not bench.smoke:
        kmeans(noise(bench, 200_000, 50), 20, passes=50)
        kmeans(blobs(bench, 200_000, 50, 20), 20)
        kmeans(blobs(bench, 200_000, 3, 50), 50)
        if (images := digits()) is not None:
            kmeans(upload(bench, "MNIST", np.ascontiguousarray(images[:, :-1])), 10)

    note = "Quality is the mean log-likelihood. By default Leadline has three starts to one."
    fits_table("Gaussian mixtures", note)
    gmm(small, 5, "full")
    if not bench.smoke:
        unclustered = noise(bench, 50_000, 20)
        gmm(unclustered, 8, "full", passes=20)
        gmm(unclustered, 8, "diagonal", passes=20)
        gmm(blobs(bench, 50_000, 20, 8), 8, "full")
