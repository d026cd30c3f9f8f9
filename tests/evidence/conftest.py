import itertools
from pathlib import Path

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes as a new file, and give its path."""
    numbers = itertools.count(1)

    def save(content, suffix=".csv"):
        path = tmp_path / f"file{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "inputs"
