"""Single trees and forests, through the server, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.datasets import make_classification, make_friedman1

import leadline
import public_tables


def friedman(rows, seed=0):
    """In single precision, since scikit-learn's trees round their inputs to it."""
    x, y = make_friedman1(rows, 6, noise=1, random_state=seed)
    return x.astype(np.float32).astype(float), y


def importance(model):
    return model.report.tables["importance"]["importance"]


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("gaps", [False, True])
def test_a_regression_tree_is_scikit_learns(lab, rows, gaps):
    x, y = friedman(rows)
    rng = np.random.default_rng(0)
    w = rng.uniform(0.2, 3, rows)
    x[gaps & (rng.random(x.shape) < 0.1)] = np.nan
    model = lab.fit("tree", x, y, weights=w, pruning=0, max_depth=7, min_leaf_rows=8)
    peer = tree.DecisionTreeRegressor(max_depth=7, min_samples_leaf=8).fit(x, y, sample_weight=w)
    at = x if gaps else friedman(500, seed=1)[0]
    np.testing.assert_allclose(model.predict(at)["prediction"], peer.predict(at), rtol=1e-10)
    np.testing.assert_allclose(importance(model), peer.feature_importances_, atol=1e-10)


@pytest.mark.parametrize("impurity", ["gini", "entropy"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_classification_tree_is_scikit_learns(lab, impurity, classes, weighted):
    x, y = make_classification(
        2000, 6, n_informative=4, n_classes=classes, flip_y=0.3, random_state=0
    )
    x = x.astype(np.float32).astype(float)
    w = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else None
    options = {"impurity": impurity, "pruning": 0, "max_depth": 3, "min_leaf_rows": 30}
    model = lab.fit("tree", x, y, weights=w, task="classification", **options)
    peer = tree.DecisionTreeClassifier(criterion=impurity, max_depth=3, min_samples_leaf=30)
    peer.fit(x, y, sample_weight=w)
    np.testing.assert_allclose(model.predict(x)["probabilities"], peer.predict_proba(x), atol=1e-12)
    np.testing.assert_allclose(importance(model), peer.feature_importances_, atol=1e-10)


@pytest.mark.parametrize("cost", [0.01, 0.1, 1, 100])
def test_pruning_is_scikit_learns(lab, cost):
    x, y = friedman(400)
    model = lab.fit("tree", x, y, pruning=cost)
    peer = tree.DecisionTreeRegressor(ccp_alpha=cost).fit(x, y)
    assert model.report.metrics["leaves"] == peer.get_n_leaves()
    np.testing.assert_allclose(model.predict(x)["prediction"], peer.predict(x))


def test_cross_validation_prunes_to_the_true_steps(lab):
    rng = np.random.default_rng(0)
    x = rng.random((2000, 4))
    y = 3 * (x[:, 0] > 0.3) + 2 * ((x[:, 0] > 0.3) & (x[:, 1] > 0.6)) + rng.normal(size=2000)
    model = lab.fit("tree", x, y)
    assert model.report.metrics["leaves"] == 3
    assert model.report.metrics["cv_rmse"] == pytest.approx(1, abs=0.06)
    again = lab.fit("tree", x, y, pruning=model.report.metrics["pruning"])
    np.testing.assert_array_equal(again.predict(x)["prediction"], model.predict(x)["prediction"])
    assert "std" not in again.outputs
    with pytest.warns(leadline.LeadlineWarning, match="held out no rows"):
        again.sample(at=x)


def test_rules_from_the_command_line(cli, tmp_path, name):
    rows = [
        f"{t},{solvent},{'gel' if solvent == 'water' else 'clear' if t in (20, 30) else 'cloudy'}"
        for t in (10, 20, 30, 40, "")
        for solvent in ("water", "DMF", "THF")
    ]
    (tmp_path / "runs.csv").write_text("\n".join(["temp,solvent,look", *rows * 4]))
    shown = cli("fit", "tree", "runs.csv", "--target", "look", "--name", name).stdout
    assert 'solvent in {"water"}: gel (rows: 20)' in shown
    rules = cli("models", "table", name, "rules").stdout.replace('""', "'")
    assert "15 < temp <= 35 and solvent not in {'water'}\",clear,16" in rules
    assert "or missing) and solvent not in {'water'}\",cloudy,16" in rules
    (tmp_path / "new.csv").write_text("temp,solvent\n25,THF\n,DMF\n")
    lines = cli("predict", name, "new.csv").stdout.splitlines()
    assert ["clear" in lines[1], "cloudy" in lines[2]] == [True, True]


def test_out_of_bag_error_foretells_held_out_error(lab):
    (x, y), (at, truth) = friedman(2000), friedman(4000, seed=1)
    model = lab.fit("random_forest", x, y, trees=100, feature_share=0.67)
    error = np.sqrt(np.mean((model.predict(at)["prediction"] - truth) ** 2))
    assert model.report.metrics["oob_rmse"] == pytest.approx(error, rel=0.06)
    peer = ensemble.RandomForestRegressor(30, max_features=4, random_state=0).fit(x, y)
    np.testing.assert_allclose(importance(model), peer.feature_importances_, atol=0.02)
    coin = np.random.default_rng(0).choice(["heads", "tails"], len(x))
    guess = lab.fit("random_forest", x, coin, trees=50).report.metrics["oob_accuracy"]
    assert guess == pytest.approx(0.5, abs=0.05)


def test_a_forests_intervals_widen_with_the_noise(lab):
    rng = np.random.default_rng(0)
    x = rng.random((6000, 3))
    y = x[:, 0] + rng.normal(size=6000) * np.where(x[:, 1] > 0.5, 1, 0.2)
    model = lab.fit("random_forest", x[:2000], y[:2000], trees=100)
    ends = model.predict(x[2000:], ["lower", "upper"])
    inside = (ends["lower"] < y[2000:]) & (y[2000:] < ends["upper"])
    width, noisy = ends["upper"] - ends["lower"], x[2000:, 1] > 0.5
    assert inside.mean() == pytest.approx(0.95, abs=0.02)
    assert inside[noisy].mean() > 0.9
    assert width[noisy].mean() > 2 * width[~noisy].mean()


@pytest.mark.parametrize("algorithm", ["tree", "random_forest", "gradient_boosting"])
class TestEachAlgorithm:
    def test_intervals_and_draws_cover_new_readings(self, lab, algorithm):
        (x, y), (at, truth) = friedman(1000), friedman(2000, seed=1)
        model = lab.fit(algorithm, x, y)
        said = model.predict(at, ["prediction", "std", "lower", "upper"])
        inside = (said["lower"] < truth) & (truth < said["upper"])
        assert inside.mean() == pytest.approx(0.955, abs=0.025)
        assert np.std((truth - said["prediction"]) / said["std"]) == pytest.approx(1, abs=0.12)
        draws = model.sample(20_000, at=at[:3])["y"]
        np.testing.assert_allclose(draws.std(axis=0), said["std"][:3], rtol=0.1)
        np.testing.assert_allclose((draws < said["lower"][:3]).mean(axis=0), 0.025, atol=0.005)

    def test_draws_follow_the_probabilities(self, lab, algorithm):
        x, y = friedman(300)
        model = lab.fit(algorithm, x, np.array(["low", "mid", "top"])[np.digitize(y, [12, 17])])
        at = friedman(4, seed=1)[0]
        draws = model.sample(20_000, at=at)["y"]
        shares = np.column_stack([(draws == name).mean(axis=0) for name in model.classes])
        np.testing.assert_allclose(shares, model.predict(at)["probabilities"], atol=0.015)

    @pytest.mark.parametrize("levels", [6, 100])
    def test_categories_and_gaps_carry_signal(self, lab, algorithm, levels):
        rng = np.random.default_rng(0)
        kind, dose = rng.integers(levels, size=3000), rng.random(3000)
        lost = rng.random(3000) < 0.2
        frame = pd.DataFrame(
            {
                "kind": [f"k{k}" if k else None for k in kind],
                "dose": np.where(lost, np.nan, dose),
                "y": 4.0 * (kind % 3 == 0) + 2 * lost,
            }
        )
        model = lab.fit(algorithm, frame[:2500], target="y")
        assert np.abs(model.predict(frame[2500:])["prediction"] - frame["y"][2500:]).mean() < 0.1
        with pytest.warns(leadline.LeadlineWarning, match='"new"'):
            unseen = model.predict({"kind": ["new"], "dose": [0.5]})["prediction"]
        assert unseen == pytest.approx(0, abs=0.2)

    def test_heavy_rows_win(self, lab, algorithm):
        x = np.random.default_rng(0).random((400, 2))
        heavy = np.arange(400) % 2 == 0
        y = np.where(heavy, x[:, 0], 5 - x[:, 0])
        model = lab.fit(algorithm, x, y, weights=np.where(heavy, 1e4, 1))
        assert np.median(np.abs(model.predict(x)["prediction"] - x[:, 0])) < 0.05


PEERS = {
    "tree": (tree.DecisionTreeRegressor, tree.DecisionTreeClassifier, True),
    "random_forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier, True),
    "gradient_boosting": (
        ensemble.HistGradientBoostingRegressor,
        ensemble.HistGradientBoostingClassifier,
        False,
    ),
}


@pytest.mark.skipif(not public_tables.available(), reason="needs $LEADLINE_DATA")
@pytest.mark.parametrize("algorithm", PEERS)
@pytest.mark.parametrize(("table", "folds"), [("concrete", 2), ("adult", 1)])
def test_defaults_match_scikit_learns_on_public_tables(lab, algorithm, table, folds):
    ours = public_tables.held_out_score(table, public_tables.fitted_by(lab, algorithm), folds)
    theirs = public_tables.held_out_score(table, public_tables.estimator(*PEERS[algorithm]), folds)
    assert ours >= theirs - 0.005 if table == "adult" else ours <= 1.02 * theirs


@pytest.mark.parametrize("algorithm", ["tree", "random_forest"])
def test_no_class_is_ruled_out_and_probabilities_beat_the_class_shares(lab, algorithm):
    x, y = make_classification(
        3000, 6, n_informative=4, n_classes=3, weights=[0.6, 0.39], flip_y=0.02, random_state=0
    )
    model = lab.fit(algorithm, x[:400], y[:400], task="classification")
    p = model.predict(x[400:])["probabilities"]
    np.testing.assert_allclose(p.sum(axis=1), 1)
    np.testing.assert_allclose(p.min(), model.report.metrics["doubt"] / 3)
    assert p.min() > 0
    shares = np.bincount(y) / len(y)
    assert model.evaluate(x[400:], y[400:]).metrics["log_loss"] < -shares @ np.log(shares)
