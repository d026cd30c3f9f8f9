"""Stage 4 of the fit: retrace each thinly linked set's mean, and see whether that moves it."""

from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, Mask, NormalPrior
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.cseke_heskes import ContrastCheck
from cjlink_plugins.scale.settings import ScaleEpSettings
from cjlink_plugins.scale.terms import SET
from cjlink_plugins.scale.v1.model import Model

_THICK, _STRIDE = 50, 2.2  # With this many wins and losses across, longer steps do as well.


class SelfCheck(NamedTuple):
    """For each set: how far its mean moved, in SDs, and by what factor its SD. NaN is unchecked."""

    shift: Floats
    sd_ratio: Floats

    def doubtful(self, settings: ScaleEpSettings) -> Mask:
        widened = np.abs(np.log(self.sd_ratio)) > np.log(settings.max_sd_ratio)
        return np.asarray((np.abs(self.shift) > settings.max_shift) | widened)


def self_check(model: Model, fit: ep.Posterior, settings: ScaleEpSettings) -> SelfCheck:
    """Each set is set against those that it met, weighted by what their rows say."""
    problem, layout, n_sets = model.problem, model.layout, model.problem.n_sets
    shift, sd_ratio = np.full((2, n_sets), np.nan)
    levels = layout.unknowns.get(SET)
    if levels is None or not problem.crosses:
        return SelfCheck(shift, sd_ratio)

    first, second = problem.set_of[model.rows.a], problem.set_of[model.rows.b]
    across = first != second
    winner, loser = np.where(model.outcomes.sign > 0, [first, second], [second, first])[:, across]
    count = fit.design.count[across]
    information = count * np.abs(fit.sites.precision[across])
    thickness = np.minimum(sum_by(winner, count, n_sets), sum_by(loser, count, n_sets))

    level_sd = float(np.exp(fit.sites.log_sd[levels.group]))
    prior = problem.stated.offset or NormalPrior(0, min(np.sqrt(2) * level_sd, 1e3))
    thin_sets = max(np.count_nonzero(thickness < settings.thin_below), 2)
    checked = min(n_sets if model.policy.is_exact else thin_sets, settings.max_sets_checked)
    for place in np.argsort(thickness[levels.keys], kind="stable")[:checked]:
        at = levels.keys[place]
        own = (winner == at) | (loser == at)
        met = sum_by(winner[own] + loser[own] - at, information[own], n_sets)
        contrast = (np.eye(1, n_sets, at)[0] - met / met.sum()) @ layout.set_means
        along = np.eye(1, fit.design.size, levels.span.start + place)[0]
        stride = _STRIDE if thickness[at] >= _THICK else 1
        check = ContrastCheck(fit, contrast, along, prior)
        shift[at], sd_ratio[at] = check.departure(settings.tail_from, stride)
        if n_sets == 2:  # The other's contrast is this one, reversed.
            shift[1 - at], sd_ratio[1 - at] = -shift[at], sd_ratio[at]
            break
    return SelfCheck(shift, sd_ratio)
