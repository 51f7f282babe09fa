"""Splits and cross-validation, against scikit-learn and as jobs."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, linear_model, model_selection, pipeline, preprocessing
from sklearn.impute import SimpleImputer

import leadline
from leadline import Candidate
from server_process import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (200, 2)), columns=["a", "b"])
    return frame.assign(y=frame.a**2 + frame.b + rng.normal(0, 0.1, 200))


def slow_table(rows=600):
    x = np.random.default_rng(0).uniform(size=(rows, 4))
    return {**{f"x{i}": x[:, i] for i in range(4)}, "y": np.sin(9 * x).sum(axis=1)}


def test_a_split_covers_the_rows_and_follows_its_seed(lab, runs):
    split = lab.split(runs, stratify="y", seed=1)
    assert [len(part) for part in split] == [140, 30, 30]
    assert sorted(np.concatenate(split)) == list(range(200))
    deciles = pd.qcut(runs.y, 10, labels=False)
    assert deciles.iloc[split.test].value_counts().tolist() == [3] * 10
    assert np.array_equal(split.test, lab.split(runs, stratify="y", seed=1).test)
    assert not np.array_equal(split.test, lab.split(runs, stratify="y", seed=2).test)


def test_folds_by_time_are_scikit_learns(lab):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=47)})
    theirs = model_selection.TimeSeriesSplit(4).split(days)
    for ours, (train, test) in zip(lab.folds(days, 4, time="day"), theirs, strict=True):
        assert (ours.train.tolist(), ours.test.tolist()) == (train.tolist(), test.tolist())


def test_stratified_groups_are_as_balanced_as_scikit_learns(lab):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 60, 2000)
    y = rng.uniform(size=2000) < rng.beta(0.5, 2, 60)[group]
    ours = lab.folds({"y": y, "group": group}, 5, stratify="y", group="group")
    theirs = list(model_selection.StratifiedGroupKFold(5).split(y, y, group))
    assert all(not set(group[train]) & set(group[test]) for train, test in ours)
    spreads = [np.ptp([y[test].mean() for _, test in folds]) for folds in (ours, theirs)]
    assert spreads[0] < spreads[1] + 0.01


def test_scores_are_those_of_a_pipeline_fitted_inside_each_fold(lab):
    x, y = datasets.load_diabetes(return_X_y=True)
    x[np.random.default_rng(0).uniform(size=x.shape) < 0.2] = np.nan
    found = lab.cross_validate("ols", x, y, seed=3)
    theirs = model_selection.cross_validate(
        pipeline.make_pipeline(SimpleImputer(), linear_model.LinearRegression()),
        x,
        y,
        cv=lab.folds(x, seed=3),
        scoring=["neg_root_mean_squared_error", "r2"],
    )
    rmse = -theirs["test_neg_root_mean_squared_error"]
    np.testing.assert_allclose(found.folds["rmse"], rmse)
    np.testing.assert_allclose(found.folds["r2"], theirs["test_r2"])
    assert (found.metric, found.model) == ("rmse", None)
    assert found.score == pytest.approx(rmse.mean())
    assert found.candidates["standard_error"][0] == pytest.approx(rmse.std(ddof=1) / 5**0.5)


def test_a_classification_is_stratified_and_agrees_with_scikit_learn(lab):
    frame = datasets.load_wine(as_frame=True).frame
    found = lab.cross_validate(Candidate("logistic", penalty=1.0), frame, target="target")
    theirs = model_selection.cross_val_score(
        pipeline.make_pipeline(
            preprocessing.StandardScaler(), linear_model.LogisticRegression(tol=1e-9)
        ),
        frame.drop(columns="target"),
        frame.target,
        cv=lab.folds(frame, stratify="target"),
        scoring="neg_log_loss",
    )
    np.testing.assert_allclose(found.folds["log_loss"], -theirs, rtol=1e-3)


def test_weights_count_in_the_fits_and_the_scores(lab, runs):
    weights = np.random.default_rng(1).uniform(0.1, 5, 200)
    found = lab.cross_validate("ols", runs, target="y", weights=weights, folds=3)
    for rmse, (train, test) in zip(found.folds["rmse"], lab.folds(runs, 3), strict=True):
        x, y = runs[["a", "b"]].to_numpy(), runs.y.to_numpy()
        errors = linear_model.LinearRegression().fit(x[train], y[train], weights[train])
        errors = errors.predict(x[test]) - y[test]
        assert rmse == pytest.approx(np.average(errors**2, weights=weights[test]) ** 0.5)


def test_a_group_is_no_input_and_time_trains_only_on_the_past(lab, runs):
    grouped = runs.assign(batch=np.arange(200) // 10)
    found = lab.cross_validate("ols", grouped, target="y", group="batch", refit=True)
    assert [column.name for column in found.model.inputs] == ["a", "b"]
    jump = {"t": np.arange(30.0), "y": [0.0] * 20 + [5.0] * 10}
    found = lab.cross_validate("ols", jump, target="y", time="t", folds=2)
    np.testing.assert_allclose(found.folds["rmse"], [0, 5], atol=1e-9)


def test_the_winner_is_stored_as_a_plain_fit_would_be(lab, runs, name):
    candidates = ["ridge", Candidate("ridge", degree=np.int64(2)), Candidate("ols", degree=9.0)]
    found = lab.cross_validate(candidates, runs, target="y", name=name)
    assert found.winner == 1
    assert found.candidates["candidate"].tolist() == ["ridge", "ridge degree=2", "ols degree=9"]
    plain = lab.fit("ridge", runs, target="y", degree=2)
    stored = lab.model(name)
    assert np.array_equal(stored.predict(runs)["prediction"], plain.predict(runs)["prediction"])
    assert "5-fold" in stored.report.details["chosen_by"]


@pytest.mark.parametrize(
    ("candidates", "keywords", "error"),
    [
        ([], {}, "candidates: there are 0"),
        (["ols", "rigde"], {}, 'candidate 2: .*did you mean "ridge"'),
        (Candidate("ridge", penalti=1), {}, 'did you mean "penalty"'),
        (Candidate("ridge", degree=1.5), {}, 'option degree: "1.5" is not of type int32'),
        (Candidate("ridge", penalty=-1), {}, "option penalty"),
        (["ols", "logistic"], {}, "task: one of ols and logistic"),
        ("ols", {"metric": "auc"}, 'metric: "auc"'),
        ("ols", {"folds": 201}, "folds: 201 folds"),
        ("ols", {"group": "lot"}, "group: the data has no column"),
        ("ols", {"folds": 200, "metric": "r2"}, "r2 is undefined in 200 of 200 folds"),
    ],
)
def test_a_bad_request_is_explained(lab, runs, candidates, keywords, error):
    with pytest.raises(leadline.InvalidArgument, match=error):
        lab.cross_validate(candidates, runs, target="y", **keywords)


def test_a_job_is_admitted_cancelled_and_survives_a_crash(start_server, runs):
    server = start_server("--memory", "256MB")
    lab = leadline.connect(server.address)
    with pytest.raises(leadline.ResourceExhausted, match="--memory"):
        lab.start_cross_validation(["ols", "gp"], slow_table(6000), target="y")

    endless = lab.start_cross_validation("gp", slow_table(), target="y", folds=500, name="never")
    next(job for job in endless.watch() if job.state == "running")
    endless.cancel()
    with pytest.raises(leadline.Cancelled):
        endless.comparison()

    job = lab.start_cross_validation(["ols", "gp"], slow_table(300), target="y", name="kept")
    server.restart()
    found = job.comparison()
    assert (found.winner, found.model.reference) == (1, "kept@1")
    server.restart()
    assert lab.job(job.id).comparison().score == found.score
    assert [model.name for model in lab.models()] == ["kept"]
    with pytest.raises(leadline.Conflict, match="comparison"):
        lab.start_cross_validation("ols", runs, target="y").result()
    with pytest.raises(leadline.LeadlineError, match="not a cross-validation"):
        lab.start_fit("ols", runs, target="y").comparison()


def test_the_command_line_agrees_with_python(cli, lab, runs, tmp_path, name):
    runs.to_csv(tmp_path / "runs.csv", index=False)
    parts = pd.read_csv(io.StringIO(cli("split", "runs.csv", "--test", 0.3).stdout)).part
    assert np.flatnonzero(parts == "test").tolist() == lab.split(runs, test=0.3).test.tolist()
    kernel = "rbf(variance=1) + linear()"
    done = cli(
        *("cross-validate", "runs.csv", "--target", "y", "--folds", 2, "--name", name),
        *("-c", "ols", "-c", f"gp kernel={kernel} max-iterations=20"),
    )
    candidates = ["ols", Candidate("gp", kernel=kernel, max_iterations=20)]
    found = lab.cross_validate(candidates, runs, target="y", folds=2)
    printed = pd.read_csv(io.StringIO(done.stdout))
    np.testing.assert_allclose(printed.score, found.candidates["score"], rtol=1e-6)
    assert "best by rmse: gp" in done.stderr
    assert f"stored as {name}@1" in done.stderr


def test_the_tuning_example_beats_the_defaults(start_server):
    server = start_server()
    script = ROOT / "clients/python/examples/tune_model.py"
    printed = subprocess.check_output([sys.executable, script, server.address], text=True)
    default, tuned = (float(line.split()[-1]) for line in printed.splitlines()[-2:])
    assert tuned < 0.5 * default
    assert len(leadline.connect(server.address).campaign("tune-ridge").trials()) == 20


def test_a_warning_of_any_fold_is_passed_on_once(lab):
    x = np.random.default_rng(0).normal(size=(60, 2))
    x[::4] = np.nan
    table = {"x1": x[:, 0], "x2": x[:, 1], "lot": np.arange(60) % 3}
    # Held out, one lot leaves a column constant, and another brings a new class.
    table |= {"dose": table["lot"] == 0, "y": np.where(np.arange(60) < 30, "a", "b")}
    table["y"][1] = "c"
    with pytest.warns(leadline.LeadlineWarning) as caught:
        lab.cross_validate("logistic", table, target="y", group="lot", folds=3)
    for words in ('"x1" has gaps', '"x2" has gaps', '"dose" is constant', "not fitted on"):
        assert sum(words in str(warning.message) for warning in caught) == 1, words
