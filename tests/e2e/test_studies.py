"""Metrics, importance, sensitivity, Shapley values and calibration, against scikit-learn."""

import io
import itertools

import grpc
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import calibration, datasets, inspection, linear_model, metrics, mixture
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

import leadline
from leadline.v1 import analysis_pb2

pytestmark = pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")

SLOPES = np.array([3.0, -1.0, 0.0])


def line(rows, seed, noise=0.5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) * [1, 2, 1], columns=["a", "b", "c"])
    return frame.assign(y=frame @ SLOPES + 20 + rng.normal(0, noise, rows))


@pytest.fixture(scope="module")
def regression(lab):
    return lab.fit("ols", line(300, 0), target="y")


@pytest.fixture(scope="module", params=[2, 3], ids=["binary", "three classes"])
def overfitted(request, lab):
    """An overconfident classifier, and rows that it has not seen."""
    x, y = datasets.make_classification(
        2150, 12, n_informative=5, n_classes=request.param, flip_y=0.15, random_state=0
    )
    return lab.fit("logistic", x[:150], y[:150], degree=2, penalty=0.3), x[150:], y[150:]


class Remote(ClassifierMixin, BaseEstimator):
    """A Leadline classifier for scikit-learn to calibrate, by its logits or its log odds."""

    def __init__(self, model, logits):
        self.model, self.logits = model, logits
        self.classes_ = np.array(model.classes, dtype=int)

    def fit(self, x, y):
        return self

    def predict(self, x):
        return self.model.predict(x)["prediction"]

    def decision_function(self, x):
        p = self.model.predict(x)["probabilities"]
        odds = np.log(p / (p @ (1 - np.eye(p.shape[1]))))
        if p.shape[1] == 2:
            return odds[:, 1]
        return np.log(p) if self.logits else odds


def test_regression_metrics_are_scikit_learns(regression):
    test, weights = line(500, 1), np.random.default_rng(0).uniform(0.1, 2, 500)
    said = regression.predict(test)
    pair, weighted = (test.y, said["prediction"]), {"sample_weight": weights}
    assert regression.evaluate(test, weights=weights).metrics == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair, **weighted),
            "mae": metrics.mean_absolute_error(*pair, **weighted),
            "r2": metrics.r2_score(*pair, **weighted),
            "mape": metrics.mean_absolute_percentage_error(*pair, **weighted),
            "max_error": metrics.max_error(*pair),
            "log_likelihood": np.average(stats.norm.logpdf(*pair, said["std"]), weights=weights),
        }
    )


def test_classification_metrics_are_scikit_learns(overfitted):
    model, x, y = overfitted
    weighted = {"sample_weight": np.random.default_rng(0).uniform(0.1, 2, len(y))}
    said = model.predict(x)
    p, pair = said["probabilities"], (y, said["prediction"])
    scores = p[:, 1] if p.shape[1] == 2 else p
    found = model.evaluate(x, y, weights=weighted["sample_weight"])
    assert found.metrics == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, p, **weighted),
            "accuracy": metrics.accuracy_score(*pair, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair, **weighted),
            "precision": metrics.precision_score(*pair, average="macro", **weighted),
            "f1": metrics.f1_score(*pair, average="macro", **weighted),
            "mcc": metrics.matthews_corrcoef(*pair, **weighted),
            "brier": metrics.brier_score_loss(y, scores, **weighted),
            "auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **weighted),
            "average_precision": metrics.average_precision_score(y, scores, **weighted),
        }
    )
    assert np.array_equal(found.classes["predicted_as"], metrics.confusion_matrix(*pair))
    recall = metrics.recall_score(*pair, average=None, **weighted)
    np.testing.assert_allclose(found.classes["recall"], recall)


def test_odd_rows_are_reported_and_an_undefined_metric_is_none(lab):
    train = {"x": [1, 2, 3, 4, 5, 6], "y": list("aaabbb")}
    model = lab.fit("logistic", train, target="y")
    with pytest.warns(leadline.LeadlineWarning) as warned:
        found = model.evaluate({"x": [1, 2, 1, 1], "y": ["a", "a", "d", None]})
    assert "gaps in 1 of 4" in str(warned[0].message)
    assert "1 rows are of classes that the model was not fitted on" in str(warned[1].message)
    assert found.metrics["accuracy"] == 2 / 3
    assert found.metrics["auc"] is None
    assert "every class" in found.undefined["auc"]
    assert np.isnan(found.classes["recall"][1])
    with pytest.warns(leadline.LeadlineWarning, match="was fitted on these rows"):
        model.evaluate(train)


def test_importance_agrees_with_scikit_learn(regression):
    train, test = line(300, 0), line(2000, 1)
    peer = linear_model.LinearRegression().fit(train[["a", "b", "c"]], train.y)
    theirs = inspection.permutation_importance(
        peer, test[["a", "b", "c"]], test.y, n_repeats=30, random_state=0
    )
    ours = regression.importance(test, metric="r2", repeats=30).inputs
    assert ours["input"].tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(ours["importance"], theirs.importances_mean, rtol=0.02, atol=1e-4)
    np.testing.assert_allclose(ours["std"], theirs.importances_std, rtol=0.6)


def test_a_lines_slopes_and_shapley_values_are_its_coefficients(regression):
    train, test = line(300, 0), line(20, 1)[["a", "b", "c"]]
    slopes = linear_model.LinearRegression().fit(train[test.columns], train.y).coef_
    found = regression.sensitivity(test, local=True)
    np.testing.assert_allclose(pd.DataFrame(found.slopes), [slopes] * 20, atol=1e-9)
    np.testing.assert_allclose(found.inputs["effect"], abs(slopes) * test.std(ddof=0))
    one = regression.sensitivity(test[:1], background=train)
    np.testing.assert_allclose(one.inputs["step"], 0.1 * train[test.columns].std(ddof=0))

    shares = regression.shapley(test, background=train[:40])
    expected = (test - train[test.columns][:40].mean()) * slopes
    assert not shares.exact
    np.testing.assert_allclose(pd.DataFrame(shares.values), expected, atol=1e-9)


def test_shapley_values_add_up_to_a_class_probability(overfitted):
    model, x, _ = overfitted
    p = model.predict(x[:10])["probabilities"]
    usual = p[:, 1] if p.shape[1] == 2 else p.max(axis=1)
    for of_class, expected in [(None, usual), (0, p[:, 0])]:
        found = model.shapley(x[:10], background=x, samples=20, of_class=of_class)
        np.testing.assert_allclose(found.rows["baseline"] + sum(found.values.values()), expected)


def test_a_trees_exact_values_are_what_sampling_finds_on_a_full_grid(lab):
    """On a grid the inputs are independent, so a tree's own game is that of the background."""
    grid = pd.DataFrame(itertools.product([0, 1, 2], [0, 1], "pq"), columns=["a", "b", "kind"])
    y = grid.a * (1 + 2 * grid.b) + 7 * (grid.kind == "q")
    model = lab.fit("tree", grid, y.to_numpy(), pruning=0)
    exact, sampled = model.shapley(grid), model.shapley(grid, background=grid)
    assert (exact.exact, sampled.exact, exact.standard_errors) == (True, False, {})
    np.testing.assert_allclose(pd.DataFrame(exact.values), pd.DataFrame(sampled.values), atol=1e-9)
    np.testing.assert_allclose(abs(exact.values["kind"]), 3.5)


@pytest.mark.parametrize(
    ("algorithm", "output"), [("random_forest", "probabilities"), ("gradient_boosting", "scores")]
)
def test_an_ensembles_values_add_up_before_and_after_recalibration(lab, algorithm, output):
    x, y = datasets.make_blobs(900, 3, cluster_std=4, random_state=0)
    model = lab.fit(algorithm, x[:300], y[:300], task="classification", trees=20)
    fixed = model.recalibrate(x[300:600], y[300:600])
    before, after = (m.evaluate(x[600:], y[600:]).metrics for m in (model, fixed))
    assert after["log_loss"] < before["log_loss"]
    assert after["accuracy"] == before["accuracy"]
    for version, exact in [(model, True), (fixed, output == "scores")]:
        found = version.shapley(x[:9], of_class=2)
        assert (found.exact, found.output) == (exact, output)
        total = found.rows["baseline"] + sum(found.values.values())
        np.testing.assert_allclose(total, version.predict(x[:9], output)[output][:, 2], atol=1e-5)


def test_a_model_with_no_target_is_scored_and_explained_by_its_density(lab):
    train, test = line(300, 0), line(100, 1)
    model = lab.fit("gmm", train, components=1)
    peer = mixture.GaussianMixture().fit(train)
    found = model.evaluate(test).metrics
    assert found == {"log_likelihood": pytest.approx(peer.score(test), 1e-3), "squared_error": None}
    assert model.importance(test).inputs["input"][-1] == "c"
    outlier = model.shapley(test[:1].assign(c=9.0), background=train)
    assert (outlier.output, outlier.inputs["input"][0]) == ("log_density", "c")
    with pytest.raises(leadline.Conflict, match="no confidence to audit"):
        model.audit(test)
    axes = lab.fit("pca", train, components=2)
    scores = axes.predict(test)["embedding"][:, 1]
    shares = axes.shapley(test, output="embedding", index=1)
    np.testing.assert_allclose(sum(shares.values.values()), scores - scores.mean(), atol=1e-9)


def test_the_audit_is_scikit_learns_reliability_curve(overfitted):
    model, x, y = overfitted
    p = model.predict(x)["probabilities"]
    observed, stated = calibration.calibration_curve(p.argmax(1) == y, p.max(1), n_bins=15)
    audit = model.audit(x, y, bins=15)
    np.testing.assert_allclose(audit.reliability["stated"], stated)
    np.testing.assert_allclose(audit.reliability["observed"], observed)
    assert audit.metrics["overconfidence"] == pytest.approx(np.mean(p.max(1) - (p.argmax(1) == y)))


@pytest.mark.parametrize(
    ("method", "theirs"),
    [("temperature", "temperature"), ("platt", "sigmoid"), ("isotonic", "isotonic")],
)
def test_recalibration_agrees_with_scikit_learn(overfitted, method, theirs):
    model, x, y = overfitted
    frozen = FrozenEstimator(Remote(model, logits=method == "temperature"))
    peer = calibration.CalibratedClassifierCV(frozen, method=theirs).fit(x[:1000], y[:1000])
    fixed = model.recalibrate(x[:1000], y[:1000], method=method)
    said = fixed.predict(x[1000:])
    np.testing.assert_allclose(said["probabilities"], peer.predict_proba(x[1000:]), atol=3e-3)
    assert np.array_equal(said["prediction"], said["probabilities"].argmax(axis=1))
    before, after = (m.audit(x[1000:], y[1000:]).metrics for m in (model, fixed))
    assert after["calibration_error"] < 0.6 * before["calibration_error"]
    drawn = fixed.sample(2000, at=x[1000:1020])["y"]
    np.testing.assert_allclose((drawn == 1).mean(axis=0), said["probabilities"][:20, 1], atol=0.05)


def test_a_recalibrated_regression_covers_reloads_and_travels(start_server, lab, tmp_path):
    server = start_server()
    own = leadline.connect(server.address)
    model = own.fit("ols", line(300, 0), target="y", name="line")
    noisier, test = line(2000, 1, noise=1.5), line(2000, 2, noise=1.5)
    assert model.audit(test).reliability["observed"][-2] < 0.6
    fixed = model.recalibrate(noisier)
    assert fixed.reference == "line@2"
    assert (fixed.algorithm, fixed.options) == ("ols", model.options)
    curve = fixed.audit(test).reliability
    np.testing.assert_allclose(curve["observed"], curve["stated"], atol=0.03)
    with pytest.warns(leadline.LeadlineWarning, match="was recalibrated on these rows"):
        fixed.audit(noisier)

    said = fixed.predict(test, ["std", "lower", "upper"])
    assert np.mean((said["lower"] < test.y) & (test.y < said["upper"])) == pytest.approx(0.95, 0.02)
    drawn = fixed.sample(4000, at=test[:3], noisy=True)["y"]
    np.testing.assert_allclose(drawn.std(axis=0), said["std"][:3], rtol=0.05)
    server.restart()
    fixed.export(tmp_path / "line.model")
    for copy in (own.model("line"), lab.import_model(tmp_path / "line.model", name="line-copy")):
        assert np.array_equal(copy.predict(test)["std"], said["std"])


def test_each_of_several_targets_is_studied_and_corrected_apart(lab):
    train, test = (f.assign(z=f.a + f.y) for f in (line(40, 0), line(200, 1, noise=2)))
    model = lab.fit("gp", train, target=["y", "z"], kernel="linear()")
    with pytest.raises(leadline.InvalidArgument, match='name one of "y", "z"'):
        model.evaluate(test)
    said = model.predict(test, ["prediction", "std"])
    errors = said["prediction"][:, 1] - test.z
    assert model.evaluate(test, target="z").metrics["mae"] == pytest.approx(abs(errors).mean())
    slopes = model.sensitivity(test, target="z").inputs
    assert slopes["sensitivity"][0] == pytest.approx(4, abs=0.3)
    ratio = model.recalibrate(test, target="z").predict(test)["std"] / said["std"]
    np.testing.assert_allclose(
        ratio, [[1, np.mean((errors / said["std"][:, 1]) ** 2) ** 0.5]] * 200
    )


def test_a_repeated_recalibration_adds_one_version(lab, name):
    lab.fit("ols", line(50, 0), target="y", name=name)
    request = analysis_pb2.CalibrateRequest(method="temperature", request_id=name)
    request.subject.model, request.subject.data.dataset = name, lab.upload(line(50, 1)).name
    first, second = (lab.stub("AnalysisService").Calibrate(request) for _ in range(2))
    assert (first.replay, second.replay) == (False, True)
    assert second.recalibrated.version == lab.model(name).version == 2


@pytest.mark.parametrize(
    ("method", "keywords", "error"),
    [
        ("evaluate", {"target": "z"}, 'does not predict "z"'),
        ("evaluate", {"weights": "b"}, "weights: column"),
        ("importance", {"metric": "rsme"}, "metric"),
        ("importance", {"together": [["a", "d"]]}, 'together: the model has no input "d"'),
        ("importance", {"repeats": 10**6}, "repeats is 1000000"),
        ("sensitivity", {"step": 0}, "step is 0"),
        ("sensitivity", {"step": {"a": np.nan}}, "steps"),
        ("sensitivity", {"output": "probabilities"}, "output"),
        ("shapley", {"of_class": "a"}, "class_name"),
        ("shapley", {"index": 1}, "index"),
        ("shapley", {"background": line(0, 0)}, "background: it has no rows"),
        ("shapley", {"background": {"a": [1]}}, "background: the data has no column"),
        ("recalibrate", {"method": "isotonic"}, '"temperature"'),
        ("recalibrate", {"name": "a@b"}, "name"),
    ],
)
def test_a_bad_request_is_explained(regression, method, keywords, error):
    with pytest.raises(leadline.InvalidArgument, match=error):
        getattr(regression, method)(line(20, 1), **keywords)
    with pytest.raises(leadline.InvalidArgument):
        getattr(regression, method)(line(0, 1))


def test_a_study_is_admitted_and_stops_when_its_caller_leaves(start_server):
    lab = leadline.connect(start_server("--memory", "64MB").address)
    x = np.random.default_rng(0).uniform(size=(80_000, 6))
    model, rows = lab.fit("ols", x[:50], x[:50, 0]), lab.upload(x)
    many = lab.fit("logistic", x[:400], np.arange(400) % 30)
    with pytest.raises(leadline.ResourceExhausted, match="the analysis needs about"):
        many.sensitivity(rows)
    # Each would take many minutes, and four fill every place that studies have.
    request = analysis_pb2.ShapleyRequest(samples=100_000)
    request.subject.model, request.subject.data.dataset = model.reference, rows.name
    for _ in range(4):
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            lab.stub("AnalysisService").Shapley(request, timeout=0.1)
    assert model.sensitivity(rows).inputs["input"][0] == "x0"


def test_the_command_line_agrees_with_python(cli, lab, tmp_path, name):
    train, test = (f.assign(y=np.where(f.y > 20, "hi", "lo")) for f in (line(80, 0), line(60, 1)))
    model = lab.fit("logistic", train, target="y", name=name)
    test = test.assign(w=np.arange(60) % 3)
    test.to_csv(tmp_path / "test.csv", index=False)

    def table(command, *flags):
        done = cli(command, model.reference, "test.csv", "--weights", "w", *flags)
        return pd.read_csv(io.StringIO(done.stdout))

    def same(printed, expected):
        np.testing.assert_allclose(printed, expected, atol=1e-9)

    same(table("evaluate").value, list(model.evaluate(test, weights="w").metrics.values()))
    assert table("evaluate", "--classes")["class"].tolist() == ["hi", "lo"]
    found = model.importance(test, weights="w", together=[["b", "c"]], seed=2).inputs
    same(table("importance", "--together", "b,c", "--seed", 2).importance, found["importance"])
    found = model.sensitivity(test, step={"a": 2}, local=True, of_class="hi").slopes
    same(table("sensitivity", "--step", "a=2", "--local", "--class", "hi"), pd.DataFrame(found))
    printed, found = table("shapley", "--background", "test.csv"), model.shapley(test)
    same(printed.a, found.values["a"])
    same(printed["(baseline)"], found.rows["baseline"])
    stated = model.audit(test, weights="w").reliability["stated"]
    same(table("calibrate", "--method", "platt").stated, stated)
    assert lab.model(name).report.details["recalibration"] == f"platt on 40 rows, from {name}@1"


def test_a_correction_from_few_rows_is_a_warning(lab):
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    with pytest.warns(leadline.LeadlineWarning, match="mostly luck"):
        lab.fit("ols", x[5:], y[5:]).recalibrate(x[:5], y[:5])
