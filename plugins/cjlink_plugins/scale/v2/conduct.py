"""Which judges guess, keep to one side or choose the worse, in all their rows or in one period.

A stint is a judge's rows, or those of one period. Its choices are set against the leads that all
the other rows give, under each kind of conduct, and Bayes's rule weighs those.
"""

from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, Ints, Mask, ScaleRows
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded
from cjlink.model.logistic import logistic
from cjlink.model.scale_model import Conduct
from cjlink_plugins.scale.terms import (
    ADJUSTMENT,
    SHARED_SIDE_BIAS,
    SIDE_BIAS,
    TASTE,
    difference_sizes,
)
from cjlink_plugins.scale.v2.camps import are_a_camp
from cjlink_plugins.scale.v2.expected import likelihood_of, sd_of, view_sd
from cjlink_plugins.scale.v2.sweeps import Gaussian

# Three values stand for a sound judge's log sharpness, in SDs, with these probabilities.
_NODES, _WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
# The others' leads are only roughly to scale, and past the upper limit a guesser would seem sound.
_SHARPNESS_SDS = 0.25, 0.45
_SLIPS = 0.02  # The share of anyone's choices that may go either way.
_MOST_LEAN = 1.0  # A sound judge's side bias, in logits from the shared one.
_ON_ONE_SIDE = np.array([0.02, 0.1, 0.9, 0.98])  # How often a clicker may choose the first.
_KINDS_OF_BAD = np.array([0.5, 0.25, 0.25])  # Their shares, in the order of `Conduct`.
_LARGE_PANEL = 100
_AS_EXPECTED = 10  # The prior on the share of bad judges weighs as much as so many judges.
_MOST_AT_ONCE = 1 / 3  # Of the stints. Several bad judges can make the sound ones look bad too.


class _Others(NamedTuple):
    """What all the other stints say of each row.

    Attributes
    ----------
    lead, side : ndarray of shape (rows,)
        The log odds that A is chosen, by their scores and by the side.
    doubt : ndarray of shape (rows,)
        The variance of those scores.
    overlap : ndarray of shape (stints,)
        How many of a stint's rows say as much as one, for sharing their items.
    """

    lead: Floats
    side: Floats
    doubt: Floats
    overlap: Floats


def conduct_of(fit: Gaussian, weights: Floats, before: Ints, is_first: bool) -> Ints:
    """For each of the problem's rows. `weights` are what each would count for, with a say."""
    rows, conduct = fit.model.problem.rows, np.zeros(len(before), np.intp)
    for stint in (*(coded(rows.judge, period) for period in rows.periods), rows.judge):
        if stint.max() > 0:
            found = _in_stints(fit, weights, stint, before > 0, is_first)[stint]
            conduct = np.where(found > 0, found, conduct)
    return conduct if (conduct == 0).any() else 0 * conduct


def _in_stints(fit: Gaussian, weights: Floats, stint: Ints, silent: Mask, is_first: bool) -> Ints:
    settings = fit.model.settings
    # Bad judges make everyone's views seem large. So the first review allows for none, and is
    # quick to suspect. Later ones give back the say of anyone whom the refit does not convict.
    views, sharpness_sd = (0.0, 0.0) if is_first else (view_sd(fit), fit.matched.sharpness.sd)
    rows = fit.model.problem.rows
    weights = np.where(rows.margin == 0, 0, weights)
    others = _by_the_others(fit, weights, stint, views)
    log_odds = _log_likelihoods(
        rows, weights, stint, others, np.clip(sharpness_sd, *_SHARPNESS_SDS)
    )
    if stint.max() == 1:  # Of two who disagree, either might be the one who is wrong.
        log_odds[[Conduct.GUESSES, Conduct.CHOOSES_WORSE]] = -np.inf
    chances = _posterior(log_odds, settings.bad_share)
    sound = chances[Conduct.SOUND]
    is_bad = sound < (0.5 if is_first else 1 - settings.silence_from)
    was_bad = np.bincount(stint, silent) == np.bincount(stint)
    new = np.flatnonzero(is_bad & ~was_bad)
    is_bad[new[np.argsort(sound[new])][max(int(_MOST_AT_ONCE * len(sound)), 1) :]] = False
    conduct = np.where(is_bad, 1 + chances[1:].argmax(axis=0), 0)

    dissents = np.isin(conduct, [Conduct.GUESSES, Conduct.CHOOSES_WORSE])
    theirs = np.flatnonzero(dissents[stint])
    if len(theirs) and are_a_camp(
        rows.take(theirs), weights[theirs], others.lead[theirs], others.doubt[theirs].mean()
    ):
        conduct[dissents] = Conduct.SOUND
    return conduct


def _posterior(log_likelihoods: Floats, bad_share: float) -> Floats:
    """Conducts × stints. The share of bad stints is learnt by EM."""
    likelihoods, size = (
        np.exp(log_likelihoods - log_likelihoods.max(axis=0)),
        log_likelihoods.shape[1],
    )
    # A lone bad judge among sound ones is as usual as any number, so the share cannot vanish.
    least = bad_share * min(1, _LARGE_PANEL / size)
    share = bad_share
    for _ in range(10):
        joint = np.r_[1 - share, share * _KINDS_OF_BAD][:, None] * likelihoods
        chances = joint / joint.sum(axis=0)
        share = max((_AS_EXPECTED * bad_share + chances[1:].sum()) / (_AS_EXPECTED + size), least)
    return np.asarray(chances)


def _log_likelihoods(
    rows: ScaleRows, weights: Floats, stint: Ints, others: _Others, sharpness_sd: float
) -> Floats:
    """Conducts × stints, of the way in which each decided row went."""
    size, (lead, side, _, overlap) = int(stint.max()) + 1, others
    for_a, for_b = weights * rows.score, weights * (1 - rows.score)

    def of(chance: Floats) -> Floats:
        return sum_by(stint, for_a * np.log(chance) + for_b * np.log1p(-chance), size) / overlap

    def following(sharpness: float) -> Floats:
        return of(_SLIPS / 2 + (1 - _SLIPS) * logistic(sharpness * lead + side))

    def mixed(logs: list[Floats], chances: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(np.array(logs) + np.log(chances)[:, None], axis=0))

    firsts, seconds = (sum_by(stint, x * rows.ordered, size) for x in (for_a, for_b))
    unordered = np.log(0.5) * sum_by(stint, weights * ~rows.ordered, size)
    sided = [
        (firsts * np.log(x) + seconds * np.log1p(-x) + unordered) / overlap for x in _ON_ONE_SIDE
    ]
    found = np.empty((len(Conduct), size))
    found[Conduct.SOUND] = mixed([following(x) for x in 1 + sharpness_sd * _NODES], _WEIGHTS)
    # Against a baseline, a guesser's fitted side bias takes up the mean lead. So allow for none.
    found[Conduct.GUESSES] = mixed([following(0), of(np.full(len(lead), 0.5))], np.full(2, 1 / 2))
    found[Conduct.ONE_SIDE] = np.where(
        firsts + seconds > 0, mixed(sided, np.full(4, 1 / 4)), -np.inf
    )
    found[Conduct.CHOOSES_WORSE] = mixed([following(-0.5), following(-1.2)], np.full(2, 1 / 2))
    return found


def _by_the_others(fit: Gaussian, weights: Floats, stint: Ints, views: float) -> _Others:
    model, problem, layout = fit.model, fit.model.problem, fit.model.layout
    rows, outcomes, n_rows = problem.rows, model.outcomes, len(problem.rows)
    item, twice = np.r_[rows.a, rows.b], np.r_[stint, stint]
    sighting = coded(twice, item)
    item_of, stint_of = np.empty((2, sighting.max() + 1), np.intp)
    item_of[sighting], stint_of[sighting] = item, twice

    # One Newton step takes a stint's rows out of each of its items.
    pull = sum_by(outcomes.source, fit.pull * outcomes.sign, n_rows)
    information = sum_by(outcomes.source, fit.count * fit.matched.precision, n_rows)
    own_pull = np.bincount(sighting, np.r_[pull, -pull])
    own = sum_by(sighting, np.r_[information, information], len(item_of))
    own = own / (1 + own * view_sd(fit) ** 2)
    prior = np.exp(-2 * fit.spreads.log_sd)[problem.set_of]
    variance = 1 / ((prior + sum_by(item_of, own, problem.n_items))[item_of] - own)
    theta = layout.items.times(fit.mean)[item_of] - own_pull * variance

    (a, b), doubt = np.split(theta[sighting], 2), variance + views**2
    across = problem.body_of[rows.a] != problem.body_of[rows.b]
    noise = sum(np.split(doubt[sighting], 2)) + np.where(across, 2 * sd_of(fit, TASTE) ** 2, 0)
    a_wins, b_wins = likelihood_of(fit).chances(a - b + _adjusted(fit), noise, rough=True)
    slope = weights * a_wins * b_wins / (a_wins + b_wins) ** 2
    together = np.bincount(sighting, np.r_[slope, slope]) ** 2
    together -= np.bincount(sighting, np.tile(slope**2 / np.maximum(weights, 1), 2))
    overlap = (
        1
        + np.bincount(stint_of, together * doubt) / np.maximum(np.bincount(stint, slope), 1e-9) / 2
    )
    of_rows = np.mean(np.split(variance[sighting], 2), axis=0)
    return _Others(np.log(a_wins / b_wins), _side(fit), of_rows, overlap)


def _adjusted(fit: Gaussian) -> Floats:
    """What each row's differences in length, say, are worth."""
    rows, unknowns = fit.model.problem.rows, fit.model.layout.unknowns
    sizes, worth = difference_sizes(fit.model.problem), np.zeros(len(rows.differences))
    for at in np.flatnonzero(sizes):
        worth[at] = fit.mean[unknowns[f"{ADJUSTMENT} {at}"].span.start] / sizes[at]
    return np.asarray(worth @ rows.differences)


def _side(fit: Gaussian) -> Floats:
    """The shared side bias, with as much of each judge's own as a sound judge might have."""
    problem, unknowns = fit.model.problem, fit.model.layout.unknowns
    side = np.full(problem.n_judges, problem.stated.side_bias)
    if shared := unknowns.get(SHARED_SIDE_BIAS):
        side += fit.mean[shared.span][0]
    if own := unknowns.get(SIDE_BIAS):
        side[own.keys] += fit.mean[own.span].clip(-_MOST_LEAN, _MOST_LEAN)
    return np.where(problem.rows.ordered, side[problem.rows.judge], 0)
