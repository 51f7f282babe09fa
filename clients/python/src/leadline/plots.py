"""Plots of campaigns and models, for notebooks. Needs the extra `plots`.

Each draws on `ax`, or on a new figure, and returns the axes.
"""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from leadline import errors
from leadline.campaign import Campaign
from leadline.datasets import TableLike
from leadline.models import Model
from leadline.parameters import Range

_MOST_BARS = 20
_MOST_IN_LEGEND = 12


def _axes(ax: Axes | None, x: str, y: str) -> Axes:
    chosen = ax or pyplot.subplots(layout="constrained")[1]
    # A name with two dollar signs would otherwise be typeset as mathematics.
    chosen.set_xlabel(x, parse_math=False)
    chosen.set_ylabel(y, parse_math=False)
    return chosen


def _plain(names: Any) -> list[str]:
    return [str(name).replace("$", r"\$") for name in names]


def _objective(campaign: Campaign, name: str) -> str:
    objectives = campaign.status().objectives
    if name and name not in objectives:
        raise errors.unknown("objective", name, objectives)
    return name or next(iter(objectives))


def progress(campaign: Campaign, objective: str = "", *, ax: Axes | None = None) -> Axes:
    """Each result, and the best so far. Limits on outputs are not considered."""
    name = _objective(campaign, objective)
    aim = campaign.status().objectives[name]
    measured = [trial for trial in campaign.trials("measured") if name in trial.results]
    ids, values = [t.id for t in measured], np.array([t.results[name] for t in measured])
    losses = {"maximize": -values, "minimize": values}.get(
        aim.goal, abs(values - (aim.target or 0))
    )
    records = np.where(losses == np.minimum.accumulate(losses), np.arange(len(values)), 0)
    ax = _axes(ax, "trial", name)
    ax.step(ids, values[np.maximum.accumulate(records)], "C1", where="post", label="best so far")
    ax.plot(ids, values, "C0o", alpha=0.7, label="result")
    ax.legend()
    return ax


def along(
    campaign: Campaign, parameter: str, objective: str = "", *, ax: Axes | None = None
) -> Axes:
    """What the surrogate expects along one parameter, with the others at their best settings."""
    name = _objective(campaign, objective)
    parameters = campaign.status().parameters
    if parameter not in parameters:
        raise errors.unknown("parameter", parameter, parameters)
    axis = parameters[parameter]
    if isinstance(axis, Range):
        values: Any = (np.geomspace if axis.log else np.linspace)(axis.low, axis.high, 100)
    else:
        values = list(axis.values)
    expected = campaign.predict({**campaign.best().parameters, parameter: values})
    ax = _axes(ax, parameter, name)
    if isinstance(axis, Range):
        ax.set_xscale("log" if axis.log else "linear")
        ax.plot(values, expected.mean[name], label="expected")
        ax.fill_between(values, expected.low[name], expected.high[name], alpha=0.2, label="95%")
    else:
        ax.plot(_plain(values), expected.mean[name], "o", label="expected")
        ax.vlines(_plain(values), expected.low[name], expected.high[name], label="95%")
    ax.legend()
    return ax


def pareto(campaign: Campaign, across: str, up: str, *, ax: Axes | None = None) -> Axes:
    """Two objectives' results, with those that nothing beats picked out."""
    names = (_objective(campaign, across), _objective(campaign, up))
    ax = _axes(ax, *names)
    groups = {"result": campaign.trials("measured"), "Pareto front": campaign.best().pareto}
    for label, trials in groups.items():
        ax.plot(*([t.results.get(n, np.nan) for t in trials] for n in names), "o", label=label)
    ax.legend()
    return ax


def importance(
    subject: Campaign | Model, table: TableLike = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A campaign's parameters by their share of its first output's variation, or a model's inputs
    by permutation importance on `table`."""
    if isinstance(subject, Campaign):
        report = subject.report()
        if not report.outputs:
            raise errors.Conflict(f"the campaign has no surrogate yet: {report.message}")
        name, output = next(iter(report.outputs.items()))
        title, amounts = f"share of the variation in {name}", output.importance
    else:
        found = subject.importance(table, y)
        title = f"how much worse {found.metric} gets when shuffled"
        amounts = dict(zip(found.inputs["input"], found.inputs["importance"], strict=True))
    shown = sorted(amounts, key=lambda name: amounts[name])[-_MOST_BARS:]
    ax = _axes(ax, title, "")
    ax.barh(_plain(shown), [amounts[name] for name in shown])
    return ax


def losses(model: Model, *, ax: Axes | None = None) -> Axes:
    """The loss during the fit, with a network's validation loss."""
    curves = dict(model.report.tables.get("losses", {"loss": np.array(model.report.loss_curve)}))
    ax = _axes(ax, "epoch" if "epoch" in curves else "step", "loss")
    steps = curves.pop("epoch", np.arange(len(model.report.loss_curve)))
    for label, curve in curves.items():
        ax.plot(steps, curve, label=label)
    ax.legend()
    return ax


def agreement(model: Model, table: TableLike, actual: Any, *, ax: Axes | None = None) -> Axes:
    """A regression's predictions against the `actual` values, with a bar of one deviation."""
    found = model.predict(table)
    ax = _axes(ax, "actual", "predicted")
    ax.errorbar(actual, found["prediction"], found.get("std"), fmt="o", alpha=0.6, elinewidth=0.5)
    ax.axline((np.nanmean(actual),) * 2, slope=1, color="grey", linestyle="--")
    return ax


def reliability(model: Model, table: TableLike, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often the model is right, against how sure it says that it is."""
    found = model.audit(table, y).reliability
    ax = _axes(ax, "stated confidence", "share that was right")
    ax.plot(found["stated"], found["observed"], "o-")
    ax.plot([0, 1], [0, 1], "--", color="grey")
    return ax


def embedding(
    model: Model, table: TableLike, colour: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The first two axes of the rows' embedding. `colour` has a label or a number for each row."""
    points = model.predict(table, "embedding")["embedding"]
    x, y = points[:, 0], points[:, 1] if points.shape[1] > 1 else np.zeros(len(points))
    ax = _axes(ax, "first axis", "second axis")
    values = np.zeros(len(x)) if colour is None else np.asarray(colour)
    if values.dtype.kind in "iuf" and len(np.unique(values)) > _MOST_IN_LEGEND:
        ax.figure.colorbar(ax.scatter(x, y, s=10, c=values))
        return ax
    labels = np.array(_plain(values))
    for label in np.unique(labels):
        ax.scatter(x[labels == label], y[labels == label], s=10, label=label)
    if 1 < len(np.unique(labels)) <= _MOST_IN_LEGEND:
        ax.legend()
    return ax
