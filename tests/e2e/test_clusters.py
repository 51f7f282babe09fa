"""k-means and Gaussian mixtures, through the server, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

import leadline
from public_data import public


def blobs(rows, width, count, spread=1.0):
    return make_blobs(rows, width, centers=count, cluster_std=spread, random_state=3)[0]


def ellipses(rows, width=3, count=3):
    """Gaussians of different shapes and shares, which overlap."""
    rng = np.random.default_rng(0)
    which = rng.choice(count, rows, p=np.arange(2, count + 2) / np.arange(2, count + 2).sum())
    shapes = np.eye(width) + 0.4 * rng.normal(size=(count, width, width))
    x = np.einsum("ijk,ik->ij", shapes[which], rng.normal(size=(rows, width)))
    return (x + 4 * np.eye(count, width)[which]) * np.geomspace(0.1, 50, width) + 7


def by_cluster(model, table):
    """A row for each cluster."""
    return pd.DataFrame(model.report.tables[table]).set_index("input").to_numpy().T


@pytest.mark.parametrize(("rows", "width", "count"), [(300, 2, 4), (2000, 13, 9), (20_000, 5, 6)])
@pytest.mark.parametrize("weighted", [False, True])
def test_kmeans_ends_where_scikit_learn_would_stay(lab, rows, width, count, weighted):
    x = blobs(rows, width, count, spread=3)
    w = np.random.default_rng(1).uniform(0.1, 5, rows) if weighted else None
    model = lab.fit("kmeans", x, weights=w, clusters=count, tolerance=0)
    centres = by_cluster(model, "centers")
    peer = KMeans(count, init=centres, tol=0).fit(x, sample_weight=w)
    assert_allclose(centres, peer.cluster_centers_, atol=1e-9)
    assert_allclose(model.report.metrics["inertia"], peer.inertia_)
    ours = model.predict(x, ["prediction", "distances", "squared_error"])
    assert_array_equal(ours["prediction"], peer.labels_)
    assert_allclose(ours["distances"], peer.transform(x), atol=1e-8)
    assert_allclose(ours["squared_error"], peer.transform(x).min(axis=1) ** 2, atol=1e-8)
    best = KMeans(count, n_init=5, random_state=0).fit(x, sample_weight=w)
    assert model.report.metrics["inertia"] < 1.01 * best.inertia_


def test_kmeans_chooses_its_count_by_silhouette(lab):
    x = blobs(600, 6, 5)
    model = lab.fit("kmeans", x)
    assert model.report.metrics["clusters"] == 5
    labels = model.predict(x)["prediction"]
    assert_allclose(model.report.metrics["silhouette"], silhouette_score(x, labels))
    elbow = model.report.tables["elbow"]
    assert_array_equal(elbow["clusters"], np.arange(1, 11))
    peers = [KMeans(count, n_init=10, random_state=0).fit(x).inertia_ for count in range(1, 11)]
    assert_allclose(elbow["inertia"], peers, rtol=0.03)


def test_kmeans_warns_of_units_and_of_no_structure(lab):
    x = np.random.default_rng(0).normal(size=(300, 8)) * [1, 1, 1, 1000, 1, 1, 1, 1]
    assert any('"x3" has over 99%' in text for text in lab.fit("kmeans", x).report.warnings)
    scaled = lab.fit("kmeans", x, standardize=True)
    assert ["silhouette is only" in text for text in scaled.report.warnings] == [True]


@pytest.mark.parametrize("rows", [500, 12_000])
@pytest.mark.parametrize(("covariance", "theirs"), [("full", "full"), ("diagonal", "diag")])
def test_gmm_reaches_scikit_learns_mixture(lab, rows, covariance, theirs):
    x = ellipses(rows)
    options = {"covariance": covariance, "tolerance": 1e-13, "max_iterations": 2000}
    model = lab.fit("gmm", x, components=3, **options)
    scaler = StandardScaler().fit(x)
    z, log_scale = scaler.transform(x), np.log(scaler.scale_).sum()
    peer = GaussianMixture(3, covariance_type=theirs, tol=1e-13, max_iter=2000, random_state=0)
    order = np.argsort(-peer.fit(z).weights_)
    assert model.report.converged
    assert_allclose(model.report.tables["clusters"]["share"], peer.weights_[order], atol=1e-4)
    assert_allclose(scaler.transform(by_cluster(model, "centers")), peer.means_[order], atol=1e-4)
    variances = peer.covariances_ if theirs == "diag" else peer.covariances_.diagonal(0, 1, 2)
    deviations = np.sqrt(variances[order]) * scaler.scale_
    assert_allclose(by_cluster(model, "deviations"), deviations, rtol=1e-3)
    ours = model.predict(x)
    assert_allclose(ours["probabilities"], peer.predict_proba(z)[:, order], atol=1e-3)
    assert_allclose(ours["log_density"], peer.score_samples(z) - log_scale, atol=2e-3)
    assert_allclose(model.report.metrics["bic"], peer.bic(z) + 2 * rows * log_scale, rtol=1e-8)


def test_gmm_chooses_its_count_by_bic_and_draws_like_the_data(lab):
    x = ellipses(3000)
    model = lab.fit("gmm", x)
    curve = model.report.tables["bic"]
    assert model.report.metrics["components"] == curve["components"][curve["bic"].argmin()] == 3
    drawn = pd.DataFrame(model.sample(4000)).to_numpy()
    for direction in np.random.default_rng(0).normal(size=(4, 3)) / x.std(axis=0):
        assert stats.ks_2samp(drawn @ direction, x @ direction).pvalue > 0.001


def test_gmm_weights_are_like_repeated_rows(lab):
    x = ellipses(400)
    w = np.random.default_rng(1).integers(1, 4, 400)
    options = {"components": 3, "tolerance": 1e-13, "max_iterations": 2000}
    weighted = lab.fit("gmm", x, weights=w, **options).predict(x)
    repeated = lab.fit("gmm", np.repeat(x, w, axis=0), **options).predict(x)
    assert_allclose(weighted["log_density"], repeated["log_density"], atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("kmeans", {"clusters": 3, "standardize": True}), ("gmm", {"components": 3})],
)
def test_penguins_fall_into_their_species(lab, algorithm, options):
    path = public("tables", "penguins.csv")
    features = ["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    model = lab.fit(algorithm, path, features=features, **options)
    species = pd.read_csv(path)["species"]
    assert adjusted_rand_score(species, model.predict(path)["prediction"]) > 0.75
    assert set(model.sample(200)["island"]) == {"Biscoe", "Dream", "Torgersen"}


def test_a_target_is_refused(lab):
    with pytest.raises(leadline.InvalidArgument, match="target"):
        lab.fit("kmeans", blobs(20, 2, 2), target="x0")


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_gmm_warns_of_components_on_one_value_of_a_column(lab, covariance):
    rng = np.random.default_rng(0)
    table = {"mass": rng.normal(size=300), "year": rng.integers(2007, 2010, 300), "site": 1}
    with pytest.warns(leadline.LeadlineWarning) as caught:
        lab.fit("gmm", table, covariance=covariance)
    assert any('a single value of "year", which' in str(warning.message) for warning in caught)
