"""A test function with earlier results, and a campaign that carries on from them."""

import uuid
from typing import Any

import numpy as np

import leadline
from campaigns import functions

FUNCTIONS = {6: functions.hartmann, 20: functions.levy}


class Task:
    """A function to minimise on the unit cube, and `results` of it at random points."""

    def __init__(self, inputs: int, results: int, seed: int) -> None:
        self.seed = seed
        self.names = [f"x{i}" for i in range(inputs)]
        self.x = np.random.default_rng(seed).random((results, inputs))
        self.y = np.array([self.value(point) for point in self.x])

    def value(self, point: Any) -> float:
        return float(FUNCTIONS[len(self.names)](np.array(list(point))))

    def campaign(self, lab: leadline.Lab, effort: Any = "thorough") -> leadline.Campaign:
        campaign = lab.campaign(
            uuid.uuid4().hex,
            minimize="y",
            parameters=dict.fromkeys(self.names, (0.0, 1.0)),
            effort=effort,
            seed=self.seed,
        )
        campaign.add(dict(zip(self.names, self.x.T, strict=True), y=self.y))
        return campaign


class LeadlineLoop:
    """Each call is a Tell and a Suggest. The first suggestion, from cold, is made here."""

    def __init__(self, lab: leadline.Lab, task: Task, effort: str = "thorough") -> None:
        self.task = task
        self.campaign = task.campaign(lab, effort)
        self.trial = self.campaign.suggest()
        self.values: list[float] = []

    def __call__(self) -> None:
        self.values.append(self.task.value(self.trial.parameters.values()))
        self.campaign.tell(self.trial, self.values[-1])
        self.trial = self.campaign.suggest()
