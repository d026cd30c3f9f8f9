"""The simulated data that `cjlink example` writes and the manual teaches with."""

import numpy as np
import pandas as pd

from cjlink.model import Ints, Judge
from cjlink.model.stamp import DEFAULT_SEED

HUB, SPOKE, OFFSET = "2024", "2025", 0.6
_SIZE, _JUDGE, _JUDGES = 60, Judge(beta=0.15, epsilon=0.05), 14
_LEVELS, _CUTS = np.array(["D", "C", "B", "A"]), [-1.0, 0.0, 1.0]
_ANCHORS, _DRIFT = 12, 2.0


def example_files(seed: int | None = None) -> dict[str, str]:
    """Two years of essays, with more judgements to add, some to hold out, and grades."""
    rng = np.random.default_rng(DEFAULT_SEED if seed is None else seed)
    shapes = rng.normal(0, 1.2, (2, _SIZE))
    theta = (shapes - shapes.mean(axis=1, keepdims=True) + [[0], [OFFSET]]).ravel()
    sets = np.repeat([HUB, SPOKE], _SIZE)
    ids = np.array([f"{year[2:]}-essay{i % _SIZE + 1:02d}" for i, year in enumerate(sets)])

    def judged(pairs: Ints, scores: np.ndarray = theta, panel: str = "j") -> pd.DataFrame:
        a, b = rng.permuted(pairs, axis=1).T
        p = _JUDGE.win_probability(1 / (1 + np.exp(scores[b] - scores[a] - _JUDGE.beta)))
        judge = [f"{panel}{j:02d}" for j in rng.integers(1, _JUDGES + 1, len(a))]
        winner = np.where(rng.random(len(a)) < p, "left", "right")
        return pd.DataFrame({"judge": judge, "left": ids[a], "right": ids[b], "winner": winner})

    def among(members: Ints, rows: int) -> Ints:
        return np.array([rng.choice(members, 2, replace=False) for _ in range(rows)])

    hub, spoke = np.arange(2 * _SIZE).reshape(2, _SIZE)
    cross = rng.permutation(np.stack(np.meshgrid(hub, spoke), axis=-1).reshape(-1, 2))
    own = judged(among(hub, 700))
    grades = _LEVELS[np.searchsorted(_CUTS, theta + rng.logistic(0, 0.25, len(theta)))]
    labels = pd.DataFrame({"item": ids, "label": grades})
    # For equating: some hub essays are judged again with the next year's, and one has drifted.
    drifted = theta + _DRIFT * (np.arange(len(theta)) == np.abs(theta[:_ANCHORS] + 1).argmin())
    tables = {
        "judgements.csv": pd.concat([own, judged(among(spoke, 700)), judged(cross[:150])]),
        "items.csv": pd.DataFrame({"item": ids, "set": sets}),
        "more.csv": judged(cross[150:300]),
        "held-out.csv": judged(cross[300:400]),
        "pairs.csv": pd.DataFrame({"A_item": ids[spoke[:3]], "B_item": ids[hub[:3]]}),
        "hub.csv": own,
        "hub-grades.csv": labels[:_SIZE],
        "spoke-grades.csv": labels[_SIZE:],
        "first.csv": judged(among(hub[:24], 1200), panel="a"),
        "second.csv": judged(among(np.r_[hub[:_ANCHORS], spoke[:12]], 1200), drifted, "b"),
    }
    return {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
