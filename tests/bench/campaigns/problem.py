"""What a benchmark problem is, and the ways to make one. Every objective is minimised."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

Point = dict[str, float | str]
Outputs = dict[str, float]
Space = dict[str, tuple[float, float] | list[str]]
Cube = Callable[[np.ndarray], float]


@dataclass
class Problem:
    space: Space
    budget: int
    truth: Callable[[Point], Outputs]
    # What the instrument reads.
    measure: Callable[[Point], Outputs]
    # How far some true outputs are from the best possible, where 1 is a random experiment.
    regret: Callable[[list[Outputs]], float]
    # A regret below this counts as perfect.
    floor: float
    objectives: list[str] = field(default_factory=lambda: ["y"])
    # Outputs that must be at most 0.
    limits: list[str] = field(default_factory=list)
    # Parameters that must sum to 1.
    mixture: list[str] = field(default_factory=list)
    candidates: list[Point] | None = None
    batch: int = 1


Maker = Callable[[int], Problem]


def gap(best: float, typical: float) -> Callable[[list[Outputs]], float]:
    return lambda outputs: (min(o["y"] for o in outputs) - best) / (typical - best)


def random_point(space: Space, mixture: list[str], rng: np.random.Generator) -> Point:
    point: Point = {
        name: str(rng.choice(span)) if isinstance(span, list) else rng.uniform(*span)
        for name, span in space.items()
    }
    if mixture:
        point.update(zip(mixture, rng.dirichlet(np.ones(len(mixture))).tolist(), strict=True))
    return point


def simulated(
    space: Space,
    value: Callable[[Point], float],
    best: float,
    budget: int,
    rng: np.random.Generator,
    *,
    noise: float = 0.0,
    varying: bool = False,
    mixture: list[str] | None = None,
    batch: int = 1,
) -> Problem:
    """`noise` is a share of a typical experiment's gap. If `varying`, good points are noisiest."""
    survey = np.random.default_rng(0)
    parts = mixture or []
    typical = float(np.median([value(random_point(space, parts, survey)) for _ in range(500)]))

    def measure(point: Point) -> Outputs:
        true = value(point)
        scale = 0.2 + 1.8 * max(0.0, (typical - true) / (typical - best)) if varying else 1.0
        return {"y": true + scale * noise * (typical - best) * rng.normal()}

    return Problem(
        space,
        budget,
        truth=lambda point: {"y": value(point)},
        measure=measure,
        regret=gap(best, typical),
        floor=max(1e-4, noise / 10),
        mixture=parts,
        batch=batch,
    )


def disguise(dims: int, idle: int, rng: np.random.Generator) -> Callable[[Point], np.ndarray]:
    """Shuffles, mirrors and bends the axes, so that no corner or centre is always best."""
    axes = rng.permutation(dims + idle)[:dims]
    mirrored = rng.random(dims) < 0.5
    bend = 2 ** rng.uniform(-1, 1, dims)

    def to_cube(point: Point) -> np.ndarray:
        u = np.array([point[f"x{axis}"] for axis in axes], dtype=float)
        u = u / (u + bend * (1 - u))
        return np.where(mirrored, 1 - u, u)

    return to_cube


def unit_box(dims: int) -> Space:
    return {f"x{i}": (0.0, 1.0) for i in range(dims)}


def on_cube(
    function: Cube,
    dims: int,
    best: float,
    budget: int,
    *,
    idle: int = 0,
    noise: float = 0.0,
    varying: bool = False,
    batch: int = 1,
) -> Maker:
    """A function of the unit cube, with `idle` more inputs that do nothing."""

    def make(seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        to_cube = disguise(dims, idle, rng)
        return simulated(
            unit_box(dims + idle),
            lambda point: float(function(to_cube(point))),
            best,
            budget,
            rng,
            noise=noise,
            varying=varying,
            batch=batch,
        )

    return make


def replayed(file: str, target: str, sign: int, budget: int, drop: tuple[str, ...] = ()) -> Maker:
    """A real campaign under $LEADLINE_DATA. A run reads one replicate; the truth is their mean."""

    def make(seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        table = pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / file).drop(columns=list(drop))
        inputs = table.drop(columns=target)
        numeric = inputs.select_dtypes("number").columns
        table = table.astype(dict.fromkeys(numeric, float))
        replicates = (sign * table[target]).groupby([table[c] for c in inputs]).agg(list).to_dict()
        means = {settings: float(np.mean(values)) for settings, values in replicates.items()}
        space: Space = {
            name: (float(column.min()), float(column.max()))
            if name in numeric
            else sorted(set(column))
            for name, column in inputs.items()
        }
        candidates: list[Point] = [dict(zip(space, settings, strict=True)) for settings in means]

        def key(point: Point) -> tuple[float | str, ...]:
            return tuple(point[name] for name in space)

        return Problem(
            space,
            budget,
            truth=lambda point: {"y": means[key(point)]},
            measure=lambda point: {"y": float(rng.choice(replicates.pop(key(point))))},
            regret=gap(min(means.values()), float(np.median(list(means.values())))),
            floor=0.02,
            candidates=[candidates[i] for i in rng.permutation(len(candidates))],
        )

    return make
