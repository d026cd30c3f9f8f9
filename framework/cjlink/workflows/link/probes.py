"""Held-out judgements: scored against each link, and never fitted."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cjlink.evidence.identity import error_at
from cjlink.model import Floats, Ints
from cjlink.workflows.link.ledger import ProbeScore
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.predict import pairs_in
from cjlink.workflows.link.result import win_probabilities


def _unordered_pairs(rows: pd.DataFrame) -> list[frozenset[tuple[str, str]]]:
    columns = (rows[name].tolist() for name in ("A_set", "A_item", "B_set", "B_item"))
    return [frozenset({(s, a), (t, b)}) for s, a, t, b in zip(*columns, strict=True)]


def refuse_overlap(arriving: pd.DataFrame, there: pd.DataFrame, what: str) -> None:
    """Refuse rows that share an ID or a pair, in either order, with the rows that are `what`."""
    arriving, there = (rows[rows["outcome"] != "skipped"] for rows in (arriving, there))
    taken = set(_unordered_pairs(there))
    same_pair = np.array([pair in taken for pair in _unordered_pairs(arriving)], bool)
    overlap = same_pair | arriving["observation_id"].isin(there["observation_id"]).to_numpy()
    if overlap.any():
        first = arriving[overlap].iloc[0]
        shared = f"The observation_id {first['observation_id']!r}"
        if same_pair[overlap][0]:
            shared = f"The pair of {first['A_item']!r} and {first['B_item']!r}"
        cause = f"{shared} is among the {what} rows already ({overlap.sum():,} rows overlap)."
        mend = "Remove those rows: no pair can be both fitted and held out."
        raise error_at(arriving[overlap], 0, cause, mend)


def score_probes(links: Iterable[Link], probes: pd.DataFrame) -> tuple[ProbeScore, ...]:
    """Each linked result, on the decided rows that have both their items in it."""
    decided, scores = probes[probes["outcome"].isin(["win", "soft"])], []
    for link in links:
        inside, pairs = pairs_in(link, decided)
        if link.status != "linked" or not inside.any():
            continue
        p, rows = win_probabilities(link, pairs), decided[inside]
        y, count = rows["y_A"].to_numpy(float), rows["count"].to_numpy(float)
        pair = np.minimum(pairs.a, pairs.b) * len(link.item_keys) + np.maximum(pairs.a, pairs.b)
        cluster = np.unique(pair, return_inverse=True)[1]
        with np.errstate(divide="ignore", invalid="ignore"):
            log_loss = _mean_and_se(_expected(y, -np.log(p), -np.log(1 - p)), count, cluster)
        brier = _mean_and_se(_expected(y, (1 - p) ** 2, p**2), count, cluster)
        judgements = int(count.sum())
        scores.append(ProbeScore(link.spoke_id, link.estimator, judgements, *log_loss, *brier))
    return tuple(scores)


def _expected(y: Floats, if_a_wins: Floats, if_b_wins: Floats) -> Floats:
    """The loss where A wins with probability y. An outcome that cannot happen adds nothing."""
    return np.where(y > 0, y * if_a_wins, 0) + np.where(y < 1, (1 - y) * if_b_wins, 0)


def _mean_and_se(losses: Floats, count: Floats, cluster: Ints) -> tuple[float, float]:
    """Judgements of one pair share its error of prediction, so the pair is the unit."""
    mean = float(np.average(losses, weights=count))
    totals = np.bincount(cluster, count * (losses - mean))
    if len(totals) < 2:
        return mean, np.nan
    return mean, float(np.sqrt(len(totals) * totals.var(ddof=1)) / count.sum())
