"""Tables on their way to the server, and those it keeps."""

import contextlib
import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from leadline import _columns, _progress, _tables, files
from leadline._columns import Columns
from leadline._times import moment
from leadline._transport import CHUNK_BYTES, Transport, new_request_id
from leadline.errors import InvalidArgument, warn
from leadline.files import File
from leadline.v1 import dataset_pb2 as pb
from leadline.v1 import table_pb2

TableLike = Any
"""A DataFrame, a dict of columns, a list of dicts, an array, a file's path or a `File`."""

_TYPE_NAMES = {code: name for name, code in files.COLUMN_TYPES.items()}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """One of "number", "text" and "date"."""
    shape: tuple[int, ...]
    levels: list[str]
    """In a model's inputs, the categories that it was fitted on."""
    gaps: int


def describe_columns(columns: Sequence[table_pb2.ColumnSchema]) -> list[Column]:
    return [
        Column(c.name, _TYPE_NAMES.get(c.type, ""), tuple(c.shape), list(c.levels), c.gaps)
        for c in columns
    ]


class Dataset:
    """A table that the server holds. Give it wherever a model takes a table."""

    def __init__(self, transport: Transport, message: pb.Dataset) -> None:
        self._transport = transport
        self.name = message.name
        self.rows = message.rows
        self.columns = describe_columns(message.columns)
        self.fingerprint = message.fingerprint
        self.bytes = message.bytes
        self.notes = list(message.notes)
        self.created_at = moment(message.created_at)
        self.expires_at = moment(message.expires_at)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.rows} rows, {len(self.columns)} columns>"

    def delete(self) -> None:
        request = pb.DeleteDatasetRequest(name=self.name, request_id=new_request_id())
        self._transport.call("DatasetService.Delete", request, pb.DeleteDatasetResponse)


def chunks(stream: BinaryIO, label: str, progress: bool | None) -> Iterator[bytes]:
    """The stream from its start. An empty one has one chunk."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    with _progress.bar(label, size, progress) as bar:
        for _ in range(0, max(size, 1), CHUNK_BYTES):
            chunk = stream.read(CHUNK_BYTES)
            yield chunk
            bar.update(len(chunk))


def prepare(table: TableLike, names: Sequence[str] = ()) -> Columns | File:
    """`names` are for the columns of an array."""
    return files.as_file(table) or _columns.typed(_columns.named(table, names))


def join_columns(
    source: Columns | File | Dataset, y: Any, names: list[str], role: str
) -> list[str]:
    """Adds `y` to the columns of `source`, and returns the names that it has there."""
    if not isinstance(source, dict) or isinstance(y, str):
        keyword = "target" if role == "y" else role
        raise InvalidArgument(
            f"{role} takes values for a table in memory; name a column in {keyword}="
        )
    labelled = (
        hasattr(y, "columns") or isinstance(y, dict) or isinstance(getattr(y, "name", 0), str)
    )
    if not names and not labelled:
        names = ["y"] if np.ndim(y) == 1 else [f"y{i}" for i in range(np.shape(y)[1])]
    targets = _columns.typed(_columns.named(y, names))
    if clash := targets.keys() & source.keys():
        raise InvalidArgument(f"the table and {role} both have a column {min(clash)!r}; drop one")
    if _tables.row_count(targets) != _tables.row_count(source):
        raise InvalidArgument(
            f"the table has {_tables.row_count(source)} rows "
            f"but {role} has {_tables.row_count(targets)}"
        )
    source.update(targets)
    return list(targets)


def join_weights(source: Columns | File | Dataset, weights: Any) -> str:
    """The name of the weights' column, which is added if they are given as numbers."""
    if weights is None or isinstance(weights, str):
        return weights or ""
    return join_columns(source, np.asarray(weights), ["(weights)"], "weights")[0]


def upload(
    transport: Transport, source: Columns | File, name: str, progress: bool | None
) -> Dataset:
    request_id = new_request_id()

    def requests() -> Iterator[pb.UploadRequest]:
        if isinstance(source, File):
            layout = files.file_format(source)
            with files.open_text(source) as text:
                for chunk in chunks(text, "uploading", progress):
                    yield pb.UploadRequest(
                        name=name, request_id=request_id, format=layout, content=chunk
                    )
            return
        with _progress.bar("uploading", _tables.row_count(source), progress) as bar:
            for rows in _tables.runs_of_rows(source):
                request = pb.UploadRequest(name=name, request_id=request_id)
                _tables.fill(request.table, source, rows)
                yield request
                bar.update(rows.stop - rows.start)

    reply = transport.upload(
        "DatasetService.Upload",
        lambda: itertools.chain(requests(), [pb.UploadRequest(last=True)]),
        pb.UploadResponse,
    )
    return Dataset(transport, reply.dataset)


def _inline(source: Columns | File, data: table_pb2.Data) -> bool:
    """Puts `source` in `data` if it is small."""
    if isinstance(source, File):
        with files.open_text(source) as text:
            content = text.read(CHUNK_BYTES + 1)
        if len(content) > CHUNK_BYTES:
            return False
        data.file.CopyFrom(table_pb2.File(content=content, format=files.file_format(source)))
        return True
    if _tables.byte_count(source) > CHUNK_BYTES:
        return False
    _tables.fill(data.table, source)
    return True


@contextlib.contextmanager
def attached(
    transport: Transport,
    source: Columns | File | Dataset,
    data: table_pb2.Data,
    progress: bool | None,
) -> Iterator[None]:
    """Makes `data` stand for `source`. A large one is uploaded for as long as the block runs."""
    if isinstance(source, Dataset):
        data.dataset = source.name
        yield
    elif _inline(source, data):
        yield
    else:
        scratch = upload(transport, source, "", progress)
        for note in scratch.notes:
            warn(note)
        data.dataset = scratch.name
        yield
        # After a failure the server may be gone; the dataset then expires by itself.
        scratch.delete()
