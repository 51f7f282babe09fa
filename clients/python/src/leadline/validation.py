"""Splits of a table, and the candidates and findings of a cross-validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leadline import _columns, _packed, _tables, datasets, files
from leadline._packed import Array
from leadline._transport import Transport
from leadline.datasets import Dataset, TableLike
from leadline.errors import warn
from leadline.models import Model
from leadline.v1 import analysis_pb2 as pb


class Split(NamedTuple):
    """The positions of each part's rows, in rising order."""

    train: Array
    validation: Array
    test: Array


class Fold(NamedTuple):
    """The positions of the rows to fit, and of those held out."""

    train: Array
    test: Array


class Candidate:
    """An algorithm with its options, as in `Candidate("ridge", degree=2)`."""

    def __init__(self, algorithm: str, /, **options: Any) -> None:
        self.algorithm = algorithm
        self.options = options

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Candidate({self.algorithm!r}{options})"


Candidates = str | Candidate | Iterable[str | Candidate]


@dataclass(frozen=True)
class Comparison:
    """What a cross-validation found. Its tables are by column, and NaN is undefined."""

    metric: str
    winner: int
    """An index into the candidates."""
    candidates: dict[str, Array]
    """Each `candidate`'s `score`, its `standard_error`, every metric's mean, and any `failure`."""
    folds: dict[str, Array]
    """Every metric, for each `candidate` and `fold`."""
    model: Model | None
    """The winner, fitted to all the rows, if that was asked for."""

    @property
    def score(self) -> float:
        """The winner's. As the best of several, it is a little optimistic."""
        return float(self.candidates["score"][self.winner])

    def __repr__(self) -> str:
        winner = self.candidates["candidate"][self.winner]
        return f"<Comparison: {winner} won, with {self.metric} {self.score:.4g}>"


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ";".join(map(_spelled, np.ravel(value)))
    plain = value.item() if isinstance(value, np.generic) else value
    # A campaign may give a count as 3.0.
    return str(plain).removesuffix(".0") if isinstance(plain, float) else str(plain)


def to_messages(candidates: Candidates) -> list[pb.Candidate]:
    several = [candidates] if isinstance(candidates, str | Candidate) else candidates
    return [
        pb.Candidate(algorithm=one)
        if isinstance(one, str)
        else pb.Candidate(
            algorithm=one.algorithm,
            options={k: _spelled(v) for k, v in one.options.items() if v is not None},
        )
        for one in several
    ]


def to_comparison(message: pb.Comparison, model: Model | None) -> Comparison:
    tables = [_tables.take_arrays([table]) for table in (message.candidates, message.folds)]
    return Comparison(message.metric, message.winner, tables[0], tables[1], model)


def deal(
    transport: Transport, table: TableLike, request: pb.SplitRequest, progress: bool | None
) -> Array:
    """Each row's part."""
    names = [name for name in (request.by.stratify, request.by.group, request.by.time) if name]
    source = table if isinstance(table, Dataset) else files.as_file(table) or _needed(table, names)
    with datasets.attached(transport, source, request.data, progress):
        reply = transport.call("AnalysisService.Split", request, pb.SplitResponse)
    for warning in reply.warnings:
        warn(warning)
    return _packed.take_sint32s(reply, "parts")


def _needed(table: TableLike, names: Sequence[str]) -> _columns.Columns:
    """The columns that shape a split, or with none, any one."""
    if names:
        return _columns.typed(_columns.select(_columns.named(table), names))
    return _columns.typed(dict(list(_columns.named(table).items())[:1]))
