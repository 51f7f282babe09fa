"""The problems. The optimiser was developed on STANDARD and VARIED, and never on SET_ASIDE."""

from collections.abc import Callable

import functions as f
import numpy as np
from problem import Maker, Outputs, Point, Problem, disguise, on_cube, replayed, simulated, unit_box


def screening(levels: tuple[int, ...], numbers: int, budget: int, noise: float) -> Maker:
    """Each choice of reagents has its own ceiling, and shifts the best numeric conditions."""

    def make(seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        merits = [rng.normal(size=count) / (1 + i) for i, count in enumerate(levels)]
        shifts = [0.12 * rng.normal(size=(count, numbers)) for count in levels]
        ceilings = 1 / (1 + np.exp(0.5 - sum(np.ix_(*merits)) - 0.5 * rng.normal(size=levels)))
        centre, sharpness = rng.uniform(0.2, 0.8, numbers), rng.uniform(1, 6, numbers)
        space = unit_box(numbers)
        space.update({f"c{i}": [f"L{j}" for j in range(count)] for i, count in enumerate(levels)})

        def value(point: Point) -> float:
            choice = tuple(int(str(point[f"c{i}"])[1:]) for i in range(len(levels)))
            best = np.clip(centre + sum(s[c] for s, c in zip(shifts, choice, strict=True)), 0, 1)
            x = np.array([point[f"x{i}"] for i in range(numbers)]) - best
            return float(-ceilings[choice] * np.exp(-sharpness @ x**2))

        return simulated(space, value, -ceilings.max(), budget, rng, noise=noise)

    return make


def blend(parts: int, budget: int, noise: float) -> Maker:
    """A mixture whose best recipe leaves one part out."""

    def make(seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        best = rng.permutation([0, *rng.dirichlet(np.full(parts - 1, 1.5))])
        coupling = np.eye(parts) + 0.6 * rng.normal(size=(parts, parts))
        space = unit_box(parts)

        def value(point: Point) -> float:
            x = np.array([point[name] for name in space])
            return float(1 - np.exp(-2 * np.sum((coupling @ (x - best)) ** 2) - x[best == 0].sum()))

        return simulated(space, value, 0.0, budget, rng, noise=noise, mixture=list(space))

    return make


def noisy(truth: Callable[[Point], Outputs], sd: float, seed: int) -> Callable[[Point], Outputs]:
    rng = np.random.default_rng(seed)
    return lambda point: {name: value + sd * rng.normal() for name, value in truth(point).items()}


def hypervolume(points: np.ndarray) -> float:
    """The area between two-objective points and (1, 1)."""
    points = np.minimum(points[np.argsort(points[:, 0])], 1)
    return float(np.diff(points[:, 0], append=1) @ (1 - np.minimum.accumulate(points[:, 1])))


def two_objectives(seed: int) -> Problem:
    """Branin against Currin's function, each scaled so that its usual reference value is 1."""
    to_cube = disguise(2, 0, np.random.default_rng(seed))

    def both(u: np.ndarray) -> tuple[float, float]:
        ratio = np.polyval([2300, 1900, 2092, 60], u[0]) / np.polyval([100, 500, 4, 20], u[0])
        return f.branin(u) / 18, (1 - np.exp(-0.5 / np.maximum(u[1], 1e-9))) * ratio / 6

    def truth(point: Point) -> Outputs:
        return dict(zip("yz", map(float, both(to_cube(point))), strict=True))

    grid = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, 1001)])).reshape(2, -1)
    most = hypervolume(np.column_stack(both(grid)))

    def regret(outputs: list[Outputs]) -> float:
        return 1 - hypervolume(np.array([[o["y"], o["z"]] for o in outputs])) / most

    return Problem(unit_box(2), 40, truth, noisy(truth, 0.02, seed), regret, 1e-3, ["y", "z"])


def output_limit(seed: int) -> Problem:
    """Gramacy's problem: a plane under a wavy limit, on which the optimum lies."""
    to_cube = disguise(2, 0, np.random.default_rng(seed))

    def truth(point: Point) -> Outputs:
        a, b = to_cube(point).tolist()
        wave = 1.5 - a - 2 * b - 0.5 * float(np.sin(2 * np.pi * (a**2 - 2 * b)))
        return {"y": a + b, "g": wave, "h": a**2 + b**2 - 1.5}

    def regret(outputs: list[Outputs]) -> float:
        kept = [o["y"] for o in outputs if o["g"] <= 0 and o["h"] <= 0]
        return (min(kept, default=2.0) - 0.5998) / 0.6

    return Problem(unit_box(2), 30, truth, truth, regret, 1e-3, limits=["g", "h"])


STANDARD = {
    "branin2": on_cube(f.branin, 2, 0.397887, 30),
    "reaction3_noisy": on_cube(f.reaction, 3, -0.819886, 30, noise=0.03),
    "rosenbrock4": on_cube(f.rosenbrock, 4, 0, 50),
    "ackley5": on_cube(f.ackley, 5, 0, 50),
    "hartmann6": on_cube(f.hartmann, 6, -3.32237, 60),
    "hartmann6_noisy": on_cube(f.hartmann, 6, -3.32237, 60, noise=0.05),
    "levy10": on_cube(f.levy, 10, 0, 60),
    "branin2_in_15": on_cube(f.branin, 2, 0.397887, 50, idle=13),
    "agnp": replayed("lab/agnp.csv", "loss", 1, 40),
    "crossed_barrel": replayed("lab/crossed_barrel.csv", "toughness", -1, 50),
    "p3ht": replayed("lab/p3ht.csv", "Conductivity (measured) (S/cm)", -1, 40),
    "direct_arylation": replayed("lab/direct_arylation.csv", "yield", -1, 50),
    "photo_pce10": replayed("lab/photo_pce10.csv", "degradation", 1, 40),
    "fullerenes": replayed("lab/fullerenes.csv", "product", -1, 25),
}

VARIED = {
    "rotated_ellipsoid5": on_cube(f.rotated_ellipsoid, 5, 0, 40, noise=0.01),
    "styblinski_tang3": on_cube(f.styblinski_tang, 3, 0, 40),
    "dead_zone4": on_cube(f.dead_zone, 4, 0, 40, noise=0.02),
    "corner5_noisy": on_cube(f.corner, 5, 0, 30, noise=0.05),
    "screening_6x4": screening((6, 4), 2, 40, 0.03),
    "blend4": blend(4, 30, 0.03),
}

SET_ASIDE = {
    "rotated_ridge4": on_cube(f.rotated_ridge, 4, 0, 40),
    "six_peaks3": on_cube(f.six_peaks, 3, 0, 40, noise=0.01),
    "terraces4": on_cube(f.terraces, 4, 0, 40),
    "edge6_noisy": on_cube(f.edge, 6, 0, 40, noise=0.02),
    "growth4_varying_noise": on_cube(f.growth, 4, 0, 40, idle=2, noise=0.04, varying=True),
    "screening_8x4x3": screening((8, 4, 3), 2, 40, 0.04),
    "blend6": blend(6, 40, 0.02),
    "reizman_suzuki": replayed("lab/reizman_suzuki.csv", "ton", -1, 25, drop=("yld",)),
    "concrete": replayed("tables/concrete.csv", "strength", -1, 40),
}

FEATURES: dict[str, Maker] = {
    "two_objectives": two_objectives,
    "output_limit": output_limit,
    "batches_of_8": on_cube(f.hartmann, 6, -3.32237, 64, noise=0.02, batch=8),
}

SUITES = {"standard": STANDARD, "varied": VARIED, "set_aside": SET_ASIDE, "features": FEATURES}
PROBLEMS = {name: make for suite in SUITES.values() for name, make in suite.items()}
