"""mlp, cnn and vit, and what all the networks share."""

import numpy as np
import pandas as pd
import pytest

import leadline
from drawn_images import shapes

QUICK = {"hidden": [32], "members": 1, "epochs": 30}


def wave(rows, seed=0):
    """A sine with noise of deviation 0.05 on the left and 0.4 on the right."""
    random = np.random.default_rng(seed)
    x = random.uniform(-3, 3, rows)
    return {"x": x}, np.sin(x) + random.normal(size=rows) * np.where(x < 0, 0.05, 0.4)


def test_an_ensemble_tells_noise_from_ignorance(lab):
    model = lab.fit("mlp", *wave(1500), hidden=[32, 32], epochs=60)
    found = model.predict({"x": [-1.5, 1.5, 12]}, list(model.outputs))
    np.testing.assert_allclose(found["prediction"][:2], np.sin([-1.5, 1.5]), atol=0.1)
    np.testing.assert_allclose(found["aleatory_std"][:2], [0.05, 0.4], rtol=0.35, atol=0.03)
    assert found["epistemic_std"][2] > 5 * found["epistemic_std"][0]
    np.testing.assert_allclose(
        found["std"], np.hypot(found["aleatory_std"], found["epistemic_std"])
    )

    x, y = wave(4000, seed=1)
    bounds = model.predict(x, ["lower", "upper"])
    assert 0.92 < np.mean((bounds["lower"] < y) & (y < bounds["upper"])) < 0.98

    at = {"x": [-1.5, 1.5, 12]}
    draws = model.sample(4000, at=at)["y"]
    assert len(np.unique(draws, axis=0)) == model.report.metrics["members"] == 5
    np.testing.assert_allclose(draws.std(0), found["epistemic_std"], rtol=0.1)
    noisy = model.sample(4000, at=at, noisy=True)["y"]
    np.testing.assert_allclose(noisy.std(0), found["std"], rtol=0.1)


@pytest.mark.filterwarnings("ignore:on the validation rows")
def test_intervals_allow_for_how_few_rows_were_held_out(lab):
    """Four are, and an interval that took their deviation as exact would cover about 85%."""
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 4000))
    covered = []
    for rows in np.arange(1200).reshape(60, 20):
        model = lab.fit("mlp", {"x": x[rows]}, y[rows], **QUICK, dropout=0)
        bounds = model.predict({"x": x[2000:]}, ["lower", "upper"])
        covered.append(np.mean((bounds["lower"] < y[2000:]) & (y[2000:] < bounds["upper"])))
    assert 0.92 < np.mean(covered) < 0.99


def test_extremes_that_the_target_follows_are_left_as_they_are(lab):
    x = np.exp(2 * np.random.default_rng(0).normal(size=500))
    with pytest.warns(leadline.LeadlineWarning):
        model = lab.fit("mlp", {"x": x}, x, hidden=[0], members=1, dropout=0)
    np.testing.assert_allclose(model.predict({"x": [50, 5000]})["prediction"], [50, 5000], 0.05)


@pytest.mark.parametrize("row", range(6))  # Some of these would be held out.
def test_one_wild_reading_does_not_hide_its_column(lab, row):
    x = np.random.default_rng(0).normal(size=500)
    spoiled = np.where(np.arange(500) == row, -9999, x)
    with pytest.warns(leadline.LeadlineWarning, match='far from the rest, such as -9999 in "x"'):
        model = lab.fit("mlp", {"x": spoiled}, x, **QUICK)
    np.testing.assert_allclose(model.predict({"x": [-1, 0, 1]})["prediction"], [-1, 0, 1], atol=0.2)
    with pytest.warns(leadline.LeadlineWarning) as caught:
        lab.fit("mlp", {"x": x}, spoiled, **QUICK)
    assert any('target "y" has values far' in str(warning.message) for warning in caught)


def test_dropout_passes_measure_a_lone_networks_doubt(lab):
    model = lab.fit("mlp", *wave(400), **QUICK, dropout=0.2, dropout_passes=50)
    doubt = model.predict({"x": [0, 30]}, "epistemic_std")["epistemic_std"]
    assert doubt[1] > 3 * doubt[0] > 0
    np.testing.assert_allclose(model.sample(4000, at={"x": [0, 30]})["y"].std(0), doubt, rtol=0.1)
    assert "epistemic_std" not in lab.fit("mlp", *wave(400), **QUICK, dropout=0).outputs


def test_a_classifiers_entropy_is_split_in_two(lab):
    x, y = wave(600)
    model = lab.fit("mlp", x, np.where(y > 0.7, "high", "low"), hidden=[16], epochs=40)
    found = model.predict({"x": [-1.5, 0.8]}, list(model.outputs))
    entropy = -(found["probabilities"] * np.log(found["probabilities"])).sum(1)
    np.testing.assert_allclose(found["aleatory_entropy"] + found["epistemic_entropy"], entropy)
    assert found["aleatory_entropy"][1] > 0.5 > 5 * found["aleatory_entropy"][0]


def test_several_targets_may_each_have_gaps(lab):
    x = np.linspace(-1, 1, 300)
    y = pd.DataFrame({"up": 1e6 + x, "square": 1e-6 * x**2})
    y.loc[::2, "up"] = y.loc[1::3, "square"] = np.nan
    found = lab.fit("mlp", {"x": x}, y, members=1, dropout=0).predict({"x": [0.5]})["prediction"]
    np.testing.assert_allclose(found - [1e6, 0], [[0.5, 0.25e-6]], rtol=0.05)


def test_weights_decide_between_rows_that_disagree(lab):
    table = {"x": np.resize([0.0, 0, 1, 1], 200), "y": np.resize([0.0, 1], 200)}
    weights = np.resize([1.0, 3], 200)
    options = {**QUICK, "epochs": 200, "validation": 0, "dropout": 0}
    with pytest.warns(leadline.LeadlineWarning, match="held out"):
        model = lab.fit("mlp", table, target="y", task="regression", weights=weights, **options)
    np.testing.assert_allclose(model.predict({"x": [0, 1]})["prediction"], 0.75, atol=0.02)


@pytest.mark.parametrize("pooling", ["max", "mean", "stride"])
def test_a_cnn_tells_shapes_apart_wherever_they_lie(lab, pooling):
    images, kinds = shapes(700)
    model = lab.fit("cnn", images[:500], kinds[:500], epochs=15, pooling=pooling)
    assert np.mean(model.predict(images[500:])["prediction"] == kinds[500:]) > 0.9


def test_an_image_is_the_same_in_any_form(lab):
    images = np.random.default_rng(0).normal(size=(40, 6, 8, 3))
    y = images[:, 0, 0, 0]

    def predictions(x, **options):
        model = lab.start_fit("cnn", x, y, epochs=20, patience=0, **options).result()
        assert model.report.details["inputs"] == "an image of 6 x 8 in 3 channels"
        return model.predict(x)["prediction"]

    with pytest.warns(leadline.LeadlineWarning):
        channels_last = predictions(images)
        channels_first = predictions(images.transpose(0, 3, 1, 2))
        flat = predictions(images.reshape(40, -1), shape=(6, 8, 3))
        lab.fit("cnn", images.reshape(40, -1), y, epochs=1)
    np.testing.assert_allclose(channels_first, channels_last, atol=1e-4)
    np.testing.assert_allclose(flat, channels_last, atol=1e-4)


def test_axes_in_the_wrong_order_are_noticed(lab):
    images = np.random.default_rng(0).normal(size=(10, 6, 8, 8))
    with pytest.warns(leadline.LeadlineWarning, match="put their channels last"):
        model = lab.fit("cnn", images, ["a", "b"] * 5, epochs=1)
    with pytest.raises(leadline.InvalidArgument, match=r"needs \[6, 8, 8\]; reorder its axes"):
        model.predict(images.transpose(0, 2, 3, 1))


def test_a_spectrum_and_other_columns_are_used_together(lab):
    random = np.random.default_rng(0)
    places, offsets = random.uniform(20, 80, 500), random.choice([0, 30], 500)
    peaks = np.exp(-((np.arange(100) - places[:, None]) ** 2) / 20)
    table = {"spectrum": 1000 + peaks, "probe": np.where(offsets > 0, "long", "short")}
    model = lab.fit("cnn", table, places + offsets, epochs=30)
    assert model.report.metrics["validation_rmse"] < 2


def test_a_vit_attends_to_the_patch_that_decides(lab):
    random = np.random.default_rng(0)
    images, signs = 0.1 * random.normal(size=(400, 12, 12)), random.choice([-1, 1], 400)
    places = random.integers(9, size=400)
    for image, sign, down, across in zip(images, signs, *divmod(places, 3), strict=True):
        image[4 * down : 4 * down + 4, 4 * across : 4 * across + 4] += sign
    options = {"patch": 4, "blocks": 1, "width": 16, "heads": 1, "epochs": 30, "augment": "none"}
    model = lab.fit("vit", images, signs, task="classification", **options)
    found = model.predict(images, ["prediction", "attention"])
    assert np.mean(found["prediction"] == signs) > 0.98
    assert found["attention"].shape == (400, 3, 3)
    np.testing.assert_allclose(found["attention"].sum((1, 2)), 1)
    assert np.mean(found["attention"].reshape(400, 9).argmax(1) == places) > 4 / 9  # Chance: 1 / 9.


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "nesterov", "adagrad", "rmsprop"])
def test_each_optimizer_learns_at_its_default_rate(lab, optimizer):
    x = np.linspace(-3, 3, 400)
    model = lab.fit(
        "mlp", {"x": x}, np.sin(x), members=1, dropout=0, epochs=150, optimizer=optimizer
    )
    assert model.report.metrics["validation_rmse"] < 0.1


def test_training_goes_on_from_a_stored_version(lab, name):
    x, y = wave(400)
    first = lab.fit("mlp", x, y, name=name, **{**QUICK, "epochs": 8}, activation="gelu")
    more = lab.fit("mlp", x, y, name=name, start_from=name, epochs=100)
    assert (more.version, more.started_from) == (2, first.reference)
    assert (more.options["hidden"], more.options["activation"]) == ([32], "gelu")
    assert more.report.loss_curve[0] == pytest.approx(first.report.loss_curve[-1], rel=0.1)
    assert more.report.metrics["validation_rmse"] < first.report.metrics["validation_rmse"]
    for algorithm, options, message in [
        ("mlp", {"hidden": [8]}, "other layers"),
        ("mlp", {"task": "classification"}, "another task"),
        ("mlp", {"shape": (2, 2)}, "option shape: start_from has another"),
        ("cnn", {}, "fitted by mlp"),
        ("ridge", {}, "always fits afresh"),
    ]:
        with pytest.raises(leadline.InvalidArgument, match=message):
            lab.fit(algorithm, x, y, start_from=first, **options)


@pytest.mark.filterwarnings("ignore:on the validation rows")
def test_columns_keep_their_parts_when_training_goes_on(lab):
    table = dict(zip("abyz", np.random.default_rng(0).normal(size=(4, 50)), strict=True))
    first = lab.fit("mlp", table, target=["y", "z"], **QUICK)
    lab.fit("mlp", table, features=["b", "a"], start_from=first)
    for parts, message in [
        ({"target": ["z", "y"]}, '"z" in another place'),
        ({"target": ["y", "a"]}, '"a" is an input'),
        ({"features": ["a"]}, "has other inputs"),
    ]:
        with pytest.raises(leadline.InvalidArgument, match=message):
            lab.fit("mlp", table, start_from=first, **parts)


def test_the_job_carries_the_loss_curve(lab):
    job = lab.start_fit("mlp", *wave(400), **QUICK, patience=0)
    losses = job.result().report.tables["losses"]
    progress, loss = np.transpose(job.loss_curve)
    assert 50 < len(progress) <= 200
    assert np.all(np.diff(progress) > 0)
    assert loss[-20:].mean() == pytest.approx(losses["training"][-1], rel=0.3)
    assert losses["epoch"].tolist() == list(range(1, 31))


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("mlp", {"optimizer": "sgd", "learning_rate": 50, "clip": 0}, "diverged.*learning_rate 50"),
        ("mlp", {"learning_rate": 100}, "diverged.*learning_rate 100"),
        ("mlp", {"hidden": [16384, 16384]}, "the limit is 1e"),
        ("mlp", {"hidden": [1] * 65}, "option hidden: 65 layers"),
        ("mlp", {"augment": "rotate"}, "rotate needs images"),
        ("mlp", {"augment": "nois=1"}, 'did you mean "noise"'),
        ("mlp", {"dropout": 0, "dropout_passes": 5}, "set dropout"),
        ("cnn", {"shape": (2, 2)}, "does not describe the 1 numbers"),
        ("cnn", {"kernel_size": 4}, "kernel_size: 4 is even"),
        ("vit", {"heads": 5}, "not a multiple of heads"),
    ],
)
def test_mistakes_are_named(lab, algorithm, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit(algorithm, *wave(100), **options)


def test_the_command_line_fits_images_in_a_file(cli, tmp_path, name):
    images, kinds = shapes(300)
    pixels = pd.DataFrame(images.reshape(300, -1).round(2)).add_prefix("p")
    pixels.assign(kind=kinds).to_csv(tmp_path / "shapes.csv", index=False)
    flags = ["--shape", "12,12", "--augment", "shift,flip", "--channels", "8,16", "--epochs", "30"]
    cli("fit", "cnn", "shapes.csv", "--target", "kind", "--name", name, *flags)
    cli("fit", "cnn", "shapes.csv", "--name", name, "--start-from", name)
    predicted = cli("predict", name, "shapes.csv", "--output", "prediction").stdout.split()[1:]
    assert np.mean(predicted == kinds) > 0.9
