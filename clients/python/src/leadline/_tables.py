"""Columns to and from Table messages."""

from collections.abc import Iterable, Iterator

import numpy as np

from leadline import _packed
from leadline._columns import Columns, Texts, as_dates, as_numbers
from leadline._packed import Array
from leadline._transport import CHUNK_BYTES
from leadline.v1 import table_pb2 as pb


def row_count(columns: Columns) -> int:
    return max(map(len, columns.values()), default=0)


def byte_count(columns: Columns) -> int:
    """About how large the columns are as a message."""
    return sum(
        4 * len(cells) + sum(map(len, cells.levels)) if isinstance(cells, Texts) else 8 * cells.size
        for cells in columns.values()
    )


def runs_of_rows(columns: Columns) -> Iterator[slice]:
    """Cuts the table into chunks. An empty table has one."""
    rows = max(row_count(columns), 1)
    step = max(rows * CHUNK_BYTES // max(byte_count(columns), 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def fill(table: pb.Table, columns: Columns, rows: slice = slice(None)) -> None:
    table.SetInParent()
    for name, cells in columns.items():
        column = table.columns.add(name=name)
        if isinstance(cells, Texts):
            # Each chunk carries only the levels that it uses. The gap's code sorts first.
            used, codes = np.unique(np.append(cells.codes[rows], -1), return_inverse=True)
            column.texts.extend([cells.levels[code] for code in used[1:].tolist()])
            _packed.put_sint32s(column, "codes", codes[:-1] - 1)
        else:
            column.shape.extend(cells.shape[1:])
            column.dates = cells.dtype.kind == "M"
            _packed.put_doubles(column, "numbers", as_numbers(cells[rows]))


def _take(column: pb.Column) -> Array:
    if column.codes:
        levels = np.array([*column.texts, ""], dtype=object)
        return np.asarray(levels[_packed.take_sint32s(column, "codes")])
    if column.texts:
        return np.array(column.texts, dtype=object)
    shape, dates = tuple(column.shape), column.dates
    numbers = _packed.take_doubles(column, "numbers").reshape(-1, *shape)
    return as_dates(numbers) if dates else numbers


def take_arrays(tables: Iterable[pb.Table]) -> dict[str, Array]:
    """Joins consecutive runs of rows. The messages are used up."""
    runs: dict[str, list[Array]] = {}
    for table in tables:
        for column in table.columns:
            runs.setdefault(column.name, []).append(_take(column))
    return {name: np.concatenate(run) if len(run) > 1 else run[0] for name, run in runs.items()}
