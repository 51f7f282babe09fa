"""The kernel perceptron, the SVM and the Gram matrix, through the server, against scikit-learn."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Perceptron, SGDClassifier
from sklearn.metrics import log_loss, pairwise
from sklearn.svm import SVC, SVR

import leadline
from public_data import public

LINEAR = "linear(lengthscale=1, center=0, offset=0)"
CUBIC = "polynomial(degree=3, lengthscale=2, center=0, offset=1)"
# Each formula, and scikit-learn's spelling of it.
KERNELS = [
    ("rbf(gamma=0.3)", {"kernel": "rbf", "gamma": 0.3}),
    (LINEAR, {"kernel": "linear"}),
    (CUBIC, {"kernel": "poly", "degree": 3, "gamma": 0.25, "coef0": 1}),
    ("cosine(lengthscale=1)", {"kernel": pairwise.cosine_similarity}),
    (
        f"rbf(gamma=1) + {LINEAR}",
        {"kernel": lambda a, b: pairwise.rbf_kernel(a, b, gamma=1) + a @ b.T},
    ),
]


def blobs(rows, classes=2, **more):
    x, y = make_classification(
        rows, 5, n_informative=4, n_redundant=0, n_classes=classes, random_state=0, **more
    )
    return x + 0.5, y


def classify(lab, algorithm, x, y, **options):
    return lab.fit(algorithm, x, y, task="classification", **options)


def margins(model, x):
    return model.predict(x, "margins")["margins"]


def accuracy(model, x, y):
    return np.mean(model.predict(x)["prediction"] == y)


@pytest.mark.parametrize(("formula", "kernel"), KERNELS)
def test_svm_margins_match_with_row_and_class_weights(lab, formula, kernel):
    x, y = blobs(400)
    weights = np.linspace(0.5, 2, 300)
    options = {"cost": 0.7, "class_weights": {1: 3}, "weights": weights, "tolerance": 1e-6}
    model = classify(lab, "svm", x[:300], y[:300], kernel=formula, **options)
    peer = SVC(C=0.7, class_weight={1: 3}, tol=1e-6, **kernel).fit(x[:300], y[:300], weights)
    assert model.report.converged
    np.testing.assert_allclose(margins(model, x)[:, 1], peer.decision_function(x), atol=5e-3)
    assert model.report.metrics["support_vectors"] == pytest.approx(len(peer.support_), abs=2)


def test_a_class_margin_is_its_least_against_any_other(lab):
    x, y = blobs(300, 3, weights=[0.6, 0.3])
    model = classify(lab, "svm", x, y, kernel="rbf(gamma=0.2)", balanced=True, tolerance=1e-6)
    peer = SVC(gamma=0.2, class_weight="balanced", tol=1e-6, decision_function_shape="ovo")
    ab, ac, bc = peer.fit(x, y).decision_function(x).T
    expected = np.minimum([ab, -ab, -ac], [ac, bc, -bc]).T
    np.testing.assert_allclose(margins(model, x), expected, atol=1e-4)


def test_regression_matches_and_its_intervals_cover(lab):
    x, y = make_friedman1(3000, 5, noise=1, random_state=0)
    options = {"kernel": "rbf(gamma=1)", "cost": 10, "epsilon": 0.5, "tolerance": 1e-6}
    model = lab.fit("svm", x[:1000], y[:1000], **options)
    peer = SVR(gamma=1, C=10, epsilon=0.5, tol=1e-6).fit(x[:1000], y[:1000])
    ours = model.predict(x[1000:])
    np.testing.assert_allclose(ours["prediction"], peer.predict(x[1000:]), atol=2e-3)
    assert 0.93 < np.mean(np.abs(ours["prediction"] - y[1000:]) < 1.96 * ours["std"]) < 0.97
    assert np.std(model.sample(4000, at=x[:1])["y"]) == pytest.approx(ours["std"][0], rel=0.05)


@pytest.mark.parametrize("algorithm", ["svm", "kernel_perceptron"])
def test_units_and_offsets_change_nothing(lab, algorithm):
    x, y = blobs(200)
    moved = x * [1e-9, 1, 1e6, 1, 1] + [0, 1e8, 0, 0, 0]
    plain = margins(classify(lab, algorithm, x, y), x)
    np.testing.assert_allclose(margins(classify(lab, algorithm, moved, y), moved), plain, atol=0.01)


@pytest.mark.parametrize("algorithm", ["svm", "kernel_perceptron"])
def test_probabilities_are_near_the_true_ones(lab, algorithm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 2))
    chance = 1 / (1 + np.exp(2 - 2 * x[:, 0]))
    y = rng.random(8000) < chance
    model = classify(lab, algorithm, x[:3000], y[:3000], kernel="linear()")
    ours = model.predict(x[3000:])["probabilities"]
    assert log_loss(y[3000:], ours) < 1.03 * log_loss(y[3000:], chance[3000:])


@pytest.mark.parametrize("algorithm", ["svm", "kernel_perceptron"])
def test_four_rows_of_exclusive_or_are_learned(lab, algorithm):
    x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    assert accuracy(classify(lab, algorithm, x, y, kernel="polynomial()"), x, y) == 1


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
def test_a_huge_constant_column_ends_promptly(lab):
    x, y = np.array([[1.0, 99999], [2, 99999]]), np.array([0, 1])
    assert accuracy(classify(lab, "svm", x, y, kernel="polynomial(degree=2)"), x, y) == 1
    raw = classify(lab, "svm", x, y, kernel="polynomial(degree=2, lengthscale=1, center=0)")
    assert raw.report.metrics["iterations"] < 100
    assert any("rounding may hide" in warning for warning in raw.report.warnings)


def test_a_fit_that_runs_out_of_steps_says_so(lab):
    with pytest.warns(leadline.LeadlineWarning, match="raise max_iterations"):
        assert not classify(lab, "svm", *blobs(200), max_iterations=5).report.converged


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
@pytest.mark.parametrize(("formula", "form"), [(LINEAR, "primal"), (f"1 * {LINEAR}", "dual")])
def test_both_forms_of_the_perceptron_match(lab, formula, form):
    x, y = blobs(200, 3)
    options = {"kernel": formula, "epochs": 3, "shuffle": False}
    theirs = {"max_iter": 3, "tol": None, "shuffle": False}
    last = classify(lab, "kernel_perceptron", x, y, averaged=False, **options)
    assert form in last.report.summary
    peer = Perceptron(**theirs).fit(x, y)
    np.testing.assert_allclose(margins(last, x), peer.decision_function(x), atol=1e-3)

    averaged = classify(lab, "kernel_perceptron", x, y, **options)
    steps = {"penalty": None, "learning_rate": "constant", "eta0": 1, "average": True}
    peer = SGDClassifier("perceptron", **steps, **theirs).fit(x, y)
    np.testing.assert_allclose(margins(averaged, x), peer.decision_function(x), atol=1e-3)


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
def test_the_forms_agree_on_categories(lab):
    x, y = blobs(90)
    frame = pd.DataFrame({"x": x[:, 0], "kind": np.resize(["a", "b", "c", None], 90)})
    primal, dual = (
        margins(classify(lab, "kernel_perceptron", frame, y, kernel=k), frame.replace("c", "new"))
        for k in ("linear(variance=2)", "2 * linear()")
    )
    np.testing.assert_allclose(primal, dual, atol=1e-3)


def test_the_perceptron_keeps_only_its_mistakes(lab):
    # The first two rows are mistakes, and then every row is on the right side.
    x, y = np.array([[-1.0], [1], [-1.1], [1.1], [-0.9]]), np.array([0, 1, 0, 1, 0])
    report = classify(lab, "kernel_perceptron", x, y, shuffle=False).report
    assert report.metrics["support_vectors"] == 2
    assert list(report.loss_curve) == [0.4, 0]


@pytest.mark.filterwarnings("ignore:.*columns are constant")
def test_pixels_share_a_scale_as_columns_or_as_a_tensor(lab):
    x, y = load_digits(return_X_y=True)
    x, y = x[:300], y[:300]
    expected = pairwise.rbf_kernel(x, gamma=1 / x.var(axis=0).sum())
    np.testing.assert_allclose(lab.gram(x).matrix, expected, atol=1e-10)
    np.testing.assert_allclose(
        lab.gram({"image": x.reshape(-1, 8, 8)}).matrix, expected, atol=1e-10
    )


@pytest.mark.parametrize(
    ("top", "levels"), [(1, [0, 0.001, 0.002]), (1, [0] * 19 + [0.001]), (100, [0, 1])]
)
def test_a_small_column_beside_bits_or_percentages_keeps_its_own_scale(lab, top, levels):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(2, size=(200, 20)) * top, rng.choice(levels, 200)])
    expected = pairwise.rbf_kernel(x / x.std(axis=0))
    np.testing.assert_allclose(lab.gram(x).matrix, expected, atol=0.01)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_weights_that_sum_to_one_fit_as_well_as_none(lab, task):
    x, y = blobs(200)
    y = y if task == "classification" else x[:, 0]
    shares = lab.fit("svm", x, y, task=task, weights=np.full(200, 1 / 200)).predict(x)
    for name, expected in lab.fit("svm", x, y, task=task).predict(x).items():
        np.testing.assert_allclose(shares[name], expected, atol=0.01)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_wild_value_is_named_but_a_sparse_column_is_not(lab, column):
    x = np.random.default_rng(0).normal(size=300)
    table = {"x": x, "y": np.sin(x), "count": np.r_[200, 1, 1, np.zeros(297)]}
    table[column][7] = -9999
    with pytest.warns(leadline.LeadlineWarning, match=f'"{column}" is wild in 1 .* -9999'):
        assert len(lab.fit("svm", table, target="y").report.warnings) == 1


@pytest.mark.parametrize(
    ("kernel", "rows", "inputs"), [("rbf()", 500, 2), ("linear()", 500, 2), ("rbf()", 1000, 4)]
)
def test_a_high_cost_on_noisy_rows_converges(lab, kernel, rows, inputs):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs))
    y = x[:, 0] + rng.normal(size=rows) > 0
    assert classify(lab, "svm", x, y, kernel=kernel, cost=1e4).report.converged


@pytest.mark.filterwarnings("ignore:.*columns are constant")
def test_digits_are_read_with_default_options(lab):
    rows = pd.read_csv(public("images", "mnist_5k.csv.gz"), header=None).to_numpy(float)
    rows = np.random.default_rng(0).permutation(rows)
    train, at, truth = lab.upload(rows[:4000]), rows[4000:, :-1], rows[4000:, -1]
    roles = {"target": "x784", "task": "classification"}
    for kernel in ("polynomial(degree=2)", "polynomial(degree=3)", "rbf()"):
        assert (
            accuracy(lab.fit("kernel_perceptron", train, kernel=kernel, **roles), at, truth) > 0.9
        )
    peer = SVC().fit(rows[:4000, :-1], rows[:4000, -1])
    assert accuracy(lab.fit("svm", train, **roles), at, truth) >= peer.score(at, truth) - 0.005


def notes(count, seed):
    rng = np.random.default_rng(seed)
    filler = [f"word{i}" for i in range(40)]
    good = rng.random(count) < 0.5
    telling = [rng.choice(["Clear", "pure"] if one else ["CLOUDY", "tar"], 2) for one in good]
    texts = [", ".join([*rng.choice(filler, rng.integers(1, 20)), *two]) + "!" for two in telling]
    return {"note": texts, "outcome": np.where(good, "good", "bad")}


def test_free_text_is_counted_as_words(lab):
    train, test = notes(300, 0), notes(200, 1)
    counts = CountVectorizer().fit_transform(train["note"]).toarray()
    raw = lab.gram(train, target="outcome", kernel=LINEAR, text="note", normalize_words=False)
    np.testing.assert_allclose(raw.matrix, counts @ counts.T, atol=1e-9)
    cosine = lab.gram(train, target="outcome", kernel="cosine()")
    np.testing.assert_allclose(cosine.matrix, pairwise.cosine_similarity(counts), atol=1e-12)
    for algorithm in ("svm", "kernel_perceptron"):
        model = lab.fit(algorithm, train, target="outcome")
        assert model.report.metrics["words:note"] == 44
        assert accuracy(model, test, test["outcome"]) > 0.97
        odd = model.predict({"note": ["", "never seen", "pure"]})
        assert odd["prediction"][2] == "good"


def test_the_gram_matrix_and_its_averages_match_numpy(lab):
    x, y = blobs(150, 3)
    kernel = "shifted(shift=2, lengthscale=1, center=0)"
    gram = lab.gram(x, y, kernel=kernel)
    one_way = x[:, :-2] @ x[:, 2:].T
    expected = (one_way + one_way.T) / 2
    np.testing.assert_allclose(gram.matrix, expected, atol=1e-10)
    assert not gram.positive_semidefinite

    pair, same = ~np.eye(150, dtype=bool), y[:, None] == y
    assert gram.in_class == pytest.approx(expected[pair & same].mean())
    assert gram.overall == pytest.approx(expected[pair].mean())
    assert gram.alignment == pytest.approx(np.corrcoef(expected[pair], same[pair])[0, 1])
    for name, chosen in {"in_class": pair & same, "out_of_class": ~same, "overall": pair}.items():
        means = [expected[chosen & (y == k)[:, None]].mean() for k in range(3)]
        np.testing.assert_allclose(gram.classes[name], means)
    brief = lab.gram(x, y, kernel=gram.kernel, averages_only=True)
    assert brief.matrix is None
    assert brief.alignment == pytest.approx(gram.alignment)
    with pytest.raises(leadline.InvalidArgument, match="set averages_only"):
        lab.gram(np.arange(4001.0)[:, None])


@pytest.mark.parametrize(
    ("algorithm", "options", "error"),
    [
        ("svm", {"kernel": "rbf() + shifted()"}, "svm needs a positive semidefinite kernel"),
        ("gp", {"kernel": "shifted()"}, "gp needs a positive semidefinite kernel"),
        ("svm", {"kernel": "polynomial(degree=10, lengthscale=1e-5)"}, "its values reach"),
        ("svm", {"balanced": True}, "a regression has no classes"),
        ("svm", {"task": "classification", "epsilon": 1}, "it is for a regression"),
        ("kernel_perceptron", {"class_weights": {"7": 2}}, 'there is no class "7"'),
        ("kernel_perceptron", {"class_weights": {"1": 0}}, '"1" has weight 0'),
        ("kernel_perceptron", {"text": "x0"}, "must be an input that holds text"),
    ],
)
def test_mistakes_are_explained(lab, algorithm, options, error):
    with pytest.raises(leadline.InvalidArgument, match=error):
        lab.fit(algorithm, *blobs(30), **options)


def test_the_command_line_fits_predicts_and_judges(cli, tmp_path, name):
    pd.DataFrame(notes(60, 0)).to_csv(tmp_path / "notes.csv", index=False)
    data = ("notes.csv", "--target", "outcome", "--text", "note")
    for algorithm in ("svm", "kernel_perceptron"):
        cli("fit", algorithm, *data, "--class-weights", "good=1.1", "--name", name)
        predicted = pd.read_csv(io.StringIO(cli("predict", name, "notes.csv").stdout))
        assert list(predicted["prediction"]) == list(notes(60, 0)["outcome"])
    assert pd.read_csv(io.StringIO(cli("gram", *data).stdout)).shape == (60, 60)
    classes = pd.read_csv(io.StringIO(cli("gram", *data, "--averages-only").stdout))
    assert list(classes["class"]) == ["bad", "good"]
    assert all(classes["in_class"] > classes["overall"])
