"""What each row counts for, given its judge's say, its repeats and whether it is a probability."""

import math

import numpy as np
from attrs import evolve, frozen

from cjlink.model import Floats, Ints, Mask, ScaleRows
from cjlink.model.arrays import sum_by
from cjlink.model.scale_model import repeat_weight
from cjlink_plugins.scale.terms import REPEATS
from cjlink_plugins.scale.v2.conduct import conduct_of
from cjlink_plugins.scale.v2.expected import Expected, expected_in
from cjlink_plugins.scale.v2.model import Model
from cjlink_plugins.scale.v2.sweeps import Gaussian
from cjlink_plugins.scale.v2.terms import JUDGES_CONDUCT

_ALIKE = 0.05  # A weight that changes by a smaller share is not worth another fit.
_MOST_PAIRS = 4  # A group of repeats says no more of ρ than so many pairs of rows would.
_AS_WINS = 5  # So many made-up rows scatter as wins do, beside the stated probabilities.
_PLAINLY_COPIES = 0.95
_RHOS = np.linspace(0, 1, 101)


@frozen(eq=False)
class Weights:
    """Of the problem's rows.

    Attributes
    ----------
    conduct : ndarray of int
        What each row's judge was doing, from `Conduct`. Only those who were judging have a say.
    rho : float
        How far repeats are copies. It is NaN if there are none to weigh.
    dispersion : float
        The variance of a stated probability, as a share of a win's.
    unsilenced : ndarray of float
        The judgements that each row would count for, if its judge had a say.
    """

    conduct: Ints
    rho: float
    dispersion: float
    unsilenced: Floats

    @property
    def of_rows(self) -> Floats:
        return np.where(self.conduct == 0, self.unsilenced, 0)

    def is_like(self, other: "Weights") -> bool:
        return bool(np.allclose(self.of_rows, other.of_rows, rtol=_ALIKE, atol=0))


def first_weights(model: Model) -> Weights:
    """From the rows alone, as if every pair were level."""
    rows = model.problem.rows
    level = Expected(np.full(len(rows), 0.5), np.full(len(rows), 0.25), np.zeros(len(rows)))
    sound = np.zeros(len(rows), np.intp)
    found = _weights(model, level, sound)
    # Repeats agree more where the leads are long. A fit that took them for copies would shorten the
    # leads, and so keep itself in that belief. It starts there only if they hardly ever differ.
    if found.rho < _PLAINLY_COPIES:
        return _weighed(rows, sound, 0.0, found.dispersion)
    return found


def review(fit: Gaussian, before: Weights, is_first: bool) -> Weights:
    problem, found = fit.model.problem, before
    if (problem.rows.share < 1).any() or REPEATS.is_in(problem):
        found = _weights(fit.model, expected_in(fit), before.conduct)
    if not JUDGES_CONDUCT.is_in(problem):
        return found
    conduct = conduct_of(fit, found.unsilenced, before.conduct, is_first)
    if is_first and conduct.any():
        # Bad judges have shortened this fit's leads, so it would take sound repeats for copies.
        return _weighed(problem.rows, conduct, before.rho, found.dispersion)
    return evolve(found, conduct=conduct)


def _weights(model: Model, expected: Expected, conduct: Ints) -> Weights:
    rows, settings, has_say = model.problem.rows, model.settings, conduct == 0
    dispersion = _dispersion(rows, expected, _are_stated(rows) & has_say)
    dispersion = min(max(dispersion, settings.least_dispersion), 1)
    rho = math.nan
    if REPEATS.is_in(model.problem):
        of_a_win = _of_a_win(rows, dispersion)
        rho = _rho(rows, expected, of_a_win, has_say, settings.independent_share)
    return _weighed(rows, conduct, rho, dispersion)


def _weighed(rows: ScaleRows, conduct: Ints, rho: float, dispersion: float) -> Weights:
    as_wins = rows.count * repeat_weight(rows.repeats, rho)[rows.repeat]
    return Weights(conduct, rho, dispersion, as_wins / _of_a_win(rows, dispersion))


def _are_stated(rows: ScaleRows) -> Mask:
    """Those of the judges who state probabilities."""
    return (np.bincount(rows.judge, rows.share < 1) > 0)[rows.judge]


def _of_a_win(rows: ScaleRows, dispersion: float) -> Floats:
    """Each row's variance, as a share of what a win's would be."""
    return np.where(_are_stated(rows), dispersion, 1)


def _dispersion(rows: ScaleRows, expected: Expected, chosen: Mask) -> float:
    """Pearson's, with what the fit has absorbed added back."""
    count = np.where(chosen, rows.count, 0)
    found = count @ ((rows.score - expected.score) ** 2 + expected.doubt)
    of_wins = count @ expected.variance
    made_up = _AS_WINS / 4
    return float((found + made_up) / (of_wins + made_up))


def _rho(
    rows: ScaleRows, expected: Expected, of_a_win: Floats, has_say: Mask, independent_share: float
) -> float:
    """The posterior median. Repeats disagree 1 − ρ times as often as independent rows would."""
    sizes, facing = rows.repeats, np.where(rows.a < rows.b, 1, -1)

    def mean(values: Floats) -> Floats:
        return sum_by(rows.repeat, rows.judgements * values, len(sizes)) / sizes

    residual = facing * (rows.score - expected.score) / np.sqrt(of_a_win)
    within = (mean(residual**2) - mean(residual) ** 2).clip(0) * sizes / np.maximum(sizes - 1, 1)
    pairs = np.minimum(sizes - 1, _MOST_PAIRS) * mean(has_say.astype(float))
    found, if_independent = 2 * pairs @ within, 2 * pairs @ mean(expected.variance)

    rate = if_independent * (1 - _RHOS) + 1e-3
    log_likelihood = found * np.log(rate) - rate
    # The rest of the prior is shared between exact copies and all that lies between.
    prior = np.full(len(_RHOS), (1 - independent_share) / 2 / (len(_RHOS) - 2))
    prior[[0, -1]] = independent_share, (1 - independent_share) / 2
    below = np.cumsum(prior * np.exp(log_likelihood - log_likelihood.max()))
    return float(_RHOS[np.searchsorted(below, below[-1] / 2)])
