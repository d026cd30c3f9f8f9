"""The simulated data that `cjlink example` writes and the manual teaches with."""

import numpy as np
import pandas as pd

from cjlink.model import Ints, Judge
from cjlink.model.stamp import DEFAULT_SEED

HUB, SPOKE, OFFSET = "2024", "2025", 0.6
_SIZE, _JUDGE, _JUDGES = 60, Judge(beta=0.15, epsilon=0.05), 14
_LEVELS, _CUTS = np.array(["D", "C", "B", "A"]), [-1.0, 0.0, 1.0]
_ANCHORS, _DRIFT = 12, 2.0
_YEARS, _SCRIPTS, _ANSWERS = np.array(["2023", "2024", "2025"]), 40, 3
_EASIER = np.array([0, 2, 8])  # The marks that each year's paper adds to work of any quality.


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
        **_exams(rng),
        "models.csv": _models(rng),
    }
    return {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}


def _exams(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Three years in a chain. The papers get easier while the grade boundaries stand still."""
    year = np.repeat(np.arange(len(_YEARS)), _SCRIPTS)
    quality = rng.normal(0, 1.3, len(year))
    marks = np.round(50 + _EASIER[year] + 10 * quality + rng.normal(0, 3, len(year))).astype(int)
    scripts = np.array([f"{_YEARS[y][2:]}-s{at % _SCRIPTS + 1:02d}" for at, y in enumerate(year)])
    script, answer = np.divmod(np.arange(len(year) * _ANSWERS), _ANSWERS)
    ids = np.array([f"{scripts[s]}-q{q + 1}" for s, q in zip(script, answer, strict=True)])
    theta, size, rows = quality[script] + rng.normal(0, 0.5, len(ids)), _SCRIPTS * _ANSWERS, 2400
    earlier = rng.integers(len(_YEARS) - 1, size=rows)
    a, b = rng.permuted(
        size * np.array([earlier, earlier + 1]) + rng.integers(size, size=(2, rows)), axis=0
    )
    wins = theta[a] - theta[b] + rng.logistic(size=rows) > 0
    judges = [f"e{j:02d}" for j in rng.integers(1, _JUDGES + 1, rows)]
    grades = _LEVELS[np.searchsorted([40, 50, 62], marks, side="right")]
    of_scripts = {"set": _YEARS[year], "script": scripts, "mark": marks, "grade": grades}
    items = pd.DataFrame({"item": ids} | {name: x[script] for name, x in of_scripts.items()})
    rows_of = {
        "judge": judges,
        "left": ids[a],
        "right": ids[b],
        "winner": np.where(wins, "left", "right"),
    }
    return {
        "exams.csv": pd.DataFrame(rows_of),
        "answers.csv": items,
        "first-year-grades.csv": items.loc[: size - 1, ["item", "grade"]],
    }


def _models(rng: np.random.Generator) -> pd.DataFrame:
    """Five language models before a judge to whom 1,000 more characters are worth a logit."""
    names, rows = np.array(["terse", "plain", "careful", "chatty", "padded"]), 1500
    quality, usual = np.array([0.4, 0, 0.9, -0.2, -0.6]), np.array([500, 900, 1200, 1800, 2600])
    a, b = pairs = rng.permuted(np.tile(np.arange(len(names)), (rows, 1)), axis=1).T[:2]
    lengths = np.round(usual[pairs] * rng.lognormal(0, 0.35, pairs.shape)).astype(int)
    wins = quality[a] - quality[b] + (lengths[0] - lengths[1]) / 1000 + rng.logistic(size=rows) > 0
    columns = {
        "model_a": names[a],
        "model_b": names[b],
        "winner": np.where(wins, "model_a", "model_b"),
    }
    return pd.DataFrame(columns | {"length_a": lengths[0], "length_b": lengths[1]})
