"""A batch of 8 against BoTorch's qLogNEI."""

import functools
import statistics

import torch
from botorch.acquisition import qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

import leadline
from speed.loops import Task
from speed.method import Bench, against, row, table, take_turns

EFFORTS = ["fast", "thorough"]


def leadline_batch(campaign: leadline.Campaign, task: Task, count: int, bests: list[float]) -> None:
    bests.append(min(task.value(t.parameters.values()) for t in campaign.suggest_batch(count)))


def botorch_batch(task: Task, count: int, bests: list[float]) -> None:
    torch.manual_seed(task.seed)
    x = torch.tensor(task.x)
    model = SingleTaskGP(x, -torch.tensor(task.y)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    cube = torch.tensor([[0.0], [1.0]], dtype=torch.double).expand(2, len(task.names))
    points, _ = optimize_acqf(
        qLogNoisyExpectedImprovement(model, x), cube, q=count, num_restarts=10, raw_samples=512
    )
    bests.append(min(task.value(point) for point in points.tolist()))


def run(bench: Bench) -> None:
    count, results, seeds = (2, 10, 1) if bench.smoke else (8, 50, 5)
    table(
        f"A batch of {count}, from {results} results of Hartmann's function",
        "Both sides fit from cold. BoTorch optimises the batch jointly, from 10 starts. Quality is "
        f"the batch's lowest value, averaged over {seeds} seeds.",
        *("Effort", "Leadline", "BoTorch qLogNEI", "Ratio", "Leadline's best", "BoTorch's best"),
    )
    bests: dict[str, list[float]] = {side: [] for side in [*EFFORTS, "botorch"]}
    times = []
    for seed in range(seeds):
        task = Task(6, results, seed)
        sides = {
            effort: functools.partial(
                leadline_batch, task.campaign(bench.lab, effort), task, count, bests[effort]
            )
            for effort in EFFORTS
        }
        sides["botorch"] = functools.partial(botorch_batch, task, count, bests["botorch"])
        times.append(take_turns(sides, 1))
    for effort in EFFORTS:
        ours, peer = (statistics.median(t[side] for t in times) for side in (effort, "botorch"))
        quality = (f"{statistics.mean(bests[side]):.3f}" for side in (effort, "botorch"))
        row(effort, *against(ours, peer), *quality)
