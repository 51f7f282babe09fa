"""The Gaussian process on 100,000 rows, of easy and of hard functions."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from speed.method import Bench, duration, row, seconds, table

NOISE = 0.1
FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Smooth, in 5 inputs": lambda x: (
        2 * np.sin(np.pi * x[0] * x[1]) + 4 * (x[2] - 0.5) ** 2 + 2 * x[3] + x[4]
    ),
    "Waves in all 8": lambda x: np.sin(9 * x + 3 * np.roll(x, 1, axis=0)).sum(axis=0) / 2,
    "Fine ripples in 2": lambda x: np.sin(90 * x[0] * x[1]) + np.cos(150 * x[1] ** 2),
    "Cliffs": lambda x: np.floor(3 * x[0] + x[1]) * np.sign(x[2] - x[3]),
}


def run(bench: Bench) -> None:
    rows, held_out = (4100, 100) if bench.smoke else (100_000, 10_000)
    table(
        "A large Gaussian process",
        f"Default options on {rows:,} x 8, with noise of deviation {NOISE}. The error is from the "
        f"true function, and the coverage is of {held_out:,} new readings by 95% intervals.",
        *("Function", "Fit", "Predict", "Error", "Coverage", "std_factor", "Server's memory"),
    )
    random = np.random.default_rng(0)
    for name, function in list(FUNCTIONS.items())[: 1 if bench.smoke else None]:
        x = random.random((rows + held_out, 8))
        truth = function(x.T)
        y = truth + random.normal(0, NOISE, len(x))
        data = bench.lab.upload(np.column_stack([x, y])[:rows])
        fitting = seconds(partial(bench.lab.fit, "gp", data, target="x8", name="m"))
        model = bench.lab.model("m")
        start = time.perf_counter()
        ours = model.predict(x[rows:])
        times = (duration(fitting), duration(time.perf_counter() - start))
        error = np.sqrt(np.mean((ours["prediction"] - truth[rows:]) ** 2))
        covered = np.mean(np.abs(ours["prediction"] - y[rows:]) < 1.96 * ours["std"])
        scores = (f"{score:.3f}" for score in (error, covered, model.report.metrics["std_factor"]))
        row(name, *times, *scores, f"{bench.server.peak_megabytes():.0f} MB")
