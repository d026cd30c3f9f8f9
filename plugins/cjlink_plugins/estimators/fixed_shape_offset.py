"""E1: the offset's exact posterior, with both sets' Phase A scores held fixed."""

from typing import Any

import numpy as np
from attrs import asdict

from cjlink.model import (
    OFFSET_ONLY,
    Arrays,
    Estimate,
    Estimator,
    Floats,
    Judge,
    LinkProblem,
    Mask,
    Pairs,
    Summary,
)
from cjlink.model.logistic import logistic
from cjlink_plugins.numerics.gaussian import expected_logistic
from cjlink_plugins.numerics.likelihood import RowTerms
from cjlink_plugins.numerics.quadrature import Integrand, Posterior, QuadratureSettings

_CELLS_AT_ONCE = 2**16
_NEGLIGIBLE_WEIGHT = 1e-18


class FixedShapeOffset(Estimator[QuadratureSettings]):
    """E1 integrates the offset's posterior over the whole line.

    It uses adaptive Gauss–Kronrod (7/15) quadrature. Each row's probability is monotone in the
    offset, which bounds the mass of any panel. A panel that could matter is halved until no peak
    can hide between its nodes. Intervals are equal-tailed. It fails with `quadrature_subdivisions`
    if it misses its tolerance, and with `normalization_failure` if the integral is not finite.
    """

    id = "fixed_shape_offset"
    version = 1
    summary = "Moves the spoke's Phase A scores as one. Cheap, but it takes them as exact."
    description = (
        "It held the within-set scores fixed and found the offset's posterior from the cross-set "
        "judgements by quadrature, so its interval leaves out the uncertainty of those scores."
    )
    needs = "points"
    uncertainty_scope = OFFSET_ONLY
    tolerance = 1e-6
    Settings = QuadratureSettings

    def fit(self, problem: LinkProblem, settings: QuadratureSettings) -> Estimate:
        in_spoke = (np.arange(problem.n_items) >= problem.n_hub).astype(float)
        state = {"shapes": problem.points, "in_spoke": in_spoke}
        if problem.informative:
            posterior = Posterior(_integrand(problem), settings)
            lower, upper = posterior.quantile(0.025), posterior.quantile(0.975)
            offset = Summary(posterior.mean, posterior.sd, lower, upper)
            kept = posterior.weights > _NEGLIGIBLE_WEIGHT
            state |= {"offsets": posterior.offsets[kept], "weights": posterior.weights[kept]}
            quadrature = posterior.diagnostics | {"summary_method": "quadrature"}
        else:
            offset = Summary.normal(problem.offset_prior.mean, problem.offset_prior.sd)
            quadrature = {
                "controls": asdict(settings),
                "summary_method": "exact_prior",
                "status": "not_needed",
            }
        state |= {"offset_mean": offset.mean, "offset_sd": offset.sd}
        items = Summary(
            mean=problem.points + in_spoke * offset.mean,
            sd=in_spoke * offset.sd,
            lower=problem.points + in_spoke * offset.lower,
            upper=problem.points + in_spoke * offset.upper,
        )
        return Estimate(
            offset=offset,
            items=items,
            state=state,
            diagnostics={"quadrature": quadrature, "convergence_code": 0, "finite_objective": True},
        )

    def predict(self, state: Arrays, pairs: Pairs, judge: Judge) -> Floats:
        fixed = state["shapes"][pairs.a] - state["shapes"][pairs.b] + judge.beta * pairs.ordered
        direction = state["in_spoke"][pairs.a] - state["in_spoke"][pairs.b]
        if "offsets" not in state:  # The offset is its Normal prior.
            mean = fixed + direction * state["offset_mean"]
            sd = abs(direction) * state["offset_sd"]
            return judge.win_probability(expected_logistic(mean, sd))
        expected = np.zeros(len(pairs))
        for offset, weight in zip(state["offsets"], state["weights"], strict=True):
            expected += weight * logistic(fixed + direction * offset)
        return judge.win_probability(np.minimum(expected, 1))

    def contrast_covariance(self, state: Arrays, pairs: Pairs) -> Floats:
        loading = (state["in_spoke"][pairs.a] - state["in_spoke"][pairs.b]) * state["offset_sd"]
        return np.outer(loading, loading)


def _integrand(problem: LinkProblem) -> Integrand:
    rows = problem.cross
    judge = problem.judge
    eta_at_no_offset = rows.contrast(problem.points) + judge.beta * rows.side
    spoke_won = rows.winner >= problem.n_hub

    def log_likelihood_of(chosen: Mask, shifts: Floats) -> Floats:
        """Of the chosen rows, at each shift of their η."""
        eta = eta_at_no_offset[chosen]
        count = rows.count[chosen]
        n_chunks = 1 + min(shifts.size * len(eta) // _CELLS_AT_ONCE, shifts.size)
        chunks = np.array_split(shifts.ravel(), n_chunks)
        totals = [RowTerms(eta + chunk[:, None], judge.epsilon).log_p @ count for chunk in chunks]
        return np.concatenate(totals).reshape(shifts.shape)

    def log_likelihood(offsets: Floats) -> Floats:
        return log_likelihood_of(spoke_won, offsets) + log_likelihood_of(~spoke_won, -offsets)

    def log_ceiling(low: Floats, high: Floats) -> Floats:
        """The spoke's wins grow likelier with δ and its losses less so: take each at its best."""
        return log_likelihood_of(spoke_won, high) + log_likelihood_of(~spoke_won, -low)

    # No row curves by more than ¼, which bounds how narrow a peak can be. Prediction needs
    # panels of at most 4 logits too. Far from every item, no row or prediction changes at all.
    most_curvature = rows.total / 4 + problem.offset_prior.sd**-2
    widest = min(20 / np.sqrt(most_curvature), 4)
    reach = 2 * np.abs(problem.points).max() + abs(judge.beta) + 40

    def too_wide(low: Floats, high: Floats) -> Any:
        return (high - low > widest) & (low < reach) & (high > -reach)

    return Integrand(problem.offset_prior, log_likelihood, log_ceiling, too_wide)
