"""Draws the figures of docs/pinn.md, from that page's own code."""

import re
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import leadline
from server_process import ROOT, Server


def panels(*titles: str) -> tuple[Any, Any]:
    figure, axes = plt.subplots(1, len(titles), figsize=(10, 2.8), layout="constrained")
    for axis, title in zip(axes, titles, strict=True):
        axis.set(title=title, xlabel="t", ylabel="x")
    return figure, axes


def draw_field(axis: Any, model: leadline.Model, left: float, colours: str) -> None:
    t, x = np.meshgrid(np.linspace(0, 1, 100), np.linspace(left, 1, 300))
    u = model.predict({"x": x.ravel(), "t": t.ravel()})["u"].reshape(x.shape)
    plt.colorbar(axis.contourf(t, x, u, 20, cmap=colours))


def burgers(model: leadline.Model) -> Any:
    figure, (field, slices, loss) = panels("u(x, t)", "A shock forms", "Training")
    draw_field(field, model, -1, "RdBu_r")
    x = np.linspace(-1, 1, 1000)
    for t in (0, 0.3, 0.9):
        slices.plot(x, model.predict({"x": x, "t": np.full_like(x, t)})["u"], label=f"t = {t}")
    slices.set(xlabel="x", ylabel="u")
    slices.legend(frameon=False)
    losses = model.report.loss_curve
    adam = len(losses) - int(model.report.metrics["iterations"])
    loss.semilogy(range(adam), losses[:adam], label="Adam, every 25th step")
    loss.semilogy(range(adam, len(losses)), losses[adam:], label="Levenberg-Marquardt")
    loss.set(xlabel="entry of the loss curve", ylabel="loss")
    loss.legend(frameon=False, fontsize="small")
    return figure


def dye(readings: dict[str, np.ndarray], right: leadline.Model, wrong: leadline.Model) -> Any:
    figure, axes = panels("Fitted field, and readings", "Misfits with k", "Misfits without k")
    draw_field(axes[0], right, 0, "viridis")
    axes[0].plot(readings["t"], readings["x"], "w.", markersize=2)
    for axis, model in zip(axes[1:], (right, wrong), strict=True):
        misfits = model.predict(readings)["u"] - readings["u"]
        most = np.abs(misfits).max()
        style = {"cmap": "coolwarm", "vmin": -most, "vmax": most, "s": 14}
        plt.colorbar(axis.scatter(readings["t"], readings["x"], c=misfits, **style))
    return figure


def main() -> None:
    page = (ROOT / "docs" / "pinn.md").read_text()
    code = "\n".join(re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    made: dict[str, Any] = {}
    images = ROOT / "docs" / "images"
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        exec(code.replace("localhost:50051", server.address), made)
        burgers(made["model"]).savefig(images / "pinn-burgers.png", dpi=80)
        dye(made["readings"], made["fading"], made["lasting"]).savefig(
            images / "pinn-dye.png", dpi=80
        )


main()
