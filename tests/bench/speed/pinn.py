"""A step of Adam on Burgers' equation against PyTorch, and whole solutions with default options."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import leadline
from speed.method import Bench, against, duration, row, seconds, table, take_turns

BURGERS: dict[str, Any] = {
    "equations": ["u_t + u*u_x = 0.01/pi * u_xx"],
    "domain": {"x": (-1, 1), "t": (0, 1)},
    "conditions": ["u(x, 0) = -sin(pi*x)", "u(-1, t) = 0", "u(1, t) = 0"],
}
RATE = 0.003
Columns = dict[str, np.ndarray]


def burgers_reference() -> Columns | None:
    """Raissi's solution, if there is public data."""
    if "LEADLINE_DATA" not in os.environ:
        return None
    path = Path(os.environ["LEADLINE_DATA"], "pde", "burgers_shock.csv")
    return dict(zip("xtu", np.loadtxt(path, delimiter=",", skiprows=1).T, strict=True))


def relative_error(found: np.ndarray, exact: np.ndarray) -> str:
    return f"{np.linalg.norm(found - exact) / np.linalg.norm(exact):.1e}"


def torch_residual(network: Any, x: Any, t: Any) -> Any:
    u = -torch.sin(torch.pi * x) + t * (1 - x * x) * network(torch.cat([x, 2 * t - 1], dim=1))
    u_x, u_t = torch.autograd.grad(u.sum(), (x, t), create_graph=True)
    (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
    return u_t + u * u_x - 0.01 / torch.pi * u_xx


def torch_points(count: int) -> tuple[Any, Any]:
    unit = torch.quasirandom.SobolEngine(2, scramble=True).draw(count)
    return (2 * unit[:, :1] - 1).requires_grad_(), unit[:, 1:].clone().requires_grad_()


def train_torch(hidden: list[int], points: int, steps: int) -> Any:
    torch.manual_seed(0)
    layers: list[Any] = []
    for inputs, outputs in itertools.pairwise([2, *hidden]):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.Tanh()]
        torch.nn.init.xavier_normal_(layers[-2].weight)
    network = torch.nn.Sequential(*layers, torch.nn.Linear(hidden[-1], 1))
    adam = torch.optim.Adam(network.parameters(), RATE, fused=True)
    x, t = torch_points(points)
    for _ in range(steps):
        adam.zero_grad()
        torch_residual(network, x, t).square().mean().backward(inputs=list(network.parameters()))
        adam.step()
    return network


def compare_steps(bench: Bench, hidden: list[int], points: int, steps: int) -> None:
    made: dict[str, Any] = {}
    options = BURGERS | {"hidden": hidden, "points": points, "adam_steps": steps}
    options |= {"learning_rate": RATE, "finish": "none", "resample": False}
    times = take_turns(
        {
            "ours": lambda: made.update(ours=bench.lab.fit("pinn", **options)),
            "peer": lambda: made.update(peer=train_torch(hidden, points, steps)),
        },
        rounds=1 if bench.smoke else 3,
    )
    x, t = torch_points(10_000)
    at = {"x": x.detach().numpy().ravel(), "t": t.detach().numpy().ravel()}
    residuals = (
        made["ours"].predict(at, "residual")["residual"],
        torch_residual(made["peer"], x, t).detach().numpy(),
    )
    row(
        f"{len(hidden)} x {hidden[0]}, {points:,} points",
        f"{1000 * times['ours'] / steps:.2f} ms",
        *against(times["ours"] / steps, times["peer"] / steps)[1:],
        *(f"{np.sqrt(np.mean(residual**2)):.3f}" for residual in residuals),
    )


def exact_problems() -> Iterator[tuple[str, dict[str, Any], Callable[..., np.ndarray]]]:
    rate = np.sqrt(396)
    yield (
        "Damped oscillator",
        {
            "equations": ["u_tt + 4*u_t + 400*u = 0"],
            "domain": {"t": (0, 1)},
            "conditions": ["u(0) = 1", "u_t(0) = 0"],
        },
        lambda t: np.exp(-2 * t) * (np.cos(rate * t) + 2 / rate * np.sin(rate * t)),
    )
    yield (
        "Poisson",
        {
            "equations": ["u_xx + u_yy = -2*pi^2 * sin(pi*x) * sin(pi*y)"],
            "domain": {"x": (0, 1), "y": (0, 1)},
            "conditions": ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"],
        },
        lambda x, y: np.sin(np.pi * x) * np.sin(np.pi * y),
    )
    yield (
        "Heat",
        {
            "equations": ["u_t = u_xx"],
            "domain": {"x": (0, 1), "t": (0, 1)},
            "conditions": ["u(x, 0) = sin(pi*x)", "u(0, t) = 0", "u(1, t) = 0"],
        },
        lambda x, t: np.sin(np.pi * x) * np.exp(-(np.pi**2) * t),
    )


def solve(bench: Bench, options: dict[str, Any]) -> tuple[leadline.Model, float]:
    made: list[leadline.Model] = []
    brief = {"adam_steps": 10, "max_iterations": 1} if bench.smoke else {}
    taken = seconds(lambda: made.append(bench.lab.fit("pinn", **options, **brief)))
    return made[0], taken


def run(bench: Bench) -> None:
    table(
        "A step of Adam on Burgers' equation",
        "Both sides build the conditions in, and keep their points. The time is a whole fit's, "
        "over its steps. Quality is the root mean square residual on fresh points.",
        *("Network", "Leadline", "PyTorch", "Ratio", "Leadline's quality", "Peer's quality"),
    )
    sizes = [([20] * 4, 2540, 1000), ([20] * 4, 256, 1000), ([64] * 4, 10_000, 50)]
    for hidden, points, steps in [([8], 64, 5)] if bench.smoke else sizes:
        compare_steps(bench, hidden, points, steps)
    table("Solving with default options", "Errors are relative, in L2.", "Problem", "Time", "Error")
    random = np.random.default_rng(0)
    for name, options, exact in exact_problems():
        model, taken = solve(bench, options)
        at = {variable: random.uniform(*ends, 5000) for variable, ends in options["domain"].items()}
        row(name, duration(taken), relative_error(model.predict(at)["u"], exact(**at)))
