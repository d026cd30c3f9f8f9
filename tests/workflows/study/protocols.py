"""Small protocols for tests."""

import yaml
from pandas.testing import assert_frame_equal

from cjlink.kernel.trees import merged, nested

SMALL = {
    "schema": 1,
    "id": "small",
    "version": 1,
    "question": "Which is better?",
    "contract": "standard@1",
    "seed": 7,
    "estimators": ["E1", "E3-MAP"],
    "metrics": {
        "rmse": {"plugin": "rmse@1"},
        "coverage": {"plugin": "coverage@1"},
        "log_loss": {"plugin": "log_loss@1"},
        "failure_rate": {"plugin": "failure_rate@1"},
        "cpu": {"plugin": "cpu_time@1"},
    },
    "arms": {
        "main": {
            "simulator": {"plugin": "two_sets@1", "items": 6, "held_out": 20},
            "grid": {"cross": [0, 40]},
            "replications": 2,
        }
    },
}
PLAN = {key: SMALL[key] for key in ("schema", "id", "version", "question", "seed")} | {
    "contract": "standard@3",
    "analysis": {"command": "scale", "judgements": ["judgements.csv"]},
    "hypotheses": {"fell": {"first": "S1", "second": "S0", "below": 0}},
}
TIMES = ["cpu_seconds", "phase_a_seconds", "score_cpu"]


def write(folder, base=SMALL, **changes):
    """A protocol's folder. Write `a__b=1` for the key `a.b`."""
    tree = merged(base, nested({key.replace("__", "."): v for key, v in changes.items()}))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(tree, sort_keys=False), "utf-8")
    return folder


def assert_same_fits(one, other):
    """To the last bit, times aside."""
    assert one.complete and other.complete
    assert_frame_equal(*(run.fits.drop(columns=TIMES) for run in (one, other)), check_exact=True)
    figures = (run.figures[run.figures["metric"] != "cpu"] for run in (one, other))
    assert_frame_equal(*figures, check_exact=True)
