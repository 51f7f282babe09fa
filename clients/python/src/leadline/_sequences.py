"""Sequences held in Python, as the table with a row for each step that Markov models take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leadline import _columns, algorithms
from leadline.errors import InvalidArgument

USUAL_COLUMN = "sequence"


def are_modelled_by(algorithm: str) -> bool:
    return algorithms.has_option(algorithm, "sequence")


def are_listed(table: Any) -> bool:
    """Whether `table` is a list of sequences. A 2-D array is not: its rows are steps."""
    if isinstance(table, np.ndarray) and table.dtype != object:
        return table.ndim == 3
    listed = isinstance(table, list | tuple) or (isinstance(table, np.ndarray) and table.ndim == 1)
    return listed and len(table) > 0 and _is_sequence(table[0])


def _is_sequence(item: Any) -> bool:
    return hasattr(item, "__len__") and not isinstance(item, str | bytes | Mapping)


def joined(table: Any, column: str | None, names: Sequence[str] = ()) -> Any:
    """A list of sequences as columns, of which `column` numbers them. Any other table is kept.

    The readings of arrays take `names`.
    """
    if not are_listed(table):
        return table
    if not all(map(_is_sequence, table)):
        raise InvalidArgument("the list mixes sequences with single steps; give one or the other")
    parts = [part for part in table if len(part)] or [np.empty(0)]
    if all(isinstance(part, np.ndarray) and not part.dtype.names for part in parts):
        steps = _columns.named(_concatenated(parts), names)
    else:
        tables = [_columns.named(part, names) for part in parts]
        if any(one.keys() != tables[0].keys() for one in tables):
            raise InvalidArgument("the sequences have different columns; give all the same ones")
        steps = {name: _concatenated([one[name] for one in tables]) for name in tables[0]}
    lengths = [len(part) for part in table]
    return steps | {column or USUAL_COLUMN: np.repeat(np.arange(len(lengths)), lengths)}


def _concatenated(parts: Sequence[Any]) -> Any:
    try:
        # Left to itself, NumPy would turn the gaps among a list's texts into texts.
        return np.concatenate(
            [np.array(part, dtype=object) if isinstance(part, list) else part for part in parts]
        )
    except ValueError:
        raise InvalidArgument(
            "the sequences' steps have different numbers of readings; give all the same"
        ) from None


def select(table: Any, inputs: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """A model's readings, and any columns that name and order its sequences."""
    column = options.get("sequence", USUAL_COLUMN)
    readings = [name for name in inputs if name != options.get("time")]
    given = _columns.named(joined(table, column, readings), readings)
    if not given.keys() >= set(readings):
        return given
    # The server matches names whatever their case, spaces or underscores.
    wanted = {_loose(name) for name in (*inputs, column)}
    return {name: cells for name, cells in given.items() if _loose(name) in wanted}


def _loose(name: str) -> str:
    return name.lower().replace(" ", "").replace("_", "")
