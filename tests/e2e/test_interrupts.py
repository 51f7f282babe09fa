"""Ctrl-C cancels a fit on the server."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import leadline
from server_process import BUILD

SCRIPT = "import leadline; leadline.connect().fit('gp', 'slow.csv', target='x0', restarts=100)"


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ([sys.executable, "-c", SCRIPT], -signal.SIGINT),
        ([BUILD / "leadline", "fit", "gp", "slow.csv", "--target", "x0", "--restarts=100"], 130),
    ],
    ids=["python", "command line"],
)
def test_an_interrupt_cancels_the_job(start_server, tmp_path, command, code):
    server = start_server()
    lab = leadline.connect(server.address)
    table = np.random.default_rng(0).random((1000, 8))
    header = ",".join(f"x{i}" for i in range(8))
    np.savetxt(tmp_path / "slow.csv", table, "%.6f", ",", header=header, comments="")
    client = subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"LEADLINE_SERVER": server.address},
        stderr=subprocess.DEVNULL,
        # A test run in the background would otherwise pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(job.progress > 0 for job in lab.jobs()):
        assert client.poll() is None
        time.sleep(0.05)
    client.send_signal(signal.SIGINT)
    assert client.wait() == code
    with pytest.raises(leadline.Cancelled):
        lab.jobs()[0].result()
