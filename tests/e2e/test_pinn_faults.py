"""What physics-informed networks say of problems that are misstated, ill-posed or too hard."""

import numpy as np
import pytest
from numpy import exp, pi, sin

import leadline

TINY = {"hidden": [10, 10], "points": 150, "adam_steps": 100, "max_iterations": 150}
TIME = {"t": (0, 1)}
LINE = {"x": (0, 1)}
ROD = LINE | TIME
ENDS = ["u(0, t) = 0", "u(1, t) = 0"]


def test_a_problem_with_no_solution_is_reported(lab):
    # Fluxes of 0 at both ends cannot balance a source.
    with pytest.warns(match="any constant"), pytest.warns(match="was not solved"):
        model = lab.fit(
            "pinn",
            equations="u_xx = 1",
            domain={"x": (0, 1)},
            conditions=["u_x(0) = 0", "u_x(1) = 0"],
            **TINY,
        )
    assert not model.report.converged
    assert model.report.summary.startswith("not solved")


def test_the_trivial_solution_is_reported(lab):
    with pytest.warns(match="0 solves this problem"):
        lab.fit(
            "pinn", equations="u_xx = -pi^2*u", domain=LINE, conditions=["u(0) = 0", "u(1) = 0"]
        )


@pytest.mark.parametrize(
    ("equations", "domain", "conditions", "more", "lack"),
    [
        ("u_tt = -u", TIME, "u(0) = 1", {}, "need 2 conditions"),
        ("u_tt = -u", TIME, ["u(0) = 1", "u(0) = 1"], {}, "need 2 conditions"),
        ("u_t = -u", TIME, [], {"trial_a": "1 + t"}, "need 1 conditions"),
        (
            "u_xx = cos(pi*x)",
            LINE,
            ["u_x(0) = 0", "u_x(1) = 0"],
            {},
            'constant can be added to "u"',
        ),
        ("u_xx = sin(2*pi*x)", LINE, "periodic(x)", {}, 'constant can be added to "u"'),
        ("u_t = v", TIME, ["u(0) = 1", "v(0) = 1"], {}, "all over the domain there are fewer"),
        ("u_t = 1 where t < 0.5", TIME, "u(0) = 0", {}, "in a part of the domain"),
        (["u_t = -u", "v_t = -v"], TIME, ["u(0) = 1", "u(1) = exp(-1)"], {}, 'for "v" usually'),
        ("u_t = k*u", TIME, "u(0) = 1", {"unknowns": {"k": 1}}, "each unknown needs"),
        (
            "u_t = k*u_xx",
            ROD,
            ["u(x, 0) = sin(pi*x)", *ENDS],
            {"unknowns": {"k": 1}},
            "each unknown",
        ),
        ("u_tt = -u", TIME, [], {"table": {"t": [0.5], "u": [1.0]}}, "need 2 conditions"),
        ("u_t = u_x", ROD, ["u(x, 0) = x", "u(1, 0.5) = 1.5"], {}, 'values of "x"'),
        ("u_xx + u_tt = 1 + u", ROD, [], {"region": "x^2 + t^2 < 1"}, "need 1 conditions"),
    ],
)
def test_a_problem_with_many_solutions_is_reported(lab, equations, domain, conditions, more, lack):
    problem = {"equations": equations, "domain": domain, "conditions": conditions}
    with pytest.warns(match=f"one solution of many: .*{lack}"):
        model = lab.fit("pinn", tolerance=1e-2, **problem, **TINY, **more)
    assert model.report.summary.startswith("solved, but perhaps not uniquely")


def test_one_more_condition_settles_an_eigenvalue(lab):
    conditions = ["u(0) = 0", "u(1) = 0", "u_x(0) = 1"]
    problem = {"equations": "u_xx = -k*u", "domain": LINE, "conditions": conditions}
    model = lab.fit("pinn", unknowns={"k": 8}, **problem, **TINY)
    assert model.report.metrics["k"] == pytest.approx(pi**2, rel=1e-5)
    assert not model.report.warnings


def test_exact_readings_determine_a_rate_but_not_its_factors(lab):
    t = np.linspace(0, 1, 40)
    problem = {
        "table": {"t": t, "u": exp(-2 * t)},
        "domain": TIME,
        "conditions": "u(0) = 1",
        **TINY,
    }
    assert not lab.fit("pinn", equations="u_t = -a*u", unknowns={"a": 1}, **problem).report.warnings
    with pytest.warns(match="hardly determine"):
        lab.fit("pinn", equations="u_t = -a*b*u", unknowns={"a": 1, "b": 1}, **problem)


def test_a_small_residual_is_not_enough_where_terms_cancel(lab):
    with pytest.warns(match="the problem is stiff"):
        model = lab.fit(
            "pinn",
            equations=["u_t = 998*u + 1998*v", "v_t = -999*u - 1999*v"],
            domain=TIME,
            conditions=["u(0) = 1", "v(0) = 0"],
            tolerance=1e-3,
            **TINY | {"max_iterations": 400},
        )
    assert model.report.summary.startswith("solved only roughly")
    assert not model.report.converged


def test_a_quenched_rod_is_roughly_right_despite_its_corners(lab):
    with pytest.warns(match="conflicts with another"), pytest.warns(match="was not solved"):
        model = lab.fit(
            "pinn",
            equations="u_t = 0.1*u_xx",
            domain=ROD,
            conditions=["u(x, 0) = 1", *ENDS],
            hidden=[10, 10],
            points=600,
        )
    x, t = np.random.default_rng(0).uniform(size=(2, 500))
    rates = pi * np.arange(1, 400, 2)[:, None]
    exact = (4 / rates * sin(rates * x) * exp(-0.1 * rates**2 * t)).sum(axis=0)
    found = model.predict({"x": x, "t": t})["u"]
    assert np.linalg.norm(found - exact) < 0.06 * np.linalg.norm(exact)


def test_relu_is_refused_with_the_reason(lab):
    with pytest.raises(leadline.InvalidArgument, match=r"activation.*second derivative is 0"):
        lab.fit("pinn", equations="u_xx = -sin(x)", domain={"x": (0, pi)}, activation="relu")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"equations": "u_t = u_xz"}, r'item 1: at character 7: .*"u_xz".*did you mean "u_x'),
        ({"equations": "u_t + uu_x = 0"}, r'character 7: .*"uu_x".*did you mean "u_x"'),
        ({"equations": "u_t = nu*u_xx"}, r'character 7: unknown name "nu".*constants'),
        ({"equations": "u_t = 2u_xx"}, r"character 8: .*write \* to multiply"),
        ({"equations": "u'' = -sin(x)"}, r"character 2: .*u_xx"),
        ({"equations": "u_t = u_xxxxx"}, r"character 7: .*order 5"),
        ({"equations": "u_t - u_xx"}, r"no equation"),
        ({"equations": "u_t = u(0, t)"}, r"character 9: write x here"),
        ({"equations": "u_t = sqrt(-x)"}, r"cannot be computed"),
        ({"equations": "u_t = diff((1 + (x > 0.5))*u_x, x)"}, r"character 7: this has a jump"),
        ({"equations": []}, r"option equations: give at least one"),
        ({"conditions": "u(x, 0) = sine(x)"}, r'character 11: .*did you mean "sin'),
        ({"conditions": "u(t, 0) = 1"}, r"character 3: .*as in u\(x, t\)"),
        ({"conditions": "u(2, t) = 1"}, r"character 3: 2 is outside the domain"),
        ({"conditions": "u(0) = 1"}, r"an argument for each variable"),
        ({"conditions": "u = 0"}, r"as in u\(0, t\) = 0"),
        ({"conditions": "u(0, t) = 0 where tt < 1"}, r'character 19: unknown name "tt"'),
        ({"conditions": "u(0, t) = 1/x"}, r"cannot be computed"),
        ({"domain": {"x": (1, 0), "t": (0, 1)}}, r'option domain: "x" runs from 1 to 0'),
        ({"domain": {}}, r"option domain: it has 0 variables"),
        ({"region": "x > 2"}, r"option region: it holds at no point"),
        ({"unknowns": {"k": 1}}, r'option unknowns: "k" is in no equation'),
        ({"constants": {"x": 1}}, r'option constants: the name "x" is not free'),
        ({"trial_a": "1", "trial_b": "x"}, r"is not met by trial_a"),
        ({"trial_a": "0.5 - abs(x - 0.5)", "trial_b": "x*(1 - x)"}, r"trial_a: it has a kink"),
        ({"trial_b": "min(x, 1 - x)"}, r"trial_b: it has a kink"),
        ({"table": {"x": [0], "t": [0], "v": [1]}}, r'no column holds a field.*"u"'),
    ],
)
def test_a_mistake_is_located_and_explained(lab, change, message):
    options = {"equations": "u_t = u_xx", "domain": ROD, "conditions": ENDS} | change
    with pytest.raises(leadline.InvalidArgument, match=message):
        lab.fit("pinn", **options)
