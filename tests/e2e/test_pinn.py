"""Physics-informed networks, against exact solutions."""

import csv
import io

import numpy as np
import pytest
from numpy import cos, exp, pi, sin

import leadline
from public_data import public

# These keep a problem in two variables to a second or so.
SMALL = {"hidden": [12, 12], "points": 500, "adam_steps": 200, "max_iterations": 150}
ROD = {"x": (0, 1), "t": (0, 1)}
SQUARE = {"x": (0, 1), "y": (0, 1)}
DISC = {"domain": {"x": (-1, 1), "y": (-1, 1)}, "region": "x^2 + y^2 <= 1"}
ENDS = ["u(0, t) = 0", "u(1, t) = 0"]
DECAY = {"equations": "u_t = -u", "domain": {"t": (0, 2)}, "conditions": "u(0) = 1"}


def scattered(domain, count=400):
    random = np.random.default_rng(0)
    return {name: random.uniform(*ends, count) for name, ends in domain.items()}


def error(found, exact):
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


def kinds(model):
    return list(model.report.tables["residuals"]["kind"])


def test_a_damped_oscillator_with_default_options(lab):
    model = lab.fit(
        "pinn",
        equations=["u_tt + 4*u_t + 400*u = 0"],
        domain={"t": (0, 1)},
        conditions=["u(0) = 1", "u_t(0) = 0"],
    )
    t, rate = np.linspace(0, 1, 500), np.sqrt(396)
    found = model.predict({"t": t}, ["u", "u_t", "u_tt", "residual"])
    assert error(found["u"], exp(-2 * t) * (cos(rate * t) + 2 / rate * sin(rate * t))) < 1e-4
    assert error(found["u_t"], -400 / rate * exp(-2 * t) * sin(rate * t)) < 1e-4
    assert (found["u"][0], found["u_t"][0]) == (1, 0)
    left = found["u_tt"] + 4 * found["u_t"] + 400 * found["u"]
    assert found["residual"] == pytest.approx(left, abs=1e-9)
    assert model.report.converged
    assert model.report.summary.startswith("solved")


def test_poisson_has_its_edges_exactly(lab):
    def exact(x, y):
        return exp(x) * sin(2 * y) + x**2

    edges = [f"u({edge}) = exp(x)*sin(2*y) + x^2" for edge in ("0, y", "1, y", "x, 0", "x, 1")]
    equation = "u_xx + u_yy = 2 - 3*exp(x)*sin(2*y)"
    model = lab.fit("pinn", equations=equation, domain=SQUARE, conditions=edges, **SMALL)
    at = scattered(SQUARE)
    assert error(model.predict(at)["u"], exact(**at)) < 1e-4
    assert error(model.predict(at, "u_xy")["u_xy"], 2 * exp(at["x"]) * cos(2 * at["y"])) < 1e-3
    for variable in "xy":
        edge = at | {variable: at[variable].round()}
        assert model.predict(edge)["u"] == pytest.approx(exact(**edge), abs=1e-14)


@pytest.mark.parametrize("finish", [{}, {"finish": "lbfgs", "max_iterations": 3000}])
def test_heat(lab, finish):
    start = "u(x, 0) = sin(pi*x)"
    options = SMALL | finish
    model = lab.fit(
        "pinn", equations="u_t = u_xx/4", domain=ROD, conditions=[start, *ENDS], **options
    )
    at = scattered(ROD)
    assert error(model.predict(at)["u"], sin(pi * at["x"]) * exp(-(pi**2) * at["t"] / 4)) < 1e-3
    at["t"][:] = 0
    assert model.predict(at)["u"] == pytest.approx(sin(pi * at["x"]), abs=1e-15)


@pytest.mark.parametrize("viscosity", [0.1, 0.01])
def test_burgers(lab, viscosity):
    """Against the Cole-Hopf solution and, for the sharp shock, the published one."""
    domain = {"x": (-1, 1), "t": (0, 1)}
    if viscosity == 0.01:
        columns = np.loadtxt(public("pde", "burgers_shock.csv"), delimiter=",", skiprows=1).T
        at, exact, options = {"x": columns[0], "t": columns[1]}, columns[2], {"tolerance": 1e-4}
    else:
        at, options = scattered(domain), SMALL
        nodes, weights = np.polynomial.hermite.hermgauss(100)
        y = at["x"][:, None] - np.sqrt(4 * viscosity / pi * at["t"])[:, None] * nodes
        weights = weights * exp(-cos(pi * y) / (2 * viscosity))
        exact = -(weights * sin(pi * y)).sum(axis=1) / weights.sum(axis=1)
    model = lab.fit(
        "pinn",
        equations=[f"u_t + u*u_x = {viscosity}/pi * u_xx"],
        domain=domain,
        conditions=["u(x, 0) = -sin(pi*x)", "u(-1, t) = 0", "u(1, t) = 0"],
        **options,
    )
    assert error(model.predict(at)["u"], exact) < 1e-3


def diffusing(noise=0.01):
    """200 readings of u_t = 0.05 u_xx - 0.7 u."""
    at = scattered(ROD, 200)
    u = sum(sin(n * pi * at["x"]) * exp(-(0.7 + 0.05 * (n * pi) ** 2) * at["t"]) for n in (1, 2))
    return at | {"u": u + noise * u.std() * np.random.default_rng(1).normal(size=200)}


DIFFUSION = {"domain": ROD, "conditions": ["u(x, 0) = sin(pi*x) + sin(2*pi*x)", *ENDS], **SMALL}


def test_a_diffusion_constant_and_a_reaction_rate_are_recovered(lab):
    guesses = {"D": 1, "k": 1}
    model = lab.fit(
        "pinn", diffusing(), equations="u_t = D*u_xx - k*u", unknowns=guesses, **DIFFUSION
    )
    found = model.report.tables["unknowns"]
    assert list(found["name"]) == ["D", "k"]
    assert found["value"] == pytest.approx([0.05, 0.7], rel=0.02)
    assert model.report.metrics["D"] == found["value"][0]
    assert model.report.converged
    # Least squares on the exact solution gives the standard errors to expect.
    x, t, u = diffusing(0).values()
    modes = [sin(n * pi * x) * exp(-(0.7 + 0.05 * (n * pi) ** 2) * t) for n in (1, 2)]
    slopes = np.column_stack([t * pi**2 * (modes[0] + 4 * modes[1]), t * u])
    expected = 0.01 * u.std() * np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)))
    assert found["std_error"] == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize(
    ("options", "reason"), [({}, "in a pattern"), ({"noise_std": 0.005}, "times noise_std")]
)
def test_data_that_disagree_with_the_equation_are_reported(lab, options, reason):
    options = options | DIFFUSION | {"equations": "u_t = D*u_xx", "unknowns": {"D": 1}}
    with pytest.warns(match=f"the data disagree with the equations.*{reason}"):
        model = lab.fit("pinn", diffusing(), target="u", **options)
    assert not model.report.converged


PROBLEMS = {
    "a cantilever, in SI units": (
        {
            "equations": "EI*u_xxxx = -5000",
            "constants": {"EI": 2e7},
            "domain": {"x": (0, 6)},
            "conditions": ["u(0) = 0", "u_x(0) = 0", "u_xx(6) = 0", "u_xxx(6) = 0"],
        },
        lambda x: -5000 / 2e7 / 24 * x**2 * (216 - 24 * x + x**2),
    ),
    "Robin and Neumann conditions": (
        {
            "equations": "diff(x*u_x, x) = 0",
            "domain": {"x": (1, 2)},
            "conditions": ["u_n(1) = -1", "u_n(2) + 3*u(2) = 2"],
        },
        lambda x: np.log(x / 2) + 0.5,
    ),
    "periodic": (
        {
            "equations": "u_t + u_x = 0.1*u_xx",
            "domain": {"x": (0, 2 * pi), "t": (0, 1)},
            "conditions": ["u(t=0) = sin(x)", "periodic(x)"],
            "activation": "sin",
        },
        lambda x, t: sin(x - t) * exp(-0.1 * t),
    ),
    "tiny units": (
        {
            "equations": "u_t = 1e-9*u_xx",
            "domain": {"x": (0, 1e-6), "t": (0, 2e-4)},
            "conditions": ["u(x, 0) = 1e-12*cos(pi*x/1e-6)", "u_x(0, t) = 0", "u_x(1e-6, t) = 0"],
        },
        lambda x, t: 1e-12 * cos(pi * x / 1e-6) * exp(-1e3 * pi**2 * t),
    ),
    "four variables": (
        {
            "equations": "u_t = u_xx + u_yy + u_zz + u_xy",
            "domain": dict.fromkeys("xyzt", (0, 1)),
            "conditions": [
                f"u({v}={end}) = exp((x + y + z)/2 + t)"
                for v, end in [*zip("xxyyzzt", "0101010", strict=True)]
            ],
        },
        lambda x, y, z, t: exp((x + y + z) / 2 + t),
    ),
    "soft conditions, in double precision": (
        DECAY | {"enforce": "soft", "precision": "double", "adaptive_weights": False},
        lambda t: exp(-t),
    ),
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_problems_of_other_kinds(lab, problem):
    options, exact = PROBLEMS[problem]
    model = lab.fit("pinn", tolerance=1e-5, **SMALL, **options)
    at = scattered(options["domain"])
    assert error(model.predict(at)["u"], exact(**at)) < 1e-3


def test_a_system_whose_fields_differ_in_size(lab):
    model = lab.fit(
        "pinn",
        equations=["q_t = current", "current_t = -1e12*q"],
        domain={"t": (0, 5e-6)},
        conditions=["q(0) = 1e-9", "current(0) = 0"],
        **SMALL,
    )
    t = np.linspace(0, 5e-6, 50)
    found = model.predict({"t": t})
    assert error(found["q"], 1e-9 * cos(1e6 * t)) < 1e-4
    assert error(found["current"], -1e-3 * sin(1e6 * t)) < 1e-4
    assert np.array_equal(found["prediction"], np.column_stack([found["q"], found["current"]]))


def test_an_epidemic_takes_off_from_almost_nothing(lab):
    """Trained on the whole span at once, a network finds that it dies out."""
    model = lab.fit(
        "pinn",
        equations="u_t = 0.3*u*(1 - u)",
        domain={"t": (0, 60)},
        conditions="u(0) = 0.001",
        hidden=[10, 10],
        points=200,
    )
    t = np.linspace(0, 60, 100)
    assert error(model.predict({"t": t})["u"], 1 / (1 + 999 * exp(-0.3 * t))) < 1e-3


def test_a_stiff_system(lab):
    model = lab.fit(
        "pinn",
        equations=["u_t = 98*u + 198*v", "v_t = -99*u - 199*v"],
        domain={"t": (0, 1)},
        conditions=["u(0) = 1", "v(0) = 0"],
        **SMALL,
    )
    t = np.linspace(0, 1, 500)
    assert error(model.predict({"t": t})["u"], 2 * exp(-t) - exp(-100 * t)) < 1e-3


def test_a_disc_with_a_soft_edge_or_ones_own_trial_function(lab):
    options = {"equations": "u_xx + u_yy = 0", **DISC, **SMALL}
    mixed = ["u = x*y where y >= 0", "u_n = 2*x*y where y < 0"]
    soft = lab.fit("pinn", conditions=mixed, **options)
    own = {"trial_a": "x*y*(x^2 + y^2)", "trial_b": "u = 1 - x^2 - y^2"}
    hard = lab.fit("pinn", conditions="u = x*y", **own, **options)
    assert kinds(soft) == ["equation", "soft condition", "soft condition"]
    assert kinds(hard) == ["equation", "built-in condition"]
    at = scattered({"x": (-0.7, 0.7), "y": (-0.7, 0.7)})
    for model in (soft, hard):
        assert error(model.predict(at)["u"], at["x"] * at["y"]) < 1e-4
    with pytest.warns(match="1 rows are outside the domain"):
        found = hard.predict({"x": [0.6, 0.9], "y": [0.8, 0.9]})
    assert found["u"][0] == pytest.approx(0.48, abs=1e-15)


def test_an_ensemble_spreads_as_the_noise_would_spread_it(lab):
    t = np.linspace(0, 2, 50)
    readings = {"t": t, "u": exp(-t) + np.random.default_rng(0).normal(0, 0.02, 50)}
    tiny = {"hidden": [6], "points": 50, "adam_steps": 50}
    model = lab.fit(
        "pinn", readings, equations="u_t = -u", domain={"t": (0, 2)}, members=12, **tiny
    )
    at = {"t": [0.0, 1.0]}
    found = model.predict(at, ["u", "std", "latent_std"])
    # The one thing left to learn is the amplitude.
    assert found["latent_std"][0] == pytest.approx(0.02 / np.linalg.norm(exp(-t)), rel=0.6)
    draws = model.sample(12, at=at)["u"]
    assert draws.mean(axis=0) == pytest.approx(found["u"])
    assert draws.std(axis=0, ddof=1) == pytest.approx(found["latent_std"])
    noisy = model.sample(3000, at=at, noisy=True)["u"]
    assert noisy.std(axis=0) == pytest.approx(found["std"], rel=0.1)
    with pytest.raises(leadline.Conflict, match="members"):
        lab.fit("pinn", **DECAY, **tiny).sample(2, at=at)


def test_the_command_line(cli, name, tmp_path):
    problem = ["--equations", "u_xx = -sin(x)", "--domain", "x=0,3"]
    conditions = ["--conditions", "u(0) = 0", "--conditions", "u_x(3) = cos(3)"]
    cli("fit", "pinn", *problem, *conditions, "--hidden", "8", "--name", name)
    (tmp_path / "at.csv").write_text("x\n1\n2\n")
    rows = csv.DictReader(io.StringIO(cli("predict", name, "at.csv").stdout))
    assert [float(row["u"]) for row in rows] == pytest.approx(sin([1, 2]), abs=1e-4)
