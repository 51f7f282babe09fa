"""Principal components, through the server, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from public_data import public


def spectra(rows, width):
    """Five components of falling size, and a little noise."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, 5)) * [9, 6, 4, 2, 1] @ rng.normal(size=(5, width))
    return signal + rng.normal(0, 0.1, (rows, width)) + rng.uniform(0, 100, width)


def axes(model):
    return pd.DataFrame(model.report.tables["axes"]).set_index("input").to_numpy().T


@pytest.mark.parametrize("shape", [(50, 8), (5000, 20), (600, 200), (40, 500)])
@pytest.mark.parametrize("solver", ["auto", "svd", "covariance", "krylov"])
def test_every_solver_matches_scikit_learn(lab, shape, solver):
    x = spectra(*shape)
    model = lab.fit("pca", x, components=4, solver=solver)
    peer = PCA(4, svd_solver="full").fit(x)
    assert_allclose(axes(model), peer.components_, atol=1e-7)
    variance = model.report.tables["variance"]
    assert_allclose(variance["variance"], peer.explained_variance_, rtol=1e-9)
    assert_allclose(variance["share"], peer.explained_variance_ratio_, rtol=1e-9)
    ours = model.predict(x[:30], ["embedding", "reconstruction", "squared_error"])
    rebuilt = peer.inverse_transform(peer.transform(x[:30]))
    assert_allclose(ours["embedding"], peer.transform(x[:30]), atol=1e-5)
    assert_allclose(ours["reconstruction"], rebuilt, atol=1e-5)
    assert_allclose(ours["squared_error"], ((x[:30] - rebuilt) ** 2).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("oddity", ["none", "offset", "gap", "outlier", "constant"])
def test_a_tall_table_gives_the_same_whatever_is_hidden_in_it(lab, standardize, oddity):
    x = spectra(9000, 12) + (1e9 if oddity == "offset" else 0)
    x[4321, 2] = {"gap": np.nan, "outlier": 1e4}.get(oddity, x[4321, 2])
    x[:, 3] = 14.62 if oddity == "constant" else x[:, 3]
    model = lab.fit("pca", x, components=3, standardize=standardize)
    centred = np.nan_to_num(x - x[0] - np.nanmean(x - x[0], axis=0))
    scales = np.nanstd(x - x[0], axis=0) if standardize else np.ones(12)
    scores = PCA(3, svd_solver="full").fit_transform(centred / np.where(scales > 0, scales, 1))
    assert_allclose(model.predict(x)["embedding"], scores, atol=1e-6)
    assert any("constant" in text for text in model.report.warnings) == (oddity == "constant")


def test_standardized_axes_are_kept_until_they_explain_enough(lab):
    x = spectra(300, 12) * np.geomspace(1e-3, 1e3, 12)
    model = lab.fit("pca", x, explained=0.95, standardize=True)
    scaler = StandardScaler().fit(x)
    peer = PCA(0.95).fit(scaler.transform(x))
    assert_allclose(axes(model), peer.components_, atol=1e-9)
    rebuilt = peer.inverse_transform(peer.transform(scaler.transform(x)))
    ours = model.predict(x, "reconstruction")["reconstruction"]
    assert_allclose(ours, scaler.inverse_transform(rebuilt), rtol=1e-8)


@pytest.mark.parametrize("standardize", [False, True])
def test_weights_are_like_repeated_rows(lab, standardize):
    frame = pd.DataFrame(spectra(200, 4), columns=list("abcd"))
    frame["kind"] = np.where(frame["a"] > frame["a"].median(), "high", "low")
    w = np.random.default_rng(1).integers(1, 5, 200)
    options = {"components": 3, "standardize": standardize}
    weighted = lab.fit("pca", frame, weights=w, **options).predict(frame)
    repeated = lab.fit("pca", frame.loc[frame.index.repeat(w)], **options).predict(frame)
    assert_allclose(weighted["embedding"], repeated["embedding"], atol=1e-8)


def test_new_rows_have_the_datas_covariance(lab):
    x = spectra(2000, 8)
    drawn = pd.DataFrame(lab.fit("pca", x, components=5).sample(40_000)).to_numpy()
    scaler = StandardScaler().fit(x)
    assert_allclose(scaler.transform(drawn).mean(axis=0), 0, atol=0.03)
    assert_allclose(np.cov(scaler.transform(drawn).T), np.corrcoef(x.T), atol=0.03)


def test_penguins_with_their_categories_and_gaps(lab):
    path = public("tables", "penguins.csv")
    frame = pd.read_csv(path)
    numbers = frame.select_dtypes("number")
    numbers = ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)
    texts = pd.get_dummies(frame.select_dtypes(exclude="number").fillna("gap"), dtype=float)
    scores = PCA(3).fit_transform(pd.concat([numbers, texts], axis=1))
    ours = lab.fit("pca", path, components=3, standardize=True).predict(path)["embedding"]
    assert_allclose(ours, scores, atol=1e-9)
