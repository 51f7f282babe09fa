import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from leadline.sklearn import (
    LeadlineClassifier,
    LeadlineClusterer,
    LeadlineRegressor,
    LeadlineTransformer,
)

pytestmark = pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")

REPEATS = "check_sample_weight_equivalence_on_dense_data"
RANDOM = {REPEATS: "it draws rows at random, and repeating a row changes the draws"}
SCALED = {REPEATS: "the penalty is on standardised inputs, whose scales do not follow the weights"}


@pytest.fixture(autouse=True)
def default_server(server, monkeypatch):
    monkeypatch.setenv("LEADLINE_SERVER", server.address)


@pytest.mark.parametrize(
    ("estimator", "exceptions"),
    [
        (LeadlineRegressor(trees=20), RANDOM),
        (LeadlineRegressor("ridge", penalty=0.1, standardize=False), {}),
        (LeadlineClassifier(trees=20), RANDOM),
        (LeadlineClassifier("logistic"), SCALED),
        (LeadlineClusterer(clusters=3), RANDOM),
        (LeadlineTransformer(), {}),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks_pass(estimator, exceptions):
    results = check_estimator(
        estimator, expected_failed_checks=exceptions, on_fail=None, on_skip=None
    )
    assert len(results) > 40
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert not failed


def test_a_pipeline_is_searched_over_leadlines_options():
    x, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), LeadlineTransformer(), LeadlineClassifier("tree"))
    grid = {"leadlinetransformer__components": [2], "leadlineclassifier__max_depth": [1, 4]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(x, y)
    assert search.best_params_["leadlineclassifier__max_depth"] == 4
    assert search.best_score_ > 0.85
    assert search.best_estimator_[:-1].get_feature_names_out().size == 2


def test_a_frame_keeps_its_categories():
    frame = pd.DataFrame({"ligand": ["a", "b", "c"] * 10, "temp": np.arange(30.0) % 7})
    y = frame["temp"] + frame["ligand"].map({"a": 0, "b": 5, "c": -1}) + np.sin(np.arange(30))
    expected = LinearRegression().fit(pd.get_dummies(frame), y).predict(pd.get_dummies(frame))
    np.testing.assert_allclose(LeadlineRegressor("ols").fit(frame, y).predict(frame), expected)


def test_a_pickle_outlives_the_stored_model(start_server):
    x, y = load_iris(return_X_y=True)
    fitted = LeadlineClassifier("logistic").fit(x, y)
    expected, saved = fitted.predict_proba(x), pickle.dumps(fitted)
    fitted.model_.delete()
    np.testing.assert_array_equal(pickle.loads(saved).predict_proba(x), expected)
    moved = pickle.loads(saved).set_params(server=start_server().address)
    np.testing.assert_array_equal(moved.predict_proba(x), expected)


def test_a_frame_with_numbered_columns_keeps_its_texts(server):
    frame = pd.DataFrame({0: [0.0, 1, 2, 3, 4, 5], 1: ["u", "v"] * 3})
    y = frame[0] + 10 * (frame[1] == "v")
    model = LeadlineRegressor("ols", server=server.address).fit(frame, y)
    assert model.predict(frame.set_axis([1, 0], axis=1)) == pytest.approx(y.to_numpy(), abs=1e-6)
