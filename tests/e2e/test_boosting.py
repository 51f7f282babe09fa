"""Gradient boosting, through the server, against scikit-learn."""

import numpy as np
import pytest
from scipy import special
from sklearn import ensemble

import leadline

# Where both sides make the same choices: every input is tried, and each value has its own bin.
PLAIN = {"early_stopping": False, "feature_share": 1, "learning_rate": 0.2, "max_depth": 3}
PLAIN |= {"min_leaf_rows": 10}


def gridded(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=(rows, 10)) / 8
    return x, np.sin(x[:, 0]) * x[:, 1] + x[:, 9] + rng.normal(size=rows)


@pytest.mark.parametrize("rows", [1000, 70_000])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_newton_boosting_is_scikit_learns(lab, rows, classes):
    x, y = gridded(rows)
    rng = np.random.default_rng(1)
    x[rng.random(x.shape) < 0.05] = np.nan
    w = rng.uniform(0.5, 2, rows)
    w /= w.mean()
    make = ensemble.HistGradientBoostingRegressor
    if classes:
        y = np.digitize(y, [2, 4][: classes - 1]).astype(str)
        make = ensemble.HistGradientBoostingClassifier
    options = PLAIN | {"max_depth": 4, "max_leaves": 9, "min_leaf_rows": 20, "l2": 2}
    model = lab.fit("gradient_boosting", x, y, weights=w, trees=8, **options)
    peer = make(learning_rate=0.2, max_iter=8, max_depth=4, max_leaf_nodes=9, l2_regularization=2)
    peer.set_params(early_stopping=False).fit(x, y, sample_weight=w)
    ours = model.predict(x)["probabilities" if classes else "prediction"]
    np.testing.assert_allclose(
        ours, (peer.predict_proba if classes else peer.predict)(x), atol=1e-5
    )


@pytest.mark.parametrize("loss", ["absolute", "huber", "quantile", "exponential"])
def test_the_other_losses_do_as_well_as_scikit_learns(lab, loss):
    (x, y), (at, truth) = gridded(2000), gridded(2000, seed=1)
    same = {"n_estimators": 60, "learning_rate": 0.2, "random_state": 0}
    if loss == "exponential":
        peer = ensemble.GradientBoostingClassifier(loss=loss, **same).fit(x, y > 3)
        model = lab.fit("gradient_boosting", x, (y > 3).astype(str), loss=loss, trees=60, **PLAIN)
        ours = model.predict(at)["probabilities"][:, 1]
        assert np.abs(ours - peer.predict_proba(at)[:, 1]).mean() < 0.05
        return
    y[::25] += 1000
    share = 0.8 if loss == "quantile" else 0.5
    more = {"quantile": share} if loss == "quantile" else {}
    model = lab.fit("gradient_boosting", x, y, loss=loss, trees=60, **PLAIN, **more)
    peer = ensemble.GradientBoostingRegressor(
        loss=loss.replace("absolute", "absolute_error"),
        alpha=more.get("quantile", 0.9),
        min_samples_leaf=10,
        **same,
    ).fit(x, y)
    ours, theirs = truth - model.predict(at)["prediction"], truth - peer.predict(at)
    pinball = [np.maximum(share * e, (share - 1) * e).mean() for e in (ours, theirs)]
    assert pinball[0] < 1.1 * pinball[1]
    assert np.mean(ours < 0) == pytest.approx(share, abs=0.07)


def test_early_stopping_keeps_the_best_round(lab):
    (x, y), (at, truth) = gridded(500), gridded(3000, seed=1)
    model = lab.fit("gradient_boosting", x, y, learning_rate=0.2, row_share=0.7)
    losses = model.report.tables["early_stopping"]["held_out_loss"]
    assert model.report.converged
    assert len(model.report.loss_curve) == model.report.metrics["trees"] == losses.argmin() < 200
    error = np.mean((model.predict(at)["prediction"] - truth) ** 2)
    assert losses.min() == pytest.approx(error, rel=0.25)
    short = lab.fit("gradient_boosting", x, y, trees=5).report
    assert not short.converged
    assert "raise trees" in short.warnings[0]


@pytest.mark.parametrize(
    ("loss", "cuts"), [("logistic", [3]), ("softmax", [3]), ("softmax", [2, 4])]
)
def test_scores_give_the_probabilities_and_shapley_values_the_scores(lab, loss, cuts):
    x, y = gridded(300)
    model = lab.fit("gradient_boosting", x, np.digitize(y, cuts).astype(str), loss=loss)
    said = model.predict(x[:20], ["probabilities", "scores", "shapley"])
    assert said["shapley"].shape == (20, len(cuts) + 1, 11)
    np.testing.assert_allclose(said["shapley"].sum(axis=2), said["scores"], atol=1e-9)
    np.testing.assert_allclose(special.softmax(said["scores"], axis=1), said["probabilities"])


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (0, {"loss": "logistic"}, "option loss: logistic is for classes"),
        (2, {"loss": "huber"}, "option loss: huber is for numbers"),
        (3, {"loss": "exponential"}, "is for two classes.*choose softmax"),
        (0, {"quantile": 0.9}, "option quantile: the squared loss takes none"),
        (0, {"learning_rate": 100}, "option learning_rate: at 100 the loss grows"),
        (
            3,
            {"trees": 100_000, "max_depth": 20, "max_leaves": 999, "min_leaf_rows": 1},
            "option trees: .* nodes",
        ),
    ],
)
def test_mistakes_are_explained(lab, classes, options, message):
    x, y = gridded(300)
    target = (np.arange(300) % classes).astype(str) if classes else y
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("gradient_boosting", x, target, **options)
