"""Leadline and its peers behind one interface, each with its own defaults.

Peers are imported where they are used, since they do not all install side by side.
"""

import os
import uuid
from typing import Any

import numpy as np
import pandas as pd
from problem import Outputs, Point, Problem, random_point


class Optimizer:
    """Random search, and what the others have in common."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.points: list[Point] = []
        self.readings: list[Outputs] = []
        self.untried = list(problem.candidates or [])
        self.start()

    def start(self) -> None:
        """Sets up the peer."""

    def ask(self, count: int) -> list[Point]:
        space, mixture = self.problem.space, self.problem.mixture
        if self.untried:
            return [self.untried.pop() for _ in range(count)]
        return [random_point(space, mixture, self.rng) for _ in range(count)]

    def tell(self, point: Point, readings: Outputs) -> None:
        self.points.append(point)
        self.readings.append(readings)

    def recommend(self) -> Point:
        return self.points[int(np.argmin([r["y"] for r in self.readings]))]

    def encode(self, points: list[Point]) -> np.ndarray:
        """Numbers in [0, 1], and a column for each level."""
        columns = []
        for name, span in self.problem.space.items():
            values = np.array([point[name] for point in points])
            if isinstance(span, list):
                columns += [values == level for level in span]
            else:
                columns.append((values - span[0]) / (span[1] - span[0]))
        return np.column_stack(columns).astype(float)

    def allowed(self, point: Point) -> Point:
        """The nearest thing that can be run, for a peer that lacks candidate lists or mixtures."""
        if self.problem.candidates:
            distances = np.linalg.norm(self.encode(self.untried) - self.encode([point]), axis=1)
            return self.untried.pop(int(distances.argmin()))
        parts = np.array([point[name] for name in self.problem.mixture], dtype=float) + 1e-12
        return point | dict(zip(self.problem.mixture, (parts / parts.sum()).tolist(), strict=True))


class Leadline(Optimizer):
    effort = "thorough"

    def start(self) -> None:
        import leadline

        problem = self.problem
        self.trials: list[Any] = []
        limits = [f"{name} <= 0" for name in problem.limits]
        if len(problem.objectives) > 1:
            # The reference point of the hypervolume, which BoTorch is given too.
            limits += [f"{name} <= 1" for name in problem.objectives]
        self.campaign = leadline.connect(os.environ["LEADLINE_SERVER"]).campaign(
            f"bench-{uuid.uuid4().hex}",
            parameters=problem.space,
            minimize=problem.objectives,
            rules=[" + ".join(problem.mixture) + " == 1"] if problem.mixture else [],
            limits=limits,
            candidates=problem.candidates,
            effort=self.effort,
            seed=self.seed,
        )

    def ask(self, count: int) -> list[Point]:
        self.trials = self.campaign.suggest_batch(count)
        return [trial.parameters for trial in self.trials]

    def tell(self, point: Point, readings: Outputs) -> None:
        self.campaign.tell(self.trials.pop(0), readings)

    def recommend(self) -> Point:
        return self.campaign.best().predicted.parameters


class LeadlineFast(Leadline):
    effort = "fast"


class Optuna(Optimizer):
    """The GP sampler."""

    def start(self) -> None:
        import optuna
        from optuna.distributions import CategoricalDistribution, FloatDistribution

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=self.seed))
        self.space = {
            name: CategoricalDistribution(span)
            if isinstance(span, list)
            else FloatDistribution(*span)
            for name, span in self.problem.space.items()
        }

    def ask(self, count: int) -> list[Point]:
        from optuna.trial import TrialState

        trials = [self.study.ask(self.space) for _ in range(count)]
        for trial in trials:
            self.study.tell(trial, state=TrialState.FAIL)  # What was really run is added later.
        return [self.allowed(trial.params) for trial in trials]

    def tell(self, point: Point, readings: Outputs) -> None:
        from optuna.trial import create_trial

        super().tell(point, readings)
        self.study.add_trial(
            create_trial(params=point, distributions=self.space, value=readings["y"])
        )


class Ax(Optimizer):
    def start(self) -> None:
        import logging

        from ax.api.client import Client
        from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig

        logging.disable(logging.WARNING)
        problem = self.problem
        # Ax states a mixture as an inequality on all parts but the last.
        self.free = [name for name in problem.space if name not in problem.mixture[-1:]]
        self.client = Client(random_seed=self.seed)
        self.client.configure_experiment(
            parameters=[
                ChoiceParameterConfig(name, span, "str", is_ordered=False)
                if isinstance(span := problem.space[name], list)
                else RangeParameterConfig(name, span, "float")
                for name in self.free
            ],
            parameter_constraints=[" + ".join(problem.mixture[:-1]) + " <= 1"]
            if problem.mixture
            else [],
        )
        self.client.configure_optimization(
            objective=", ".join(f"-{name}" for name in problem.objectives),
            outcome_constraints=[f"{name} <= 0" for name in problem.limits],
        )
        self.waiting: list[int] = []

    def ask(self, count: int) -> list[Point]:
        points: list[Point] = []
        while len(points) < count:
            for index, point in self.client.get_next_trials(count - len(points)).items():
                self.waiting.append(index)
                for last in self.problem.mixture[-1:]:
                    point = {**point, last: max(0.0, 1 - sum(point[n] for n in self.free))}
                points.append(point)
        return points

    def tell(self, point: Point, readings: Outputs) -> None:
        super().tell(point, readings)
        self.client.complete_trial(self.waiting.pop(0), readings)

    def recommend(self) -> Point:
        return self.points[self.client.get_best_parameterization()[2]]


class Vizier(Optimizer):
    """The default designer, GP-UCB-PE."""

    def start(self) -> None:
        import jax
        from vizier import pyvizier as vz
        from vizier._src.algorithms.designers.gp_ucb_pe import VizierGPUCBPEBandit
        from vizier.pyvizier.converters import padding

        statement = vz.ProblemStatement()
        for name, span in self.problem.space.items():
            if isinstance(span, list):
                statement.search_space.root.add_categorical_param(name, span)
            else:
                statement.search_space.root.add_float_param(name, *span)
        goal = vz.ObjectiveMetricGoal.MINIMIZE
        statement.metric_information.append(vz.MetricInformation("y", goal=goal))
        # Padding only saves JAX from compiling again for every new trial.
        schedule = padding.PaddingSchedule(num_trials=padding.PaddingType.MULTIPLES_OF_10)
        self.designer = VizierGPUCBPEBandit(
            statement, rng=jax.random.PRNGKey(self.seed), padding_schedule=schedule
        )

    def ask(self, count: int) -> list[Point]:
        # Now and then it leaves a parameter out, which then takes a random value.
        spare = random_point(self.problem.space, [], self.rng)
        return [self.allowed(spare | s.parameters.as_dict()) for s in self.designer.suggest(count)]

    def tell(self, point: Point, readings: Outputs) -> None:
        from vizier import algorithms
        from vizier import pyvizier as vz

        super().tell(point, readings)
        trial = vz.Trial(id=len(self.points), parameters=point).complete(vz.Measurement(readings))
        self.designer.update(algorithms.CompletedTrials([trial]), algorithms.ActiveTrials())


class Baybe(Optimizer):
    def start(self) -> None:
        from baybe import Campaign, constraints, parameters, searchspace, targets
        from baybe.utils.random import set_random_seed

        set_random_seed(self.seed)
        problem = self.problem
        table = pd.DataFrame(problem.candidates)

        def parameter(name: str, span: tuple[float, float] | list[str]) -> Any:
            if isinstance(span, list):
                return parameters.CategoricalParameter(name, span)
            if problem.candidates:
                return parameters.NumericalDiscreteParameter(name, sorted(set(table[name])))
            return parameters.NumericalContinuousParameter(name, span)

        inputs = [parameter(name, span) for name, span in problem.space.items()]
        if problem.candidates:
            space = searchspace.SearchSpace.from_dataframe(table, inputs)
        else:
            rules = []
            if problem.mixture:
                rules.append(constraints.ContinuousLinearConstraint(problem.mixture, "=", rhs=1.0))
            space = searchspace.SearchSpace.from_product(inputs, rules)
        self.campaign = Campaign(space, targets.NumericalTarget("y", minimize=True).to_objective())

    def ask(self, count: int) -> list[Point]:
        return [self.allowed(point) for point in self.campaign.recommend(count).to_dict("records")]

    def tell(self, point: Point, readings: Outputs) -> None:
        super().tell(point, readings)
        self.campaign.add_measurements(pd.DataFrame([point | readings]))

    def recommend(self) -> Point:
        means = self.campaign.posterior_stats(pd.DataFrame(self.points))["y_mean"]
        return self.points[int(means.argmin())]
