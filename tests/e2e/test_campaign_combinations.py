"""Campaign features that are each fine alone, used together."""

import random

import pytest

import leadline
from leadline import Choice, Experiment, Range, Reading


@pytest.fixture
def campaign(lab, name):
    return lab.campaign(name, maximize="y", parameters={"x": (0, 1), "ligand": ["a", "b"]})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sheet.csv"


def exported(campaign, path):
    campaign.export(path, overwrite=True)
    return path.read_text("utf-8-sig")


def add(campaign, path, text):
    path.write_text(text)
    return campaign.add(path)


@pytest.mark.parametrize("seed", range(6))
def test_a_plate_of_mixtures_keeps_every_kind_of_rule_at_once(lab, name, path, seed):
    rng = random.Random(seed)
    parts = "abcde"
    space = {p: Range(0, 1, step=[None, 0.05][seed % 2], max_move=0.4) for p in parts} | {
        "temp": Range(20, 100, step=10, shared=True, max_move=20),
        "damp": Range(0, 100, context=True),
        "solvent": Choice(["water", "thf"], shared=True),
    }
    rules = ["a + b + c + d + e == 1", "count_nonzero(a, b, c, d, e) <= 3"]
    rules += ["solvent != 'thf' or temp <= 60", "b <= 1 - damp / 200"]
    campaign = lab.campaign(
        name, parameters=space, rules=rules, maximize="y", minimize="z", limits="tar <= 0.5"
    )
    last = None
    for _ in range(3):
        damp = rng.uniform(0, 100)
        plate = campaign.suggest_batch(4, fixed={"damp": damp})
        assert len(plate) == 4
        assert len({(t.parameters["temp"], t.parameters["solvent"]) for t in plate}) == 1
        for trial in plate:
            at = trial.parameters
            assert sum(at[p] for p in parts) == pytest.approx(1)
            assert sum(at[p] != 0 for p in parts) <= 3
            assert at["solvent"] != "thf" or at["temp"] <= 60
            assert at["b"] <= 1 - damp / 200 + 1e-12
            for key in [*parts, "temp"] if last else []:
                assert abs(at[key] - last[key]) <= space[key].max_move + 1e-12
            last = at
            campaign.tell(trial, {"y": at["a"] * at["temp"], "z": at["c"] + damp, "tar": at["e"]})
        again = add(campaign, path, exported(campaign, path))
        assert again.unchanged == campaign.status().trials


@pytest.mark.parametrize("outcome", ["pending", ""])
def test_a_plate_exported_before_the_run_keeps_the_doses_really_given(campaign, path, outcome):
    trial = campaign.suggest(fixed={"x": 0.5})
    plate = exported(campaign, path)
    campaign.tell(trial, 1, actual={"x": 0.47})
    added = add(campaign, path, plate.replace(",,pending", f",3,{outcome}"))
    (trial,) = campaign.trials()
    assert (trial.results, trial.actual["x"]) == ({"y": 3}, 0.47)
    assert 'line 2 has an earlier value of "x", and trial 1 keeps its own' in added.notes[0]


def test_an_old_value_is_pointed_out_whether_or_not_it_is_taken(campaign, path):
    campaign.tell(campaign.suggest(), 7)
    old = exported(campaign, path)
    assert add(campaign, path, old.replace(",7,measured", ",8,measured")).notes == []
    assert "takes trial 1 back to a result" in add(campaign, path, old).notes[0]
    campaign.amend(1, 9)
    assert 'earlier value of "y"' in add(campaign, path, old).notes[0]
    assert campaign.trials()[0].results == {"y": 9}


def test_an_old_sheet_that_brings_back_a_faulty_result_says_so(campaign, path):
    campaign.tell(campaign.suggest(), 7)
    old = exported(campaign, path)
    add(campaign, path, old.replace("measured", "fault"))
    assert "takes trial 1 back to a result" in add(campaign, path, old).notes[0]


def test_barcodes_and_doses_can_come_in_a_sheet_of_their_own(campaign, path):
    campaign.suggest_batch(2, fixed={"x": 0.5})
    campaign.tell(2, 7)
    add(campaign, path, "trial_id,x,barcode\n1,0.48,A1\n2,0.52,A2\n")
    assert [(t.state, t.actual["x"], t.labels) for t in campaign.trials()] == [
        ("pending", 0.48, {"barcode": "A1"}),
        ("measured", 0.52, {"barcode": "A2"}),
    ]
    with pytest.raises(leadline.InvalidArgument, match='no column "y"'):
        add(campaign, path, "trial_id,yy\n1,5\n")


@pytest.mark.parametrize("trial_id", ["1", ""])
def test_a_retraction_typed_into_a_sheet_is_not_passed_over(campaign, path, trial_id):
    campaign.add({"x": 0.5, "ligand": "a", "y": 7})
    with pytest.raises(leadline.InvalidArgument, match=r"line 2.*cannot be set from a sheet"):
        add(campaign, path, f"trial_id,x,ligand,y,outcome\n{trial_id},0.5,a,7,Retracted\n")
    campaign.retract(1)
    sheet = exported(campaign, path)
    campaign.amend(1, 8)
    assert add(campaign, path, sheet).unchanged == 1


@pytest.mark.parametrize("how", ["tell", "add"])
def test_a_trial_under_way_can_report_settings_that_were_since_dropped(campaign, how):
    trial = campaign.suggest(fixed={"ligand": "b"})
    campaign.update(parameters={"ligand": ["a"], "x": None})
    actual = {"ligand": "b", "x": 0.123}
    if how == "tell":
        campaign.tell(trial, 5, actual=actual)
    else:
        campaign.add([Experiment(trial.parameters, {"y": 5}, actual=actual, trial=trial.id)])
    assert campaign.trials()[0].results == {"y": 5}
    with pytest.raises(leadline.InvalidArgument, match='no level "c"'):
        campaign.amend(trial, actual={"ligand": "c"})


def test_a_former_objective_can_still_be_corrected(campaign):
    campaign.tell(campaign.suggest(), 950)
    campaign.update(maximize="z")
    assert campaign.amend(1, {"y": 9.5}).results == {"y": 9.5}


def test_a_new_output_takes_its_replicates_and_error_bars(campaign, path):
    old = "x,ligand,y,tar #2,tar,tar sd\n0.5,a,1,0.4,0.3,0.01\n"
    add(campaign, path, old)
    campaign.update(limits="tar <= 1")
    assert campaign.trials()[0].readings == {
        "y": [Reading(1)],
        "tar": [Reading(0.3, error=0.01), Reading(0.4)],
    }
    assert add(campaign, path, old).unchanged == 1


def test_one_word_in_a_column_does_not_hide_its_numbers_from_a_new_limit(campaign, path):
    add(campaign, path, "x;ligand;y;tar\n0,1;a;1;0,3\n0,2;a;2;<LOD\n0,3;a;3;0,7\n")
    campaign.update(limits="tar <= 0.5")
    assert [t.results.get("tar") for t in campaign.trials()] == [0.3, None, 0.7]
    assert [t.labels for t in campaign.trials()] == [{}, {"tar": "<LOD"}, {}]
    assert campaign.best().observed.id == 1
    assert add(campaign, path, exported(campaign, path)).unchanged == 3


@pytest.mark.parametrize("reading", ["y_sd", "y #2", "campaign"])
def test_a_reading_named_like_another_column_is_exported(campaign, path, reading):
    campaign.tell(campaign.suggest(), {"y": 1, reading: [0.125, 0.375]})
    sheet = exported(campaign, path)
    assert f"{reading} (reading),{reading} (reading) #2" in sheet
    assert ",1,0.125,0.375,measured" in sheet
    assert add(campaign, path, sheet).unchanged == 1


def test_old_results_do_not_move_the_rig(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": Range(0, 100, max_move=5)})
    campaign.tell(campaign.suggest(fixed={"x": 80}), 1)
    campaign.add({"x": 0, "y": 2})
    assert abs(campaign.suggest().parameters["x"] - 80) <= 5


def test_a_rig_that_a_new_rule_strands_is_told_how_to_go_on(lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"x": Range(0, 100, max_move=5)})
    campaign.tell(campaign.suggest(fixed={"x": 90}), 1)
    campaign.update(rules="x <= 50")
    with pytest.raises(leadline.Conflict, match="max_move"):
        next(campaign.suggestions())
    campaign.tell(campaign.suggest(fixed={"x": 50}), 1)
    assert 45 <= campaign.suggest().parameters["x"] <= 50


@pytest.mark.parametrize("other", [{"t": "K"}, {"y": "mg"}])
def test_a_warm_start_in_other_units_is_refused(lab, name, other):
    defined = {"maximize": "y", "parameters": {"t": (0, 400)}}
    lab.campaign(name, units={"t": "°C", "y": "%"}, **defined)
    with pytest.raises(leadline.InvalidArgument, match="nothing is converted"):
        lab.campaign(name + "b", units=other, warm_start=name, **defined)
    lab.campaign(name + "b", units={"t": "deg C"}, warm_start=name, **defined)
