"""The built wheel works away from the checkout, and is never written to."""

import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.folders import contents


def test_the_example_and_the_quick_study_run_from_a_wheel(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    installed = contents(site)
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}

    def python(*arguments):
        ran = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    assert str(site) in python("-c", "import cjlink; print(cjlink.__file__)")
    python("-m", *shlex.split(python("-m", "cjlink", "example", "demo")))
    assert "standard@2" in (tmp_path / "demo/scale/report.html").read_text("utf-8")
    assert "frozen" in python("-m", "cjlink", "study", "run", "quick", "--out", "run")
    assert contents(site) == installed
