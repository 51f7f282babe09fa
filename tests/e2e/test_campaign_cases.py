"""Campaigns that have broken other optimisers, each through the server."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import leadline
from leadline import Range, Reading
from leadline.v1 import campaign_pb2

UNIT = (0.0, 1.0)
SQUARE = {"a": UNIT, "b": UNIT}


def bowl(a, b):
    return (a - 0.3) ** 2 + (b - 0.6) ** 2


def run(campaign, measure, rounds, **ask):
    """Runs some experiments, and returns their settings."""
    points = []
    for _ in range(rounds):
        trial = campaign.suggest(**ask)
        campaign.tell(trial, measure(**trial.parameters))
        points.append(trial.parameters)
    return points


def rows(trials):
    return [tuple(trial.parameters.values()) for trial in trials]


def closest_pair(points):
    return min(itertools.starmap(math.dist, itertools.combinations(points, 2)))


def test_an_exact_quadratic_on_two_integers_gives_twenty_distinct_points(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters={"a": range(5), "b": range(5)})
    run(campaign, lambda a, b: (a - 1) ** 2 + (b - 3) ** 2, 20)
    points = set(rows(campaign.trials()))
    assert len(points) == 20
    assert points <= set(itertools.product(range(5), repeat=2))
    assert campaign.best().parameters == {"a": 1, "b": 3}


def test_a_small_space_is_exhausted(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters={"a": ["p", "q"], "b": [1, 2, 5]})
    batches = [campaign.suggest_batch(count) for count in (4, 4, 1)]
    assert [(len(b), b.exhausted) for b in batches] == [(4, False), (2, True), (0, True)]
    assert sorted(rows(campaign.trials())) == list(itertools.product("pq", [1, 2, 5]))
    with pytest.raises(leadline.Exhausted, match="exhausted"):
        campaign.suggest()


def test_a_vast_product_of_levels_is_never_listed(start_server, name):
    server = start_server()
    levels = [f"level{i}" for i in range(20)]
    campaign = leadline.connect(server.address).campaign(
        name, minimize="y", parameters={f"x{i}": levels for i in range(12)}
    )
    run(campaign, lambda **point: sum(map(levels.index, point.values())), 12)
    assert len(set(rows(campaign.trials()))) == 12
    assert server.peak_megabytes() < 200


def test_four_clients_at_once_get_well_separated_points(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters=SQUARE)
    points = np.random.default_rng(0).random((10, 2))
    campaign.add([{"a": a, "b": b, "y": math.sin(7 * a) * math.cos(6 * b)} for a, b in points])
    with ThreadPoolExecutor(4) as pool:
        trials = list(pool.map(lambda rig: campaign.suggest(client_id=rig), "wxyz"))
    assert len({trial.id for trial in trials}) == 4
    assert closest_pair(rows(trials)) > 0.03


@pytest.mark.parametrize("seed", range(3))
def test_the_search_settles_just_under_an_infeasible_edge(lab, name, seed):
    campaign = lab.campaign(name, maximize="y", parameters={"x": UNIT}, budget=30, seed=seed)
    for trial in campaign.suggestions():
        if trial.parameters["x"] > 0.7:
            campaign.infeasible(trial)
        else:
            campaign.tell(trial, trial.parameters["x"])
    assert 0.68 < campaign.best().parameters["x"] <= 0.7
    failed = [trial.state == "infeasible" for trial in campaign.trials()]
    assert sum(failed[15:]) < sum(failed[:15])


def test_a_rig_fault_teaches_nothing_and_the_point_may_come_again(lab, name):
    campaign, twin = (
        lab.campaign(f"{name}-{i}", minimize="y", parameters={"x": range(7)}) for i in range(2)
    )
    for each in (campaign, twin):
        each.add([{"x": x, "y": (x - 3) ** 2} for x in (0, 1, 2, 4, 5, 6)])
    jammed = campaign.fault(campaign.suggest(), labels={"note": "the pump jammed"})
    twin.abandon(twin.suggest())
    after = campaign.predict({"x": [2, 3, 4]})
    np.testing.assert_equal(after.mean, twin.predict({"x": [2, 3, 4]}).mean)
    assert after.feasibility.tolist() == [1, 1, 1]
    assert campaign.suggest().parameters == jammed.parameters == {"x": 3}


@pytest.mark.parametrize(
    "outcomes", [[0.0] * 10, [5.0], [None] * 10], ids=["zeros", "one", "failed"]
)
def test_with_nothing_to_learn_from_it_fills_the_space_and_says_so(lab, name, outcomes):
    campaign = lab.campaign(name, maximize="y", parameters=SQUARE)
    for outcome in outcomes:
        if outcome is None:
            campaign.infeasible(campaign.suggest())
        else:
            campaign.tell(campaign.suggest(), outcome)
    trial = campaign.suggest()
    assert trial.strategy == "start"
    assert "fill the space" in trial.message
    assert closest_pair(rows(campaign.trials())) > 0.05


@pytest.mark.parametrize(
    ("bounds", "to_unit", "scale"),
    [
        ((4e-7, 7e-7), lambda x: (x - 4e-7) / 3e-7, 1),
        (Range(1e-19, 1e-14, log=True), lambda x: (math.log10(x) + 19) / 5, 1),
        (UNIT, lambda x: x, 1e-12),
    ],
    ids=["tiny bounds", "tiny log bounds", "tiny readings"],
)
def test_units_do_not_change_the_search(lab, name, bounds, to_unit, scale):
    plain = lab.campaign(f"{name}-plain", minimize="y", parameters=SQUARE)
    scaled = lab.campaign(name, minimize="y", parameters={"a": bounds, "b": UNIT})
    expected = run(plain, bowl, 8)
    found = run(scaled, lambda a, b: scale * bowl(to_unit(a), b), 8)
    np.testing.assert_allclose(
        [(to_unit(p["a"]), p["b"]) for p in found], [(p["a"], p["b"]) for p in expected], atol=0.01
    )


def test_an_optimum_on_an_awkward_bound_is_exactly_inside(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (-3.07596, 0.32121)})
    tried = [point["x"] for point in run(campaign, lambda x: x, 10)]
    assert min(tried) >= -3.07596
    assert max(tried) == 0.32121
    assert campaign.best().parameters["x"] == 0.32121
    again = lab.campaign(f"{name}-again", maximize="y", parameters=campaign.status().parameters)
    assert again.suggest(fixed={"x": max(tried)}).parameters["x"] == 0.32121


def test_data_outside_the_bounds_are_learned_from(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters={"x": (50.0, 65.0)})
    outside = [0, 10, 20, 30, 40, 45, 70, 75, 80, 90, 100]
    assert campaign.add([{"x": x, "y": (x - 58) ** 2} for x in outside]).added == len(outside)
    low, middle, high = campaign.predict({"x": [50, 58, 65]}).mean["y"]
    assert middle < min(low, high)
    tried = [point["x"] for point in run(campaign, lambda x: (x - 58) ** 2, 4)]
    assert tried[0] == pytest.approx(58, abs=3)
    assert all(50 <= x <= 65 for x in tried)


def test_the_space_can_change_after_twenty_runs(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters=SQUARE)
    run(campaign, bowl, 20)
    before = campaign.trials()

    campaign.update(parameters={"a": (0.5, 0.6)})
    assert all(0.5 <= point["a"] <= 0.6 for point in run(campaign, bowl, 2))
    campaign.update(parameters={"a": (-2.0, 3.0)})
    assert campaign.suggest(fixed={"a": 2.5}, preview=True).parameters["a"] == 2.5
    campaign.update(parameters={"b": 0.25})
    assert [point["b"] for point in run(campaign, bowl, 2)] == [0.25, 0.25]
    with pytest.raises(leadline.LeadlineError, match="past_values"):
        campaign.update(parameters={"c": UNIT})
    campaign.update(parameters={"b": UNIT, "c": UNIT}, past_values={"c": 0.9})

    assert list(campaign.suggest().parameters) == ["a", "b", "c"]
    assert [trial.results for trial in campaign.trials()[:20]] == [t.results for t in before]
    expected = campaign.predict(before[5].parameters | {"c": [0.9, 0.0]})
    assert expected.mean["y"][0] == pytest.approx(before[5].results["y"], abs=0.01)
    assert expected.std["y"][0] < expected.std["y"][1]


def test_steps_are_the_decimals_that_were_typed(lab, name, cli):
    campaign = lab.campaign(name, minimize="y", parameters={"x": Range(0.1, 0.3, step=0.1)})
    assert sorted(trial.parameters["x"] for trial in campaign.suggest_batch(4)) == [0.1, 0.2, 0.3]
    for printed in (cli("campaign", "export", name).stdout, cli("campaign", "trials", name).stdout):
        assert all(step in printed for step in ("0.1", "0.2", "0.3"))
        assert "0.30" not in printed


def test_a_mixture_keeps_both_its_grid_and_its_sum(lab, name):
    parts = dict.fromkeys("abcdef", Range(0, 1, step=0.1))
    campaign = lab.campaign(name, minimize="y", parameters=parts, rules=" + ".join(parts) + " == 1")
    run(campaign, lambda a, b, **_: bowl(a, b), 25)
    points = rows(campaign.trials())
    assert len(set(points)) == 25
    for point in points:
        assert set(point) <= {tenths / 10 for tenths in range(11)}
        assert sum(round(10 * part) for part in point) == 10


def test_starting_points_of_a_mixture_favour_no_part(lab, name):
    parts = dict.fromkeys("abc", UNIT)
    campaign = lab.campaign(name, minimize="y", parameters=parts, rules="a + b + c == 1")
    points = np.array(rows(campaign.suggest_batch(300)))
    assert points.shape == (300, 3)
    np.testing.assert_allclose(points.sum(axis=1), 1, atol=1e-9)
    np.testing.assert_allclose(points.mean(axis=0), 1 / 3, atol=0.03)


def test_a_long_ordering_is_kept_and_an_impossible_one_refused(lab, name):
    inputs = {f"x{i}": (200.0, 8000.0) for i in range(1, 8)}
    order = [f"{low} <= {high}" for low, high in itertools.pairwise(inputs)]
    campaign = lab.campaign(name, minimize="y", parameters=inputs, rules=order)
    run(campaign, lambda x1, x7, **_: x7 - x1, 12)
    for point in rows(campaign.trials()):
        assert [200, *point, 8000] == sorted([200, *point, 8000])
    with pytest.raises(leadline.InvalidArgument, match="rules"):
        lab.campaign(f"{name}-no", minimize="y", parameters=inputs, rules=[*order, "x7 + 1 <= x1"])


def test_at_most_five_of_fifty_ingredients_leaves_exact_zeros(lab, name):
    parts = {f"x{i}": UNIT for i in range(50)}
    rule = f"count_nonzero({', '.join(parts)}) <= 5"
    campaign = lab.campaign(name, maximize="y", parameters=parts, rules=rule)
    run(campaign, lambda **point: sum(i * part for i, part in enumerate(point.values())), 10)
    used = np.count_nonzero(rows(campaign.trials()), axis=1)
    assert 1 < used.max() <= 5


def test_a_plate_shares_one_optimised_temperature(lab, name):
    inputs = {"temp": Range(20, 100, shared=True), "a": UNIT}
    campaign = lab.campaign(name, minimize="y", parameters=inputs)
    earlier = itertools.product([20, 35, 50, 65, 90, 100], [0, 0.5, 1])
    campaign.add([{"temp": t, "a": a, "y": ((t - 78) / 40) ** 2 + a / 10} for t, a in earlier])
    temperatures, amounts = zip(*rows(campaign.suggest_batch(24)), strict=True)
    assert len(set(temperatures)) == 1
    assert temperatures[0] == pytest.approx(78, abs=8)
    assert len(set(amounts)) == 24


def test_a_fixed_stepped_input_is_honoured_from_the_first_point(lab, name):
    inputs = {"a": Range(0, 1, step=0.1), "b": UNIT}
    campaign = lab.campaign(name, minimize="y", parameters=inputs, rules="a + b <= 1")
    for point in run(campaign, bowl, 8, fixed={"a": 0.7}):
        assert point["a"] == 0.7
        assert point["a"] + point["b"] <= 1


def test_a_kill_among_the_starting_points_changes_nothing(lab, start_server, name):
    def first_eight_and_more(connection, after_three):
        campaign = connection.campaign(name, minimize="y", parameters=SQUARE, seed=4)
        trials = [campaign.suggest() for _ in range(3)]
        after_three()
        for trial in trials + [campaign.suggest() for _ in range(5)]:
            campaign.tell(trial, bowl(**trial.parameters))
        run(campaign, bowl, 3)
        return rows(campaign.trials())

    server = start_server()
    broken = first_eight_and_more(leadline.connect(server.address), server.restart)
    assert broken == first_eight_and_more(lab, lambda: None)


@pytest.mark.parametrize("identity", [{"client_id": "rig"}, {"request_id": "ask-1"}], ids=str)
def test_a_lost_reply_to_suggest_gives_the_same_trial(lab, name, identity):
    campaign = lab.campaign(name, minimize="y", parameters=SQUARE)
    suggest = lab.stub("CampaignService").Suggest
    request = campaign_pb2.SuggestRequest(campaign=name, **identity)
    assert suggest(request).trials[0] == suggest(request).trials[0]
    assert len(campaign.trials()) == 1


def test_a_lost_reply_to_tell_counts_the_result_once(lab, name):
    campaign = lab.campaign(name, minimize="y", parameters=SQUARE)
    trial = campaign.suggest()
    campaign.tell(trial, 1.5)
    campaign.tell(trial, 1.5)
    assert [(t.readings, t.history) for t in campaign.trials()] == [({"y": [Reading(1.5)]}, [])]


def test_an_amended_typo_is_forgotten_except_by_the_history(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": UNIT})
    campaign.add([{"x": x / 10, "y": 9 + x / 10} for x in (0, 2, 4, 6, 8, 10)])
    trial = campaign.tell(campaign.suggest(fixed={"x": 0.5}), 950)
    assert campaign.best().observed.id == trial.id
    amended = campaign.amend(trial, 9.50, reason="a slipped point")
    best = campaign.best()
    assert best.observed.results == best.predicted.results == {"y": 10}
    assert campaign.predict({"x": 0.5}).mean["y"] == pytest.approx(9.5, abs=0.05)
    [change] = amended.history
    assert (change.readings, change.reason) == ({"y": [Reading(950)]}, "a slipped point")


def test_the_dose_really_given_is_what_is_learned(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0.28, 0.33)})
    campaign.add([{"x": x, "y": 1000 * x} for x in (0.28, 0.285, 0.29, 0.325, 0.33)])
    trial = campaign.tell(campaign.suggest(fixed={"x": 0.3}), 312, actual={"x": 0.312})
    assert (trial.state, trial.parameters, trial.actual) == ("measured", {"x": 0.3}, {"x": 0.312})
    assert campaign.predict({"x": [0.3, 0.312]}).mean["y"] == pytest.approx([300, 312], abs=2)


def test_every_replicate_is_used(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": UNIT})
    campaign.add([{"x": x, "y": 10 * x} for x in (0, 0.1, 0.2, 0.8, 0.9, 1)])
    trial = campaign.tell(campaign.suggest(fixed={"x": 0.5}), [3.5, 5.5, 5.5, 7, 3.5])
    assert len(trial.readings["y"]) == 5
    assert campaign.predict({"x": 0.5}).mean["y"] == pytest.approx(5, abs=0.4)


def test_error_bars_on_half_the_rows_are_used(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": UNIT})
    campaign.add(
        [leadline.Experiment({"x": i / 5}, {"y": 2 * i}) for i in range(6)]
        + [leadline.Experiment({"x": i / 6 + 0.1}, {"y": Reading(9, 20)}) for i in range(6)]
    )
    assert campaign.predict({"x": [0.1, 0.3]}).mean["y"] == pytest.approx([1, 3], abs=0.7)


def test_a_row_with_one_of_two_outputs_is_used(lab, name):
    campaign = lab.campaign(name, maximize="y", minimize="cost", parameters={"x": UNIT})
    campaign.add([{"x": x, "y": x, "cost": x} for x in (0, 0.1, 0.2, 0.3)])
    campaign.add([{"x": x, "y": 1.3 - x, "cost": None} for x in (0.8, 0.9, 1)])
    assert campaign.predict({"x": 1}).mean["y"] == pytest.approx(0.3, abs=0.05)
    assert campaign.status().measured == 7


def test_best_is_fresh_and_tells_observed_from_predicted(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": UNIT})
    campaign.add([{"x": x / 10, "y": x} for x in range(9)])
    assert campaign.best().observed.results == {"y": 8}
    last = campaign.tell(campaign.suggest(fixed={"x": 1}), 10)
    best = campaign.best()
    assert best.observed.id == best.predicted.id == last.id
    lucky = campaign.tell(campaign.suggest(fixed={"x": 0.15}), Reading(12, error=15))
    best = campaign.best()
    assert (best.observed.id, best.predicted.id) == (lucky.id, last.id)
    assert best.expected["y"].mean == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("others", [[0], [0, 0.1, -0.1]])
def test_one_wild_replicate_does_not_blur_the_other_trials(lab, name, others):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    truth = {x / 14: 10 - 30 * (x / 14 - 0.7) ** 2 for x in range(15)}
    rows = [leadline.Experiment({"x": x}, {"y": [y + d for d in others]}) for x, y in truth.items()]
    rows[3] = leadline.Experiment({"x": 3 / 14}, {"y": [2.9, 3.0, 950]})
    campaign.add(rows)
    best = campaign.best()
    assert best.parameters["x"] == 10 / 14
    assert best.expected["y"].mean == pytest.approx(10, abs=0.3)
