"""A Matern 5/2 GP with a lengthscale for each input, against scikit-learn and GPyTorch."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gpytorch
import numpy as np
import pandas as pd
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from speed.method import Bench, against, duration, row, table, take_turns

# Inputs, with the target as the last column.
Rows = np.ndarray


def datasets(smoke: bool) -> Iterator[tuple[str, Rows, Rows]]:
    """A name, the rows to fit and the rows held out."""
    for rows in [60] if smoke else [250, 1000]:
        both = np.column_stack(make_friedman1(rows + 1000, 8, noise=1, random_state=0))
        yield "Friedman 1", both[:rows], both[rows:]
    if "LEADLINE_DATA" in os.environ and not smoke:
        concrete = pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / "tables" / "concrete.csv")
        both = concrete.sample(frac=1, random_state=0).to_numpy(float)
        yield "concrete", both[:824], both[824:]


def fit_sklearn(x: Rows, y: Rows) -> Any:
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)
    return lambda at: model.predict(at, return_std=True)


def fit_gpytorch(x: Rows, y: Rows) -> Any:
    """By exact L-BFGS, through BoTorch's driver."""
    model = SingleTaskGP(
        torch.tensor(x),
        torch.tensor(y)[:, None],
        likelihood=gpytorch.likelihoods.GaussianLikelihood(),
        covar_module=gpytorch.kernels.ScaleKernel(
            gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1])
        ),
    )
    fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))

    def predict(at: Rows) -> tuple[Rows, Rows]:
        with torch.no_grad():
            posterior = model.posterior(torch.tensor(at), observation_noise=True)
            return posterior.mean.numpy().ravel(), posterior.variance.sqrt().numpy().ravel()

    return predict


def quality(mean: Rows, std: Rows, truth: Rows) -> str:
    error = truth - mean
    return f"{np.sqrt(np.mean(error**2)):.3f}, {np.mean(np.abs(error) < 1.96 * std):.0%}"


def compare(bench: Bench, name: str, train: Rows, test: Rows) -> None:
    # The peers need scaled inputs, and are not charged for the scaling.
    centre, spread = train[:, :-1].mean(axis=0), train[:, :-1].std(axis=0)
    x, y = (train[:, :-1] - centre) / spread, train[:, -1]
    target = f"x{x.shape[1]}"
    made: dict[str, Any] = {}
    times = take_turns(
        {
            "upload": lambda: made.update(upload=bench.lab.upload(train)),
            "ours": lambda: made.update(ours=bench.lab.fit("gp", made["upload"], target=target)),
            "scikit-learn": lambda: made.update({"scikit-learn": fit_sklearn(x, y)}),
            "GPyTorch": lambda: made.update(GPyTorch=fit_gpytorch(x, y)),
        },
        rounds=1 if bench.smoke else 3,
    )
    ours = made["ours"].predict(test[:, :-1])
    for peer in ("scikit-learn", "GPyTorch"):
        row(
            f"{name}, {len(x)} x {x.shape[1]}",
            peer,
            *against(times["ours"], times[peer]),
            duration(times["ours"] + times["upload"]),
            quality(ours["prediction"], ours["std"], test[:, -1]),
            quality(*made[peer]((test[:, :-1] - centre) / spread), test[:, -1]),
        )


def run(bench: Bench) -> None:
    table(
        "Fitting a GP",
        "Quality is the error on held-out rows, and the share of them inside 95% intervals.",
        *("Data", "Peer", "Leadline", "Peer's time", "Ratio", "With the upload"),
        *("Leadline's quality", "Peer's quality"),
    )
    for name, train, test in datasets(bench.smoke):
        compare(bench, name, train, test)
