"""What the networks reach with their default options, and how long they take."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import leadline
from speed.fits import digits
from speed.method import Bench, duration, row, table

NORMAL_90 = 1.6449
TRAINING = 4000
LABELLED = 100


def report(
    bench: Bench, work: str, score: Callable[[leadline.Model], str], *fit: Any, **options: Any
) -> None:
    start = time.perf_counter()
    model = bench.lab.fit(*fit, **options, **({"epochs": 1} if bench.smoke else {}))
    taken = time.perf_counter() - start
    row(f"`{model.algorithm}`", work, duration(taken), score(model))


def reversal(bench: Bench) -> None:
    x = np.random.default_rng(0).integers(10, size=(6000, 16))

    def score(model: leadline.Model) -> str:
        right = (model.predict(x[5000:])["prediction"] == x[5000:, ::-1]).all(1)
        return f"{right.mean():.1%} wholly right"

    work = "Reversing 16 digits"
    report(bench, work, score, "transformer", x[:5000], x[:5000, ::-1], task="sequence")


def concrete(bench: Bench) -> None:
    frame = pd.read_csv(Path(os.environ["LEADLINE_DATA"], "tables", "concrete.csv"))
    errors, deviations = [], []
    start = time.perf_counter()
    folds = bench.lab.folds(frame, 5)
    for training, held_out in folds:
        model = bench.lab.fit("mlp", frame.iloc[training], target="strength")
        found = model.predict(frame.iloc[held_out])
        errors += list(found["prediction"] - frame["strength"].iloc[held_out])
        deviations += list(found["std"])
    covered = np.mean(np.abs(errors) < NORMAL_90 * np.array(deviations))
    quality = f"RMSE {np.sqrt(np.mean(np.square(errors))):.2f}; 90% intervals cover {covered:.1%}"
    row("`mlp`", "Concrete, 5 folds", duration((time.perf_counter() - start) / len(folds)), quality)


def mnist(bench: Bench, rows: np.ndarray) -> None:
    images, labels = rows[:, :-1].reshape(-1, 28, 28), rows[:, -1]
    x, y, new, truth = images[:TRAINING], labels[:TRAINING], images[TRAINING:], labels[TRAINING:]

    def accuracy(model: leadline.Model) -> str:
        return f"{np.mean(model.predict(new)['prediction'] == truth):.1%} right"

    for algorithm in ("mlp", "cnn", "vit"):
        report(bench, "Digits", accuracy, algorithm, x, y, task="classification")

    pixels = rows[:, :-1] / 255
    probe = LogisticRegression(max_iter=1000).fit(pixels[:LABELLED], y[:LABELLED])
    raw = f"; {probe.score(pixels[TRAINING:], truth):.1%} on pixels"
    few = np.where(np.arange(TRAINING) < LABELLED, y, np.nan)
    report(bench, f"Digits, {LABELLED} labels", lambda m: accuracy(m) + raw, "simclr", x, few)

    def area(model: leadline.Model) -> str:
        return f"AUC {roc_auc_score(truth == 0, model.predict(new)['squared_error']):.3f}"

    report(bench, "Flagging the unseen digit 0", area, "autoencoder", x[y != 0])


def run(bench: Bench) -> None:
    table(
        "Neural networks with default options",
        "One fit each, with its upload, scored on rows that it never saw. The digits are 4,000 "
        "images to train on and 1,000 held out.",
        *("Algorithm", "Work", "Time", "Quality"),
    )
    reversal(bench)
    if (rows := digits()) is not None:
        concrete(bench)
        mnist(bench, rows)
