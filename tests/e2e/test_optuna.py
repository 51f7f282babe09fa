import math
import pickle

import optuna
import pytest

from leadline.optuna import LeadlineSampler


@pytest.fixture
def sampler(server):
    return LeadlineSampler(server.address, effort="fast")


def campaigns(lab, study):
    prefix = study.user_attrs["leadline_campaign"]
    return [lab.campaign(one.name) for one in lab.campaigns() if one.name.startswith(prefix)]


def bowl(trial):
    x = trial.suggest_float("x", -2, 2)
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    layers = trial.suggest_int("layers", 2, 12, step=2)
    kind = trial.suggest_categorical("kind", [None, 1.5, "1.5"])
    trial.suggest_int("fixed", 3, 3)
    return (x - 1) ** 2 + (math.log10(rate) + 3) ** 2 + (layers - 8) ** 2 / 10 + (kind != "1.5")


def test_it_finds_the_minimum_and_the_campaign_holds_every_trial(lab, sampler):
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({"x": 0.0})
    study.optimize(bowl, n_trials=20)
    study.sampler = pickle.loads(pickle.dumps(sampler))
    study.enqueue_trial({"x": 1.0})
    study.optimize(bowl, n_trials=25)
    assert study.best_value < 0.05
    (campaign,) = campaigns(lab, study)
    held = [(trial.actual["x"], trial.results["objective 0"]) for trial in campaign.trials()]
    assert held == [(trial.params["x"], trial.value) for trial in study.trials]


def test_failures_are_avoided_and_several_directions_are_kept(lab, sampler):
    def cliff(trial):
        x = trial.suggest_float("x", 0, 1)
        return (x, (x - 0.2) ** 2) if x < 0.7 else (math.nan, 0)

    study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
    study.optimize(cliff, n_trials=30)
    assert sum(trial.state.name == "FAIL" for trial in study.trials[15:]) <= 4
    (campaign,) = campaigns(lab, study)
    assert {trial.actual["x"] for trial in campaign.best().pareto} == {
        trial.params["x"] for trial in study.best_trials
    }


def test_a_failure_is_put_where_it_happened_whatever_the_parameters_are_called(lab, sampler):
    def ledge(trial):
        x, y = trial.suggest_float("id", 0, 1), trial.suggest_float("y", 0, 1)
        return math.nan if x == 0.123 else x + y

    study = optuna.create_study(sampler=sampler)
    study.optimize(ledge, n_trials=2)
    study.enqueue_trial({"id": 0.123})
    study.optimize(ledge, n_trials=1)
    failed = campaigns(lab, study)[0].trials()[-1]
    assert (failed.state, failed.actual["id"]) == ("infeasible", 0.123)


def test_a_space_that_changes_or_runs_out_goes_on(lab, sampler):
    def branching(trial):
        n = trial.suggest_int("n", 0, 3)
        return n + (trial.suggest_float("extra", 0, 1) if trial.number < 3 else 0)

    study = optuna.create_study(sampler=sampler)
    study.optimize(branching, n_trials=12)
    assert study.best_value == 0
    assert len(campaigns(lab, study)) == 2
