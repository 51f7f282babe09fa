"""t-SNE and UMAP, through the server."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import leadline
from map_quality import neighbour_accuracy
from public_data import public

pytestmark = pytest.mark.parametrize("algorithm", ["tsne", "umap"])


def blobs(rows, width=8, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=rows)
    return 8 * np.eye(4, width)[labels] + rng.normal(size=(rows, width)), labels


def places(model, rows):
    return model.predict(rows)["embedding"]


def nearest(rows):
    return NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(return_distance=False)


@pytest.mark.parametrize("components", [1, 2, 3])
def test_reports_the_quality_of_the_map_that_predict_gives(lab, algorithm, components):
    x, labels = blobs(400)
    model = lab.fit(algorithm, x, components=components)
    found = places(model, x)
    assert found.shape == (400, components)
    # On a line, clusters cannot get around one another.
    assert neighbour_accuracy(found, labels) > (0.9 if components == 1 else 0.98)
    metrics = model.report.metrics
    assert metrics["trustworthiness"] == pytest.approx(trustworthiness(x, found, n_neighbors=10))
    kept = np.mean([np.isin(a, b) for a, b in zip(nearest(found), nearest(x), strict=True)])
    assert metrics["neighbors_kept"] == pytest.approx(kept, abs=1e-3)
    assert model.report.loss_curve[-1] < model.report.loss_curve[1]


def test_matches_the_peers_on_digits(lab, algorithm):
    digits = np.loadtxt(public("images", "mnist_5k.csv.gz"), delimiter=",")
    x, labels = digits[:, :-1], digits[:, -1]
    data = lab.upload(x)
    # A seed moves UMAP's accuracy by about 0.007, in umap-learn too.
    seeds = range(4 if algorithm == "umap" else 1)
    maps = [places(lab.fit(algorithm, data, seed=seed), data) for seed in seeds]
    # Of openTSNE 1.0.4, and the mean of six seeds of umap-learn 0.6.1, with their defaults.
    trust, accuracy = {"tsne": (0.9820, 0.9286), "umap": (0.9624, 0.9229)}[algorithm]
    assert trustworthiness(x, maps[0], n_neighbors=10) > trust - 0.01
    assert np.mean([neighbour_accuracy(found, labels) for found in maps]) > accuracy - 0.01


@pytest.mark.parametrize("rows", [300, 10_500])
def test_places_new_rows_in_their_clusters_whatever_the_batch(lab, algorithm, rows):
    x, labels = blobs(rows)
    new, new_labels = blobs(200, seed=1)
    model = lab.fit(algorithm, x, epochs=50)
    assert model.report.details["search"] == ("exact" if rows == 300 else "approximate")
    before = places(model, x)
    found = places(model, new)
    assert KNeighborsClassifier().fit(before, labels).score(found, new_labels) > 0.98
    assert_array_equal(places(model, new[:3]), found[:3])
    assert_array_equal(places(model, new[:2]), found[:2])
    assert_array_equal(places(model, x), before)
    errors = model.predict(new, "squared_error")["squared_error"]
    assert np.isclose(errors, cdist(new, x, "sqeuclidean").min(axis=1), rtol=1e-4).mean() > 0.98


def test_copies_stay_together(lab, algorithm):
    x, labels = blobs(200)
    rows = np.vstack([np.tile(x[0], (100, 1)), x[1:]])
    model = lab.fit(algorithm, rows)
    found = places(model, rows)
    assert model.report.metrics["distinct_rows"] == 200
    assert (found[:100] == found[0]).all()
    assert (labels[nearest(found[99:])[0]] == labels[0]).all()


def test_a_matrix_of_zeros_is_one_point(lab, algorithm):
    model = lab.fit(algorithm, np.zeros((50, 4)))
    assert_array_equal(places(model, np.eye(4)), np.zeros((4, 2)))
    assert any("single point" in warning for warning in model.report.warnings)


def test_many_constant_columns_get_one_warning(lab, algorithm):
    model = lab.fit(algorithm, np.hstack([np.ones((100, 60)), blobs(100)[0]]))
    (warning,) = model.report.warnings
    assert warning.startswith('60 columns are constant, so their effects cannot be learned: "x0"')


@pytest.mark.parametrize("rows", [2, 3, 4, 9])
def test_few_rows_get_distinct_places_and_a_warning(lab, algorithm, rows):
    # All are equally far apart.
    model = lab.fit(algorithm, np.eye(rows))
    assert len(np.unique(places(model, np.eye(rows)), axis=0)) == rows
    assert any("too few" in warning for warning in model.report.warnings)


def test_shifting_or_scaling_the_data_changes_nothing(lab, algorithm):
    x = np.round(4 * blobs(128)[0])
    found = places(lab.fit(algorithm, x), x)
    for moved in (x + 1e8, x * 2.0**-300, x * 2.0**300):
        assert_array_equal(places(lab.fit(algorithm, moved), moved), found)


# The second is what many instruments report for an overload.
@pytest.mark.parametrize(("columns", "reading"), [([0, 1, 2, 3], 1e12), ([7], 9.9e37)])
def test_survives_one_wild_reading(lab, algorithm, columns, reading):
    x, labels = blobs(300)
    x[0, columns] = reading
    assert neighbour_accuracy(places(lab.fit(algorithm, x), x), labels) > 0.98


def test_warns_of_units_that_standardize_mends(lab, algorithm):
    x, labels = blobs(300, width=5)
    x[:, 4] *= 1e4
    raw, scaled = (lab.fit(algorithm, x, standardize=flag) for flag in (False, True))
    assert any("set standardize" in warning for warning in raw.report.warnings)
    assert neighbour_accuracy(places(raw, x), labels) < 0.5
    assert neighbour_accuracy(places(scaled, x), labels) > 0.98


def test_cosine_ignores_a_rows_size(lab, algorithm):
    x, labels = blobs(300)
    x *= np.exp(np.random.default_rng(1).normal(0, 2, (300, 1)))
    model = lab.fit(algorithm, x, metric="cosine")
    assert neighbour_accuracy(places(model, x), labels) > 0.98
    new = blobs(20, seed=1)[0]
    errors = model.predict(new, "squared_error")["squared_error"]
    assert_allclose(errors, 2 * cdist(new, x, "cosine").min(axis=1), rtol=1e-4)


def test_the_seed_decides_a_random_start(lab, algorithm):
    x, labels = blobs(200)
    maps = [places(lab.fit(algorithm, x, start="random", seed=seed), x) for seed in (1, 1, 2)]
    assert_array_equal(maps[0], maps[1])
    assert not np.allclose(maps[0], maps[2], atol=0.1)
    assert neighbour_accuracy(maps[2], labels) > 0.98


def test_extreme_options_give_a_finite_map(lab, algorithm):
    x = blobs(150)[0]
    extremes = {
        "tsne": [
            {"perplexity": 1, "early_epochs": 0, "angle": 1},
            {"learning_rate": 1e9, "exaggeration": 1000, "early_exaggeration": 1000},
        ],
        "umap": [
            {"neighbors": 2, "min_distance": 0, "components": 100, "epochs": 20},
            {"learning_rate": 100, "min_distance": 1, "negative_samples": 100, "epochs": 20},
        ],
    }
    for options in extremes[algorithm]:
        assert np.isfinite(places(lab.fit(algorithm, x, **options), x + 0.1)).all()


def test_refuses_to_sample(lab, algorithm):
    with pytest.raises(leadline.LeadlineError, match="cannot draw samples"):
        lab.fit(algorithm, blobs(20)[0]).sample(3)


def test_from_the_command_line(cli, tmp_path, name, algorithm):
    x, labels = blobs(120)
    pd.DataFrame(x).add_prefix("x").to_csv(tmp_path / "rows.csv", index=False)
    assert "trustworthiness" in cli("fit", algorithm, "rows.csv", "--name", name).stdout
    answer = pd.read_csv(io.StringIO(cli("predict", name, "rows.csv").stdout))
    assert neighbour_accuracy(answer.filter(like="embedding").to_numpy(), labels) > 0.98
