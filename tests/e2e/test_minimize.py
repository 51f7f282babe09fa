"""Minimising formulas, from Python and from the command line."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import leadline

VALLEY = "(1 - x)^2 + 100 * (y - x^2)^2"
OPTIMIZERS = leadline.algorithms.catalog()["logistic"].options["optimizer"].allowed.split(", ")


@pytest.mark.parametrize("optimizer", ["newton", "bfgs", "lbfgs"])
def test_the_trajectory_runs_down_rosenbrocks_valley(lab, optimizer):
    found = lab.minimize(VALLEY, {"x": -1.2, "y": 1}, optimizer=optimizer)
    assert found.converged
    assert found.point == pytest.approx({"x": 1, "y": 1})
    path = pd.DataFrame(found.trajectory).to_numpy()
    assert len(path) == found.iterations + 1
    assert_array_equal(path[[0, -1]], [[-1.2, 1], list(found.point.values())])
    assert_allclose(found.values, optimize.rosen(path.T), atol=1e-12)
    slopes = [np.linalg.norm(optimize.rosen_der(point)) for point in path]
    assert_allclose(found.gradient_norms, slopes, atol=1e-10)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_finds_a_least_squares_line(lab, optimizer):
    t, y = [-1, 0, 1, 2], [0.1, 0.9, 2.2, 2.8]
    formula = " + ".join(f"(a * {at} + b - {seen})^2" for at, seen in zip(t, y, strict=True))
    found = lab.minimize(formula, {"a": 0, "b": 0}, optimizer=optimizer, tolerance=1e-3)
    assert found.converged, found.summary
    assert_allclose(list(found.point.values()), np.polyfit(t, y, 1), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"optimizer": "gradient_descent"}, [5, 4, 3.2]),
        ({"optimizer": "gradient_descent", "clip": 1}, [5, 4.9, 4.8]),
        ({"optimizer": "momentum", "momentum": 0.5}, [5, 4, 2.7]),
        ({"optimizer": "nesterov", "momentum": 0.5}, [5, 4, 2.8]),
        ({"optimizer": "adagrad"}, [5, 4.9, 4.9 - 0.1 * 9.8 / np.hypot(10, 9.8)]),
    ],
)
def test_two_steps_match_a_hand_calculation(lab, options, path):
    with pytest.warns(leadline.LeadlineWarning, match="raise max_iterations"):
        found = lab.minimize("x^2", {"x": 5}, learning_rate=0.1, max_iterations=2, **options)
    assert_allclose(found.trajectory["x"], path)


def test_the_seed_orders_the_batches(lab):
    formula = " + ".join(f"(x - {k})^2" for k in range(9))
    values = [lab.minimize(formula, {"x": 0}, optimizer="sgd", seed=s).values for s in (1, 1, 2)]
    assert list(values[0]) == list(values[1]) != list(values[2])


@pytest.mark.parametrize(
    ("formula", "start", "options", "message"),
    [
        ("x + z", {"x": 1}, {}, 'formula: .*unknown name "z"'),
        ("x^2", {}, {}, "start names 0 variables"),
        ("x^2", [1], {}, "give each variable's name"),
        ("log(x)", {"x": -1}, {}, "start elsewhere"),
        ("x^2", {"x": 1}, {"learning_rat": 1}, "learning_rate"),
        ("x^2", {"x": 1}, {"optimizer": "adamm"}, "option optimizer"),
    ],
)
def test_mistakes_are_explained(lab, formula, start, options, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.minimize(formula, start, **options)


def test_the_command_prints_the_point_or_the_trajectory(lab, cli):
    arguments = ["minimize", VALLEY, "x=-1.2", "y=1", "--optimizer", "newton"]
    found = lab.minimize(VALLEY, {"x": -1.2, "y": 1}, optimizer="newton")
    done = cli(*arguments)
    assert found.summary in done.stderr
    assert_allclose(pd.read_csv(io.StringIO(done.stdout)), [[1, 1, 0, 0]], atol=1e-7)
    path = pd.read_csv(io.StringIO(cli(*arguments, "--trajectory").stdout))
    assert_allclose(path[["y", "(value)"]].T, [found.trajectory["y"], found.values])


def test_the_command_fails_when_it_does_not_converge(cli):
    done = cli("minimize", "x^2", "x=1", "--optimizer", "sgd", "--learning-rate", 1e9, code=1)
    assert "lower learning_rate" in done.stderr
    assert "NAME=VALUE" in cli("minimize", "x^2", "x", code=2).stderr
