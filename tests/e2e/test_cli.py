"""The command line, checked against what the Python client sees."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import leadline
from leadline import Choice, Range, Reading


@pytest.fixture
def sh(cli, name):
    """Runs a command written as in a shell, where NAME is the test's own name."""
    return lambda line, **keywords: cli(*shlex.split(line.replace("NAME", name)), **keywords)


@pytest.fixture
def runs(tmp_path):
    x = np.linspace(0, 1, 21)
    noise = np.random.default_rng(0).normal(0, 0.01, 21)
    pd.DataFrame({"x": x, "y": 10 * x + noise}).to_csv(tmp_path / "runs.csv", index=False)
    (tmp_path / "new.csv").write_text("x\n0.25\n0.75\n")


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


def test_flags_define_the_same_campaign_as_python(sh, lab, name):
    sh(
        """campaign create NAME --maximize yield --minimize cost --target pH=7 --unit yield=%
        -p 'Temp (°C)=-20..90' --step 'Temp (°C)=5' --shared 'Temp (°C)'
        -p cat=1e-4..0.1 --log cat --max-move cat=0.05 --unit cat=mol
        -p n=1..4 --integer n -p wet=0..100 --context wet -p eq=1,2,5
        -p 'solvent=1,4-dioxane|THF' --descriptor solvent:polarity=0.16,0.21 -p ratio=1:1,2:1
        --rule '`Temp (°C)` + n <= 80' --limit 'tar <= 1' --budget 9 --seed 3 --effort fast
        --expire-after 60 --description screen"""
    )
    assert lab.campaign(
        name,
        maximize="yield",
        minimize="cost",
        target={"pH": 7},
        units={"yield": "%"},
        parameters={
            "Temp (°C)": Range(-20, 90, step=5, shared=True),
            "cat": Range(1e-4, 0.1, log=True, max_move=0.05, unit="mol"),
            "n": Range(1, 4, integer=True),
            "wet": Range(0, 100, context=True),
            "eq": [1, 2, 5],
            "solvent": Choice(["1,4-dioxane", "THF"], descriptors={"polarity": [0.16, 0.21]}),
            "ratio": ["1:1", "2:1"],
        },
        rules="`Temp (°C)` + n <= 80",
        limits="tar <= 1",
        budget=9,
        seed=3,
        effort="fast",
        expire_after_seconds=60,
        description="screen",
    ).resumed
    definition = sh("campaign show NAME --json").stdout
    sh("campaign create NAME-copy --definition -", stdin=definition)
    assert sh("campaign show NAME-copy --json").stdout == definition


def test_a_campaign_from_first_ask_to_last_correction(sh, lab, name):
    sh("campaign create NAME --maximize y -p x=0..1 -p 'lot=7|8'")
    plate = table(sh("campaign suggest NAME -n 4 --client rig --fix lot=8"))
    assert table(sh("campaign suggest NAME -n 4 --client rig")).equals(plate)
    assert table(sh("campaign suggest NAME --preview"))["trial_id"].tolist() == [0]
    sh("campaign tell NAME 1 y=950 y=-2+-0.5 --actual x=0.312 --label 'note=a = b'")
    sh("campaign tell NAME 2 --outcome infeasible")
    sh("campaign tell NAME 3 y=0")
    sh("campaign retract NAME 3 --reason 'wrong vial'")
    trials = lab.campaign(name).trials()
    assert [t.parameters for t in trials] == [{"x": x, "lot": "8"} for x in plate["x"]]
    assert [t.state for t in trials] == ["measured", "infeasible", "retracted", "pending"]
    assert trials[0].readings == {"y": [Reading(950), Reading(-2, 0.5)]}
    assert (trials[0].actual["x"], trials[0].labels) == (0.312, {"note": "a = b"})
    sh("campaign amend NAME 1 y=9.5 --reason typo")
    assert "y=950" in sh("campaign trials NAME").stdout
    assert "y=9.5" in sh("campaign show NAME").stdout


def test_a_sheet_goes_out_and_comes_back(sh, tmp_path):
    sh("campaign create NAME --maximize y -p x=0..1")
    sh("campaign suggest NAME -n 2")
    sh("campaign export NAME plate.csv --state pending --decimal-mark ,")
    style = {"sep": ";", "decimal": ","}
    plate = pd.read_csv(tmp_path / "plate.csv", **style).assign(y=[1.5, None])
    plate.to_csv(tmp_path / "plate.csv", index=False, **style)
    assert "may hold results" in sh("campaign export NAME plate.csv", code=4).stderr
    assert "1 told, 0 amended, 0 unchanged, 1 blank" in sh("campaign add NAME plate.csv").stdout
    assert table(sh("campaign export NAME --state measured"))["y"].tolist() == [1.5]


def test_a_campaigns_findings(sh, runs):
    sh("campaign create NAME --maximize y -p x=0..1")
    sh("campaign add NAME runs.csv")
    expected = pytest.approx([2.5, 7.5], abs=0.1)
    assert table(sh("campaign predict NAME new.csv"))["y expected"].tolist() == expected
    assert table(sh("campaign sample NAME new.csv -n 30")).mean(axis=1).tolist() == expected
    assert table(sh("campaign predict NAME --at x=0.5"))["y low"][0] == pytest.approx(5, abs=0.2)
    assert "best reading: trial 21, measured: x=1 " in sh("campaign best NAME").stdout
    assert "100%" in sh("campaign report NAME").stdout


def test_update_archive_and_restore(sh, lab, name, runs):
    sh("campaign create NAME --maximize y -p x=0..1 --step x=0.05 --rule 'x >= 0.1'")
    sh("campaign add NAME runs.csv")
    sh("campaign update NAME -p x=0..2 -p gas=N2,Ar --past gas=N2 --rule ''")
    status = lab.campaign(name).status()
    assert status.parameters == {"x": Range(0, 2, step=0.05), "gas": Choice(["N2", "Ar"])}
    assert (status.rules, status.measured) == ([], 21)
    sh("campaign update NAME --remove gas")
    sh("campaign archive NAME")
    assert name not in sh("campaign list").stdout
    assert name in sh("campaign list --all").stdout
    sh("campaign restore NAME")
    assert list(lab.campaign(name).suggest().parameters) == ["x"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("campaign create NAME-b --maximize y -p x=20-90", 2, "LOW..HIGH"),
        ("campaign create NAME-b --maximize y -p s=1,4-dioxane,THF", 2, "put | between"),
        ("campaign create NAME-b --maximize y -p temp=0..1 --log tmep", 2, 'did you mean "temp"'),
        ("campaign tell NAME 1 y=71,2", 2, '"71,2" is not a number'),
        ("campaign tell NAME 1 71.2", 2, "NAME=VALUE"),
        ("campaign add NAME absent.csv", 2, "absent.csv: No such file"),
        ("campaign suggest NAME -n 0", 2, "--count"),
        ("campaign", 2, "--help"),
        ("fit gpp runs.csv", 2, "gpp"),
        ("campaign suggest NAME-absent", 3, "absent"),
        ("predict NAME-absent new.csv", 3, "absent"),
        ("fit gp runs.csv --target z", 2, '"z"'),
        ("campaign create NAME --maximize y -p x=0..2", 4, "x"),
        ("campaign suggest NAME", 7, "exhausted"),
    ],
)
def test_a_failure_has_its_own_exit_code_and_a_reason(sh, runs, line, code, words):
    sh("campaign create NAME --maximize y -p x=1,2")
    sh("campaign suggest NAME -n 2")
    done = sh(line, code=code)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_stopped_server_is_reported(sh, start_server):
    server = start_server()
    server.stop()
    assert server.address in sh(f"--server {server.address} models", code=5).stderr


def test_users_text_stays_text(sh, lab, name):
    campaign = lab.campaign(name, maximize="y", parameters={"s": ["=1+1"], "x": (0, 1)})
    assert table(sh("campaign suggest NAME"))["s"].tolist() == ["'=1+1"]
    campaign.tell(1, 1, labels={"note": "\x1b[2Jgone"})
    assert "\x1b" not in sh("campaign trials NAME").stdout


def test_fit_predict_and_sample(sh, lab, name, runs):
    fitted = sh("fit gp runs.csv --target y --name NAME --kernel 'linear()' --seed 2")
    assert f"{name}@1" in fitted.stdout
    model = lab.model(name)
    assert (model.options["kernel"], model.seed) == ("linear()", 2)
    new = {"x": [0.25, 0.75]}
    predicted = table(sh("predict NAME new.csv"))
    assert predicted["prediction"].tolist() == model.predict(new)["prediction"].tolist()
    assert list(table(sh("predict NAME - --output std", stdin="x\n1\n"))) == ["std"]
    draws = table(sh("sample NAME new.csv -n 5 --seed 3")).to_numpy()
    assert np.array_equal(draws.T, model.sample(5, at=new, seed=3)["y"])


def test_a_large_file_gets_every_prediction(sh, runs, tmp_path):
    sh("fit gp runs.csv --target y --name NAME")
    x = np.linspace(0, 1, 300_000)
    pd.DataFrame({"x": x}).to_csv(tmp_path / "many.csv", index=False)
    np.testing.assert_allclose(table(sh("predict NAME many.csv"))["prediction"], 10 * x, atol=0.1)


def test_every_option_of_every_algorithm_is_a_flag(sh, lab):
    for algorithm in lab.algorithms().values():
        usage = sh(f"fit {algorithm.name} --help").stdout
        assert algorithm.options
        assert all(f"--{option.replace('_', '-')} " in usage for option in algorithm.options)


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ("--standardize --name NAME", True),
        ("--name NAME --standardize", True),
        ("--standardize true --name NAME", True),
        ("--standardize false --name NAME", False),
        ("--standardize=false --name NAME", False),
    ],
)
def test_a_true_or_false_option_may_stand_alone(sh, lab, name, runs, flags, value):
    sh(f"fit pca runs.csv {flags}")
    assert lab.model(name).options["standardize"] is value


def test_entries_joined_by_commas_are_explained(sh, runs):
    refusal = sh("fit svm runs.csv --target y --class-weights a=2,b=3", code=2)
    assert "put ; between entries" in refusal.stderr


def test_datasets_jobs_and_models(sh, lab, name, runs):
    assert "21 rows" in sh("datasets upload runs.csv --name NAME").stdout
    assert name in sh("datasets").stdout
    assert "number" in sh("datasets show NAME").stdout
    job = sh("fit gp --dataset NAME --target y --name NAME --no-wait").stdout.strip()
    assert f"{name}@1" in sh(f"jobs wait {job}").stdout
    assert "succeeded" in sh(f"jobs cancel {job}").stdout
    assert job in sh("jobs").stdout
    sh("datasets delete NAME")
    sh("datasets show NAME", code=3)

    sh("models alias NAME@1 stable")
    sh("models export NAME@stable saved.model")
    sh("models import saved.model")
    assert f"{name}@2" in sh("models").stdout
    assert "stable" in sh("models --versions NAME").stdout
    assert json.loads(sh("models show NAME").stdout)["version"] == 2
    sh("models delete NAME")
    with pytest.raises(leadline.NotFound):
        lab.model(name)
