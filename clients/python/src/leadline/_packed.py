"""NumPy arrays to and from packed repeated fields, by way of the wire format.

Filling or reading such a field through protobuf's API makes a Python object for every element.
"""

from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

Array = NDArray[Any]

_LENGTH_DELIMITED = 2
# For up to this many values, protobuf's own way is the quicker.
_FEW = 64
_SHIFTS = np.arange(0, 35, 7, dtype=np.uint32)


def _varints(values: Array) -> bytes:
    """Each value in five bytes. A varint may be padded, and one width needs no loop."""
    groups = (values.astype(np.uint32)[:, None] >> _SHIFTS).astype(np.uint8)
    groups[:, :-1] |= 0x80
    return groups.tobytes()


def _merge(message: Message, field: str, payload: bytes) -> None:
    tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
    message.MergeFromString(_varints(np.array([tag, len(payload)])) + payload)


def _take_encoded(message: Message, field: str) -> bytes:
    """The field's tag, length and payload. Every other field of `message` is cleared."""
    for other, _ in message.ListFields():
        if other.name != field:
            message.ClearField(other.name)
    message.DiscardUnknownFields()
    return message.SerializeToString()


def put_doubles(message: Message, field: str, values: Array) -> None:
    if values.size <= _FEW:
        getattr(message, field).extend(values.astype(float).ravel().tolist())
    else:
        _merge(message, field, values.astype("<f8", copy=False).tobytes())


def put_sint32s(message: Message, field: str, values: Array) -> None:
    signed = values.astype(np.int32, copy=False)
    _merge(message, field, _varints((signed << 1) ^ (signed >> 31)))


def take_doubles(message: Message, field: str) -> Array:
    """The field as an array. The rest of `message` is lost."""
    size = 8 * len(getattr(message, field))
    encoded = _take_encoded(message, field)
    return np.frombuffer(encoded, "<f8", offset=len(encoded) - size).astype(np.float64)


def take_sint32s(message: Message, field: str) -> Array:
    """The field, which must not be empty, as an array. The rest of `message` is lost."""
    encoded = np.frombuffer(_take_encoded(message, field), np.uint8)
    ends = np.flatnonzero(encoded < 0x80) + 1
    starts = np.concatenate([[0], ends[:-1]])
    place = np.arange(len(encoded)) - np.repeat(starts, ends - starts)
    varints = np.add.reduceat((encoded & 0x7F).astype(np.int64) << (7 * place), starts)
    zigzag = varints[2:]  # After the tag and the length.
    values: Array = (zigzag >> 1) ^ -(zigzag & 1)
    return values
