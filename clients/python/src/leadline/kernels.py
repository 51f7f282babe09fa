"""The Gram matrix of a kernel, by which to judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from leadline import _tables, datasets, files
from leadline._packed import Array
from leadline._transport import Transport
from leadline.datasets import Dataset, TableLike
from leadline.errors import warn
from leadline.v1 import kernel_machine_pb2 as pb


@dataclass(frozen=True)
class Gram:
    """Every average leaves out each row's value with itself. NaN means that there was no pair."""

    kernel: str
    """The formula with every value written in."""
    positive_semidefinite: bool
    matrix: Array | None
    classes: dict[str, Array]
    """Each `class`, its `rows`, and their `in_class`, `out_of_class` and `overall` averages."""
    in_class: float
    overall: float
    alignment: float
    """The correlation, over pairs, of the value with being of one class. It compares kernels."""

    def __repr__(self) -> str:
        return f"<Gram: {self.in_class:.4g} in class, {self.overall:.4g} overall>"


def gram(
    transport: Transport,
    request: pb.GramRequest,
    table: TableLike,
    y: Any,
    features: str | Sequence[str],
    progress: bool | None,
) -> Gram:
    source = table if isinstance(table, Dataset) else datasets.prepare(table)
    if y is not None:
        names = [request.target] if request.target else []
        request.target = datasets.join_columns(source, y, names, "y")[0]
    request.features.extend(files.listed(features))
    with datasets.attached(transport, source, request.data, progress):
        reply = transport.call("KernelMachineService.Gram", request, pb.GramResponse)
    for warning in reply.warnings:
        warn(warning)
    return Gram(
        reply.kernel,
        reply.positive_semidefinite,
        _tables.take_arrays([reply.matrix]).get("gram"),
        _tables.take_arrays([reply.classes]),
        reply.in_class,
        reply.overall,
        reply.alignment,
    )
