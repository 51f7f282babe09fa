"""How far to trust a model, and what it relies on.

Tables are dicts of columns, ready for a DataFrame, in which NaN means that a value is undefined.
"""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline import _columns, _sequences, _tables, datasets, files
from leadline._columns import Columns
from leadline._packed import Array
from leadline._transport import Reply, Transport
from leadline.datasets import Column, Dataset, TableLike
from leadline.errors import positive, warn
from leadline.v1 import analysis_pb2 as pb
from leadline.v1 import table_pb2


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float | None]
    """None where a metric is undefined."""
    undefined: dict[str, str]
    """Why each of those is."""
    classes: dict[str, Array]
    """Each `class`'s `rows`, `precision`, `recall`, `f1` and `auc`. `predicted_as` is the
    confusion matrix."""


@dataclass(frozen=True)
class Importance:
    metric: str
    baseline: float
    """The metric with nothing shuffled."""
    inputs: dict[str, Array]
    """For each `input`, most important first: how much worse the metric gets (`importance`), and
    the deviation of that between shuffles (`std`)."""


@dataclass(frozen=True)
class Sensitivity:
    output: str
    inputs: dict[str, Array]
    """For each `input`, largest first: its `step`, the mean size of its slope (`sensitivity`), and
    that times its deviation (`effect`)."""
    slopes: dict[str, Array]
    """With `local`, each input's slope in each row."""


@dataclass(frozen=True)
class Shapley:
    output: str
    exact: bool
    values: dict[str, Array]
    """Each input's share of each row's output."""
    standard_errors: dict[str, Array]
    """Of sampled values."""
    rows: dict[str, Array]
    """Each row's `baseline`, the `output` that it and the values add up to, and any `class`."""
    inputs: dict[str, Array]
    """For each `input`, most important first: the mean size of its values (`importance`)."""


@dataclass(frozen=True)
class Audit:
    metrics: dict[str, float | None]
    reliability: dict[str, Array]
    """For each bin of confidence or level of interval: what is `stated`, and what is `observed`."""


def _table(message: table_pb2.Table) -> dict[str, Array]:
    return _tables.take_arrays([message])


def _metrics(metrics: Iterable[pb.Metric]) -> dict[str, float | None]:
    return {metric.name: metric.value if metric.HasField("value") else None for metric in metrics}


def _quantity(output: str, of_class: str | float | None, index: int | None) -> pb.Quantity:
    # A column of booleans is read as 0 and 1.
    named = int(of_class) if isinstance(of_class, bool) else of_class
    return pb.Quantity(output=output, class_name="" if named is None else str(named), index=index)


class Studies:
    """The methods by which a `Model` is studied. Give them rows that it was not fitted on.

    Each takes a table as `predict` does. `y` holds the targets, if the table does not. `target`
    chooses one of several, and `weights` is a column's name or the numbers themselves.
    """

    _transport: Transport
    _progress: bool | None
    name: str
    version: int
    algorithm: str
    options: dict[str, Any]
    inputs: list[Column]
    targets: list[str]

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    def evaluate(
        self, table: TableLike, y: Any = None, *, target: str = "", weights: Any = None
    ) -> Evaluation:
        """Every metric that suits the model."""
        request = pb.EvaluateRequest()
        reply = self._study("Evaluate", request, pb.EvaluateResponse, table, y, target, weights)
        undefined = {m.name: m.undefined_because for m in reply.metrics if m.undefined_because}
        return Evaluation(_metrics(reply.metrics), undefined, _table(reply.classes))

    def importance(
        self,
        table: TableLike,
        y: Any = None,
        *,
        metric: str = "",
        repeats: int = 5,
        together: Iterable[Sequence[str]] = (),
        seed: int = 0,
        target: str = "",
        weights: Any = None,
    ) -> Importance:
        """How much worse `metric` gets when each input is shuffled, `repeats` times.

        Each list of inputs in `together` is shuffled as one.
        """
        request = pb.ImportanceRequest(
            metric=metric,
            repeats=positive(repeats, "repeats"),
            together=[pb.ColumnGroup(columns=files.listed(group)) for group in together],
            seed=seed,
        )
        reply = self._study(
            "PermutationImportance", request, pb.ImportanceResponse, table, y, target, weights
        )
        return Importance(reply.baseline.name, reply.baseline.value, _table(reply.inputs))

    def sensitivity(
        self,
        table: TableLike,
        *,
        step: float | Mapping[str, float] | None = None,
        local: bool = False,
        background: TableLike = None,
        output: str = "",
        of_class: str | float | None = None,
        index: int | None = None,
        target: str = "",
        weights: Any = None,
    ) -> Sensitivity:
        """How the output changes when one input at a time is moved.

        Args:
            step: in deviations of each column (0.1), or by name in the inputs' own units.
            local: also gives each row's slopes.
            background: the rows that give those deviations; by default, `table`.
            output, of_class, index: the number that is explained, as in `shapley`.
        """
        request = pb.SensitivityRequest(of=_quantity(output, of_class, index), local=local)
        if isinstance(step, Mapping):
            request.steps.update(step)
        elif step is not None:
            request.step = step
        reply = self._study(
            "Sensitivity", request, pb.SensitivityResponse, table, None, target, weights, background
        )
        return Sensitivity(reply.output, _table(reply.inputs), _table(reply.slopes))

    def shapley(
        self,
        table: TableLike,
        *,
        background: TableLike = None,
        samples: int | None = None,
        seed: int = 0,
        output: str = "",
        of_class: str | float | None = None,
        index: int | None = None,
        target: str = "",
        weights: Any = None,
    ) -> Shapley:
        """Shares each row's output among its inputs: exactly for trees, and otherwise by sampling.

        Args:
            background: the rows that stand in for an absent input; by default, `table`.
            samples: orders of the inputs to try (100). This or `background` asks for sampling.
            output: by default the prediction, a probability, or a log density or squared error.
            of_class: by default the second of two classes, or of more, each row's predicted one.
            index: which value of another output that has several, such as an embedding.
        """
        request = pb.ShapleyRequest(
            of=_quantity(output, of_class, index),
            samples=0 if samples is None else positive(samples, "samples"),
            seed=seed,
        )
        reply = self._study(
            "Shapley", request, pb.ShapleyResponse, table, None, target, weights, background
        )
        tables = map(_table, (reply.values, reply.standard_errors, reply.rows, reply.inputs))
        return Shapley(reply.output, reply.exact, *tables)

    def audit(
        self,
        table: TableLike,
        y: Any = None,
        *,
        bins: int = 10,
        target: str = "",
        weights: Any = None,
    ) -> Audit:
        """Whether the model is as often right as its probabilities or its `std` say."""
        request = pb.CalibrateRequest(bins=positive(bins, "bins"))
        reply = self._study("Calibrate", request, pb.CalibrateResponse, table, y, target, weights)
        return Audit(_metrics(reply.audit.metrics), _table(reply.audit.reliability))

    def _study(
        self,
        method: str,
        request: Any,
        reply_type: type[Reply],
        table: TableLike,
        y: Any,
        target: str,
        weights: Any,
        background: TableLike = None,
    ) -> Reply:
        targets = files.listed(target or self.targets)
        scored = y is None and not hasattr(request, "of")
        named = [weights] if isinstance(weights, str) else []
        source = self._inputs(table, [*(targets if scored else []), *named])
        if y is not None:
            # A lone Series is the target, whatever its own name.
            datasets.join_columns(source, np.asarray(y) if np.ndim(y) == 1 else y, targets, "y")
        request.subject.model = self.reference
        request.subject.target = target
        request.subject.weights = datasets.join_weights(source, weights)
        sources = [(source, request.subject.data)]
        if background is not None:
            sources.append((self._inputs(background), request.background))
        with contextlib.ExitStack() as stack:
            for rows, data in sources:
                stack.enter_context(datasets.attached(self._transport, rows, data, self._progress))
            reply = self._transport.call(f"AnalysisService.{method}", request, reply_type)
        for warning in getattr(reply, "warnings", ()):
            warn(warning)
        return reply

    def _inputs(self, table: TableLike, more: Sequence[str] = ()) -> Columns | files.File | Dataset:
        """The model's inputs and `more` columns. An array has them in that order."""
        if isinstance(table, Dataset):
            return table
        if file := files.as_file(table):
            return file
        names = [column.name for column in self.inputs]
        if _sequences.are_modelled_by(self.algorithm):
            return _columns.typed(_sequences.select(table, [*names, *more], self.options))
        return _columns.typed(_columns.select(table, [*names, *more]))
