import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from cjlink.kernel.registry import registered, registry

EXAMPLE = Path(__file__).parents[2] / "plugins/example/cjlink_example.py"


@pytest.mark.parametrize("key", [k for k, p in registry().plugins.items() if p.kind == "estimator"])
def test_every_installed_estimator_conforms(key, cjlink):
    assert cjlink("plugins", "check", key, "--json").json["passed"]


def test_the_example_conforms(cjlink):
    with registered(SimpleNamespace(**runpy.run_path(str(EXAMPLE)))):
        assert cjlink("plugins", "check", "example_offset@1", "--json").json["passed"]
