"""Trials and their results, to and from messages."""

import statistics
from collections.abc import Container, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeVar

from leadline import _columns
from leadline._times import moment
from leadline.errors import InvalidArgument
from leadline.v1 import campaign_pb2 as pb

Settings = dict[str, Any]
"""Parameters by name: a `str` for a category, an `int` or a `float` for a number."""

Outcome = Literal["measured", "infeasible", "fault", "abandoned"]


class Reading(NamedTuple):
    """A measurement with its standard error."""

    value: float
    error: float = 0.0


Measured = Mapping[str, float | Reading | Iterable[float | Reading] | None]
"""Outputs by name. A list holds replicates; None or NaN is an output that was not measured."""


@dataclass(frozen=True)
class Expectation:
    """What the campaign expects of an output, with a 95% interval for its true value."""

    mean: float
    std: float
    low: float
    high: float


@dataclass(frozen=True)
class Amendment:
    """A change to a trial, and what the trial said before it."""

    at: datetime | None
    reason: str
    state: str
    readings: dict[str, list[Reading]]
    actual: Settings
    labels: dict[str, str]


@dataclass(frozen=True)
class Experiment:
    """A row for `Campaign.add`, for what a flat table says less easily, such as replicates."""

    parameters: Mapping[str, float | str]
    results: Measured | None = None
    _: KW_ONLY
    outcome: Outcome = "measured"
    actual: Mapping[str, float | str] | None = None
    labels: Mapping[str, object] | None = None
    trial: int = 0
    """The trial that this closes or amends, if Leadline suggested it."""


class Trial:
    """One experiment, as it stood when the server sent it."""

    def __init__(self, message: pb.Trial, campaign: str, whole: Container[str]) -> None:
        self._message = message
        self._whole = whole
        self.campaign = campaign
        self.id = message.id
        self.parameters = _to_settings(message.parameters, whole)

    def __repr__(self) -> str:
        results = f" -> {self.results}" if self.results else ""
        return f"<Trial {self.id}, {self.state}: {self.parameters}{results}>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Trial)
            and self.campaign == other.campaign
            and self._message == other._message
        )

    def __hash__(self) -> int:
        return hash((self.campaign, self.id))

    @property
    def state(self) -> str:
        """One of "pending", "expired" and "retracted", or the result's outcome."""
        return self._message.state

    @property
    def results(self) -> dict[str, float]:
        """Each output's reading, or the mean of its replicates."""
        return {
            name: statistics.fmean(reading.value for reading in replicates)
            for name, replicates in self.readings.items()
        }

    @property
    def readings(self) -> dict[str, list[Reading]]:
        return _to_readings(self._message.result)

    @property
    def actual(self) -> Settings:
        """The settings really used: `parameters`, but for those told otherwise."""
        return self.parameters | _to_settings(self._message.result.actual, self._whole)

    @property
    def labels(self) -> dict[str, str]:
        return _to_labels(self._message.result)

    @property
    def strategy(self) -> str:
        """Why these settings: "start", "explore", "exploit", "fallback" or "added"."""
        return self._message.strategy

    @property
    def expected(self) -> dict[str, Expectation]:
        """What was expected when the trial was suggested. Empty while the space is being filled."""
        return to_expectations(self._message.expected)

    @property
    def client_id(self) -> str:
        return self._message.client_id

    @property
    def batch(self) -> int:
        """The id of the first trial that was suggested together with this one."""
        return self._message.batch

    @property
    def created_at(self) -> datetime | None:
        return moment(self._message.created_at)

    @property
    def closed_at(self) -> datetime | None:
        return moment(self._message.closed_at)

    @property
    def history(self) -> list[Amendment]:
        return [
            Amendment(
                moment(change.at),
                change.reason,
                change.previous_state,
                _to_readings(change.previous),
                _to_settings(change.previous.actual, self._whole),
                _to_labels(change.previous),
            )
            for change in self._message.history
        ]


class Suggestion(Trial):
    """A trial to run, with what the server said about choosing it."""

    message = ""
    fell_back = False
    """The surrogate failed, and the settings fill the space instead."""
    time_limited = False


AnyTrial = TypeVar("AnyTrial", bound=Trial)


class Trials(list[AnyTrial]):
    def to_frame(self) -> Any:
        """A pandas DataFrame by trial id, which `Campaign.add` reads back.

        It has the state (as "outcome"), the labels, the settings used and the mean results.
        """
        import pandas  # Optional.

        rows = [{"outcome": t.state} | t.labels | t.actual | t.results for t in self]
        return pandas.DataFrame(rows, index=pandas.Index([t.id for t in self], name="trial_id"))


class Batch(Trials[Suggestion]):
    """The trials of one ask. It is short only if the campaign is `exhausted` or `finished`."""

    message = ""
    exhausted = False
    finished = False
    fell_back = False
    time_limited = False


def settings(given: Mapping[str, object] | None) -> list[pb.Value]:
    return [
        pb.Value(name=name, text=value)
        if isinstance(value, str)
        else pb.Value(name=name, number=_columns.number(value, f"setting {name!r}"))
        for name, value in (given or {}).items()
    ]


def points(columns: Mapping[str, Any]) -> list[pb.Point]:
    return [
        pb.Point(
            values=settings(
                {n: cell for n, cell in zip(columns, row, strict=True) if not _columns.is_gap(cell)}
            )
        )
        for row in zip(*columns.values(), strict=True)
    ]


def result(
    outcome: Outcome | None,
    measured: Measured | None,
    actual: Mapping[str, float | str] | None,
    labels: Mapping[str, object] | None,
) -> pb.Result:
    message = pb.Result(outcome=outcome, actual=settings(actual))
    for name, given in (measured or {}).items():
        for replicate in _replicates(name, given):
            value, error = replicate if isinstance(replicate, Reading) else (replicate, None)
            if not _columns.is_gap(value):
                reading = message.readings.add(name=name, value=_columns.number(value, name))
                if not _columns.is_gap(error):
                    reading.error = _columns.number(error, f"the error of {name}")
    for name, text in (labels or {}).items():
        message.labels.add(name=name, text=str(text))
    return message


def _replicates(name: str, given: object) -> Iterable[object]:
    if type(given) is tuple and len(given) == 2:
        raise InvalidArgument(
            f"{name}: {given} could be two replicates, or a value and its error; write "
            f"{list(given)} or leadline.Reading{given}"
        )
    single = isinstance(given, float | Reading | str) or getattr(given, "ndim", None) == 0
    return given if not single and isinstance(given, Iterable) else [given]


def to_expectations(messages: Iterable[pb.Expectation]) -> dict[str, Expectation]:
    return {m.name: Expectation(m.mean, m.deviation, m.low, m.high) for m in messages}


def _to_settings(values: Iterable[pb.Value], whole: Container[str]) -> Settings:
    return {
        v.name: v.text or (int(v.number) if v.name in whole and v.number.is_integer() else v.number)
        for v in values
    }


def _to_readings(message: pb.Result) -> dict[str, list[Reading]]:
    readings: dict[str, list[Reading]] = {}
    for reading in message.readings:
        readings.setdefault(reading.name, []).append(Reading(reading.value, reading.error))
    return readings


def _to_labels(message: pb.Result) -> dict[str, str]:
    return {label.name: label.text for label in message.labels}
