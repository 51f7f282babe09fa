"""Tables held in Python, whatever their type, as named columns of numbers, dates or text."""

import datetime
import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from leadline._packed import Array
from leadline.errors import InvalidArgument

_EPOCH = np.datetime64(0, "s")
_DATES = "datetime64[us]"


@dataclass(frozen=True)
class Texts:
    """A column whose row i holds `levels[codes[i]]`, or a gap where the code is -1."""

    levels: list[str]
    codes: Array

    def __len__(self) -> int:
        return len(self.codes)


Columns = dict[str, Array | Texts]


def _is_pandas(value: object, kind: str) -> bool:
    # Whoever holds a DataFrame has imported pandas, so it is never imported here.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def is_gap(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))


def number(cell: object, where: str) -> float:
    """`cell` as a float. Dates are seconds since 1970, and UTC unless they say otherwise."""
    if isinstance(cell, float | Real | Decimal | np.bool_):
        return float(cell)
    if isinstance(cell, datetime.datetime):
        return (cell if cell.tzinfo else cell.replace(tzinfo=datetime.timezone.utc)).timestamp()
    if isinstance(cell, datetime.date | np.datetime64):
        return float((np.datetime64(cell) - _EPOCH) / np.timedelta64(1, "s"))
    if getattr(cell, "ndim", None) == 0 and hasattr(cell, "item") and not isinstance(cell, str):
        return number(cell.item(), where)
    raise InvalidArgument(f"{where}: {cell!r} is not a number")


def as_numbers(cells: Array) -> Array:
    """Dates become seconds since 1970, and durations seconds."""
    if cells.dtype.kind not in "mM":
        return cells
    elapsed = cells - _EPOCH if cells.dtype.kind == "M" else cells
    return np.asarray(elapsed / np.timedelta64(1, "s"))


def as_dates(seconds: Array) -> Array:
    return np.asarray(np.round(seconds * 1e6).astype(_DATES))


def named(table: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """The columns of a DataFrame, a dict of columns, a list of dicts, one dict or an array.

    An array's columns take `names`, or else x0, x1, ...
    """
    if _is_pandas(table, "Series") and isinstance(table.name, str):
        return {table.name: table}
    if hasattr(table, "columns"):
        # A DataFrame made from an array has numbers for labels.
        labels = [f"x{c}" if isinstance(c, int) else str(c) for c in table.columns]
        if len(set(labels)) < len(labels):
            repeated = next(label for label in labels if labels.count(label) > 1)
            raise InvalidArgument(f"two columns are named {repeated!r}; rename one")
        return {label: table[column] for label, column in zip(labels, table.columns, strict=True)}
    if isinstance(table, Mapping):
        return _from_mapping(table)
    if not isinstance(table, Iterable) or isinstance(table, str | bytes):
        raise InvalidArgument(
            f"a {type(table).__name__} is not a table; give a DataFrame, a dict of columns, "
            "a list of dicts, an array or a file's path"
        )
    if not hasattr(table, "__array__"):
        table = list(table)
        if all(isinstance(row, Mapping) for row in table):
            keys = dict.fromkeys(key for row in table for key in row)
            return {str(key): [row.get(key) for row in table] for key in keys}
        table = np.array(table, dtype=object)
    return _from_array(np.asarray(table), names)


def select(table: Any, names: Sequence[str]) -> dict[str, Any]:
    """The columns with these names. If any is missing, all are kept for the server to explain."""
    if _is_pandas(table, "Series") and all(name in table.index for name in names):
        table = table.to_dict()  # One row of a DataFrame.
    given = named(table, names)
    wanted = set(names)
    return {k: given[k] for k in given if k in wanted} if given.keys() >= wanted else given


def _from_mapping(table: Mapping[Any, Any]) -> dict[str, Any]:
    """A single value stands for every row."""
    lengths = {
        name: len(cells)
        for name, cells in table.items()
        if isinstance(cells, Collection) and not isinstance(cells, str)
    }
    if len(set(lengths.values())) > 1:
        raise InvalidArgument(f"the columns differ in length: {lengths}")
    rows = next(iter(lengths.values()), 1)
    return {
        str(name): cells if name in lengths else [cells] * rows for name, cells in table.items()
    }


def _from_array(array: Array, names: Sequence[str]) -> dict[str, Any]:
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    whole = array.ndim != 2 or (len(names) == 1 and array.shape[1] > 1)
    columns = [array] if whole else list(array.T)
    if names and len(names) != len(columns):
        raise InvalidArgument(
            f"an array of shape {array.shape} does not have one column for each of "
            f"{', '.join(names)}; a single row is written [[...]]"
        )
    return dict(zip(names or [f"x{i}" for i in range(len(columns))], columns, strict=True))


def typed(table: Mapping[str, Any]) -> Columns:
    return {name: _column(name, cells) for name, cells in table.items()}


def _column(name: str, cells: Any) -> Array | Texts:
    if _is_pandas(cells, "Series"):
        if cells.dtype.kind in "biuf":
            return np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
        if cells.dtype.kind == "M":
            return np.asarray(cells.to_numpy(dtype=_DATES))  # In UTC.
        if cells.dtype.kind == "O" and not (len(cells) and _is_sequence(cells.iloc[0])):
            codes, distinct = cells.factorize()
            if cells.dtype == "category":
                return Texts([str(level) for level in distinct], codes)
            return _from_distinct(name, list(distinct), codes)
    array = np.asarray(cells) if hasattr(cells, "__array__") else np.array(cells, dtype=object)
    if array.dtype.kind in "biufmM":
        return array
    if array.ndim > 1:
        return np.asarray(_column(name, array.ravel())).reshape(array.shape)
    if array.dtype.kind == "O" and len(array) and _is_sequence(array[0]):
        return _padded(name, array)
    if array.dtype.kind == "U":
        distinct, codes = np.unique(array, return_inverse=True)
        return _from_distinct(name, distinct.tolist(), codes)
    return _from_distinct(name, array.tolist(), np.arange(len(array)))


def _is_sequence(cell: object) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def _padded(name: str, rows: Array) -> Array:
    """Sequences of different lengths as one tensor, with gaps after the end of each."""
    try:
        sequences = [np.asarray(row, dtype=float) for row in rows]
        longest = max(map(len, sequences))
        padded = np.full((len(rows), longest, *sequences[0].shape[1:]), np.nan)
        for row, sequence in zip(padded, sequences, strict=True):
            row[: len(sequence)] = sequence
    except (TypeError, ValueError):
        raise InvalidArgument(
            f"column {name!r}: every row must be a sequence of numbers, or of equally long lists "
            "of them; write a sequence of words as one text"
        ) from None
    return padded


def _from_distinct(name: str, cells: list[object], codes: Array) -> Array | Texts:
    """The column whose row i holds `cells[codes[i]]`, where -1 is a gap."""
    given = [None if is_gap(cell) else cell for cell in cells]
    words = [i for i, cell in enumerate(given) if isinstance(cell, str)]
    if not words:
        where = f"column {name!r}"
        numbers = [math.nan if cell is None else number(cell, where) for cell in given]
        column = np.asarray(np.array([*numbers, math.nan])[codes])
        dated = any(isinstance(cell, datetime.date | np.datetime64) for cell in given)
        return as_dates(column) if dated else column
    if len(words) < len(given) - given.count(None):
        raise InvalidArgument(
            f"column {name!r} holds numbers, but row {np.argmax(codes == words[0]) + 1} has "
            f"{given[words[0]]!r}; make it a number or a gap, or make the whole column text"
        )
    levels: dict[str, int] = {}
    merged = [-1 if cell is None else levels.setdefault(str(cell), len(levels)) for cell in given]
    return Texts(list(levels), np.array([*merged, -1])[codes])
