"""Stage 1 of the fit: all that stays the same from round to round."""

from collections.abc import Sequence

import numpy as np

from cjlink.model import Floats, ScaleProblem, Term
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics import ep
from cjlink_plugins.scale.layout import Layout
from cjlink_plugins.scale.outcomes import Outcomes
from cjlink_plugins.scale.policy import policy_for
from cjlink_plugins.scale.settings import CentralSettings
from cjlink_plugins.scale.terms import CAUTIONS, LAPSES, SHARPNESSES, TERMS
from cjlink_plugins.scale.v1.likelihood import Likelihood


class Model:
    """One part's unknowns, outcomes and likelihood, and the policy by which they are fitted.

    Attributes
    ----------
    layout : Layout
    outcomes : Outcomes
    rows : ScaleRows
        The problem's row behind each outcome.
    full_count : ndarray of float
        The judgements that each outcome stands for, before repeats are weighed.
    likelihood : Likelihood
    policy : Policy
    """

    def __init__(
        self, problem: ScaleProblem, settings: CentralSettings, table: Sequence[Term] = TERMS
    ) -> None:
        self.problem, self.settings = problem, settings
        self.layout = Layout(problem, table)
        self.outcomes = Outcomes(problem.rows)
        self.rows = problem.rows.take(self.outcomes.source)
        self.full_count: Floats = self.rows.count * self.outcomes.share
        self.likelihood = self._likelihood()
        sharpnesses = problem.n_judges if self.likelihood.has_sharpness else 0
        self.policy = policy_for(self.layout, sharpnesses, len(self.rows), settings)

    def _likelihood(self) -> Likelihood:
        problem, rows, sign = self.problem, self.rows, self.outcomes.sign
        entries = self.layout.entries(rows)
        by_judge = sum_by(rows.judge, self.full_count, problem.n_judges)
        return Likelihood(
            outcomes=self.outcomes,
            priors=problem.priors,
            lapse=problem.priors.epsilon if LAPSES.is_in(problem) else problem.stated.epsilon,
            judge=rows.judge,
            judge_shares=by_judge / self.full_count.sum(),
            has_sharpness=SHARPNESSES.is_in(problem),
            has_caution=CAUTIONS.is_in(problem),
            quality=entries.quality.scaled(sign),
            side=entries.side.scaled(sign),
            known_side=problem.stated.side_bias * rows.ordered * sign,
            design_sharpness=np.ones(len(rows)),
            quality_share=np.ones(len(rows)),
            workers=problem.workers,
        )

    def design(self, sharpness: Floats, count: Floats) -> ep.Design:
        """The rows of d = quality·x + side·x / s̄, with s̄ at these sharpnesses, one for each row."""
        likelihood, layout = self.likelihood, self.layout
        rows = likelihood.quality.plus(likelihood.side.scaled(1 / sharpness))
        offset = likelihood.known_side / sharpness
        return ep.Design(rows, count, offset, layout.groups, layout.prior_factors, pool=layout.pool)
