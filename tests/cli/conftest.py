from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "inputs"


@pytest.fixture
def clean_rows(inputs):
    rows = pd.read_csv(inputs / "clean.csv")
    return rows.set_axis(["A_set", "A_item", "B_set", "B_item", "y_A"], axis=1)


@pytest.fixture
def linked(cjlink):
    """Link to the hub H without sampling, and give the JSON."""

    def run(*arguments, status=0):
        options = "--hub", "H", "--estimator", "E3-EP", "--jobs", 1, "--json"
        found = cjlink("link", *arguments, *options, status=status)
        return found.err if status else found.json

    return run
