"""Whether the judgements contradict the unit, or the sign, of scores that were fitted elsewhere.

A logistic regression of the outcomes on the scores should give each set a slope near 1.
"""

import numpy as np

from cjlink.model import BroughtScores, Contradiction, Floats, Mask
from cjlink.model.logistic import logistic

_NEWTON_STEPS = 30
_RIDGE = 1e-2


def contradiction(brought: BroughtScores) -> Contradiction | None:
    in_spoke = np.arange(len(brought.scores)) >= brought.n_hub
    members = [~in_spoke, in_spoke]
    sds = np.array([brought.scores[own].std() for own in members])
    if len(brought.rows) == 0 or not sds.any():
        return None
    standardised = [_standardised(brought.scores, own) for own in members]
    slopes, errors = _slopes(brought, standardised, in_spoke)
    for at, sd in enumerate(sds):
        if sd == 0:
            continue
        if found := _tested(brought, (at,), slopes[at], errors[at], sd):
            return found

    # The sets together can show, in few rows, what neither shows alone.
    pooled_sd = float(np.hypot(*sds) / np.sqrt(2))
    slopes, errors = _slopes(brought, [sds @ standardised / pooled_sd], in_spoke)
    return _tested(brought, (0, 1), slopes[0], errors[0], pooled_sd)


def _standardised(scores: Floats, own: Mask) -> Floats:
    """They are zero outside the set, and in a set whose scores are all equal."""
    sd = scores[own].std()
    centred = np.where(own, scores - scores[own].mean(), 0.0)
    return centred / sd if sd else centred


def _tested(
    brought: BroughtScores, sets: tuple[int, ...], slope: float, error: float, sd: float
) -> Contradiction | None:
    """Scores in logits have a slope of `sd` once they are standardised."""
    reach, ratio = brought.contradiction_z * error, brought.max_unit_ratio
    if slope + reach > sd / ratio and slope - reach < sd * ratio:
        return None
    return Contradiction(sets, float(slope / sd), is_reversed=bool(slope < -error))


def _slopes(brought: BroughtScores, scores: list[Floats], in_spoke: Mask) -> tuple[Floats, Floats]:
    """With their SEs, allowing for an offset and a side bias. A slight ridge keeps them finite."""
    rows = brought.rows
    offset = rows.contrast(in_spoke.astype(float))
    columns = np.array([*map(rows.contrast, scores), offset, rows.side])
    slopes = np.zeros(len(columns))
    for _ in range(_NEWTON_STEPS):
        p = logistic(slopes @ columns)  # Each row has its winner first.
        information = columns * rows.count * p * (1 - p) @ columns.T
        covariance = np.linalg.inv(information + _RIDGE * np.eye(len(slopes)))
        gradient = columns @ (rows.count * (1 - p)) - _RIDGE * slopes
        slopes += covariance @ gradient
    return slopes, np.sqrt(covariance.diagonal())
