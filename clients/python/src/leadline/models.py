"""Stored models."""

import contextlib
import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leadline import _tables, algorithms, datasets, files
from leadline._packed import Array
from leadline._times import moment
from leadline._transport import Transport, new_request_id
from leadline.datasets import TableLike
from leadline.errors import positive, warn
from leadline.studies import Studies
from leadline.v1 import analysis_pb2
from leadline.v1 import model_pb2 as pb


@dataclass(frozen=True)
class FitReport:
    converged: bool
    summary: str
    metrics: dict[str, float]
    loss_curve: list[float]
    warnings: list[str]
    details: dict[str, str]
    tables: dict[str, dict[str, Array]]
    """Coefficients, importances and the like, by column. Each can be given to a DataFrame."""


class Model(Studies):
    """One version of a model. It goes on meaning that version when newer ones are fitted."""

    def __init__(
        self, transport: Transport, message: pb.ModelVersion, progress: bool | None
    ) -> None:
        self._transport = transport
        self._progress = progress
        self.name = message.name
        self.version = message.version
        self.aliases = list(message.aliases)
        self.algorithm = message.algorithm
        self.options = algorithms.recorded_options(message.algorithm, message.options)
        self.seed = message.seed
        self.data_fingerprint = message.data_fingerprint
        self.rows = message.rows
        self.inputs = datasets.describe_columns(message.schema.inputs)
        self.targets = list(message.schema.targets)
        self.weights = message.weights
        classes = message.schema.classes
        self.classes = [float(c) if message.schema.numeric_classes else c for c in classes]
        """A classifier's classes, in the order of its probabilities."""
        self.outputs = {output.name: output.help for output in message.schema.outputs}
        self.query_options = list(message.schema.query_options)
        self.started_from = message.started_from
        self.bytes = message.bytes
        self.created_at = moment(message.created_at)
        self.expires_at = moment(message.expires_at)
        report = copy.deepcopy(message.report)
        self.report = FitReport(
            report.converged,
            report.summary,
            dict(report.metrics),
            list(report.loss_curve),
            list(report.warnings),
            dict(report.details),
            {name: _tables.take_arrays([table]) for name, table in sorted(report.tables.items())},
        )

    def __repr__(self) -> str:
        return f"<Model {self.reference}: {self.algorithm} on {self.rows} rows>"

    def predict(
        self, table: TableLike, outputs: str | Sequence[str] = (), **options: Any
    ) -> dict[str, Array]:
        """An array for each output, with a row for each row of `table`.

        Columns are matched by name; an array's are taken in the order of `inputs`. `outputs`
        chooses among `self.outputs`, and `options` are among `self.query_options`.
        """
        request = pb.PredictRequest(model=self.reference, outputs=files.listed(outputs))
        if options:
            algorithms.set_options(request.options, "predict", options)
        source = self._inputs(table)
        with datasets.attached(self._transport, source, request.data, self._progress):
            # One reply is quicker than a stream, and surely holds the answer for one row.
            if isinstance(source, dict) and _tables.row_count(source) == 1:
                runs = [self._transport.call("ModelService.Predict", request, pb.PredictResponse)]
            else:
                runs = self._transport.download(
                    "ModelService.PredictStream", request, pb.PredictResponse
                )
        _warn(runs)
        return _tables.take_arrays(run.outputs for run in runs)

    def sample(
        self,
        count: int = 1,
        at: TableLike = None,
        *,
        seed: int = 0,
        noisy: bool = False,
        **options: Any,
    ) -> dict[str, Array]:
        """For each target, joint draws as an array of shape (count, rows of `at`).

        With `noisy`, the draws are readings, with their measurement noise. A model with no target
        gives `count` new rows; some take starts or conditions in `at`, and give `count` for each.
        `options` are among `self.query_options`.
        """
        request = pb.SampleRequest(
            model=self.reference, count=positive(count, "count"), seed=seed, noisy=noisy
        )
        algorithms.set_options(request.options, "sample", options)
        with contextlib.ExitStack() as stack:
            if at is not None:
                source = self._inputs(at)
                stack.enter_context(
                    datasets.attached(self._transport, source, request.data, self._progress)
                )
            runs = self._transport.download("ModelService.SampleStream", request, pb.SampleResponse)
        _warn(runs)
        draws = _tables.take_arrays(run.samples for run in runs)
        if classes := runs[0].classes:
            names = np.array(classes, dtype=object)
            draws = {name: names[indexes.astype(int)] for name, indexes in draws.items()}
        if not self.targets:
            return draws
        return {name: np.swapaxes(values, 0, 1) for name, values in draws.items()}

    def recalibrate(
        self,
        table: TableLike,
        y: Any = None,
        *,
        method: str = "temperature",
        name: str = "",
        target: str = "",
        weights: Any = None,
    ) -> "Model":
        """Corrects the model's confidence on validation rows, and returns its new version.

        Args:
            method: "temperature", or for a classifier also "platt" or "isotonic".
            name: the model that gains the version; by default, this one.
        """
        request = analysis_pb2.CalibrateRequest(
            method=method or "temperature", name=name, request_id=new_request_id()
        )
        reply = self._study(
            "Calibrate", request, analysis_pb2.CalibrateResponse, table, y, target, weights
        )
        return Model(self._transport, reply.recalibrated, self._progress)

    def set_alias(self, alias: str) -> None:
        """Makes "name@alias" mean this version."""
        self._alias(alias, remove=False)

    def remove_alias(self, alias: str) -> None:
        self._alias(alias, remove=True)

    def export(self, path: files.PathLike) -> None:
        """Writes a file that `Lab.import_model` reads."""
        request = pb.ExportModelRequest(model=self.reference)
        chunks = self._transport.download("ModelService.Export", request, pb.ExportModelResponse)
        with Path(path).expanduser().open("wb") as file:
            file.writelines(chunk.content for chunk in chunks)

    def delete(self) -> None:
        """Deletes this version. `Lab.delete_model` can delete them all."""
        delete(self._transport, self.reference)

    def _alias(self, alias: str, remove: bool) -> None:
        request = pb.SetAliasRequest(
            model=self.reference, alias=alias, remove=remove, request_id=new_request_id()
        )
        reply = self._transport.call("ModelService.SetAlias", request, pb.ModelResponse)
        self.aliases = list(reply.model.aliases)


def delete(transport: Transport, reference: str) -> int:
    request = pb.DeleteModelRequest(model=reference, request_id=new_request_id())
    return transport.call("ModelService.Delete", request, pb.DeleteModelResponse).versions


def _warn(runs: Sequence[pb.PredictResponse | pb.SampleResponse]) -> None:
    for warning in dict.fromkeys(warning for run in runs for warning in run.warnings):
        warn(warning)
