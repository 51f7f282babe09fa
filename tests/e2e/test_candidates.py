"""Campaigns whose experiments come from a list."""

import pytest

import leadline
from leadline import Range

STOCK = {"temp": [20, 30, 40, 50], "ligand": ["a", "b", "a", "b"]}
HUMIDITY = {"humidity": Range(0, 100, context=True)}


@pytest.fixture(params=["table", "file"])
def given(request, tmp_path):
    """Passes columns on as they are, or as a CSV file."""

    def as_file(columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "stock.csv"
        path.write_text("\n".join(",".join(map(str, row)) for row in rows))
        return path

    return as_file if request.param == "file" else dict


def temps(batch):
    return sorted(trial.parameters["temp"] for trial in batch)


@pytest.mark.parametrize("listed", [{}, {"temp": (20, 50), "ligand": ["a", "b"]}])
def test_a_candidate_is_run_once_whatever_the_context(lab, name, given, listed):
    campaign = lab.campaign(
        name, maximize="y", candidates=given(STOCK), parameters=listed | HUMIDITY
    )
    for humidity in range(4):
        trial = campaign.suggest(fixed={"humidity": humidity})
        campaign.tell(trial, trial.parameters["temp"])
    assert temps(campaign.trials()) == STOCK["temp"]
    with pytest.raises(leadline.Exhausted):
        campaign.suggest(fixed={"humidity": 99})


def test_columns_take_units_and_outputs_are_not_parameters(lab, name, given):
    stock = given(STOCK | {"y": [1, 2, 3, 4], "tar": [4, 3, 2, 1]})
    defined = {"maximize": "y", "limits": "tar <= 1", "candidates": stock}
    campaign = lab.campaign(name, units={"temp": "°C"}, **defined)
    assert campaign.status().parameters == {
        "temp": Range(20, 50, unit="°C"),
        "ligand": leadline.Choice(["a", "b"]),
    }
    assert lab.campaign(name, units={"temp": "°C"}, **defined).resumed
    with pytest.raises(leadline.InvalidArgument, match='no column "tmep"; did you mean "temp"'):
        lab.campaign(f"{name}-2", units={"tmep": "°C"}, **defined)


def test_flags_may_name_columns(cli, lab, name, tmp_path):
    (tmp_path / "stock.csv").write_text("temp,base\n20,1\n50,2\n")
    flags = "--maximize y --candidates stock.csv --unit temp=K --unit y=% --shared temp"
    cli("campaign", "create", name, *flags.split())
    assert lab.campaign(name).status().parameters == {
        "temp": Range(20, 50, unit="K", shared=True),
        "base": Range(1, 2),
    }


def test_inferred_parameters_follow_new_candidates(lab, name, given):
    campaign = lab.campaign(name, maximize="y", candidates=given(STOCK), units={"temp": "K"})
    campaign.update(budget=50)
    campaign.update(candidates=given({"temp": [10, 30, 70], "ligand": ["a", "c", "d"]}))
    assert temps(campaign.suggest_batch(4)) == [10, 30, 70]
    assert campaign.status().parameters["temp"] == Range(10, 70, unit="K")


def test_stated_bounds_hold_against_new_candidates(lab, name, given):
    stated = {"temp": (20, 50), "ligand": ["a", "b"]}
    listed = lab.campaign(name, maximize="y", candidates=given(STOCK), parameters=stated)
    narrowed = lab.campaign(f"{name}-2", maximize="y", candidates=given(STOCK))
    narrowed.update(parameters={"temp": (20, 45)})
    for campaign in listed, narrowed:
        campaign.update(candidates=given({"temp": [30, 120], "ligand": ["a", "b"]}))
        assert temps(campaign.suggest_batch(2)) == [30]


def test_the_report_sees_that_the_context_matters(lab, name):
    campaign = lab.campaign(name, maximize="y", candidates={"x": range(60)}, parameters=HUMIDITY)
    humidity = [37 * x % 100 for x in range(0, 60, 3)]
    campaign.add({"x": range(0, 60, 3), "humidity": humidity, "y": humidity})
    assert campaign.report().outputs["y"].importance["humidity"] > 0.95
