"""What a campaign says about itself."""

from dataclasses import dataclass
from datetime import datetime

from leadline._packed import Array
from leadline.errors import NotFound
from leadline.parameters import Choice, Range
from leadline.trials import Expectation, Settings, Trial, Trials


@dataclass(frozen=True)
class Objective:
    goal: str
    """One of "maximize", "minimize" and "target"."""
    target: float | None
    unit: str


@dataclass(frozen=True)
class Status:
    name: str
    description: str
    parameters: dict[str, Range | Choice]
    objectives: dict[str, Objective]
    rules: list[str]
    limits: list[str]
    budget: int | None
    trials: int
    pending: int
    measured: int
    finished: bool
    archived: bool
    revision: int
    created_at: datetime | None
    updated_at: datetime | None


@dataclass(frozen=True)
class Added:
    """How many rows made a trial, closed one, amended one, were known, or had no result yet."""

    added: int
    told: int
    amended: int
    unchanged: int
    blank: int
    notes: list[str]
    """How the table was read, where that is worth a look."""


@dataclass(frozen=True)
class Best:
    observed: Trial | None
    """The trial with the best reading; None until one qualifies."""
    predicted: Trial | None
    """The trial believed best once noise is allowed for: the one to repeat."""
    expected: dict[str, Expectation]
    """What a repeat of `predicted` should give."""
    pareto: Trials[Trial]
    """The trials that no other beats on every objective."""
    message: str

    @property
    def parameters(self) -> Settings:
        """The settings to repeat."""
        trial = self.predicted or self.observed
        if trial is None:
            raise NotFound(f"no trial is best yet: {self.message}")
        return trial.actual


@dataclass(frozen=True)
class Prediction:
    """Arrays with an entry for each point, by output. `low` to `high` is a 95% interval."""

    mean: dict[str, Array]
    std: dict[str, Array]
    low: dict[str, Array]
    high: dict[str, Array]
    feasibility: Array
    """The chance that the experiment can be run and keeps the output limits."""


@dataclass(frozen=True)
class OutputReport:
    importance: dict[str, float]
    """Each parameter's share of the output's variation."""
    rmse: float
    r_squared: float
    coverage: float
    """With `rmse` and `r_squared`, by leave-one-out: the share inside 95% intervals."""
    outliers: list[int]
    """The ids of trials that disagree with the rest, and are given little weight."""


@dataclass(frozen=True)
class Report:
    outputs: dict[str, OutputReport]
    chance_of_improvement: float
    worthwhile: bool
    """Whether more experiments look worthwhile."""
    message: str
