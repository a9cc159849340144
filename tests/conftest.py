"""Fixtures and settings shared by all tests."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder that holds the public NIST and CSV test files."""
    folder = os.environ.get("SLOPEWISE_REFERENCE")
    if not folder:
        pytest.skip("SLOPEWISE_REFERENCE does not name the folder of public test files")
    return Path(folder)
