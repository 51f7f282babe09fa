"""The Python client's campaigns."""

import threading
import time

import numpy as np
import openpyxl
import pandas as pd
import pytest

import leadline
from leadline import Choice, Range, Reading

LINE = {"x": (0.0, 1.0)}
SUZUKI = {"temp": (20, 90), "ligand": ["XPhos", "None"]}


@pytest.fixture
def sloped(lab, name):
    """A campaign that has learned y = 10 a, whatever b is."""
    campaign = lab.campaign(name, maximize="y", parameters={"a": (0, 1), "b": (0, 1)})
    a, b = np.random.default_rng(0).random((2, 25))
    campaign.add({"a": a, "b": b, "y": 10 * a})
    return campaign


def test_each_way_to_write_a_parameter_means_what_it_looks_like(lab, name):
    inputs = {
        "pair": (0, 4),
        "list": [1, 2, 5],
        "range": range(0, 10, 3),
        "integer": Range(1, 3, integer=True),
        "grid": np.array([0.5, 1.5]),
        "words": ("p", "q"),
        "held": 7,
    }
    batch = lab.campaign(name, maximize="y", parameters=inputs).suggest_batch(40)
    seen = {key: {trial.parameters[key] for trial in batch} for key in inputs}
    assert len(seen.pop("pair")) > 5
    assert seen == {
        "list": {1, 2, 5},
        "range": {0, 3, 6, 9},
        "integer": {1, 2, 3},
        "grid": {0.5, 1.5},
        "words": {"p", "q"},
        "held": {7},
    }
    assert [type(v) for v in batch[0].parameters.values()] == [
        float,
        int,
        int,
        int,
        float,
        str,
        int,
    ]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"parameters": {"x": (1, 2, 5)}}, r"'x'.*\[1, 2, 5\]"),
        ({"parameters": {"x": [1, "two"]}}, "mixes text and numbers"),
        ({"parameters": {"x": [True, False]}}, "True and False"),
        ({"parameters": [("x", 0, 1)]}, "as a dict"),
        ({"parameters": {"x": []}}, "at least one"),
        ({"parameters": {"x": (2.0, 1.0)}}, "low.*below high"),
        ({"parameters": {"x": Range(0, 1, step=0)}}, "step is 0"),
        ({"parameters": LINE, "maximise": "z"}, "did you mean 'maximize'"),
        ({"parameters": LINE, "budget": 0}, "budget is 0"),
        ({"parameters": LINE, "seed": 2**40}, "seed="),
        ({"parameters": LINE, "units": {"xx": "g"}}, "did you mean 'x'"),
        ({"parameters": LINE, "candidates": []}, "candidates is empty"),
    ],
)
def test_a_mistake_in_a_definition_is_explained(lab, name, keywords, words):
    with pytest.raises(leadline.InvalidArgument, match=words):
        lab.campaign(name, minimize="y", **keywords)


def test_a_campaign_resumes_only_with_the_same_definition(lab, name):
    with pytest.raises(leadline.NotFound, match=name):
        lab.campaign(name)
    assert not lab.campaign(name, maximize="yield", parameters=SUZUKI).resumed
    assert lab.campaign(name, maximize="yield", parameters=SUZUKI).resumed
    with pytest.raises(leadline.Conflict, match="temp"):
        lab.campaign(name, maximize="yield", parameters=SUZUKI | {"temp": (20, 95)})


def test_status_gives_back_the_definition(lab, name):
    inputs = {
        "temp": Range(20, 90, step=5, unit="°C", shared=True),
        "flow": Range(0.1, 10, log=True, max_move=2),
        "humidity": Range(0, 100, context=True),
        "solvent": Choice(["THF", "DMF"], descriptors={"polarity": [0.2, 0.4]}),
    }
    by_level = Choice(
        ["THF", "DMF"], descriptors=pd.DataFrame({"polarity": {"DMF": 0.4, "THF": 0.2}})
    )
    status = lab.campaign(
        name,
        parameters=inputs | {"solvent": by_level},
        target={"pH": 7},
        minimize="cost",
        units={"cost": "€"},
        limits="impurity <= 1",
        description="buffers",
    ).status()
    assert status.parameters == inputs
    assert status.objectives == {
        "cost": leadline.Objective("minimize", None, "€"),
        "pH": leadline.Objective("target", 7, ""),
    }
    assert (status.limits, status.description) == (["impurity <= 1"], "buffers")


def test_a_budget_ends_the_loop(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=LINE, budget=3)
    assert [campaign.tell(t, t.id).results["y"] for t in campaign.suggestions()] == [1, 2, 3]
    assert campaign.suggest_batch(2).finished
    with pytest.raises(leadline.Finished, match="budget"):
        campaign.suggest()


def test_a_result_keeps_all_that_was_told(lab, name):
    campaign = lab.campaign(name, maximize=["y", "z"], parameters=SUZUKI)
    campaign.tell(
        campaign.suggest(),
        {"y": [0, Reading(np.float32(3), error=0.5)], "z": float("nan")},
        actual={"temp": 61.5},
        labels={"barcode": "007"},
    )
    [trial] = campaign.trials("measured")
    assert trial.readings == {"y": [Reading(0), Reading(3, 0.5)]}
    row = campaign.trials().to_frame().loc[1]
    assert (row["y"], row["temp"], row["barcode"]) == (1.5, 61.5, "007")


def test_an_unclear_result_is_refused_and_the_trial_stays_open(lab, name):
    campaign = lab.campaign(name, maximize=["y", "z"], parameters=LINE)
    other = lab.campaign(f"{name}-other", maximize="y", parameters=LINE)
    trial = campaign.suggest()
    other.suggest()
    for target, results, words in [
        (campaign, {"y": (71.2, 0.5)}, "two replicates, or a value and its error"),
        (campaign, {"y": "71,2"}, "not a number"),
        (campaign, {"y": None}, "y"),
        (campaign, 71.2, "names no output"),
        (other, {"y": 1}, "belongs to campaign"),
    ]:
        with pytest.raises(leadline.InvalidArgument, match=words):
            target.tell(trial, results)
    assert campaign.status().pending == other.status().pending == 1


def test_trials_can_be_abandoned_retracted_and_expire(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=LINE)
    first, second = campaign.suggest_batch(2)
    campaign.abandon(first)
    campaign.retract(campaign.tell(second.id, 5), reason="wrong vial")
    assert campaign.best().observed is None
    campaign.update(expire_after_seconds=0.01)
    late = campaign.suggest()
    time.sleep(0.05)
    assert [t.state for t in campaign.trials()] == ["abandoned", "retracted", "expired"]
    assert campaign.tell(late, 1).state == "measured"


def test_an_amendment_keeps_what_it_does_not_name(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=LINE)
    trial = campaign.infeasible(campaign.suggest())
    assert campaign.amend(trial, labels={"vial": "A1"}).state == "infeasible"
    amended = campaign.amend(trial, 4)
    assert (amended.state, amended.results, amended.labels) == (
        "measured",
        {"y": 4},
        {"vial": "A1"},
    )


def test_a_frame_of_trials_can_be_corrected_and_added_back(sloped, tmp_path):
    frame = sloped.trials().to_frame()
    assert sloped.predict(frame.loc[3]).mean["y"] == pytest.approx(frame.loc[3, "y"], abs=0.1)
    frame.loc[3, "y"] = -1
    assert sloped.add(frame) == leadline.Added(0, 0, 1, 24, 0, [])
    (tmp_path / "unsaved.csv").touch()
    with pytest.raises(leadline.InvalidArgument, match="is empty"):
        sloped.add(tmp_path / "unsaved.csv")


def test_an_instrument_gets_its_trial_back_and_a_preview_makes_none(lab, name):
    trial = lab.campaign(name, maximize="y", parameters=LINE, client_id="rig").suggest()
    rebooted = lab.campaign(name, client_id="rig")
    assert rebooted.suggest() == trial
    assert rebooted.suggest(client_id="another", preview=True).id == 0
    assert rebooted.trials() == [trial]


def test_context_moves_and_a_time_limit_are_honoured(lab, name):
    inputs = {"x": Range(0, 1, max_move=0.1), "humidity": Range(0, 100, context=True)}
    campaign = lab.campaign(name, maximize="y", parameters=inputs, client_id="rig")
    with pytest.raises(leadline.InvalidArgument, match="humidity"):
        campaign.suggest()
    for humidity in range(40, 48):
        trial = campaign.suggest(fixed={"humidity": humidity}, time_limit_seconds=1e-6)
        campaign.tell(trial, trial.parameters["x"])
    frame = campaign.trials().to_frame()
    assert trial.time_limited
    assert frame["humidity"].tolist() == list(range(40, 48))
    assert frame["x"].diff().abs().max() <= 0.1 + 1e-12


def test_best_keeps_to_the_limits_and_gives_the_pareto_set(lab, name):
    campaign = lab.campaign(name, maximize="y", minimize="cost", limits="tar <= 1", parameters=LINE)
    campaign.add(
        {"x": [0, 0.3, 0.6, 1], "y": [1, 2, 1.5, 9], "cost": [1, 2, 3, 0], "tar": [0, 0, 0, 5]}
    )
    assert sorted(trial.id for trial in campaign.best().pareto) == [1, 2]


def test_every_kind_of_table_adds_the_same_results_once(lab, name, tmp_path):
    frame = pd.DataFrame({"temp": [0.1 + 30.2, 50], "ligand": ["None", "XPhos"], "yield": [0, 7.5]})
    frame.to_csv(tmp_path / "old.csv", index=False, sep=";", decimal=",")
    frame.to_excel(tmp_path / "old.xlsx", index=False)
    records = frame.to_dict("records")
    tables = [
        frame,
        records,
        frame.to_dict("list"),
        tmp_path / "old.csv",
        str(tmp_path / "old.xlsx"),
    ]
    for index, table in enumerate(tables):
        campaign = lab.campaign(f"{name}-{index}", maximize="yield", parameters=SUZUKI)
        assert campaign.add(table).added == campaign.add(table).unchanged == 2
        assert [trial.parameters | trial.results for trial in campaign.trials()] == records
    assert campaign.add(frame, repeats_are_new=True).added == 2


def test_a_workbook_reads_as_it_is_shown(lab, name, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["about"])
    runs = book.create_sheet("runs")
    for row in (["Screen of 3 May"], [], ["temp", "ligand", "yield"], [40, "XPhos", 0.712]):
        runs.append(row)
    runs["C4"].number_format = "0.0%"
    book.save(tmp_path / "old.xlsx")
    (tmp_path / "old.csv").write_text("temp,ligand,yield\n40,XPhos,71.2%\n")
    campaign = lab.campaign(name, maximize="yield", parameters=SUZUKI)
    with pytest.raises(leadline.InvalidArgument, match=r"2 sheets.*runs"):
        campaign.add(tmp_path / "old.xlsx")
    assert campaign.add(leadline.File(tmp_path / "old.xlsx", sheet="runs")).added == 1
    assert campaign.add(tmp_path / "old.csv").unchanged == 1


def test_a_plate_goes_out_and_comes_back_and_is_not_overwritten(lab, name, tmp_path):
    campaign = lab.campaign(name, maximize="yield", parameters=SUZUKI)
    campaign.suggest_batch(3)
    path = tmp_path / "plate.csv"
    assert campaign.export(path, state="pending") == 3
    plate = pd.read_csv(path, keep_default_na=False).assign(**{"yield": [10, 20, None]})
    plate.to_csv(path, index=False)
    with pytest.raises(FileExistsError, match="overwrite"):
        campaign.export(path)
    added = campaign.add(path)
    assert (added.told, added.blank) == (2, 1)
    assert campaign.add(plate.assign(**{"yield": [10, 25, 30]})).amended == 1
    assert [trial.results["yield"] for trial in campaign.trials()] == [10, 25, 30]


@pytest.mark.parametrize("as_file", [False, True])
def test_candidates_are_each_run_once(lab, name, tmp_path, as_file):
    table = pd.DataFrame({"x": [0.1, 0.2, 0.7], "metal": ["Pd", "Ni", "Pd"]})
    table.to_csv(tmp_path / "stock.csv", index=False)
    stock = tmp_path / "stock.csv" if as_file else table
    campaign = lab.campaign(name, maximize="y", candidates=stock)
    tried = [campaign.tell(trial, trial.id).parameters for trial in campaign.suggestions()]
    assert sorted(tried, key=lambda point: point["x"]) == table.to_dict("records")


def test_predictions_samples_and_the_report_describe_the_data(sloped):
    at = pd.DataFrame({"b": [0.5, 0.5], "a": [0.2, 0.8], "note": ["not", "an input"]})
    expected = sloped.predict(at)
    assert expected.mean["y"] == pytest.approx([2, 8], abs=0.1)
    assert all(expected.low["y"] < expected.mean["y"])
    assert all(expected.mean["y"] < expected.high["y"])
    draws = sloped.sample(50, at, seed=1)["y"]
    assert draws.shape == (50, 2)
    assert draws.mean(axis=0) == pytest.approx([2, 8], abs=0.1)
    report = sloped.report().outputs["y"]
    assert report.importance["a"] > 0.9
    assert report.r_squared > 0.95
    trial = sloped.suggest()
    assert trial.expected["y"].mean == pytest.approx(10 * trial.parameters["a"], abs=0.5)


def test_a_warm_start_begins_where_the_related_campaign_points(lab, name, sloped):
    inputs = sloped.status().parameters
    campaign = lab.campaign(f"{name}-next", maximize="y", parameters=inputs, warm_start=name)
    assert campaign.suggest().parameters["a"] > 0.85


def test_archiving_hides_a_campaign_until_it_is_restored(lab, name, sloped):
    sloped.archive()
    assert name not in [status.name for status in lab.campaigns()]
    assert name in [status.name for status in lab.campaigns(include_archived=True)]
    with pytest.raises(leadline.Conflict, match="archived"):
        sloped.suggest()
    sloped.restore()
    assert sloped.suggest().id == 26


def test_a_long_list_of_trials_comes_back_whole(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=LINE)
    campaign.add({"x": np.linspace(0, 1, 12_000), "y": np.arange(12_000)})
    assert [trial.results["y"] for trial in campaign.trials()] == list(range(12_000))


def test_a_call_waits_for_a_server_that_is_restarting(start_server, name):
    server = start_server()
    campaign = leadline.connect(server.address).campaign(name, maximize="y", parameters=LINE)
    impatient = leadline.connect(server.address, retry_seconds=0.1)
    trial = campaign.suggest()
    server.kill()
    with pytest.raises(leadline.Unavailable, match=server.address):
        impatient.campaigns()
    with pytest.raises(leadline.Unavailable, match="leadline serve"):
        leadline.connect(server.address, connect_seconds=0.1)
    restart = threading.Timer(0.3, server.start)
    restart.start()
    assert campaign.tell(trial, 1).state == "measured"
    restart.join()
