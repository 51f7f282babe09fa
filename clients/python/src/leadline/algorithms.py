"""The algorithms and their options, as the API's descriptors declare them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import json_format, message_factory
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from leadline import errors, v1
from leadline.v1 import option_pb2


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    default: str
    """Empty when the algorithm works the value out from the data."""
    allowed: str
    """The range or the choices, in words."""


@dataclass(frozen=True)
class Algorithm:
    name: str
    service: str
    options: dict[str, Option]


def _option(field: FieldDescriptor) -> Option:
    extensions: Any = field.GetOptions().Extensions
    rule = extensions[option_pb2.rule]
    bounds = {"above": "above", "min": "at least", "max": "at most"}
    allowed = [f"{word} {getattr(rule, k):g}" for k, word in bounds.items() if rule.HasField(k)]
    return Option(field.name, rule.help, rule.default_value, ", ".join([*allowed, *rule.choices]))


@functools.cache
def _fields(options: Descriptor) -> dict[str, tuple[str, FieldDescriptor]]:
    """Each option, with the name of the group that holds it, if one does."""
    fields: dict[str, tuple[str, FieldDescriptor]] = {}
    for field in options.fields:
        if field.message_type and field.has_presence:
            fields |= {inner.name: (field.name, inner) for inner in field.message_type.fields}
        else:
            fields[field.name] = ("", field)
    return fields


@functools.cache
def _declarations() -> dict[str, tuple[str, Descriptor, Any]]:
    """For each algorithm: its service, that service's Fit request, and its options message."""
    return {
        field.name: (service.name, method.input_type, field.message_type)
        for file in v1.FILES
        for service in file.services_by_name.values()
        for method in service.methods
        if method.name == "Fit"
        for field in method.input_type.oneofs_by_name["algorithm"].fields
    }


def catalog() -> dict[str, Algorithm]:
    return {
        name: Algorithm(
            name, service, {k: _option(field) for k, (_, field) in _fields(options).items()}
        )
        for name, (service, _, options) in _declarations().items()
    }


def has_option(algorithm: str, option: str) -> bool:
    return algorithm in _declarations() and option in _declarations()[algorithm][2].fields_by_name


def fit_request(algorithm: str, options: Mapping[str, object]) -> tuple[str, Any]:
    """The method that fits `algorithm`, and its request with the options filled in."""
    if algorithm not in _declarations():
        raise errors.unknown("algorithm", algorithm, _declarations())
    service, request_type, _ = _declarations()[algorithm]
    request = message_factory.GetMessageClass(request_type)()
    set_options(getattr(request, algorithm), algorithm, options)
    return f"{service}.Fit", request


def set_options(chosen: Any, owner: str, options: Mapping[str, object]) -> None:
    """Fills in an options message from keywords."""
    chosen.SetInParent()
    known = _fields(chosen.DESCRIPTOR)
    for name, value in options.items():
        if name not in known:
            raise errors.unknown(f"{owner} option", name, known)
        group, field = known[name]
        holder = getattr(chosen, group) if group else chosen
        try:
            json_format.ParseDict({name: _plain(field, value)}, holder)
        except (json_format.ParseError, ValueError) as failure:
            raise errors.InvalidArgument(f"{name}={value!r}: {failure}") from None


def _plain(field: FieldDescriptor, value: Any) -> Any:
    """An option's value as JSON would hold it. A matrix is a list of its rows' numbers."""
    if value is None or field.has_presence:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if field.message_type is None:
        items = np.ravel(value).tolist()
        if field.type != field.TYPE_STRING:
            return items
        # Labels may be numbers, which the server spells without a needless fraction.
        return [x if isinstance(x, str) else str(x).removesuffix(".0") for x in items]
    if not isinstance(value, Mapping):
        return list(value)
    names = list(field.message_type.fields_by_name)
    entries = [[str(name), *np.ravel(numbers).tolist()] for name, numbers in value.items()]
    if any(len(entry) != len(names) for entry in entries):
        raise ValueError(f"give each name its {' and '.join(names[1:])}")
    return [dict(zip(names, entry, strict=True)) for entry in entries]


def recorded_options(algorithm: str, packed: AnyMessage) -> dict[str, Any]:
    """A model's options as keywords for `fit`. Empty if the algorithm is unknown here."""
    if algorithm not in _declarations():
        return {}
    options = message_factory.GetMessageClass(_declarations()[algorithm][2])()
    packed.Unpack(options)
    nested = json_format.MessageToDict(options, preserving_proto_field_name=True)
    fields = _fields(options.DESCRIPTOR).items()
    holders = {name: nested.get(group, {}) if group else nested for name, (group, _) in fields}
    return {name: holder[name] for name, holder in holders.items() if name in holder}
