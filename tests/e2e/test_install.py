"""The package installs into a new virtual environment in each way, and runs a campaign there."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from server_process import ROOT

CAMPAIGN = """
import importlib.resources, importlib.util, sys
import leadline

assert leadline.__file__.startswith(sys.prefix)
assert importlib.resources.files("leadline").joinpath("py.typed").is_file()
assert importlib.util.find_spec("pandas") is None
lab = leadline.connect(sys.argv[1])
campaign = lab.campaign(sys.argv[2], minimize="y", parameters={"x": (0.0, 1.0)}, budget=10)
for trial in campaign.suggestions():
    campaign.tell(trial, {"y": (trial.parameters["x"] - 0.3) ** 2})
assert abs(campaign.best().parameters["x"] - 0.3) < 0.05
model = lab.fit("gp", [t.parameters | t.results for t in campaign.trials()], target="y")
assert abs(model.predict({"x": 0.3})["prediction"][0]) < 0.01
assert lab.algorithms()["gp"].options["kernel"].help
"""
OLDEST = ["grpcio==1.51.1", "protobuf==4.22.0", "numpy==1.23.5"]


def run(*command, cwd):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=cwd, env=clean, check=True)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What to give pip, for each way of installing."""
    clone = tmp_path_factory.mktemp("clone")
    generated = shutil.ignore_patterns("*_pb2.py*", "__pycache__", "dist")
    shutil.copytree(ROOT / "clients/python", clone / "clients/python", ignore=generated)
    shutil.rmtree(clone / "clients/python/src/leadline/v1", ignore_errors=True)
    shutil.copytree(ROOT / "proto", clone / "proto")
    shutil.copy(ROOT / "LICENSE", clone)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test", "--no-gpg-sign"]):
        run(*git, *step, cwd=clone)
    # This makes an sdist, and then a wheel from that sdist alone.
    run(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", "clients/python", cwd=clone)
    [wheel] = clone.glob("dist/*-py3-none-any.whl")
    return {
        "wheel": [wheel, *(OLDEST if sys.version_info < (3, 12) else [])],
        "folder": [clone / "clients/python"],
        "git": [f"git+{clone.as_uri()}#subdirectory=clients/python"],
    }


@pytest.mark.parametrize("way", ["wheel", "folder", "git"])
def test_it_installs_and_runs_a_campaign(sources, server, name, tmp_path, way):
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--quiet", "--no-compile", *sources[way], cwd=tmp_path)
    run(python, "-c", CAMPAIGN, server.address, name, cwd=tmp_path)
