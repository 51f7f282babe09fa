"""A campaign's definition, from the keywords that users type."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from leadline import _columns, errors, files, parameters, trials
from leadline.datasets import TableLike
from leadline.parameters import ParameterLike
from leadline.v1 import campaign_pb2 as pb


class Definition(TypedDict, total=False):
    """The keywords of `Lab.campaign` and `Campaign.update`."""

    parameters: Mapping[str, ParameterLike | None] | None
    maximize: str | Sequence[str] | None
    minimize: str | Sequence[str] | None
    target: Mapping[str, float] | None
    units: Mapping[str, str] | None
    rules: str | Sequence[str] | None
    limits: str | Sequence[str] | None
    candidates: TableLike
    budget: int | None
    seed: int | None
    acquisition: Literal["improvement", "variance"]
    exploration_margin: float
    effort: Literal["thorough", "fast"]
    expire_after_seconds: float | None
    past_values: Mapping[str, float | str] | None
    warm_start: str | None
    description: str


_SINGLE_VALUES = (
    "budget",
    "seed",
    "acquisition",
    "exploration_margin",
    "effort",
    "expire_after_seconds",
    "warm_start",
    "description",
)


def apply(request: pb.CreateCampaignRequest | pb.UpdateCampaignRequest, given: Definition) -> None:
    """Changes the request's definition by what is `given`, and leaves the rest as it is."""
    keywords: Mapping[str, Any] = given
    for keyword in keywords:
        if keyword not in Definition.__annotations__:
            raise errors.unknown("keyword", keyword, Definition.__annotations__)
    definition = request.definition
    _merge_parameters(definition, given.get("parameters") or {})
    if keywords.keys() & {"maximize", "minimize", "target"}:
        _replace_objectives(definition, given)
    inferred = given.get("candidates") is not None and all(p.context for p in definition.parameters)
    _set_units(definition, given.get("units") or {}, inferred)
    for formulas in keywords.keys() & {"rules", "limits"}:
        getattr(definition, formulas)[:] = files.listed(keywords[formulas])
    if given.get("budget") is not None:
        errors.positive(keywords["budget"], "budget")
    for keyword in keywords.keys() & _SINGLE_VALUES:
        _set(definition, keyword, keywords[keyword])
    _merge_past_values(definition, given.get("past_values") or {})
    if "candidates" in given:
        definition.ClearField("candidates")
        if file := files.as_file(given["candidates"]):
            request.candidates.CopyFrom(files.sheet_from_file(file))
        elif given["candidates"] is not None:
            definition.candidates.extend(trials.points(_columns.named(given["candidates"])))
            if not definition.candidates:
                raise errors.InvalidArgument("candidates is empty; give some rows, or None")


def _set(definition: Any, keyword: str, value: object) -> None:
    try:
        if value is None:
            definition.ClearField(keyword)
        else:
            setattr(definition, keyword, value)
    except (TypeError, ValueError) as failure:
        raise errors.InvalidArgument(f"{keyword}={value!r}: {failure}") from None


def _merge_parameters(
    definition: pb.CampaignDefinition, given: Mapping[str, ParameterLike | None]
) -> None:
    if not isinstance(given, Mapping):
        raise errors.InvalidArgument('write parameters as a dict, such as {"temp": (20, 90)}')
    merged = {parameter.name: parameter for parameter in definition.parameters}
    for name, spec in given.items():
        if spec is not None:
            merged[name] = parameters.to_message(name, spec, merged.get(name))
        elif merged.pop(name, None) is None:
            raise errors.InvalidArgument(f"parameter {name!r} is None; give its range or values")
    past = [value for value in definition.past_values if value.name in merged]
    _replace(definition, pb.CampaignDefinition(parameters=merged.values()), "parameters")
    _replace(definition, pb.CampaignDefinition(past_values=past), "past_values")


def _merge_past_values(definition: pb.CampaignDefinition, given: Mapping[str, object]) -> None:
    kept = [value for value in definition.past_values if value.name not in given]
    merged = pb.CampaignDefinition(past_values=[*kept, *trials.settings(given)])
    _replace(definition, merged, "past_values")


def _replace_objectives(definition: pb.CampaignDefinition, given: Definition) -> None:
    targets = given.get("target") or {}
    if not isinstance(targets, Mapping):
        raise errors.InvalidArgument(f'target={targets!r}: write it as target={{"pH": 7.0}}')
    objectives = [
        *(pb.Objective(name=name, goal="maximize") for name in files.listed(given.get("maximize"))),
        *(pb.Objective(name=name, goal="minimize") for name in files.listed(given.get("minimize"))),
        *(
            pb.Objective(name=name, goal="target", target=_columns.number(value, "target"))
            for name, value in targets.items()
        ),
    ]
    units = {objective.name: objective.unit for objective in definition.objectives}
    for objective in objectives:
        objective.unit = units.get(objective.name, "")
    _replace(definition, pb.CampaignDefinition(objectives=objectives), "objectives")


def _set_units(definition: pb.CampaignDefinition, units: Mapping[str, str], inferred: bool) -> None:
    """If the parameters are `inferred`, any other name is taken as a column of the candidates."""
    holders: list[pb.Parameter | pb.Objective] = [*definition.parameters, *definition.objectives]
    by_name = {holder.name: holder for holder in holders}
    for name, unit in units.items():
        if name in by_name:
            by_name[name].unit = unit
        elif inferred:
            definition.parameters.add(name=name, unit=unit)
        else:
            raise errors.unknown("name in units", name, by_name)


def _replace(definition: Any, changed: pb.CampaignDefinition, field: str) -> None:
    definition.ClearField(field)
    definition.MergeFrom(changed)
