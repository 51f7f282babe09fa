"""The examples optimise the reactor, though both they and the server are killed on the way."""

import re
import subprocess
import sys

import pytest

import leadline
from server_process import BUILD, ROOT, start_listening
from toolchains import require

# By a search of the reactor's whole grid, its best yield is 86.3%.
GOOD_YIELD = 80

CLIENTS = ROOT / "clients"
JARS = f"{CLIENTS}/java/target/classes:{CLIENTS}/java/target/dependency/*"
# Each one's command, and the tools with which `./run test` builds it.
EXAMPLES = {
    "cpp": ([BUILD / "optimise_reactor"], []),
    "python": ([sys.executable, CLIENTS / "python/examples/optimise_reactor.py"], []),
    "go": ([CLIENTS / "go/bin/optimise_reactor"], ["go"]),
    "node": (["node", CLIENTS / "node/dist/optimise_reactor.js"], ["npm"]),
    "java": (["java", "-cp", JARS, "leadline.example.OptimiseReactor"], ["mvn"]),
}


@pytest.fixture
def reactor(tmp_path):
    process, address = start_listening([BUILD / "reactor", "127.0.0.1:0"], tmp_path / "reactor.log")
    with process:
        yield address
        process.kill()


@pytest.mark.parametrize("language", ["cpp", "python", "go", "node", "java"])
def test_an_example_survives_crashes(start_server, reactor, language):
    program, tools = EXAMPLES[language]
    require(*tools)
    campaign = f"reactor-{language}"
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
    trials = leadline.connect(server.address).campaign(campaign).trials()
    assert [trial.state for trial in trials] == ["measured"] * 20
    best = max(trial.results["yield"] for trial in trials)
    assert best > GOOD_YIELD
    modelled = printed.splitlines()[-1].partition("predicted")[2]
    assert [float(number) for number in re.findall(r"[\d.]+", modelled)] == pytest.approx(
        [best] * 4, abs=5
    )
