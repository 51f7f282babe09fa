"""Support vector machines against scikit-learn, and the kernel perceptron on digits."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.svm import SVC, SVR

import leadline
from speed.fits import Uploaded, digits, fits_table
from speed.method import Bench, against, duration, row, seconds, table, take_turns

CLASSES = {"task": "classification"}


def compare(
    bench: Bench, name: str, x: np.ndarray, y: np.ndarray, rows: int, peer: Any, **options: Any
) -> None:
    """Fits the first `rows`, and predicts the rest."""
    at, truth = x[rows:], y[rows:]
    data = Uploaded(bench, f"{name}, {rows:,} x {x.shape[1]}", np.column_stack([x, y])[:rows])
    asked = Uploaded(bench, name, at)

    def quality(ours: leadline.Model, _: Any) -> tuple[float, float]:
        made: dict[str, np.ndarray] = {}
        sides = {
            "ours": lambda: made.update(ours=ours.predict(asked.dataset)["prediction"]),
            "peer": lambda: made.update(peer=peer.predict(at)),
        }
        times = take_turns(sides, rounds=1 if bench.smoke else 3)
        cells = [*against(times["ours"], times["peer"]), duration(times["ours"] + asked.seconds)]
        row(f"Predict {len(at):,} rows", data.name, *cells, "", "")
        both = np.array([made["ours"], made["peer"]])
        if ours.classes:
            return tuple(np.mean(both == truth, axis=1))
        return tuple(np.sqrt(np.mean((both - truth) ** 2, axis=1)))

    keywords = {"target": f"x{x.shape[1]}", **options}
    data.compare("Fit", "svm", keywords, partial(peer.fit, x[:rows], y[:rows]), quality, rounds=3)


def standardised(x: np.ndarray) -> np.ndarray:
    return np.asarray((x - x.mean(axis=0)) / x.std(axis=0))


def run(bench: Bench) -> None:
    fits_table(
        "Support vector machines",
        "An RBF kernel. Leadline also calibrates probabilities, and the peer does not. Quality is "
        "the accuracy, or the error, on held-out rows.",
    )
    for rows, width in [(200, 10)] if bench.smoke else [(1000, 10), (10_000, 50)]:
        x, y = make_classification(2 * rows, width, n_informative=width // 2, random_state=0)
        compare(bench, "Two classes", standardised(x), y, rows, SVC(), **CLASSES)
    rows = 200 if bench.smoke else 5000
    x, y = make_friedman1(2 * rows, 10, noise=1, random_state=0)
    peer = SVR(C=3 * y.std(), epsilon=0.1 * y.std(), tol=1e-3 * y.std())
    compare(bench, "Regression", standardised(x), y, rows, peer)
    if bench.smoke or (images := digits()) is None:
        return
    compare(bench, "MNIST", images[:, :-1], images[:, -1], 4000, SVC(), **CLASSES)

    table("The kernel perceptron", "MNIST, 4,000 x 784.", "Kernel", "Fit", "Accuracy", "Rows kept")
    train = bench.lab.upload(images[:4000])
    fit = partial(bench.lab.fit, "kernel_perceptron", train, target="x784", name="m")
    for kernel in ("linear()", "cosine()", "polynomial(degree=2)", "polynomial(degree=3)", "rbf()"):
        taken = seconds(partial(fit, kernel=kernel))
        model = bench.lab.model("m")
        right = np.mean(model.predict(images[4000:, :-1])["prediction"] == images[4000:, -1])
        row(kernel, duration(taken), f"{right:.3f}", int(model.report.metrics["support_vectors"]))
