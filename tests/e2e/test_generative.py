"""vae and diffusion."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import leadline
from ring import fidelity, ring

BOTH = pytest.mark.parametrize("algorithm", ["vae", "diffusion"])
QUICK = {
    "vae": {"hidden": [32, 32], "epochs": 60},
    "diffusion": {"width": 32, "blocks": 2, "epochs": 120},
}


def points(drawn):
    return np.column_stack([drawn["x0"], drawn["x1"]])


def mixed(rows, seed=0):
    random = np.random.default_rng(seed)
    solvent = random.choice(["water", "ethanol", "toluene"], rows, p=[0.6, 0.3, 0.1])
    heat = random.normal(np.where(solvent == "water", 80, 40), 5)
    columns = {"solvent": solvent, "heat": heat, "rate": 1e-6 * random.normal(heat, 4)}
    return pd.DataFrame(columns | {"stirs": random.poisson(3, rows), "volume": 14.62})


def stripes(rows, shape):
    """Images with one bright line in their first channel, and whether it runs across or down."""
    random = np.random.default_rng(0)
    ways = random.choice(["across", "down"], rows)
    images = 0.03 * random.normal(size=(rows, *shape))
    for image, way in zip(images, ways, strict=True):
        lines = image if way == "across" else image.swapaxes(0, 1)
        lines[random.integers(len(lines)), :, 0] += 1
    return images, ways


@pytest.fixture(scope="module")
def labelled(lab):
    """Diffusion on two overlapping normals, at -1 and 1, with a third of the labels missing."""
    random = np.random.default_rng(0)
    high = random.random(3000) < 0.75
    labels = np.where(np.arange(3000) % 3 == 0, "", np.where(high, "high", "low"))
    return lab.fit("diffusion", {"a": random.normal(2 * high - 1)}, labels, width=16, epochs=60)


@pytest.mark.parametrize(
    ("algorithm", "options", "least"),
    [
        ("vae", {"hidden": [64, 64]}, 0.75),
        ("diffusion", {"width": 48, "epochs": 200}, 0.93),
        ("diffusion", {"width": 48, "epochs": 200, "noise_schedule": "linear"}, 0.9),
        ("diffusion", {"width": 48, "epochs": 200, "predicts": "noise"}, 0.9),
    ],
)
def test_every_mode_of_a_ring_is_covered_with_its_spread(lab, algorithm, options, least):
    model = lab.fit(algorithm, ring(2000)[0], **options)
    for query in [{}, {"sampler": "ddpm", "steps": 100}][: 1 + (algorithm == "diffusion")]:
        found = fidelity(points(model.sample(2000, **query)))
        assert found.shares.min() > 0.06
        assert found.shares.sum() > least
        assert found.spread == pytest.approx(1, abs=0.25)
    scores = model.predict([[2, 0], [0, -2], [0, 0], [5, 5]])["squared_error"]
    assert scores[:2].max() < scores[2:].min()


@BOTH
def test_a_mixed_table_comes_back_in_its_own_terms(lab, algorithm):
    real = mixed(2000)
    with pytest.warns(leadline.LeadlineWarning, match="volume"):
        drawn = pd.DataFrame(lab.fit(algorithm, real, **QUICK[algorithm]).sample(4000))
    assert list(drawn) == list(real)
    shares = drawn["solvent"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"water": 0.6, "ethanol": 0.3, "toluene": 0.1}, abs=0.06)
    assert np.mean((drawn["heat"] > 60) == (drawn["solvent"] == "water")) > 0.95
    assert (drawn["rate"] * 1e6 - drawn["heat"]).std() == pytest.approx(4, rel=0.25)
    assert set(drawn["stirs"]) <= set(range(real["stirs"].max() + 1))
    assert set(drawn["volume"]) == {14.62}
    for name in ("heat", "rate", "stirs"):
        assert drawn[name].std() == pytest.approx(real[name].std(), rel=0.1)


@BOTH
def test_gaps_do_not_pile_up_at_the_mean(lab, algorithm):
    random = np.random.default_rng(0)
    a = random.normal(size=2000)
    table = {"a": a, "b": np.where(random.random(2000) < 0.5, np.nan, random.normal(size=2000))}
    with pytest.warns(leadline.LeadlineWarning, match='"b"'):
        model = lab.fit(algorithm, table, **QUICK[algorithm])
    assert model.sample(4000)["b"].std() == pytest.approx(1, abs=0.12)


@BOTH
def test_classes_are_drawn_as_asked_or_in_proportion(lab, algorithm):
    model = lab.fit(algorithm, *ring(2000), **QUICK[algorithm])
    drawn = model.sample(50, at={"y": [3, 7, np.nan]})
    assert drawn["y"][:100].tolist() == [3] * 50 + [7] * 50
    assert len(set(drawn["y"][100:])) > 5
    for rows in (drawn, model.sample(1000)):
        assert np.mean(fidelity(points(rows)).modes == rows["y"]) > 0.97
    with pytest.raises(leadline.InvalidArgument, match='row 2: the model has no class "9"'):
        model.sample(1, at={"y": [1, 9]})
    with pytest.raises(leadline.InvalidArgument, match='named "y"'):
        model.sample(1, at={"label": [1]})


def test_without_guidance_a_class_keeps_its_distribution(labelled):
    assert labelled.report.tables["classes"]["rows"].sum() == 2000
    assert np.mean(labelled.sample(2000)["y"] == "high") == pytest.approx(0.75, abs=0.04)
    for query in ({}, {"sampler": "ddpm"}):
        drawn = labelled.sample(1000, at={"y": "low"}, **query)["a"]
        assert stats.kstest(drawn, "norm", (-1, 1)).statistic < 0.08


def test_guidance_follows_the_flow_of_the_exact_denoisers(labelled):
    sizes = np.geomspace(300, 0.01, 2000)
    x = sizes[0] * stats.norm.ppf((np.arange(500) + 0.5) / 500)
    for size, fall in zip(sizes[:-1], np.diff(sizes), strict=True):
        variance = 1 + size**2
        mixed_centre = np.tanh(x / variance + np.log(3) / 2)
        x += fall * size * (x - (2 * -1 - mixed_centre)) / variance
    guided = labelled.sample(2000, at={"y": "low"}, guidance=1)["a"]
    assert x.mean() < -1.6
    assert (guided.mean(), guided.std()) == pytest.approx((x.mean(), x.std()), abs=0.12)


def test_the_seed_decides_the_draws_and_ddim_only_refines_them(labelled):
    def draw(**query):
        return labelled.sample(300, at={"y": "high"}, **query)["a"]

    assert np.array_equal(draw(), draw())
    assert abs(np.corrcoef(draw(), draw(seed=1))[0, 1]) < 0.2
    assert np.abs(draw() - draw(steps=1000)).mean() < 0.03
    assert abs(np.corrcoef(draw(), draw(sampler="ddpm", steps=40))[0, 1]) < 0.2
    with pytest.raises(leadline.InvalidArgument, match="has 1000 timesteps"):
        draw(steps=1001)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("vae", {"hidden": [64]}), ("diffusion", {"channels": [16, 16], "width": 32})],
)
def test_images_of_odd_sizes_follow_their_class(lab, algorithm, options):
    images, ways = stripes(500, (7, 9, 2))
    model = lab.fit(algorithm, images, ways, epochs=80, **options)
    query = {"guidance": 1} if algorithm == "diffusion" else {}
    drawn = model.sample(50, at={"y": ["across", "down"]}, **query)
    assert drawn["x0"].shape == (100, 7, 9, 2)
    lines = drawn["x0"][..., 0]
    across = lines.mean(2).max(1) > lines.mean(1).max(1)
    assert np.mean(across == (drawn["y"] == "across")) > 0.9
    assert len(set(lines[:50].mean(2).argmax(1))) >= 6
    assert np.abs(drawn["x0"][..., 1]).max() < 0.2


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("vae", {"hidden": [64]}), ("diffusion", {"channels": [16, 16], "width": 32})],
)
def test_a_spectrum_agrees_with_the_columns_beside_it(lab, algorithm, options):
    places = np.random.default_rng(0).uniform(10, 40, 600)
    spectra = np.exp(-((np.arange(51) - places[:, None]) ** 2) / 30)
    drawn = lab.fit(algorithm, {"place": places, "s": spectra}, epochs=80, **options).sample(300)
    assert np.median(np.abs(drawn["s"].argmax(1) - drawn["place"])) < 1.5
    assert drawn["place"].std() == pytest.approx(places.std(), rel=0.2)
    assert np.median(drawn["s"].max(1)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("shape", [(1,), (2,), (2, 2), (5, 1, 1), (2, 37), (33, 5, 3)])
def test_a_u_net_takes_any_shape(lab, shape):
    x = np.random.default_rng(0).random((4, np.prod(shape)))
    for channels in ([], [4] * 7):
        model = lab.fit("diffusion", {"x0": x}, shape=shape, channels=channels, epochs=2)
        assert model.sample(3, steps=2)["x0"].size == 3 * x.shape[1]


def test_a_linear_vae_is_factor_analysis(lab):
    random = np.random.default_rng(0)
    loadings, noises = np.array([[3.0, 20, -1, 0.5]]), np.array([1.0, 5, 0.5, 0.5])
    x = random.normal(size=(3000, 1)) @ loadings + noises * random.normal(size=(3000, 4))
    model = lab.fit("vae", x, hidden=[0], components=1, learning_rate=0.01, epochs=40)
    truth = stats.multivariate_normal(cov=loadings.T @ loadings + np.diag(noises**2))
    found = model.predict(x[:500], ["log_density", "embedding_std"])
    assert np.abs(found["log_density"] - truth.logpdf(x[:500])).mean() < 0.12
    precision = 1 + np.sum((loadings / noises) ** 2)
    assert found["embedding_std"].mean() == pytest.approx(precision**-0.5, rel=0.1)
    drawn = np.column_stack(list(model.sample(5000).values()))
    np.testing.assert_allclose(np.cov(drawn.T), truth.cov, rtol=0.15)


def test_a_vaes_density_adds_up_over_its_categories(lab):
    real = mixed(1000)[["solvent", "heat"]]
    model = lab.fit("vae", real, **QUICK["vae"])
    heats = np.arange(0, 120, 0.5)
    for solvent, share in real["solvent"].value_counts(normalize=True).items():
        found = model.predict({"solvent": solvent, "heat": heats}, "log_density")
        assert np.exp(found["log_density"]).sum() * 0.5 == pytest.approx(share, abs=0.08)


def test_a_vae_decodes_the_codes_that_it_gave(lab):
    x = ring(500)[0]
    model = lab.fit("vae", x, **QUICK["vae"])
    found = model.predict(x[:20], ["embedding", "reconstruction"])
    codes = {"embedding": found["embedding"]}
    decoded = points(model.sample(2, at=codes))
    np.testing.assert_allclose(decoded, found["reconstruction"].repeat(2, 0), atol=1e-4)
    assert np.abs(decoded[::2] - x[:20]).mean() < 0.3
    assert not np.allclose(points(model.sample(2, at=codes, temperature=1)), decoded, atol=0.01)
    for wrong in ([[1, 2, 3]], [[1, np.nan]], ["a"]):
        with pytest.raises(leadline.InvalidArgument, match="a code is 2 numbers"):
            model.sample(at={"embedding": np.array(wrong)})


def test_the_fitted_prior_avoids_the_normal_ones_holes(lab):
    def near_a_mode(prior):
        model = lab.fit("vae", ring(2000)[0], hidden=[64, 64], prior=prior, epochs=100)
        return fidelity(points(model.sample(2000))).shares

    normal = near_a_mode("normal")
    assert normal.min() > 0.02
    assert near_a_mode("mixture").sum() > normal.sum() + 0.1


def test_a_large_beta_empties_the_code_and_says_so(lab):
    with pytest.warns(leadline.LeadlineWarning, match="same code.*lower beta"):
        model = lab.fit("vae", ring(500)[0], beta=20, **QUICK["vae"])
    assert model.report.metrics["active"] == 0


def test_the_warm_up_saves_a_vae_from_collapse(lab):
    def near_a_mode(warm_up):
        model = lab.fit("vae", ring(1000)[0], hidden=[64, 64], warm_up=warm_up, epochs=150)
        return fidelity(points(model.sample(1000))).shares.sum()

    assert near_a_mode(0.3) > near_a_mode(0) + 0.2


@BOTH
def test_training_goes_on_to_rows_beyond_the_first_range(lab, algorithm, name):
    x, modes = ring(2000)
    labels = np.where(modes % 2, "odd", "even")
    left = x[:, 0] < 0.7
    first = lab.fit(algorithm, x[left], labels[left], name=name, **QUICK[algorithm])
    assert points(first.sample(500))[:, 0].max() < 0.7
    table = {"x0": x[:, 0], "x1": x[:, 1], "y": labels}
    drawn = lab.fit(algorithm, table, name=name, start_from=first, learning_rate=5e-3).sample(1000)
    found = fidelity(points(drawn))
    assert np.bincount(found.modes, minlength=8).min() > 60
    assert np.mean((found.modes % 2 == 1) == (drawn["y"] == "odd")) > 0.85
    with pytest.raises(leadline.InvalidArgument, match='no class "new"'):
        lab.fit(algorithm, x[:2], ["odd", "new"], start_from=first)
    other = {"components": 5} if algorithm == "vae" else {"timesteps": 200}
    with pytest.raises(leadline.InvalidArgument, match=f"{next(iter(other))}: start_from has"):
        lab.fit(algorithm, table, start_from=first, **other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"denoiser": "unet"}, "needs an image or a spectrum"),
        ({"channels": [8]}, "is an mlp"),
        ({"shape": [2], "channels": [1] * 17}, "17 levels"),
        ({"width": 8192}, "the limit is 1e"),
        ({"task": "regression", "target": "x1"}, "task: "),
    ],
)
def test_mistakes_are_named(lab, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("diffusion", ring(20)[0], **options)


@BOTH
def test_the_analyses_score_a_labelled_models_rows(lab, algorithm):
    x, modes = ring(400)
    model = lab.fit(algorithm, x, modes % 2, epochs=2)
    expected = model.predict(x)["squared_error"].mean()
    assert model.evaluate(x).metrics["squared_error"] == pytest.approx(expected)
    candidates = [leadline.Candidate(algorithm, epochs=epochs) for epochs in (1, 150)]
    assert lab.cross_validate(candidates, x, modes % 2, folds=2).winner == 1


def test_a_model_with_no_classes_takes_no_conditions(lab):
    model = lab.fit("diffusion", ring(20)[0], epochs=1)
    with pytest.raises(leadline.InvalidArgument, match="no classes"):
        model.sample(at={"y": [1]})
    with pytest.raises(leadline.InvalidArgument, match="option guidance"):
        model.sample(guidance=1)
    with pytest.raises(leadline.InvalidArgument, match="start_from has no classes"):
        lab.fit("diffusion", *ring(20), start_from=model)


def test_the_command_line_draws_the_classes_in_a_file(cli, tmp_path, name):
    mixed(600).drop(columns="volume").to_csv(tmp_path / "runs.csv", index=False)
    (tmp_path / "wanted.csv").write_text("solvent\nwater\ntoluene\n")
    flags = ["--target", "solvent", "--name", name, "--width", "32", "--epochs", "150"]
    cli("fit", "diffusion", "runs.csv", *flags)
    printed = cli("sample", name, "wanted.csv", "-n", "20", "--guidance", "1", "--steps", "20")
    drawn = pd.read_csv(io.StringIO(printed.stdout))
    assert drawn["solvent"].tolist() == ["water"] * 20 + ["toluene"] * 20
    assert drawn["heat"][:20].min() > 60 > drawn["heat"][20:].max()
