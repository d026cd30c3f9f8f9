"""Two real equatings: two panels' mathematics scripts, and essays that were paired in two ways.

Run from the checkout, with CJLINK_REAL_DATA set: python -m tests.benchmarks.equating_real
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cjlink

FILES = {
    "maths-problem-solving": ("judgements.csv", "judgements-250.csv"),
    "gcse-english": ("judgements.csv", "judgements-adaptive.csv"),
}


def equated(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        command = [sys.executable, "-m", "cjlink", "equate", *arguments, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        found = cjlink.load_result(out)
        scores = found.sides[0].objects["location"]
        return (
            f"{len(found.drifting)} of {found.n_inference} drift. The first side's {len(scores)} "
            f"scores lie within {scores.abs().max():.1f} logits. {found.unit}"
        )


def main(data):
    for name, files in FILES.items():
        for options in (["--independent"], ["--independent", "--linear"]):
            print(name, *options)
            print(equated(*(data / name / file for file in files), *options))


if __name__ == "__main__":
    main(Path(os.environ["CJLINK_REAL_DATA"]))
