"""autoencoder and simclr."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import leadline
from drawn_images import shapes


def peaks(rows, seed=0):
    """Spectra that one number decides: the place of their peak."""
    places = np.random.default_rng(seed).uniform(8, 22, (rows, 1))
    return np.exp(-((np.arange(30) - places) ** 2) / 18)


def test_without_hidden_layers_it_finds_the_principal_subspace(lab):
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 6)) * [5, 3, 1, 0.5, 0.2, 0.1] @ random.normal(size=(6, 6))
    options = {"components": 2, "validation": 0, "learning_rate": 0.02, "weight_decay": 0}
    model = lab.fit("autoencoder", x, hidden=[0], **options)
    variances = np.linalg.eigvalsh(np.corrcoef(x.T))
    assert model.predict(x)["squared_error"].mean() == pytest.approx(variances[:4].sum() / 6, 0.02)


def test_anomalies_are_flagged_at_the_percentile(lab):
    def noisy(rows, seed):
        return peaks(rows, seed) + 0.02 * np.random.default_rng(seed + 9).normal(size=(rows, 30))

    model = lab.fit("autoencoder", {"s": noisy(2000, 0)}, components=2, percentile=90, epochs=30)
    assert model.predict({"s": noisy(2000, 1)})["anomaly"].mean() == pytest.approx(0.1, abs=0.05)
    found = model.predict({"s": peaks(200, 2) + peaks(200, 3)})
    assert found["anomaly"].mean() > 0.95
    assert np.array_equal(
        found["anomaly"], found["squared_error"] > model.report.metrics["threshold"]
    )
    assert found["embedding"].shape == (200, 2)


def test_a_small_table_gives_few_false_alarms(lab):
    random = np.random.default_rng(0)
    x = random.normal(size=(3400, 3)) @ random.normal(size=(3, 50)) + random.normal(size=(3400, 50))
    models = [lab.fit("autoencoder", x[:400], epochs=100, patience=0, seed=i) for i in range(4)]
    assert np.mean([model.predict(x[400:])["anomaly"] for model in models]) < 0.04
    with pytest.warns(leadline.LeadlineWarning, match="threshold rests on the training errors"):
        lab.fit("autoencoder", x[:15], epochs=1)


def test_the_denoising_variant_removes_noise(lab):
    model = lab.fit("autoencoder", {"s": peaks(600)}, noise=0.5, epochs=60)
    clean = peaks(200, 1)
    noisy = clean + 0.12 * np.random.default_rng(1).normal(size=clean.shape)
    assert np.std(model.predict({"s": noisy}, "reconstruction")["reconstruction"] - clean) < 0.035


def test_a_code_as_wide_as_the_row_is_warned_of(lab):
    with pytest.warns(leadline.LeadlineWarning, match="can copy the 30 inputs"):
        lab.fit("autoencoder", peaks(50), components=30, epochs=1)


def test_a_probe_on_few_labels_beats_one_on_pixels(lab):
    images, kinds = shapes(900)
    few = np.where(np.arange(600) < 15, kinds[:600], "")
    model = lab.fit("simclr", images[:600], few, augment="shift=0.3,noise", epochs=30)
    assert model.report.metrics["labelled_rows"] == 15
    found = model.predict(images[600:])
    pixels = images.reshape(900, -1)
    raw = LogisticRegression().fit(pixels[:15], kinds[:15]).score(pixels[600:], kinds[600:])
    assert np.mean(found["prediction"] == kinds[600:]) > max(raw + 0.2, 0.85)

    known = model.predict(images[:15])["embedding"]
    centre, size = known.mean(0), np.sqrt(known.var(0).mean())
    peer = LogisticRegression(tol=1e-8).fit((known - centre) / size, kinds[:15])
    expected = peer.predict_proba((found["embedding"] - centre) / size)
    np.testing.assert_allclose(found["probabilities"], expected, atol=0.03)
    assert list(lab.fit("simclr", images[600:], start_from=model, epochs=1).outputs) == [
        "embedding"
    ]


def test_a_tables_groups_lie_apart(lab):
    random = np.random.default_rng(0)
    groups = random.integers(3, size=400)
    x = 2 * random.normal(size=(3, 12))[groups] + random.normal(size=(400, 12))
    model = lab.fit("simclr", x, epochs=20)
    assert list(model.outputs) == ["embedding"]
    codes = model.predict(x)["embedding"]
    nearest = np.linalg.norm(codes[:, None] - codes[:100], axis=2)[100:].argmin(1)
    assert np.mean(groups[nearest] == groups[100:]) > 0.97
    with pytest.raises(leadline.InvalidArgument, match="teach nothing"):
        lab.fit("simclr", x, augment="none")
    with pytest.raises(leadline.InvalidArgument, match="need images or spectra"):
        lab.fit("simclr", x, channels=[8])
    with pytest.warns(leadline.LeadlineWarning, match="30 classes of 30 labelled rows"):
        lab.fit("simclr", x[:30], x[:30, 0], epochs=1)
