"""Minimising a formula by its gradient."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from leadline import _tables, algorithms
from leadline._packed import Array
from leadline._transport import Transport
from leadline.errors import InvalidArgument, warn
from leadline.v1 import optimizer_pb2 as pb


@dataclass(frozen=True)
class Minimum:
    point: dict[str, float]
    value: float
    converged: bool
    summary: str
    """How it ended, and what to change if it did not converge."""
    iterations: int
    evaluations: int
    trajectory: dict[str, Array]
    """Each variable at the start, and after each iteration."""
    values: Array
    gradient_norms: Array


def minimize(
    transport: Transport,
    formula: str,
    start: Mapping[str, float],
    seed: int,
    options: Mapping[str, object],
) -> Minimum:
    request = pb.MinimizeRequest(formula=formula, seed=seed)
    try:
        for name, value in start.items():
            request.start.add(name=name, value=float(value))
    except (AttributeError, TypeError, ValueError):
        raise InvalidArgument(
            f"start={start!r}: give each variable's name and a number, as in {{'x': 1.0}}"
        ) from None
    algorithms.set_options(request.options, "minimize", options)
    reply = transport.call("OptimizerService.Minimize", request, pb.MinimizeResponse)
    if not reply.converged:
        warn(reply.summary)
    return Minimum(
        {variable.name: variable.value for variable in reply.point},
        reply.value,
        reply.converged,
        reply.summary,
        reply.iterations,
        reply.evaluations,
        _tables.take_arrays([reply.trajectory]),
        np.array(reply.values),
        np.array(reply.gradient_norms),
    )
