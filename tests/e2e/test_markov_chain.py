"""Markov chains, against hand calculations and linear algebra."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leadline

HEADS = [[0.5, 0.5, 0, 0], [0.5, 0, 0.5, 0], [0.5, 0, 0, 0.5], [1, 0, 0, 0]]


def test_three_heads_in_a_row(lab):
    game = lab.fit("markov_chain", transitions=HEADS, initial=[1, 0, 0, 0], goal=[3])
    states = game.report.tables["states"]
    assert_allclose(states["stationary"], np.array([8, 4, 2, 1]) / 15)
    assert_allclose(states["steps_to_goal"], [14, 12, 8, 0])
    assert_allclose(states["return_time"][3], 15)
    assert game.report.tables["hitting"]["steps"][0, 3] == pytest.approx(14)
    assert "irreducible, aperiodic" in game.report.summary
    paths = game.sample(3000, steps=200)["state"].reshape(3000, 200)
    assert np.argmax(paths == 3, axis=1).mean() == pytest.approx(14, abs=0.8)


def test_gamblers_ruin_is_reducible(lab):
    moves = (np.eye(5, k=1) + np.eye(5, k=-1)) / 2
    moves[[0, 4]] = np.eye(5)[[0, 4]]
    with pytest.warns(match="any of 2 closed classes"):
        ruin = lab.fit("markov_chain", transitions=moves, initial=np.eye(5)[1], goal=[4])
    states, ends = ruin.report.tables["states"], ruin.report.tables["absorption"]
    assert_allclose(states["closed"], [1, 0, 0, 0, 1])
    assert_allclose(states["long_run"], [0.75, 0, 0, 0, 0.25])
    assert_allclose(states["chance_of_goal"], np.arange(5) / 4)
    assert_allclose(states["steps_to_goal"], [np.inf] * 4 + [0])
    assert_allclose(ends["steps"], [0, 3, 4, 3, 0])
    assert_allclose(ends["class2"], np.arange(5) / 4)


def test_a_cycle_has_a_period_and_a_stationary_distribution(lab):
    with pytest.warns(match="period 3"):
        cycle = lab.fit("markov_chain", transitions=np.roll(np.eye(3), 1, 1), labels=list("cab"))
    assert_allclose(cycle.report.tables["states"]["stationary"], 1 / 3)
    assert list(cycle.sample(at=["c"], steps=4)["state"]) == list("abca")
    assert_allclose(cycle.predict(["c"], "forecast", steps=3)["forecast"][0], np.eye(3)[[1, 2, 0]])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(10))
def test_sparse_chains_agree_with_powers_of_their_matrix(lab, seed):
    rng = np.random.default_rng(seed)
    moves = np.zeros((7, 7))
    for row in moves:
        np.add.at(row, rng.integers(7, size=2), [0.3, 0.7])
    tables = lab.fit("markov_chain", transitions=moves).report.tables
    lazy = np.linalg.matrix_power((moves + np.eye(7)) / 2, 2**16)
    assert_allclose(tables["states"]["long_run"], lazy.mean(axis=0), atol=1e-9)
    for goal in range(7):
        # The chances of not having arrived yet, and their sum over all the steps.
        away = moves * (np.arange(7) != goal)[:, None] * (np.arange(7) != goal)
        waits = (np.arange(7) != goal).astype(float)
        for _ in range(18):
            waits, away = waits + away @ waits, away @ away
        missed = away.sum(axis=1)
        assert_allclose(tables["hitting"]["chance"][:, goal], 1 - missed, atol=1e-9)
        assert_allclose(tables["hitting"]["steps"][:, goal], np.where(missed > 1e-9, np.inf, waits))


def test_moves_are_counted_within_sequences_and_not_over_gaps(lab):
    with pytest.warns(match="gaps in 1 of 9 rows"):
        chain = lab.fit("markov_chain", [list("aab"), ["b", None, "a", "b"], list("ba")])
    assert_allclose(chain.report.tables["transitions"]["counts"], [[1, 2], [1, 0]])
    assert_allclose(chain.report.tables["states"]["initial"], [1 / 3, 2 / 3])
    with pytest.warns(match="gaps"):
        found = chain.predict(["a", None, "b"])
    assert_allclose(np.exp(found["log_density"]), [1 / 3, 1, 2 / 9])
    assert list(found["prediction"]) == list("baa")
    with pytest.warns(match="1 steps are impossible"):
        assert chain.predict(list("bb"))["log_density"][1] == -36


def test_rows_may_be_in_any_order_given_a_time(lab):
    rng = np.random.default_rng(0)
    states = rng.integers(3, size=(4, 50))
    run, time = np.indices(states.shape).reshape(2, -1)
    table = pd.DataFrame({"run": run, "t": time, "s": states.ravel()}).sample(
        frac=1, random_state=0
    )
    shuffled = lab.fit("markov_chain", table, sequence="run", time="t")
    plain = lab.fit("markov_chain", list(states))
    expected = plain.predict(list(states))["log_density"]
    assert_allclose(shuffled.predict(table)["log_density"], expected[table.index])


def test_uneven_times_are_reported(lab):
    with pytest.warns(leadline.LeadlineWarning, match="differ by a factor of 97"):
        lab.fit("markov_chain", {"t": [1, 2, 3, 100, 101], "s": list("abaab")}, time="t")


@pytest.mark.parametrize("algorithm", ["markov_chain", "hmm"])
def test_texts_that_are_whole_sequences_are_noticed(lab, algorithm):
    with pytest.warns(leadline.LeadlineWarning, match="give each step a row"):
        lab.fit(algorithm, ["ACGT" * 6, "AACC" * 6], smoothing=1)


def test_a_state_that_is_never_left_is_reported(lab):
    with pytest.warns(match='nothing follows "done"'):
        lab.fit("markov_chain", ["a", "a", "done"])
    smooth = lab.fit("markov_chain", ["a", "a", "done"], smoothing=1)
    assert_allclose(smooth.report.tables["transitions"]["to"], 0.5)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {}, "option transitions: give either"),
        ([0, 1], {"transitions": HEADS}, "option transitions: give either"),
        (None, {"transitions": [0.5, 0.5, 1]}, "3 numbers; give a square matrix"),
        (None, {"transitions": [[1, 0], [0.5, 0.4]]}, "option transitions: row 2 sums to 0.9"),
        (None, {"transitions": HEADS, "labels": ["a"]}, "option labels: there are 1"),
        (None, {"transitions": HEADS, "initial": [1]}, "option initial: there are 1 numbers"),
        (list("ab"), {"goal": "c"}, 'option goal: there is no state "c"'),
        (list("ab"), {"labels": ["a"]}, 'option labels: column "x0" also holds "b"'),
        ({"a": [1], "b": [2]}, {}, "takes one column of states"),
        (np.arange(1001), {}, "more than 1000 different values"),
        ({"s": [1, 2], "sequence": [1, None]}, {}, "needs one value in every row"),
    ],
)
def test_bad_input_is_explained(lab, table, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("markov_chain", table, **options)


def test_the_command_line(cli, name, tmp_path):
    matrix = "0.9,0.1;0.5,0.5"
    cli("fit", "markov_chain", "--transitions", matrix, "--labels", "dry;wet", "--name", name)
    (tmp_path / "days.csv").write_text(cli("sample", name, "-n", 20, "--steps", 500).stdout)
    cli("fit", "markov_chain", "days.csv", "--time", "step", "--name", name)
    states = pd.read_csv(io.StringIO(cli("models", "table", name, "states").stdout))
    assert list(states["state"]) == ["dry", "wet"]
    assert_allclose(states["stationary"], [5 / 6, 1 / 6], atol=0.02)
    assert set(pd.read_csv(io.StringIO(cli("predict", name, "days.csv").stdout))["prediction"]) <= {
        "dry",
        "wet",
    }
