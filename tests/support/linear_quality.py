"""Held-out quality of the linear models' defaults, beside scikit-learn's, on public tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import leadline
from public_tables import TARGETS

PEERS = {
    "ols": linear_model.LinearRegression,
    "ridge": linear_model.RidgeCV,
    "lasso": linear_model.LassoCV,
    "logistic": linear_model.LogisticRegression,
}
CLASSIFICATIONS = ["penguins", "adult"]
CASES = [
    (name, algorithm)
    for name in TARGETS
    for algorithm in PEERS
    if (name in CLASSIFICATIONS) == (algorithm == "logistic")
]


def held_out(lab: leadline.Lab, path: Path, algorithm: str, folder: Path) -> list[float]:
    """Leadline's and the peer's accuracy, or root mean squared error, over five folds.

    Leadline is given the file's own lines. The peer needs its columns filled, scaled and encoded.
    """
    target = TARGETS[path.stem]
    header, *lines = path.read_text().splitlines()
    frame = pd.read_csv(path, sep=";" if ";" in header else ",", na_values="?")
    if "date" in frame:
        # Leadline reads 19580329 as a date, so the peer is given the same times.
        frame["date"] = pd.to_datetime(frame["date"], format="%Y%m%d").astype("int64")
    truth = frame.pop(target)
    known = truth.notna().to_numpy()
    predictions = np.empty((2, len(frame)), object)
    peer = make_pipeline(
        make_column_transformer(
            (
                make_pipeline(SimpleImputer(), StandardScaler()),
                make_column_selector(dtype_include="number"),
            ),
            remainder=OneHotEncoder(handle_unknown="ignore"),
        ),
        PEERS[algorithm](),
    )
    for train, test in KFold(5, shuffle=True, random_state=0).split(frame):
        for name, rows in {"train.csv": train, "test.csv": test}.items():
            (folder / name).write_text("\n".join([header, *(lines[row] for row in rows)]))
        model = lab.fit(algorithm, folder / "train.csv", target=target)
        predictions[0, test] = model.predict(folder / "test.csv")["prediction"]
        usable = train[known[train]]
        peer.fit(frame.iloc[usable], truth.iloc[usable])
        predictions[1, test] = peer.predict(frame.iloc[test])
    if algorithm == "logistic":
        return [np.mean(side == truth) for side in predictions]
    return [np.sqrt(np.mean((side.astype(float) - truth)[known] ** 2)) for side in predictions]
