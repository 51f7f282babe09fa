"""Trees, forests and boosting, against scikit-learn, XGBoost, LightGBM and YDF."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import xgboost
import ydf
from sklearn import ensemble, tree
from sklearn.datasets import make_classification, make_friedman1

import public_tables
from speed.method import Bench, against, duration, row, table, take_turns

CORES = len(os.sched_getaffinity(0))
HELD_OUT = 20_000

Predict = Callable[[Any], Any]


@dataclass(frozen=True)
class Problem:
    x: np.ndarray
    y: np.ndarray
    at: np.ndarray
    truth: np.ndarray
    classes: bool

    @classmethod
    def of(cls, rows: int, inputs: int, classes: bool) -> "Problem":
        if classes:
            x, y = make_classification(
                rows + HELD_OUT, inputs, n_informative=inputs // 2, random_state=0
            )
        else:
            x, y = make_friedman1(rows + HELD_OUT, inputs, noise=1, random_state=0)
        return cls(x[:rows], y[:rows], x[rows:], y[rows:], classes)

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def __str__(self) -> str:
        return f"{self.task}, {len(self.x):,} x {self.x.shape[1]}"

    def quality(self, predicted: np.ndarray) -> str:
        if self.classes:
            return f"{np.mean(predicted == self.truth):.2%}"
        return f"{np.sqrt(np.mean((predicted - self.truth) ** 2)):.3f}"


def by_name(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column for j, column in enumerate(x.T)}


def fit_estimator(regressor: Any, classifier: Any, problem: Problem, **options: Any) -> Any:
    make = classifier if problem.classes else regressor
    return make(random_state=0, **options).fit(problem.x, problem.y).predict


def fit_ydf(learner: Any, problem: Problem, **options: Any) -> Predict:
    task = ydf.Task.CLASSIFICATION if problem.classes else ydf.Task.REGRESSION
    model = learner(label="y", task=task, num_threads=CORES, **options).train(
        by_name(problem.x) | {"y": problem.y}, verbose=0
    )
    return lambda at: (np.rint if problem.classes else np.asarray)(model.predict(by_name(at)))


@dataclass(frozen=True)
class Contest:
    work: str
    algorithm: str
    options: dict[str, Any]
    peers: dict[str, Callable[[Problem], Predict]]


CART = partial(fit_estimator, tree.DecisionTreeRegressor, tree.DecisionTreeClassifier)
WHOLE_TREE = Contest("One whole tree", "tree", {"pruning": 0}, {"scikit-learn": CART})
FOREST = Contest(
    "Forest of 100",
    "random_forest",
    {"trees": 100},
    {
        "scikit-learn": partial(
            fit_estimator,
            ensemble.RandomForestRegressor,
            ensemble.RandomForestClassifier,
            n_jobs=CORES,
        ),
        "YDF": partial(
            fit_ydf, ydf.RandomForestLearner, num_trees=100, max_depth=-1, min_examples=1
        ),
    },
)
SAME_ROUNDS = {"n_estimators": 100, "max_depth": 5, "learning_rate": 0.1, "n_jobs": CORES}
BOOSTING = Contest(
    "100 rounds of depth 5",
    "gradient_boosting",
    {"trees": 100, "max_depth": 5, "learning_rate": 0.1, "feature_share": 1}
    | {"early_stopping": False},
    {
        "XGBoost": partial(
            fit_estimator, xgboost.XGBRegressor, xgboost.XGBClassifier, **SAME_ROUNDS
        ),
        "LightGBM": partial(
            fit_estimator,
            lightgbm.LGBMRegressor,
            lightgbm.LGBMClassifier,
            num_leaves=32,
            verbose=-1,
            **SAME_ROUNDS,
        ),
    },
)


def compare_fits(bench: Bench, contest: Contest, problem: Problem, rounds: int) -> dict[str, Any]:
    """Prints a row for each peer, and returns each side's model."""
    both = np.column_stack([problem.x, problem.y])
    options = contest.options | {"target": f"x{problem.x.shape[1]}", "task": problem.task}
    made: dict[str, Any] = {}

    def fit_peer(name: str) -> None:
        made[name] = contest.peers[name](problem)

    times = take_turns(
        {
            "upload": lambda: made.update(upload=bench.lab.upload(both)),
            "ours": lambda: made.update(
                ours=bench.lab.fit(contest.algorithm, made["upload"], **options)
            ),
        }
        | {name: partial(fit_peer, name) for name in contest.peers},
        rounds,
    )
    ours = made["ours"].predict(problem.at, "prediction")["prediction"]
    for name in contest.peers:
        row(
            *(contest.work, problem, name),
            *against(times["ours"], times[name]),
            duration(times["ours"] + times["upload"]),
            *(problem.quality(ours), problem.quality(made[name](problem.at))),
        )
    return made


def compare_predictions(bench: Bench, problem: Problem, made: dict[str, Any]) -> None:
    table(
        "Boosted prediction",
        f"100 trees of depth 5; {problem}. YDF's trees are fitted to a tenth of the rows.",
        *("Peer", "Leadline", "Peer's time", "Ratio", "With the upload"),
    )
    tenth = Problem(problem.x[::10], problem.y[::10], problem.at, problem.truth, problem.classes)
    peers = {name: made[name] for name in BOOSTING.peers}
    # It counts the root as a level.
    peers["YDF"] = fit_ydf(
        ydf.GradientBoostedTreesLearner, tenth, num_trees=100, max_depth=6, validation_ratio=0.0
    )
    times = take_turns(
        {
            "ours": lambda: made["ours"].predict(made["upload"], "prediction"),
            "sent": lambda: made["ours"].predict(problem.x, "prediction"),
        }
        | {name: partial(predict, problem.x) for name, predict in peers.items()},
        rounds=1 if bench.smoke else 5,
    )
    for name in peers:
        row(name, *against(times["ours"], times[name]), duration(times["sent"]))


def compare_defaults(bench: Bench) -> None:
    table(
        "Trees with default options",
        "Accuracy or root mean squared error over five folds. The peer of boosting is LightGBM, "
        "and of the others scikit-learn, with one-hot categories.",
        *("Table", "Tree", "Peer", "Forest", "Peer", "Boosting", "Peer"),
    )
    peer = public_tables.estimator
    sides = [
        public_tables.fitted_by(bench.lab, "tree"),
        peer(tree.DecisionTreeRegressor, tree.DecisionTreeClassifier, one_hot=True),
        public_tables.fitted_by(bench.lab, "random_forest"),
        peer(ensemble.RandomForestRegressor, ensemble.RandomForestClassifier, True, n_jobs=CORES),
        public_tables.fitted_by(bench.lab, "gradient_boosting"),
        peer(lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, one_hot=False, verbose=-1),
    ]
    for name in public_tables.TARGETS:
        row(name, *(f"{public_tables.held_out_score(name, side):.4f}" for side in sides))


def run(bench: Bench) -> None:
    table(
        "Fitting trees",
        "Quality is the accuracy, or the root mean squared error, on held-out rows.",
        *("Work", "Data", "Peer", "Leadline", "Peer's time", "Ratio", "With the upload"),
        *("Leadline's quality", "Peer's quality"),
    )
    shrink, rounds = (200, 1) if bench.smoke else (1, 3)
    small = Problem.of(100 if bench.smoke else 2000, 10, classes=False)
    for contest in (WHOLE_TREE, FOREST, BOOSTING):
        compare_fits(bench, contest, small, rounds)
    for contest in (WHOLE_TREE, FOREST):
        compare_fits(bench, contest, Problem.of(50_000 // shrink, 50, classes=True), rounds=1)
    large = Problem.of(200_000 // shrink, 50, classes=True)
    compare_predictions(bench, large, compare_fits(bench, BOOSTING, large, rounds))
    if public_tables.available() and not bench.smoke:
        compare_defaults(bench)
