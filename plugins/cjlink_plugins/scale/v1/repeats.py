"""What repeats weigh: k rows of one judge, pair and cluster count as k / (1 + (k − 1)ρ).

That is Kish's (1965) design effect. ρ is 1 less the ratio of the disagreement that is observed
among repeats to the disagreement that independent rows would show.
"""

import numpy as np

from cjlink.model import Floats, Ints, ScaleRows
from cjlink.model.arrays import sum_by
from cjlink.model.scale_model import repeat_weight
from cjlink_plugins.scale.outcomes import Outcomes

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


class Repeats:
    """The repeats among a part's rows. Each group of k has a say in proportion to k − 1."""

    def __init__(self, rows: ScaleRows, outcomes: Outcomes) -> None:
        self._rows, self._outcomes = rows, outcomes
        self._sizes = rows.repeats
        # Within a group, every row is turned to face the same way.
        self._facing = np.where(rows.a < rows.b, 1, -1)
        self._repeated = np.flatnonzero(self._sizes[rows.repeat] > 1)
        grades = len(outcomes.lapse_shares) - 1
        self._margins = [x for x in range(-grades, grades + 1) if x or outcomes.lapse_shares[0]]
        apart, says = self._disagreement(), self._sizes - 1
        self._observed = apart.sum()
        # Where pairs are few, an iteration from ρ = 1 would take 990 wins and 10 losses for copies.
        self.unanimous = float(says[apart < 1e-9].sum() / max(says.sum(), 1))

    def weights(self, rho: float) -> Floats:
        """The weight of one judgement of each of the problem's rows."""
        return repeat_weight(self._sizes, rho)[self._rows.repeat]

    def rho(self, eta: Floats, sd: Floats, gaps: Floats, epsilon: float, caution: Floats) -> float:
        """ρ, from the posterior mean and SD of η in each row of `Outcomes`.

        Pairs that the scores can fit exactly say nothing of ρ, as when two items have only one
        pair. So ρ leaves its start only as far as the groups have residual degrees of freedom.
        """
        rows, outcomes = self._rows, self._outcomes
        at = np.empty(len(rows), np.intp)
        at[outcomes.source] = np.arange(len(eta))
        at, own = at[self._repeated], self._repeated
        mean, count = eta[at] * outcomes.sign[at] * self._facing[own], rows.judgements[own]
        alike = np.zeros(len(self._sizes))
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            for margin in self._margins:
                turned = np.copysign(1, margin) * (mean + node * sd[at])
                p = outcomes.pointwise(abs(margin), turned, gaps, epsilon, caution[at]).p
                total, squares = (self._by_group(own, count * x) for x in (p, p**2))
                alike += weight * (total**2 - squares)
        expected = (self._sizes - 1 - alike / self._sizes).sum()
        found = np.clip(1 - self._observed / max(expected, 1e-12), 0, 1)
        scores = np.count_nonzero(np.bincount(np.r_[rows.a, rows.b])) - 1
        free = np.count_nonzero(self._sizes > 1) * max(1 - scores / len(self._sizes), 0)
        return float((free * found + self.unanimous) / (free + 1))

    def _disagreement(self) -> Floats:
        """In each group. Two soft rows disagree by the difference of their shares."""
        rows, total = self._rows, np.zeros(len(self._sizes))
        faced = (rows.margin * self._facing)[self._repeated]
        share, repeat = rows.share[self._repeated], rows.repeat[self._repeated]
        for margin in self._margins:
            given = share * (faced == margin) + (1 - share) * (faced == -margin)
            order = np.lexsort([given, repeat])
            own = self._repeated[order]
            count, sizes = rows.judgements[own], self._sizes[rows.repeat[own]]
            before = count.cumsum() - count
            before -= before[np.searchsorted(rows.repeat[own], rows.repeat[own])]
            # Gini's mean difference: each value counts for those below it and against those above.
            total += self._by_group(
                own, count * given[order] * (2 * before + count - sizes) / sizes
            )
        return total

    def _by_group(self, rows: Ints, values: Floats) -> Floats:
        return sum_by(self._rows.repeat[rows], values, len(self._sizes))
