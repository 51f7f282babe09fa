"""Tell + Suggest against Optuna's GP sampler."""

import numpy as np
import optuna

from speed.loops import LeadlineLoop, Task
from speed.method import Bench, against, row, table, take_turns

# Inputs, earlier results, seeds, and timed rounds for each seed.
SIZES = [(6, 50, 5, 10), (6, 200, 3, 10), (6, 1000, 1, 10), (20, 200, 3, 10)]
EFFORTS = ["fast", "thorough"]


class OptunaLoop:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.space = dict.fromkeys(task.names, optuna.distributions.FloatDistribution(0, 1))
        self.study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=task.seed))
        for point, value in zip(task.x.tolist(), task.y.tolist(), strict=True):
            params = dict(zip(task.names, point, strict=True))
            self.study.add_trial(
                optuna.trial.create_trial(params=params, distributions=self.space, value=value)
            )
        self.trial = self.study.ask(self.space)
        self.values: list[float] = []

    def __call__(self) -> None:
        params = self.trial.params
        self.values.append(self.task.value(params[name] for name in self.task.names))
        self.study.tell(self.trial, self.values[-1])
        self.trial = self.study.ask(self.space)


def run(bench: Bench) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    table(
        "Tell + Suggest",
        "Quality is the lowest value of the timed suggestions, averaged over seeds. The function "
        "is Hartmann's for 6 inputs and Levy's for 20.",
        *("Inputs", "Results", "Effort", "Leadline", "Optuna GP", "Ratio"),
        *("Leadline's best", "Optuna's best"),
    )
    for inputs, results, seeds, rounds in [(6, 20, 1, 2), (20, 20, 1, 1)] if bench.smoke else SIZES:
        times, bests = [], []
        for seed in range(seeds):
            task = Task(inputs, results, seed)
            sides: dict[str, LeadlineLoop | OptunaLoop] = {
                **{effort: LeadlineLoop(bench.lab, task, effort) for effort in EFFORTS},
                "optuna": OptunaLoop(task),
            }
            times.append(list(take_turns(sides, rounds).values()))
            bests.append([min(side.values) for side in sides.values()])
        time, best = np.median(times, axis=0), np.mean(bests, axis=0)
        for i, effort in enumerate(EFFORTS):
            quality = [f"{best[i]:.3f}", f"{best[-1]:.3f}"]
            row(inputs, results, effort, *against(time[i], time[-1]), *quality)
