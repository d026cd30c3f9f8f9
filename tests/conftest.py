import gc
import json
import os
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from cjlink.cli import main
from cjlink.model.workers import one_blas_thread
from cjlink.report.progress import SWITCH
from tests import charts


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    with one_blas_thread():
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_progress():
    """Or what a test finds on standard error would depend on the machine's speed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SWITCH, "0")
        yield


@pytest.fixture(scope="session", autouse=True)
def _fewer_collections():
    """Or the collector would go through every module and test, time and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _charts_as_words():
    with charts.as_words():
        yield


@pytest.fixture(scope="module", autouse=True)
def _charts_drawn(request):
    with charts.as_drawings() if request.node.get_closest_marker("draws") else nullcontext():
        yield


@pytest.fixture(scope="session")
def real_data():
    if "CJLINK_REAL_DATA" not in os.environ:
        pytest.skip("CJLINK_REAL_DATA is not set")
    return Path(os.environ["CJLINK_REAL_DATA"])


@pytest.fixture
def cjlink(capsys):
    """Run the command in this process, and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, out + err
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(out=out, err=err, json=parsed)

    return run
