"""Hidden Markov models, against brute force, hmmlearn and their own samples."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import norm

import leadline
from leadline import Candidate

SWITCHES = [[0.8, 0.2], [0.2, 0.8]]
COINS = [[0.5, 0.5], [0.9, 0.1]]
STICKY = 0.9 * np.eye(3) + 0.1 / 3


@pytest.fixture(scope="module")
def levels(lab):
    return lab.fit("hmm", transitions=STICKY, means=[0, 3, 7], variances=[1, 0.5, 2], columns="y")


def test_the_fair_and_biased_coins_are_recovered_from_their_own_samples(lab):
    coins = lab.fit("hmm", transitions=SWITCHES, emissions=COINS, symbols=["H", "T"])
    flips = coins.sample(steps=200_000)["x0"] == "T"
    tables = lab.fit("hmm", flips, states=2, tolerance=1e-8).report.tables
    assert_allclose(tables["transitions"]["to"], SWITCHES, atol=0.04)
    assert_allclose(tables["emissions"]["chances"][0], [0.9, 0.5], atol=0.04)


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("seed", range(8))
def test_short_sequences_agree_with_brute_force(lab, seed):
    """Odd seeds run one way only, with states so narrow that plain scaling would lose them."""
    rng = np.random.default_rng(seed)
    initial, moves, symbols = (rng.dirichlet(np.ones(3), size) for size in (None, 3, 3))
    means, deviation = rng.normal(size=3), 1.0
    if seed % 2:
        moves, deviation = np.triu(moves) / np.triu(moves).sum(axis=1, keepdims=True), 0.01
    given = {"initial": initial, "transitions": moves, "emissions": symbols, "means": means}
    model = lab.fit("hmm", variances=[deviation**2] * 3, **given)
    seen, readings = rng.integers(3, size=6), rng.normal(size=6)
    readings[2] = np.nan
    emitted = np.log(symbols[:, seen].T) + np.nan_to_num(
        norm.logpdf(readings[:, None], means, deviation)
    )
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    with np.errstate(divide="ignore"):
        chances = np.log(np.c_[initial[paths[:, 0]], moves[paths[:, :-1], paths[:, 1:]]])
    prior, evidence = chances.sum(axis=1), emitted[np.arange(6), paths].cumsum(axis=1)

    def posterior(step, known):
        joint = prior + evidence[:, known]
        return np.bincount(paths[:, step], np.exp(joint - logsumexp(joint)))

    found = model.predict({"x0": seen, "x1": readings}, list(model.outputs), steps=2)
    assert_allclose(found["log_density"].cumsum(), logsumexp(prior[:, None] + evidence, axis=0))
    assert_array_equal(found["prediction"], paths[np.argmax(prior + evidence[:, -1])])
    assert_allclose(found["filtered"], [posterior(t, t) for t in range(6)], atol=1e-9)
    assert_allclose(found["probabilities"], [posterior(t, 5) for t in range(6)], atol=1e-9)
    ahead = np.array([posterior(4, 3), posterior(5, 3)])
    assert_allclose(found["state_forecast"][3], ahead, atol=1e-9)
    assert_allclose(found["symbol_forecast"][3], ahead @ symbols, atol=1e-9)
    assert_allclose(found["forecast"][3, :, 0], ahead @ means, atol=1e-9)
    variance = ahead @ means**2 - (ahead @ means) ** 2 + deviation**2
    assert_allclose(found["forecast_std"][3, :, 0] ** 2, variance, atol=1e-9)


@pytest.mark.filterwarnings("ignore:the likelihood")
@pytest.mark.parametrize("kind", ["categorical", "diagonal", "full"])
def test_training_and_decoding_agree_with_hmmlearn(lab, kind):
    rng = np.random.default_rng(0)
    lengths = [3000, 1, 40, 2500]
    start = {"initial": rng.dirichlet(np.ones(3)), "transitions": STICKY}
    shared = {"n_components": 3, "n_iter": 5, "tol": -np.inf, "init_params": ""}
    if kind == "categorical":
        peer = CategoricalHMM(**shared)
        peer.emissionprob_ = start["emissions"] = rng.dirichlet(np.ones(4), 3)
        x = rng.integers(4, size=(sum(lengths), 1))
    else:
        peer = GaussianHMM(covariance_type=kind[:4], covars_prior=0, **shared)
        peer.means_ = start["means"] = rng.normal(size=(3, 2))
        peer.covars_ = start["variances"] = np.array([np.eye(2) if kind == "full" else [1, 1]] * 3)
        start["covariance"] = kind
        x = rng.normal(size=(sum(lengths), 2)) @ [[1, 0.5], [0, 1]]
    peer.startprob_, peer.transmat_ = start["initial"], STICKY
    runs = np.split(x, np.cumsum(lengths)[:-1])
    model = lab.fit("hmm", runs, max_iterations=5, tolerance=0, smoothing=0, ridge=1e-12, **start)
    peer.fit(x, lengths)
    assert_allclose(model.report.tables["transitions"]["to"], peer.transmat_, atol=1e-7)
    assert model.report.metrics["log_likelihood"] * len(x) == pytest.approx(peer.score(x, lengths))
    assert model.report.metrics["bic"] == pytest.approx(peer.bic(x, lengths))
    found = model.predict(runs)
    assert found["log_density"].sum() == pytest.approx(peer.score(x, lengths))
    assert_array_equal(found["prediction"], peer.predict(x, lengths))
    assert_allclose(found["probabilities"], peer.predict_proba(x, lengths), atol=1e-6)


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e8, 1), (0, 1e-12)])
def test_bic_finds_the_states_despite_gaps_and_units(lab, levels, offset, unit):
    drawn = levels.sample(10, steps=500)
    readings = offset + unit * drawn["y"]
    readings[::7] = np.nan
    model = lab.fit("hmm", {"y": readings, "sequence": drawn["sequence"]})
    tables = model.report.tables
    assert_allclose((tables["means"]["y"] - offset) / unit, [0, 3, 7], atol=0.15)
    assert_allclose(tables["deviations"]["y"] / unit, np.sqrt([1, 0.5, 2]), atol=0.1)
    assert_allclose(tables["transitions"]["to"], STICKY, atol=0.03)


@pytest.mark.parametrize(("noise", "means"), [(0.7, [0, 4]), (1, [0, 3, 7]), (0, [0, 1, 2])])
def test_coarsely_rounded_readings_do_not_get_a_state_for_each_value(lab, noise, means):
    rng = np.random.default_rng(0)
    trace = 0.1 * np.round(rng.normal(np.repeat(rng.choice(means, 100), 40), noise))
    found = lab.fit("hmm", trace).report.tables["means"]["x0"]
    assert_allclose(found, 0.1 * np.array(means), atol=0.01)


def test_a_wild_reading_is_named_unless_it_is_a_state_of_its_own(lab):
    rng = np.random.default_rng(0)
    trace = rng.normal(np.repeat(rng.choice([0, 6], 40), 50))
    trace[100] = -9999
    with pytest.warns(leadline.LeadlineWarning, match="wild in 1 .* -9999"):
        lab.fit("hmm", trace)
    trace[100:120] = rng.normal(1000, 1, 20)
    assert not lab.fit("hmm", trace).report.warnings


def test_states_that_differ_only_in_spread_or_correlation_are_found(lab):
    shapes = np.array([[[1, 0.9], [0.9, 1]], [[1, -0.9], [-0.9, 1]]]) * np.outer(*[[1e6, 1e-6]] * 2)
    given = {"transitions": SWITCHES, "means": np.zeros((2, 2)), "covariance": "full"}
    drawn = lab.fit("hmm", variances=shapes, **given).sample(steps=40_000)
    model = lab.fit("hmm", drawn, features=["x0", "x1"], states=2, covariance="full")
    found = model.report.tables["covariances"]["covariance"]
    assert_allclose(sorted(found[:, 0, 1]), [-0.9, 0.9], atol=0.05)
    calm = lab.fit("hmm", transitions=SWITCHES, means=[0, 0], variances=[1, 16])
    model = lab.fit("hmm", calm.sample(steps=5000)["x0"], states=2)
    assert_allclose(sorted(model.report.tables["deviations"]["x0"]), [1, 4], rtol=0.1)


def test_a_move_that_is_ruled_out_stays_so(lab):
    rng = np.random.default_rng(0)
    runs = [np.r_[rng.normal(5, 1, 3000), rng.normal(0, 1, n)] for n in (2000, 4000)]
    model = lab.fit("hmm", runs, initial=[1, 0], transitions=[[0.5, 0.5], [0, 1]])
    assert_allclose(model.report.tables["means"]["x0"], [5, 0], atol=0.1)
    assert_allclose(model.report.tables["states"]["dwell"], [3000, np.inf], rtol=0.02)


@pytest.mark.filterwarnings("ignore:a state")
@pytest.mark.parametrize("numbers", ["auto", "gaussian"])
def test_twenty_fives_and_a_78_in_three_states(lab, tmp_path, name, numbers):
    readings = [5] * 20 + [78]
    model = lab.fit("hmm", readings, states=3, numbers=numbers, smoothing=0)
    assert_allclose(model.report.tables["transitions"]["to"].sum(axis=1), [1, 1, 1])
    model.export(tmp_path / "model")
    path = lab.import_model(tmp_path / "model", name).predict(readings)["prediction"]
    assert_array_equal(path, model.predict(readings)["prediction"])
    assert path[-1] != path[0]


@pytest.mark.filterwarnings("ignore:a state")
def test_a_reading_39_deviations_from_every_state_in_10000_steps(lab):
    given = {"transitions": SWITCHES, "means": [0, 1], "variances": [1, 1]}
    model = lab.fit("hmm", **given)
    readings = model.sample(steps=10_000)["x0"]
    readings[5000] = 40
    logs = model.predict(readings)["log_density"]
    assert logs[5000] == pytest.approx(norm.logpdf(39), abs=2)
    kept = lab.fit("hmm", readings, initial=[0.5, 0.5], max_iterations=0, **given)
    assert kept.report.metrics["log_likelihood"] == pytest.approx(logs.mean())
    assert lab.fit("hmm", readings, **given).report.metrics["log_likelihood"] > logs.mean()


def test_an_impossible_or_unknown_reading_counts_as_a_gap(lab):
    model = lab.fit("hmm", initial=[1, 0], transitions=np.eye(2), emissions=np.eye(2))
    with pytest.warns(match="1 steps are impossible"), pytest.warns(match='not know.*"7"'):
        found = model.predict([0, 1, 7, 0])
    assert_array_equal(found["log_density"], [0, -36, 0, 0])
    assert_array_equal(found["prediction"], [0, 0, 0, 0])


def test_late_readings_can_overturn_the_whole_path(lab):
    model = lab.fit("hmm", transitions=np.eye(2), means=[0, 1], variances=[1, 1])
    found = model.predict(np.repeat([0.0, 1.0], [5000, 5100]))
    assert_array_equal(found["prediction"], 1)
    assert_allclose(found["probabilities"][:, 1], 1)


def test_samples_continue_each_sequence_as_its_forecast_says(levels):
    runs = [[0.1, -0.2], [3.0, 7.5, 6.8]]
    drawn = pd.DataFrame(levels.sample(4000, at=runs, steps=3))
    forecast = levels.predict(runs, "forecast", steps=3)["forecast"][[1, 4], :, 0]
    assert_allclose(drawn.groupby(["continues", "step"])["y"].mean(), forecast.ravel(), atol=0.15)
    with pytest.raises(leadline.ResourceExhausted):
        levels.sample(1000, steps=10**8)


@pytest.mark.parametrize("by", ["list", "group", "time"])
def test_cross_validation_keeps_sequences_whole(lab, levels, by):
    y = levels.sample(steps=3000, seed=1)["y"]
    table, split = {
        "list": (np.split(y, 10), {}),
        "group": ({"y": y, "run": np.arange(3000) // 300}, {"group": "run"}),
        "time": ({"y": y[::-1], "t": -np.arange(3000)}, {"time": "t"}),
    }[by]
    candidates = [Candidate("hmm", states=count) for count in (1, 3)]
    found = lab.cross_validate(candidates, table, folds=3, refit=True, **split)
    truth = levels.evaluate(y).metrics["log_likelihood"]
    assert found.candidates["score"].max() == pytest.approx(truth, abs=0.06)
    assert found.model.report.metrics["states"] == 3
    assert found.model.report.metrics["sequences"] == (1 if by == "time" else 10)


def test_analyses_that_would_break_sequences_are_refused(lab, levels):
    y = levels.sample()["y"]
    with pytest.raises(leadline.InvalidArgument, match="split by group or by time"):
        lab.cross_validate("hmm", y)
    for study in (levels.importance, levels.sensitivity, levels.shapley):
        with pytest.raises(leadline.Conflict, match="models sequences"):
            study(y)


def test_a_clock_among_the_readings_is_noticed(lab, levels):
    with pytest.warns(match='"step" rises at every step'):
        lab.fit("hmm", levels.sample(), features=["step", "y"], states=2)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {}, "there is no data"),
        (None, {"transitions": SWITCHES, "means": [0, 1]}, "with means and variances"),
        (None, {"transitions": SWITCHES, "emissions": [1, 0, 1]}, "option emissions: there are 3"),
        (None, {"transitions": [1], "means": [0], "variances": [0]}, "option variances: a var"),
        (None, {"transitions": [1], "emissions": [1], "columns": ["a", "b"]}, "option columns"),
        ([0.5, 1], {"means": [0, 1]}, "option states: give it"),
        ([0.5, 1], {"states": 3, "transitions": SWITCHES}, "option states: it is 3"),
        ([0.5, 1], {"states": 2, "means": [0, 1, 2]}, "option means: there are 3 numbers"),
        (list("abc"), {"states": 2, "emissions": COINS}, 'also holds "a"'),
        ([0, 1], {"states": 1, "emissions": [1, 0]}, "impossible in every state"),
        ([[1, 2], 3], {}, "mixes sequences with single steps"),
        ({"t": pd.date_range("2024", periods=2), "y": [1, 2]}, {}, "name it in the option time"),
        (
            np.eye(2),
            {"states": 1, "covariance": "full", "variances": [1, 2, 2, 1]},
            "positive definite",
        ),
    ],
)
def test_bad_input_is_explained(lab, table, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("hmm", table, **options)


def test_the_command_line(cli, name, levels, tmp_path):
    drawn = pd.DataFrame(levels.sample(5, steps=200)).rename(columns={"sequence": "run"})
    drawn[["run", "y"]].to_csv(tmp_path / "runs.csv", index=False)
    cli("fit", "hmm", "runs.csv", "--sequence", "run", "--name", name)
    found = pd.read_csv(io.StringIO(cli("predict", name, "runs.csv").stdout))
    assert (found["prediction"] == drawn["state"]).mean() > 0.97
