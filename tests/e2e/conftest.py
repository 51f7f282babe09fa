"""Fixtures that reach the product as users do: through a real server."""

import contextlib
import os
import subprocess
import uuid

import pytest

import leadline
from server_process import BUILD, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server that all tests share. To kill or configure one, use `start_server`."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a server of the test's own, with any more flags for `leadline serve`."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Server(tmp_path_factory.mktemp("server"), *flags))


@pytest.fixture(scope="session")
def lab(server):
    # If the shared server dies, tests should fail rather than wait for it.
    with leadline.connect(server.address, retry_seconds=2) as connection:
        yield connection


@pytest.fixture
def name():
    """A name that no other test has used."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def cli(server, tmp_path):
    """Runs `leadline ARGUMENTS` in the test's folder, and checks its exit code."""

    def run(*arguments, code=0, stdin=""):
        done = subprocess.run(
            [BUILD / "leadline", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"LEADLINE_SERVER": server.address},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
