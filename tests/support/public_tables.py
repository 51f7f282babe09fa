"""The public supervised tables under $LEADLINE_DATA, and held-out scores on them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

TARGETS = {
    "concrete": "strength",
    "winequality-red": "quality",
    "co2_weekly": "co2",
    "penguins": "species",
    "adult": "income",
}

# Given the rows to fit, the rows to predict and the target's name.
Predictor = Callable[[pd.DataFrame, pd.DataFrame, str], Any]


def available() -> bool:
    return "LEADLINE_DATA" in os.environ


def read(name: str) -> pd.DataFrame:
    """With its categories and gaps, but without the rows that have no target."""
    path = Path(os.environ["LEADLINE_DATA"]) / "tables" / f"{name}.csv"
    frame = pd.read_csv(path, sep=";" if name.startswith("wine") else ",", na_values="?")
    texts = frame.select_dtypes(exclude="number").columns
    return frame.dropna(subset=TARGETS[name]).astype(dict.fromkeys(texts, "category"))


def has_classes(frame: pd.DataFrame, target: str) -> bool:
    return isinstance(frame[target].dtype, pd.CategoricalDtype)


def held_out_score(name: str, predict: Predictor, folds: int = 5) -> float:
    """The accuracy or the root mean squared error, over that many of five folds."""
    frame, target = read(name), TARGETS[name]
    splits = list(KFold(5, shuffle=True, random_state=0).split(frame))[:folds]
    truth = np.concatenate([frame[target].to_numpy()[test] for _, test in splits])
    predicted = np.concatenate(
        [predict(frame.iloc[train], frame.iloc[test], target) for train, test in splits]
    )
    if has_classes(frame, target):
        return float(np.mean(predicted == truth))
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def estimator(regressor: Any, classifier: Any, one_hot: bool, **options: Any) -> Predictor:
    """A peer with scikit-learn's interface."""

    def predict(train: pd.DataFrame, test: pd.DataFrame, target: str) -> Any:
        x, at = (part.drop(columns=target) for part in (train, test))
        if one_hot:
            x, at = pd.get_dummies(x), pd.get_dummies(at)
        make = classifier if has_classes(train, target) else regressor
        return make(random_state=0, **options).fit(x, train[target]).predict(at)

    return predict


def fitted_by(lab: Any, algorithm: str, **options: Any) -> Predictor:
    return lambda train, test, target: lab.fit(algorithm, train, target=target, **options).predict(
        test, "prediction"
    )["prediction"]
