"""What a fit expects of the problem's own rows."""

from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, ScaleConstants
from cjlink.model.columns import representatives
from cjlink_plugins.scale.terms import CLUSTER
from cjlink_plugins.scale.v2.sweeps import Gaussian


class Expected(NamedTuple):
    """A's share of each row: its mean, its variance given the lead, and that of its mean."""

    score: Floats
    variance: Floats
    doubt: Floats


def of_problem_rows(fit: Gaussian) -> tuple[Floats, Floats]:
    """The mean and variance of A's lead in each of the problem's rows."""
    outcomes = fit.model.outcomes
    one_each = representatives(outcomes.source, len(fit.model.problem.rows))
    return fit.lead[one_each] * outcomes.sign[one_each], fit.lead_variance[one_each]


def likelihood_of(fit: Gaussian) -> ScaleConstants:
    """Its lapse rate and thresholds, which give the chances of the outcomes."""
    outcomes = fit.model.outcomes
    thresholds = outcomes.bounds(np.exp(fit.matched.log_gaps))[0][1:]
    one_judge = ScaleConstants.of_one_judge(fit.spreads.epsilon)
    return one_judge.but(thresholds=thresholds, tie_share=float(outcomes.lapse_shares[0]))


def sd_of(fit: Gaussian, name: str) -> float:
    """That of a term's unknowns, or zero if the model lacks it."""
    unknowns = fit.model.layout.unknowns.get(name)
    return float(np.exp(fit.spreads.log_sd[unknowns.group])) if unknowns else 0.0


def view_sd(fit: Gaussian) -> float:
    clusters = np.flatnonzero(fit.model.problem.judge_clusters)
    return sd_of(fit, f"{CLUSTER} {clusters[0]}") if len(clusters) else 0.0


def expected_in(fit: Gaussian) -> Expected:
    judge, (lead, variance) = fit.model.problem.rows.judge, of_problem_rows(fit)
    nodes = lead + np.array([[-1], [1]]) * np.sqrt(variance)
    eta, caution = fit.matched.sharpness.of(judge) * nodes, fit.matched.caution.of(judge)
    a_wins, b_wins = likelihood_of(fit).chances(eta, 0.0, caution, rough=True)
    score, square = (1 + a_wins - b_wins) / 2, (1 + 3 * a_wins - b_wins) / 4
    return Expected(score.mean(axis=0), (square - score**2).mean(axis=0), score.var(axis=0))
