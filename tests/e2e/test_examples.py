"""The examples optimise the reactor, though both they and the server are killed on the way."""

import subprocess
import sys

import pytest

import leadline
from server_process import BUILD, ROOT, start_listening

# By a search of the reactor's whole grid, its best yield is 86.3%.
GOOD_YIELD = 80


@pytest.fixture
def reactor(tmp_path):
    process, address = start_listening([BUILD / "reactor", "127.0.0.1:0"], tmp_path / "reactor.log")
    with process:
        yield address
        process.kill()


@pytest.mark.parametrize(
    ("program", "campaign"),
    [
        ([BUILD / "optimise_reactor"], "reactor-cpp"),
        ([sys.executable, ROOT / "clients/python/examples/optimise_reactor.py"], "reactor-python"),
    ],
    ids=["c++", "python"],
)
def test_an_example_survives_crashes(start_server, reactor, program, campaign):
    server = start_server()
    command = [*program, server.address, reactor]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as crashing:
        assert crashing.stdout.readline().startswith("trial")
        crashing.kill()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
        printed = second.stdout.readline()
        server.restart()
        printed += second.stdout.read()
    assert second.returncode == 0
    assert printed.splitlines()[-1].startswith("best")
    trials = leadline.connect(server.address).campaign(campaign).trials()
    assert [trial.state for trial in trials] == ["measured"] * 20
    assert max(trial.results["yield"] for trial in trials) > GOOD_YIELD
