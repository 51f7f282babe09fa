"""How a campaign's inputs are described."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from leadline import _columns
from leadline.errors import InvalidArgument
from leadline.v1 import campaign_pb2 as pb


@dataclass(frozen=True, kw_only=True)
class _Input:
    unit: str = ""
    context: bool = False
    """Measured but not chosen, such as humidity. Give its value to `suggest` in `fixed`."""
    shared: bool = False
    """One value for a whole batch, such as a plate's temperature."""
    max_move: float | None = None
    """The largest change from the instrument's last setting."""


@dataclass(frozen=True)
class Range(_Input):
    """Numbers from `low` to `high`, both included."""

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    integer: bool = False
    log: bool = False


@dataclass(frozen=True)
class Choice(_Input):
    """One of a list of categories, or of numbers."""

    values: Collection[str] | Collection[float]
    _: KW_ONLY
    descriptors: Any = field(default_factory=dict)
    """Numbers that describe the categories, so that similar ones share what is learned.

    Either {"polarity": [0.4, 1.0]}, in the order of `values`, or {"polarity": {"THF": 0.4, ...}},
    or a DataFrame indexed by category.
    """


ParameterLike = Range | Choice | Collection[str] | Collection[float] | str | float
"""A pair `(low, high)` is every number between, even if written with whole numbers. A list or a
`range` is those values only. A single value is held fixed."""


def to_message(name: str, given: ParameterLike, before: pb.Parameter | None = None) -> pb.Parameter:
    """`before` is the parameter that this one changes, if any."""
    where = f"parameter {name!r}"
    spec = _spelled_out(where, given)
    if before is not None:
        if not isinstance(given, Range | Choice):
            spec = _with_domain(from_message(before), spec)
        spec = replace(spec, unit=spec.unit or before.unit)
    message = pb.Parameter(name=name, unit=spec.unit, context=spec.context, shared=spec.shared)
    message.max_move = _above_zero(spec.max_move, f"{where}: max_move")
    if isinstance(spec, Range):
        message.low = _columns.number(spec.low, where)
        message.high = _columns.number(spec.high, where)
        message.step = _above_zero(spec.step, f"{where}: step")
        message.integer = spec.integer
        message.log = spec.log
    else:
        _fill_choice(message, where, spec)
    return message


def _with_domain(old: Range | Choice, new: Range | Choice) -> Range | Choice:
    """New bounds or values, with all else that `old` says and that can apply to them."""
    if isinstance(old, Range) and isinstance(new, Range) and not new.integer:
        return replace(old, low=new.low, high=new.high)
    if isinstance(old, Choice) and isinstance(new, Choice):
        by_level = {n: dict(zip(old.values, d, strict=True)) for n, d in old.descriptors.items()}
        return replace(old, values=new.values, descriptors=by_level)
    return replace(new, context=old.context, shared=old.shared, max_move=old.max_move)


def _above_zero(value: float | None, where: str) -> float:
    """Refuses 0, which the server would take to mean that the value was left out."""
    if value is not None and not _columns.number(value, where) > 0:
        raise InvalidArgument(f"{where} is {value}; make it above 0, or leave it out")
    return value or 0


def _spelled_out(where: str, given: Any) -> Range | Choice:
    if isinstance(given, Range | Choice):
        return given
    if isinstance(given, range) and len(given) > 1:
        low, high = sorted((given[0], given[-1]))
        return Range(low, high, step=abs(given.step), integer=True)
    if isinstance(given, str) or not isinstance(given, Collection):
        return Choice([given])
    if isinstance(given, Mapping):
        raise InvalidArgument(f"{where}: a dict is not a parameter; use leadline.Range or Choice")
    if isinstance(given, tuple) and not any(isinstance(value, str) for value in given):
        if len(given) != 2:
            raise InvalidArgument(
                f"{where}: {given} is not a (low, high) pair; write {list(given)} for just those "
                "values, or leadline.Range(low, high, step=...) for a grid"
            )
        return Range(*given)
    return Choice(given)


def _fill_choice(message: pb.Parameter, where: str, choice: Choice) -> None:
    values: list[Any] = list(choice.values)
    if not values or isinstance(choice.values, str):
        raise InvalidArgument(f"{where}: give a list of at least one value")
    if any(isinstance(value, bool | np.bool_) for value in values):
        raise InvalidArgument(f'{where}: write True and False as ["on", "off"] or [1, 0]')
    if len({isinstance(value, str) for value in values}) > 1:
        raise InvalidArgument(f"{where}: {values} mixes text and numbers; make them all text")
    if isinstance(choice.values, set | frozenset):
        values.sort()  # A set's order changes between runs, and the script must resume.
    if isinstance(values[0], str):
        message.levels.extend(values)
    else:
        message.values.extend(_columns.number(value, where) for value in values)
    for descriptor, numbers in choice.descriptors.items():
        about = f"{where}: descriptor {descriptor!r}"
        if hasattr(numbers, "keys"):
            if missing := [value for value in values if value not in numbers]:
                raise InvalidArgument(
                    f"{about} has no number for {missing}; give it in Choice(descriptors=...)"
                )
            numbers = [numbers[value] for value in values]
        message.properties.add(name=descriptor, values=[_columns.number(n, about) for n in numbers])


def from_message(message: pb.Parameter) -> Range | Choice:
    common: dict[str, Any] = {
        "unit": message.unit,
        "context": message.context,
        "shared": message.shared,
        "max_move": message.max_move or None,
    }
    if message.levels or message.values:
        descriptors = {p.name: list(p.values) for p in message.properties}
        return Choice(
            list(message.levels) or list(message.values), descriptors=descriptors, **common
        )
    return Range(
        message.low,
        message.high,
        step=message.step or None,
        integer=message.integer,
        log=message.log,
        **common,
    )


def is_whole(message: pb.Parameter) -> bool:
    """Whether the parameter takes only whole numbers, which are then given as `int`."""
    if message.values:
        return all(value.is_integer() for value in message.values)
    on_grid = message.step > 0 and message.step.is_integer() and message.low.is_integer()
    return message.integer or on_grid
