"""BoTorch as its tutorials use it: five starting points, then SingleTaskGP and log improvement."""

from typing import Any

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement, qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.objective import GenericMCObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood
from optimizers import Optimizer
from problem import Point

STARTING_POINTS = 5
# With categories, the acquisition is scored on this many points instead of climbed.
MIXED_POINTS = 4096


class Botorch(Optimizer):
    def start(self) -> None:
        torch.manual_seed(self.seed)

    def fitted(self) -> tuple[SingleTaskGP, torch.Tensor]:
        names = self.problem.objectives + self.problem.limits
        x = torch.tensor(self.encode(self.points))
        y = torch.tensor([[-r[name] for name in names] for r in self.readings], dtype=torch.double)
        model = SingleTaskGP(x, y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        return model, x

    def acquisition(self, count: int) -> Any:
        model, x = self.fitted()
        if len(self.problem.objectives) > 1:
            return qLogNoisyExpectedHypervolumeImprovement(
                model, [-1.0, -1.0], x, prune_baseline=True
            )
        if count == 1 and not self.problem.limits:
            return LogExpectedImprovement(model, model.posterior(x).mean.max().item())
        limits = [lambda y, i=i: -y[..., i + 1] for i in range(len(self.problem.limits))]
        objective = GenericMCObjective(lambda y, X=None: y[..., 0])
        return qLogNoisyExpectedImprovement(
            model, x, objective=objective, constraints=limits or None
        )

    def ask(self, count: int) -> list[Point]:
        space, mixture = self.problem.space, self.problem.mixture
        if len(self.points) < STARTING_POINTS:
            points = super().ask(count)
            if not self.points and all(isinstance(span, tuple) for span in space.values()):
                self.untried += points[:1] if self.problem.candidates else []
                points[0] = self.allowed({name: float(np.mean(s)) for name, s in space.items()})
            return points
        score = self.acquisition(count)
        if self.problem.candidates or any(isinstance(span, list) for span in space.values()):
            choices = self.untried or super().ask(MIXED_POINTS)
            with torch.no_grad():
                return [
                    choices.pop(int(score(torch.tensor(self.encode(choices))[:, None]).argmax()))
                ]
        cube = torch.tensor([[0.0], [1.0]], dtype=torch.double).expand(2, len(space))
        total = [(torch.arange(len(mixture)), torch.ones(len(mixture), dtype=torch.double), 1.0)]
        found, _ = optimize_acqf(
            score,
            cube,
            q=count,
            num_restarts=10,
            raw_samples=512,
            sequential=True,
            equality_constraints=total if mixture else None,
        )
        return [dict(zip(space, row, strict=True)) for row in found.tolist()]

    def recommend(self) -> Point:
        model, x = self.fitted()
        return self.points[int(model.posterior(x).mean[:, 0].argmax())]
