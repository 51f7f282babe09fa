"""An Optuna sampler whose suggestions come from a campaign. Needs the extra `optuna`."""

import hashlib
import math
import uuid
from collections.abc import Sequence
from typing import Any, Literal

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from leadline.campaign import Campaign
from leadline.errors import Finished
from leadline.lab import Lab, connect
from leadline.parameters import Choice, ParameterLike, Range
from leadline.trials import Experiment, Trial

_Space = dict[str, BaseDistribution]
_ATTRIBUTE = "leadline_campaign"


def _levels(distribution: CategoricalDistribution) -> list[str]:
    # Numbered, since 1 and "1" are different choices.
    return [f"{i}: {choice}".strip() for i, choice in enumerate(distribution.choices)]


def _parameter(distribution: BaseDistribution) -> ParameterLike:
    if isinstance(distribution, CategoricalDistribution):
        return Choice(_levels(distribution))
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    whole = isinstance(distribution, IntDistribution)
    step = None if whole and distribution.step == 1 else distribution.step
    return Range(
        distribution.low, distribution.high, step=step, integer=whole, log=distribution.log
    )


def _settings(space: _Space, params: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _levels(one)[int(one.to_internal_repr(params[name]))]
        if isinstance(one, CategoricalDistribution)
        else params[name]
        for name, one in space.items()
    }


def _params(space: _Space, settings: dict[str, Any]) -> dict[str, Any]:
    return {
        name: one.to_external_repr(
            _levels(one).index(settings[name])
            if isinstance(one, CategoricalDistribution)
            else settings[name]
        )
        for name, one in space.items()
    }


def _outputs(study: Study) -> list[str]:
    return [f"objective {i}" for i in range(len(study.directions))]


def _client(trial: FrozenTrial) -> str:
    return f"optuna trial {trial.number}"


class LeadlineSampler(optuna.samplers.BaseSampler):
    """Chooses the parameters that every completed trial has; the first trial shows which they are.

    Others are drawn at random. A trial that fails or is pruned counts as infeasible, so its
    neighbourhood is avoided. The study's attribute "leadline_campaign" starts its campaign's name.

    Args:
        server: its address; by default as for `leadline.connect`.
        effort: as for `Lab.campaign`.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        seed: int = 0,
        effort: Literal["thorough", "fast"] = "thorough",
    ) -> None:
        self._server = server
        self._seed = seed
        self._effort = effort
        self._random = optuna.samplers.RandomSampler(seed)
        self._lab: Lab | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lab": None}

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> _Space:
        shared = optuna.search_space.intersection_search_space(study.get_trials(deepcopy=False))
        return {name: one for name, one in shared.items() if not one.single()}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: _Space
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        campaign = self._campaign(study, search_space)
        self._catch_up(campaign, study, search_space)
        try:
            return _params(search_space, campaign.suggest(client_id=_client(trial)).parameters)
        except Finished:
            return {}

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if space := self.infer_relative_search_space(study, trial):
            campaign = self._campaign(study, space)
            for pending in campaign.trials("pending"):
                if pending.client_id == _client(trial):
                    scores = values if state == TrialState.COMPLETE else None
                    _close(campaign, pending, space, trial, _results(study, scores))

    def _campaign(self, study: Study, space: _Space) -> Campaign:
        """Each search space has its own, which learns from all the study's trials that fit it."""
        self._lab = self._lab or connect(self._server, progress=False)
        if _ATTRIBUTE not in study.user_attrs:
            study.set_user_attr(_ATTRIBUTE, f"optuna-{uuid.uuid4().hex[:12]}")
        digest = hashlib.sha256(repr((space, self._seed, self._effort)).encode()).hexdigest()
        goals = dict(zip(_outputs(study), study.directions, strict=True))
        return self._lab.campaign(
            f"{study.user_attrs[_ATTRIBUTE]}-{digest[:6]}",
            parameters={name: _parameter(one) for name, one in space.items()},
            maximize=[name for name in goals if goals[name] == StudyDirection.MAXIMIZE],
            minimize=[name for name in goals if goals[name] == StudyDirection.MINIMIZE],
            seed=self._seed,
            effort=self._effort,
            description=f"The Optuna study {study.study_name}",
        )

    def _catch_up(self, campaign: Campaign, study: Study, space: _Space) -> None:
        """Tells the campaign of trials that it did not suggest, or whose worker died."""
        known = {one.labels.get("id", one.client_id): one for one in campaign.trials()}
        rows = []
        for trial in study.get_trials(deepcopy=False):
            results = _results(study, trial.values if trial.state == TrialState.COMPLETE else None)
            own = known.get(_client(trial))
            if own is None and results and _fits(space, trial):
                settings = _settings(space, trial.params)
                rows.append(Experiment(settings, results, labels={"id": _client(trial)}))
            elif own is not None and own.state == "pending" and trial.state.is_finished():
                _close(campaign, own, space, trial, results)
        if rows:
            campaign.add(rows)


def _fits(space: _Space, trial: FrozenTrial) -> bool:
    return all(trial.distributions.get(name) == one for name, one in space.items())


def _results(study: Study, values: Sequence[float] | None) -> dict[str, float]:
    """Empty for a trial that gave no finite values."""
    if values is None or not all(map(math.isfinite, values)):
        return {}
    return dict(zip(_outputs(study), values, strict=True))


def _close(
    campaign: Campaign, pending: Trial, space: _Space, trial: FrozenTrial, results: dict[str, float]
) -> None:
    if not results:
        # It may have failed before it asked for every parameter, and some may have been enqueued.
        used = {name: one for name, one in space.items() if trial.distributions.get(name) == one}
        campaign.infeasible(pending, actual=_settings(used, trial.params))
    elif _fits(space, trial):
        campaign.tell(pending, results, actual=_settings(space, trial.params))
    else:
        campaign.abandon(pending)
