"""Input from which an estimator would get a confident answer that the evidence does not give."""

from collections.abc import Mapping, Sequence

import numpy as np

from cjlink.errors import InputError, some
from cjlink.model import Floats
from cjlink.model.estimator import Needs
from cjlink.model.logistic import logistic
from cjlink.workflows.link.keys import Safeguards
from cjlink.workflows.link.selection import Selection

_NEWTON_STEPS, _RIDGE = 30, 1e-2


def refuse_unscored_sets(
    selection: Selection, needs: Mapping[str, Needs], unaided: Sequence[str]
) -> None:
    """An estimator that starts from a set's own scores has none where no row lies within it.

    Phase A has no spread for that set either, so only the `unaided` estimators are advised.
    """
    given, names = selection.input, " or ".join(unaided)
    other = f", or use {names}, for which the judgements across are enough" * bool(unaided)
    spokes = [spoke for spoke in given.spokes if selection.cross([spoke]).any()]
    for label, what in needs.items():
        unscored = [
            name
            for name in [given.hub] * bool(spokes) + spokes
            if what != "rows" and name not in getattr(given, what)
            if len(selection.item_ids[name]) > 1 and not selection.within([name]).any()
        ]
        if unscored:
            raise InputError(
                f"{label} starts from each set's own scores, and no judgement compares two items "
                f"of {some(unscored)}, so it has no scores.",
                f"Bring --{what}{other}.",
            )


def refuse_contradicted_scores(selection: Selection, what: Needs, guards: Safeguards) -> None:
    """A logistic regression of the outcomes on the scores should give each set a slope near 1."""
    given = selection.input
    brought = {name: np.atleast_2d(x).mean(axis=0) for name, x in getattr(given, what).items()}
    for spoke in given.spokes:
        pair = [given.hub, spoke]
        rows = selection.comparisons(
            selection.within(pair) | selection.cross([spoke]), pair, weighted=False
        )
        sizes = [len(selection.item_ids[name]) for name in pair]
        in_spoke = np.repeat([False, True], sizes)
        scores = np.concatenate(
            [brought.get(name, np.zeros(n)) for name, n in zip(pair, sizes, strict=True)]
        )
        sds = np.array([scores[own].std() for own in (~in_spoke, in_spoke)])
        if not (len(rows) and sds.any()):
            continue
        standard = [
            own * (scores - scores[own].mean()) / (sd or 1)
            for own, sd in zip((~in_spoke, in_spoke), sds, strict=True)
        ]
        others = [rows.contrast(in_spoke.astype(float)), rows.side]
        # The sets together can show, in few rows, what neither shows alone.
        pooled = float(np.hypot(*sds) / np.sqrt(2))
        for names, columns, spreads in (
            ([[name] for name in pair], standard, sds),
            ([pair], [sds @ standard / pooled], [pooled]),
        ):
            design = np.array([*map(rows.contrast, columns), *others])
            slopes, errors = _logistic_regression(design, rows.count)
            for sets, slope, error, sd in zip(names, slopes, errors, spreads, strict=False):
                reach, most = guards.contradiction_z * error, guards.max_unit_ratio
                if sd and not (slope + reach > sd / most and slope - reach < sd * most):
                    raise _contradicted(sets, what, slope / sd, slope < -error)


def _contradicted(sets: list[str], what: str, ratio: float, reversed_: bool) -> InputError:
    cause = f"The judgements contradict the {what} that were brought for {some(sets)}:"
    if reversed_:
        return InputError(
            f"{cause} items with higher scores lose more often.", "Reverse their sign."
        )
    return InputError(
        f"{cause} one unit of them is worth about {max(ratio, 0):.2g} logits, not 1.",
        f"Bring scores in logits, each beside its own item, or leave out --{what}.",
    )


def _logistic_regression(columns: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Slopes and their SEs, for rows that were all won. A slight ridge keeps them finite."""
    slopes = np.zeros(len(columns))
    for _ in range(_NEWTON_STEPS):
        p = logistic(slopes @ columns)
        covariance = np.linalg.inv(
            columns * count * p * (1 - p) @ columns.T + _RIDGE * np.eye(len(slopes))
        )
        slopes += covariance @ (columns @ (count * (1 - p)) - _RIDGE * slopes)
    return slopes, np.sqrt(covariance.diagonal())
