"""What vae and diffusion reach with their default options. It takes about five minutes.

If $LEADLINE_PICTURES names a folder, the pictures of docs/generative.md are drawn there.
"""

import os
import time
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import leadline
from ring import fidelity, ring
from speed.fits import digits
from speed.method import Bench, duration, row, table

TRAINING = 4000
SHOWN = 8


def timed_fit(bench: Bench, *fit: Any, **options: Any) -> tuple[leadline.Model, str]:
    start = time.perf_counter()
    model = bench.lab.fit(*fit, **options, **({"epochs": 1} if bench.smoke else {}))
    return model, duration(time.perf_counter() - start)


def draw(name: str, panels: dict[str, np.ndarray]) -> None:
    """Each panel is some points, or an image."""
    if "LEADLINE_PICTURES" not in os.environ:
        return
    figure, axes = plt.subplots(1, len(panels), figsize=(2.6 * len(panels), 3.2), layout="tight")
    for axis, (title, values) in zip(axes, panels.items(), strict=True):
        if values.shape[1] == 2:
            axis.plot(*values.T, "k.", markersize=1)
            axis.set(aspect=1, xlim=(-2.6, 2.6), ylim=(-2.6, 2.6))
        else:
            axis.imshow(values, cmap="gray_r")
        axis.set(title=title, xticks=[], yticks=[])
    figure.savefig(Path(os.environ["LEADLINE_PICTURES"], name), dpi=90, bbox_inches="tight")


def gaussians(bench: Bench) -> None:
    table(
        "Eight Gaussians in a ring",
        "2,000 points to train on, and 2,000 samples. A point is in a mode if it is within three "
        "deviations of its centre. The spread is the median distance to it, over the true one.",
        *("Points from", "Fit", "In a mode", "Rarest mode", "Commonest", "Spread"),
    )
    real = ring(2000)[0]
    panels, times = {"training rows": real}, {"training rows": ""}
    for algorithm in ("vae", "diffusion"):
        model, times[algorithm] = timed_fit(bench, algorithm, real)
        panels[algorithm] = np.column_stack(list(model.sample(2000).values()))
    for source, points in panels.items():
        found = fidelity(points)
        shares = (found.shares.sum(), found.shares.min(), found.shares.max())
        row(source, times[source], *(f"{share:.1%}" for share in shares), f"{found.spread:.2f}")
    draw("generative-ring.png", panels)


def nearest(images: np.ndarray, others: np.ndarray) -> float:
    a, b = images.reshape(len(images), -1), others.reshape(len(others), -1)
    return float(np.median(np.sqrt(((a**2).sum(1)[:, None] - 2 * a @ b.T + (b**2).sum(1)).min(1))))


def mnist(bench: Bench, rows: np.ndarray) -> None:
    table(
        "New digits",
        f"{TRAINING:,} images to train on, and 50 samples of each class, judged by a `cnn`. "
        "The spread is the pixels' deviation within a class, and the novelty is the distance to "
        "the nearest training image. Both are relative to those of held-out images.",
        *("Images from", "Fit", "Time for each", "Recognised", "Spread", "Novelty"),
    )
    images, labels = rows[:, :-1].reshape(-1, 28, 28), rows[:, -1]
    x, y, new, truth = images[:TRAINING], labels[:TRAINING], images[TRAINING:], labels[TRAINING:]
    judge = timed_fit(bench, "cnn", x, y, task="classification")[0]

    def spread(made: np.ndarray, classes: np.ndarray) -> float:
        return float(np.sqrt(np.mean([made[classes == k].var(0, ddof=1) for k in range(10)])))

    def report(source: str, times: list[str], made: np.ndarray, classes: np.ndarray) -> None:
        right = np.mean(judge.predict(made)["prediction"] == classes)
        ratios = spread(made, classes) / spread(new, truth), nearest(made, x) / nearest(new, x)
        row(source, *times, f"{right:.1%}", *(f"{ratio:.2f}" for ratio in ratios))

    report("held-out rows", ["", ""], new, truth)
    panels = {}
    queries: dict[str, list[dict[str, int]]] = {
        "vae": [{}],
        "diffusion": [{"guidance": 0}, {"guidance": 1}],
    }
    for algorithm, tried in queries.items():
        model, taken = timed_fit(bench, algorithm, x, y)
        for query in tried:
            start = time.perf_counter()
            drawn = model.sample(SHOWN if bench.smoke else 50, at={"y": np.arange(10)}, **query)
            each = duration((time.perf_counter() - start) / len(drawn["y"]))
            source = algorithm + "".join(f", {name} {value}" for name, value in query.items())
            report(source, [taken, each], drawn["x0"], drawn["y"])
            first = drawn["x0"].reshape(10, -1, 28, 28)[:, :SHOWN]
            panels[source] = first.transpose(0, 2, 1, 3).reshape(10 * 28, -1)
    draw("generative-digits.png", panels)


def run(bench: Bench) -> None:
    gaussians(bench)
    if (rows := digits()) is not None:
        mnist(bench, rows)
