"""What happens to a campaign's settings and trials when things change under way."""

import pytest

import leadline
from leadline import Choice, Range

PLATE = {"temp": Range(0, 100, step=10, shared=True), "x": (0, 1)}


def test_new_bounds_and_levels_leave_the_rest_of_a_parameter(lab, name):
    kept = {"step": 5, "shared": True, "max_move": 10, "unit": "K"}
    ligands = Choice(["a", "b", "c"], descriptors={"cone": [1, 2, 3]}, shared=True)
    campaign = lab.campaign(
        name, maximize="y", parameters={"temp": Range(0, 50, **kept), "ligand": ligands}
    )
    campaign.update(parameters={"temp": (20, 90), "ligand": ["c", "a"]})
    assert campaign.status().parameters == {
        "temp": Range(20, 90, **kept),
        "ligand": Choice(["c", "a"], descriptors={"cone": [3, 1]}, shared=True),
    }
    with pytest.raises(leadline.InvalidArgument, match=r"'cone' has no number for \['d'\]"):
        campaign.update(parameters={"ligand": ["a", "d"]})
    campaign.update(parameters={"temp": Range(20, 90)})
    assert campaign.status().parameters["temp"] == Range(20, 90, unit="K")


def test_a_pending_trial_comes_back_with_parameters_added_since(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)}, client_id="rig")
    trial = campaign.suggest()
    campaign.update(parameters={"minutes": (10, 60)}, past_values={"minutes": 30})
    again = campaign.suggest()
    assert (again.id, again.parameters) == (trial.id, trial.parameters | {"minutes": 30})


def test_a_batch_that_is_topped_up_keeps_one_shared_value(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=PLATE, client_id="plate")
    campaign.suggest_batch(2, fixed={"temp": 20})
    with pytest.raises(leadline.Conflict, match="pending trial 2 has another value"):
        campaign.suggest_batch(3, fixed={"TEMP": 90})
    batch = campaign.suggest_batch(3, fixed={"TEMP": 20})
    assert [trial.parameters["temp"] for trial in batch] == [20, 20, 20]
    assert "; this client's pending trials (2) are given again" in batch.message
    campaign.update(parameters={"temp": (60, 100)})
    with pytest.raises(leadline.InvalidArgument, match="this client's pending batch"):
        campaign.suggest_batch(4)


@pytest.mark.parametrize(
    ("close", "stands_at"),
    [
        (lambda campaign, trial: campaign.fault(trial), 80),
        (lambda campaign, trial: campaign.retract(campaign.tell(trial, 1)), 80),
        (lambda campaign, trial: campaign.abandon(trial), 20),
    ],
)
def test_a_move_starts_from_where_the_rig_was_last_sent(lab, name, close, stands_at):
    campaign = lab.campaign(name, maximize="y", parameters={"x": Range(0, 100, max_move=5)})
    campaign.tell(campaign.suggest(fixed={"x": 20}), 1)
    close(campaign, campaign.suggest(fixed={"x": 80}))
    assert abs(campaign.suggest().parameters["x"] - stands_at) <= 5


def test_a_setting_told_as_a_reading_is_refused(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters=PLATE)
    with pytest.raises(leadline.InvalidArgument, match=r'"temp" is a parameter.*actual'):
        campaign.tell(campaign.suggest(), {"y": 1, "temp": 61})


def test_amending_a_reading_to_none_says_how_to_erase_it(lab, name):
    campaign = lab.campaign(name, maximize=["y", "z"], parameters=PLATE)
    trial = campaign.tell(campaign.suggest(), {"y": 1, "z": 950})
    with pytest.warns(leadline.LeadlineWarning, match=r"keeps its readings of \['z'\]"):
        campaign.amend(trial, {"y": 1, "z": None})
    campaign.retract(trial)
    assert campaign.amend(trial, {"y": 1, "z": None}).results == {"y": 1}


OLD = {"x": [0.1, 0.5, 0.9], "y": [1, 2, 3], "RH": [50, 30, 90], "solvent": ["thf", "DCM", "THF"]}


def test_columns_that_rode_along_become_parameters_and_nothing_doubles(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    campaign.add(OLD)
    campaign.update(parameters={"rh": Range(0, 100, context=True), "solvent": ["THF", "DCM"]})
    first = campaign.trials()[0]
    assert first.parameters == {"x": 0.1, "rh": 50, "solvent": "THF"}
    assert (first.results, first.labels) == ({"y": 1}, {})
    assert campaign.add(OLD).unchanged == campaign.status().trials == 3


@pytest.mark.parametrize("header", ["tar", "Tar", "Tar (%)"])
def test_a_column_that_rode_along_becomes_a_limit(lab, name, header):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    old = OLD | {header: [5, 3, 9], "y (mg)": [7, 8, 9]}
    campaign.add(old)
    campaign.update(limits="tar <= 4")
    assert campaign.best().observed.id == 2
    assert campaign.add(old).unchanged == 3
    assert campaign.amend(3, {"tar": 1}).results == {"y": 3, "RH": 90, "y (mg)": 9, "tar": 1}
    assert campaign.best().observed.id == 3


def test_names_and_levels_can_change_their_letter_case(lab, name, tmp_path):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1), "ligand": ["xphos", "b"]})
    old = {"x": 0.25, "ligand": "xphos", "y": 7}
    campaign.add(old)
    campaign.update(maximize="Y", parameters={"x": None, "X": (0, 1), "ligand": ["XPhos", "b"]})
    campaign.export(tmp_path / "all.csv")
    assert f"1,{name},XPhos,0.25,7,measured" in (tmp_path / "all.csv").read_text()
    assert campaign.add(old).unchanged == 1


def test_a_refused_update_adopts_nothing(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    campaign.add(OLD | {"RH": [50, None, 90]})
    before = campaign.trials()
    with pytest.raises(leadline.InvalidArgument, match='trial 2 has no value for parameter "rh"'):
        campaign.update(parameters={"rh": (0, 100)})
    assert campaign.trials() == before


def test_descriptors_follow_their_levels_on_the_command_line(cli, lab, name):
    cli("campaign", "create", name, "--maximize=y", "-p", "l=a,b,c", "--descriptor=l:cone=1,2,3")
    cli("campaign", "update", name, "-p", "l=c,a")
    assert lab.campaign(name).status().parameters["l"].descriptors == {"cone": [3, 1]}
    assert '"cone" has 1 values' in cli("campaign", "update", name, "-p", "l=a,d", code=2).stderr
    cli("campaign", "update", name, "-p", "l=a,d", "--descriptor", "l:cone=1,4")


@pytest.mark.parametrize("best", [10, 80])
def test_plates_explore_the_input_that_they_share(lab, name, best):
    campaign = lab.campaign(name, maximize="y", parameters=PLATE)
    temperatures = []
    for _ in range(5):
        plate = campaign.suggest_batch(12)
        temperatures.append(plate[0].parameters["temp"])
        for trial in plate:
            temp, x = trial.parameters.values()
            campaign.tell(trial, {"y": -(((temp - best) / 100) ** 2) - (x - 0.3) ** 2})
        if len(temperatures) == 1:
            assert 'nothing is known of the effect of "temp"' in campaign.report().message
    assert temperatures[0] != temperatures[1]
    assert min(abs(temp - best) for temp in temperatures) <= 10


def test_a_limit_that_nothing_has_measured_is_pointed_out(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)}, limits="z <= 1")
    campaign.add([{"x": x, "y": x} for x in (0.1, 0.5, 0.9)])
    assert 'no result has a reading of "z"' in campaign.suggest().message


def test_a_reading_too_large_to_model_is_refused_and_the_trial_stays_open(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    trial = campaign.suggest()
    with pytest.raises(leadline.InvalidArgument, match='reading "y" is -1e\\+308'):
        campaign.tell(trial, {"y": -1e308})
    assert campaign.status().pending == 1
