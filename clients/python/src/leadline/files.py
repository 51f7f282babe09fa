"""Files of rows. The server reads delimited text; workbooks are turned into it here."""

import csv
import datetime
import io
import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO, Literal

from leadline import _columns, errors
from leadline.errors import InvalidArgument
from leadline.v1 import campaign_pb2, table_pb2

PathLike = str | os.PathLike[str]

COLUMN_TYPES = {
    "number": table_pb2.COLUMN_TYPE_NUMBER,
    "text": table_pb2.COLUMN_TYPE_TEXT,
    "date": table_pb2.COLUMN_TYPE_DATE,
}


@dataclass(frozen=True)
class File:
    """A file and how to read it. A plain path does as well when nothing needs to be said.

    Whatever is left out is worked out from the file. A campaign knows its columns' types, so it
    takes only `decimal_mark` and `sheet`.
    """

    path: PathLike
    _: KW_ONLY
    separator: str = ""
    decimal_mark: Literal["", ".", ","] = ""
    header: bool | None = None
    types: Mapping[str, Literal["number", "text", "date"]] = field(default_factory=dict)
    date_order: Literal["", "dmy", "mdy"] = ""
    gap_words: Sequence[str] = ()
    """More words that mean a gap, such as "<LOD"."""
    sheet: str = ""
    """Which sheet of an .xlsx workbook."""


def as_file(source: object) -> File | None:
    """`source` as a File, or None if it is a table in memory."""
    if isinstance(source, str | os.PathLike):
        return File(source)
    return source if isinstance(source, File) else None


def is_workbook(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def open_text(file: File) -> BinaryIO:
    """The file as delimited text."""
    path = Path(file.path).expanduser()
    return io.BytesIO(_workbook_text(path, file.sheet)) if is_workbook(path) else path.open("rb")


def file_format(file: File) -> table_pb2.FileFormat:
    for kind in file.types.values():
        if kind not in COLUMN_TYPES:
            raise errors.unknown("column type", kind, COLUMN_TYPES)
    workbook = is_workbook(file.path)
    return table_pb2.FileFormat(
        separator="," if workbook else file.separator,
        decimal_mark="." if workbook else file.decimal_mark,
        header=file.header,
        types={name: COLUMN_TYPES[kind] for name, kind in file.types.items()},
        date_order=file.date_order,
        gap_words=listed(file.gap_words),
    )


def listed(names: str | Iterable[str] | None) -> list[str]:
    """One name or several as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def sheet_from_file(file: File) -> campaign_pb2.Sheet:
    if file != File(file.path, decimal_mark=file.decimal_mark, sheet=file.sheet):
        raise InvalidArgument("a campaign's File takes only `decimal_mark` and `sheet`")
    with open_text(file) as text:
        content = text.read()
    if not content:
        raise InvalidArgument(f"{file.path} is empty")
    return campaign_pb2.Sheet(content=content, decimal_mark=file_format(file).decimal_mark)


def sheet_from_table(table: object) -> campaign_pb2.Sheet:
    """A table in memory as a file, so that one reader gives its columns their meaning."""
    columns = _columns.named(table)
    index: Any = getattr(table, "index", None)
    if isinstance(getattr(index, "name", None), str):
        columns.setdefault(index.name, index)  # It may hold the trial ids.
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return campaign_pb2.Sheet(content=_csv(rows), decimal_mark=".")


def _cell_text(cell: object) -> str:
    if _columns.is_gap(cell):
        return ""
    if isinstance(cell, str | datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    if isinstance(cell, list | tuple):
        raise InvalidArgument(f"a table's cell cannot hold {cell}; add a leadline.Experiment")
    if isinstance(cell, Integral):
        return str(int(cell))
    return repr(_columns.number(cell, "a table's cell")).removesuffix(".0")


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell_text, row) for row in rows)
    return text.getvalue().encode()


def _as_shown(cell: Any) -> object:
    """A percentage as the spreadsheet shows it, so that it reads as it would from a CSV."""
    if isinstance(cell.value, int | float) and cell.number_format.endswith("0%"):
        return f"{Decimal(repr(cell.value)).scaleb(2):f}%"
    return cell.value


def _workbook_text(path: Path, sheet: str) -> bytes:
    import openpyxl  # Slow to import, and seldom needed.

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise InvalidArgument(f"{path} is not an .xlsx workbook; save it again as one") from None
    try:
        sheets = {page.title: page for page in book.worksheets}
        if sheet and sheet not in sheets:
            raise errors.unknown("sheet", sheet, sheets)
        filled = [name for name, page in sheets.items() if any(any(row) for row in page.values)]
        if not sheet and len(filled) != 1:
            raise InvalidArgument(
                f"{path} has {len(filled)} sheets with data, {filled}; name the one to read with "
                "leadline.File(path, sheet=...)"
            )
        return _csv(map(_as_shown, row) for row in sheets[sheet or filled[0]].iter_rows())
    finally:
        book.close()
