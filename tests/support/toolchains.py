"""Tests of the clients need programs that not every contributor has."""

import os
import shutil

import pytest


def require(*programs: str) -> None:
    """Skips the test if one is missing, or with $LEADLINE_SKIP_NO_CLIENT fails it."""
    for program in programs:
        if not shutil.which(program):
            stop = pytest.fail if "LEADLINE_SKIP_NO_CLIENT" in os.environ else pytest.skip
            stop(f"this client needs {program}, which is not on the PATH")
