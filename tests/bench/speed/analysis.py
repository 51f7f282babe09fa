"""Analysis, against scikit-learn, and for Shapley values against shap."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap
from sklearn import ensemble, metrics, model_selection
from sklearn import linear_model as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance

from leadline import Candidate
from speed.method import Bench, against, duration, row, seconds, table, take_turns


@dataclass(frozen=True)
class Pair:
    """The same model on both sides."""

    algorithm: str
    options: dict[str, Any]
    peer: Any
    classifies: bool
    most_rows: int = 10**9


PAIRS = [
    Pair("ridge", {"penalty": 1}, sk.Ridge(1), False),
    Pair("logistic", {"penalty": 1}, sk.LogisticRegression(), True),
    Pair(
        "random_forest",
        {"trees": 30, "min_leaf_rows": 5, "feature_share": 0.3},
        ensemble.RandomForestRegressor(30, min_samples_leaf=5, max_features=0.3),
        False,
        most_rows=10_000,
    ),
    Pair(
        "gradient_boosting",
        {"trees": 50, "learning_rate": 0.1, "early_stopping": False, "feature_share": 1},
        ensemble.HistGradientBoostingClassifier(max_iter=50, max_depth=6, early_stopping=False),
        True,
        most_rows=10_000,
    ),
]

# A name, and each side's work, which returns a figure by which to compare their results.
Work = tuple[str, Callable[[], float], list[Callable[[], float]]]


def works(bench: Bench, pair: Pair, x: Any, y: Any, data: Any) -> Iterator[Work]:
    lab, target = bench.lab, f"x{x.shape[1]}"
    roles: dict[str, Any] = {"target": target, "task": "classification" if pair.classifies else ""}
    scoring = "neg_log_loss" if pair.classifies else "neg_root_mean_squared_error"
    folds = lab.folds(data, stratify=target if pair.classifies else "")

    def validate(jobs: int) -> float:
        scores = model_selection.cross_val_score(
            pair.peer, x, y, cv=folds, scoring=scoring, n_jobs=jobs
        )
        return float(-scores.mean())

    yield (
        "5-fold cross-validation",
        lambda: lab.cross_validate(Candidate(pair.algorithm, **pair.options), data, **roles).score,
        [partial(validate, jobs) for jobs in (1, 2)],
    )

    # Both sides are fitted on a fifth of the rows, and studied on a quarter.
    fitted, part = slice(len(x) // 5), slice(-len(x) // 4, None)
    ours = lab.fit(pair.algorithm, np.column_stack([x, y])[fitted], **roles, **pair.options)
    theirs = pair.peer.fit(x[fitted], y[fitted])
    held_out = lab.upload(np.column_stack([x, y])[part])

    def shuffle(jobs: int) -> float:
        found = permutation_importance(theirs, x[part], y[part], scoring=scoring, n_jobs=jobs)
        return float(found.importances_mean.max())

    yield (
        "Permutation importance, on a quarter",
        lambda: ours.importance(held_out).inputs["importance"][0],
        [partial(shuffle, jobs) for jobs in (1, 2)],
    )

    def predict(at: Any) -> Any:
        return theirs.predict_proba(at)[:, 1] if pair.classifies else theirs.predict(at)

    def share() -> float:
        explainer = shap.PermutationExplainer(predict, x[-50:], seed=0)
        # One order both ways for each of 50 background rows: as many predictions as ours.
        return float(abs(explainer(x[:100], max_evals=2 * x.shape[1] + 1).values).mean(0).max())

    yield (
        "Sampled Shapley values of 100 rows",
        lambda: ours.shapley(x[:100], background=x[-50:], samples=50).inputs["importance"][0],
        [share],
    )
    if not pair.classifies:
        return

    def score() -> float:
        chances = theirs.predict_proba(x)[:, 1]
        for metric in (metrics.accuracy_score, metrics.f1_score, metrics.matthews_corrcoef):
            metric(y, chances > 0.5)
        for metric in (metrics.log_loss, metrics.brier_score_loss, metrics.average_precision_score):
            metric(y, chances)
        return float(metrics.roc_auc_score(y, chances))

    yield "Metrics", lambda: ours.evaluate(data).metrics["auc"] or np.nan, [score]

    def correct(method: str) -> float:
        return float(ours.recalibrate(data, method=method).predict(x[:1])["probabilities"][0, 1])

    def calibrate(method: str) -> float:
        # One split, so that the frozen model predicts once.
        peer = CalibratedClassifierCV(FrozenEstimator(theirs), method=method, cv=[(rows, rows)])
        return float(peer.fit(x, y).predict_proba(x[:1])[0, 1])

    rows = np.arange(len(x))
    for method, named in [("temperature",) * 2, ("platt", "sigmoid"), ("isotonic",) * 2]:
        yield f"Recalibration, {method}", partial(correct, method), [partial(calibrate, named)]


def compare(bench: Bench, title: str, pair: Pair, x: Any, y: Any) -> None:
    made: dict[str, Any] = {}
    both = np.column_stack([x, y])
    upload = seconds(lambda: made.update(data=bench.lab.upload(both)))

    def keep(side: str, work: Callable[[], float]) -> None:
        made[side] = work()

    for name, ours, peers in works(bench, pair, x, y, made["data"]):
        sides = {"ours": ours} | {f"peer {i}": peer for i, peer in enumerate(peers)}
        rounds = 1 if bench.smoke else 3
        times = take_turns(
            {side: partial(keep, side, work) for side, work in sides.items()}, rounds
        )
        taken = times.pop("ours")
        row(
            *(name, pair.algorithm, f"{title}, {len(x):,} x {x.shape[1]}"),
            *against(taken, min(times.values())),
            *(duration(taken + upload), f"{made['ours']:.4f}", f"{made['peer 0']:.4f}"),
        )


def problems(smoke: bool) -> Iterator[tuple[str, Any, Any, Any]]:
    """A name, inputs that need no scaling, and a target as numbers and as two classes."""
    rng = np.random.default_rng(0)
    for rows, width in [(200, 4)] if smoke else [(5000, 10), (200_000, 50)]:
        x = rng.normal(size=(rows, width))
        y = 3 * x @ rng.normal(size=width) / np.sqrt(width) + rng.logistic(size=rows)
        yield "Linear", x, y, 1.0 * (y > 0)
    if "LEADLINE_DATA" in os.environ and not smoke:
        concrete = pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / "tables" / "concrete.csv")
        both = rng.permutation(concrete.to_numpy(float))
        x, y = both[:, :-1], both[:, -1]
        yield "concrete", (x - x.mean(0)) / x.std(0), y, 1.0 * (y > np.median(y))


def run(bench: Bench) -> None:
    table(
        "Analysis",
        "The peer's time is the better of one job and two. The result is the mean score, the "
        "largest importance, the AUC, or one row's corrected probability.",
        *("Work", "Model", "Data", "Leadline", "Peer's time", "Ratio", "With the upload"),
        *("Leadline's result", "Peer's result"),
    )
    for name, x, numbers, classes in problems(bench.smoke):
        for pair in PAIRS:
            if len(x) <= pair.most_rows:
                compare(bench, name, pair, x, classes if pair.classifies else numbers)
