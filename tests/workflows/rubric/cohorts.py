"""A graded hub and a later cohort, 0.6 logits better, whose grades follow the same rule."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

LEVELS = ["D", "C", "B", "A"]


def simulated(seed=0, size=30, hub_rows=300, spoke_rows=300, cross_rows=150):
    rng = np.random.default_rng(seed)
    theta = rng.normal(0, 1.2, 2 * size) + np.repeat([0, 0.6], size)
    ids = np.array([f"{side}{i:03d}" for side in "hs" for i in range(size)])
    level = np.searchsorted([-1, 0, 1.2], theta + rng.logistic(0, 0.4, 2 * size))
    labels = pd.DataFrame({"item": ids, "label": np.array(LEVELS)[level]})

    def judged(rows, first, second):
        a = rng.integers(size, size=rows)
        b = (a + rng.integers(1, size, size=rows)) % size
        a, b = rng.permuted(np.c_[a + first, b + second], axis=1).T
        won = rng.random(rows) < 0.025 + 0.95 / (1 + np.exp(theta[b] - theta[a] - 0.1))
        judge = [f"j{j}" for j in rng.integers(8, size=rows)]
        return pd.DataFrame({"judge": judge, "A_item": ids[a], "B_item": ids[b], "y_A": won * 1})

    own = judged(hub_rows, 0, 0)
    new = [judged(cross_rows, 0, size), judged(spoke_rows, size, size)]
    return SimpleNamespace(
        hub_rows=own,
        cross_rows=new[0],
        spoke_rows=new[1],
        new_rows=pd.concat(new, ignore_index=True),
        all_rows=pd.concat([own, *new], ignore_index=True),
        items=pd.DataFrame({"item": ids, "set": np.repeat(["old", "new"], size)}),
        hub_labels=labels[:size],
        spoke_labels=labels[size:],
    )
