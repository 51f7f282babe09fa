"""Finds public data, which is never kept in the repository."""

import os
from pathlib import Path

import pytest


def public(*path: str) -> Path:
    """A file under $LEADLINE_DATA. Without that, the test is skipped."""
    if "LEADLINE_DATA" not in os.environ:
        pytest.skip("needs $LEADLINE_DATA")
    return Path(os.environ["LEADLINE_DATA"], *path)
