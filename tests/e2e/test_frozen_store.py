"""A store and a model file of format 1, which every later Leadline must read as they are.

Never write format_1/ again. A new format gets a folder of its own beside it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leadline
from leadline import Choice, Range
from server_process import Server

FROZEN = Path(__file__).parent / "format_1"

DEFINITION = {
    "maximize": "yield",
    "parameters": {"temp": Range(20, 90, step=5), "ligand": Choice(["XPhos", "SPhos"])},
    "rules": ["temp <= 80"],
    "budget": 20,
}
RUNS = pd.DataFrame(
    {
        "day": pd.to_datetime(["2024-01-01", "2024-01-03", "2024-01-04", "2024-01-09"]),
        "ligand": ["XPhos", "SPhos", "XPhos", "SPhos"],
        "temp": [30, 50, 70, 60],
        "yield": [12, 48.5, 61, np.nan],
    }
)
STEPS = np.arange(40)
SAMPLES = pd.DataFrame(
    {
        "temp": 20.0 + 1.5 * STEPS,
        "base": 1 + STEPS * 7 % 11 / 5,
        "ligand": np.resize(["XPhos", "SPhos", "PPh3"], 40),
        "yield": 10.0 + STEPS + 8 * (STEPS % 3) + STEPS * 7 % 11,
        "grade": np.where(STEPS + STEPS * 7 % 11 * 2 > 30, "good", "poor"),
    }
)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    shutil.copytree(FROZEN / "store", folder / "data")
    with Server(folder) as server, leadline.connect(server.address, retry_seconds=2) as lab:
        yield lab


def test_the_campaign_is_whole_and_goes_on(old):
    campaign = old.campaign("screen", **DEFINITION)
    first, second, third, failed, pending = campaign.trials()
    assert [(t.parameters, t.results) for t in (first, second, third)] == [
        ({"temp": 30, "ligand": "XPhos"}, {"yield": 12}),
        ({"temp": 50, "ligand": "SPhos"}, {"yield": 49.5}),
        ({"temp": 70, "ligand": "XPhos"}, {"yield": 61}),
    ]
    assert first.labels == {"vial": "A1"}
    assert [change.reason for change in second.history] == ["a typo"]
    assert (failed.state, pending.state) == ("infeasible", "pending")
    campaign.tell(pending, {"yield": 70})
    assert campaign.best().observed.id == pending.id
    assert campaign.suggest().id == 6


def test_the_dataset_is_whole(old):
    dataset = old.dataset("runs")
    assert [(c.name, c.type, c.gaps) for c in dataset.columns] == [
        ("day", "date", 0),
        ("ligand", "text", 0),
        ("temp", "number", 0),
        ("yield", "number", 1),
    ]
    # A fit takes the fingerprint of the cells as they were read back.
    with pytest.warns(leadline.LeadlineWarning, match="gaps"):
        refitted = old.fit("gp", dataset, target="yield")
    assert refitted.data_fingerprint == dataset.fingerprint == old.upload(RUNS).fingerprint


def test_the_model_and_its_file_predict_what_its_report_says(old):
    model = old.model("yields@stable")
    assert (model.version, model.seed, model.rows) == (1, 7, 4)
    assert model.options["kernel"] == "matern52() + linear(temp)"
    assert old.jobs()[-1].result().reference == "yields@1"

    kernel, noise = model.report.details["kernel"], model.report.metrics["noise_std"]
    with pytest.warns(leadline.LeadlineWarning, match="gaps"):
        expected = old.fit("gp", RUNS, target="yield", kernel=kernel, noise_std=noise).predict(RUNS)
    for stored in (model, old.import_model(FROZEN / "yields.model", "copy")):
        for output, values in stored.predict(RUNS).items():
            np.testing.assert_allclose(values, expected[output], rtol=1e-7)


def test_every_kind_of_model_predicts_what_it_did_when_it_was_stored(old):
    for name, outputs in json.loads((FROZEN / "predictions.json").read_text()).items():
        predicted = old.model(name).predict(SAMPLES.head(3))
        for output, values in outputs.items():
            if predicted[output].dtype == object:
                assert predicted[output].tolist() == values, name
            else:
                np.testing.assert_allclose(predicted[output], values, 1e-9, 1e-12, err_msg=name)
