"""Burgers' equation with default options, beside DeepXDE's standard set-up. It takes minutes."""

import contextlib
import io
import os
from typing import Any

import numpy as np

from speed.method import Bench, duration, row, seconds, table
from speed.pinn import BURGERS, burgers_reference, relative_error, solve


def train_deepxde(smoke: bool) -> Any:
    """Three layers of 20, with soft conditions; 15,000 steps of Adam, and then L-BFGS."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde  # It reads its backend as it is imported.

    def residual(at: Any, u: Any) -> Any:
        u_x, u_t = (dde.grad.jacobian(u, at, j=j) for j in range(2))
        return u_t + u * u_x - 0.01 / np.pi * dde.grad.hessian(u, at, i=0, j=0)

    dde.config.set_random_seed(0)
    box = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
    conditions = [
        dde.icbc.DirichletBC(box, lambda _: 0, lambda _, on_boundary: on_boundary),
        dde.icbc.IC(box, lambda at: -np.sin(np.pi * at[:, :1]), lambda _, at_start: at_start),
    ]
    data = dde.data.TimePDE(
        box, residual, conditions, num_domain=2540, num_boundary=80, num_initial=160
    )
    model = dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    model.compile("adam", lr=1e-3)
    model.train(iterations=5 if smoke else 15_000)
    if not smoke:
        model.compile("L-BFGS")
        model.train()
    return model


def run(bench: Bench) -> None:
    reference = burgers_reference()
    if reference is None:
        print("\nBurgers' equation needs $LEADLINE_DATA.")
        return
    table("Burgers' equation", "One run each. Errors are relative, in L2.", "", "Time", "Error")
    model, taken = solve(bench, BURGERS)
    row("Leadline", duration(taken), relative_error(model.predict(reference)["u"], reference["u"]))
    made = []
    with contextlib.redirect_stdout(io.StringIO()):
        taken = seconds(lambda: made.append(train_deepxde(bench.smoke)))
    found = made[0].predict(np.column_stack([reference["x"], reference["t"]])).ravel()
    row("DeepXDE", duration(taken), relative_error(found, reference["u"]))
