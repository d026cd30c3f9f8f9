"""The answers that `standard@3` gives from a fit."""

from attrs import evolve

from cjlink.model import (
    Compared,
    FittedPart,
    Flags,
    Mask,
    PairProblem,
    Pool,
    Ranks,
    ScaleFit,
    ScaleProblem,
)
from cjlink.model.questions import RESTS_ON_PRIOR, Customary, FitCheck
from cjlink_plugins.scale.questions.compare import compared
from cjlink_plugins.scale.questions.customary import customary_figures
from cjlink_plugins.scale.questions.fit_check import fit_check
from cjlink_plugins.scale.questions.flags import flags_beside_priors
from cjlink_plugins.scale.questions.forecasts import pair_problem_2
from cjlink_plugins.scale.questions.ranks import item_reliability
from cjlink_plugins.scale.questions.scale_questions import SharedQuestions
from cjlink_plugins.scale.questions.settings import QuestionSettings2


class ScaleQuestions2(SharedQuestions[QuestionSettings2]):
    """This is version 1, with other flags, and with a check of the fit against the rows.

    A figure is flagged if it rests mostly on priors that the rows cannot teach, or if it won or
    lost every one of many rows. The wins between each two sets or circles that met are set against
    those that the fit expects. A forecast is about the items that have been judged so far.

    It also gives scale separation reliability, split-half reliability and infit, from a plain
    Bradley–Terry fit to every row, as `btm` in the R package sirt makes it.
    """

    id = "scale_questions"
    version = 2
    summary = (
        "Also flags what rests on the prior, and checks the wins between sets against the fit."
    )
    Settings = QuestionSettings2

    def ranks(self, part: FittedPart, settings: QuestionSettings2) -> Ranks:
        found, judged = super().ranks(part, settings), part.problem.counted
        if judged.sum() > 2:
            return found
        # Draws of two items, once given one SD, would keep nothing but their order.
        return evolve(found, reliability=item_reliability(evolve(part.fit, draws=None), judged))

    def flags(
        self, problem: ScaleProblem, fit: ScaleFit | None, settings: QuestionSettings2
    ) -> Flags:
        return flags_beside_priors(problem, fit, settings)

    def fit_check(self, part: FittedPart, settings: QuestionSettings2) -> FitCheck | None:
        return fit_check(part, settings)

    def customary(self, problem: ScaleProblem, settings: QuestionSettings2) -> Customary:
        return customary_figures(problem, settings)

    def pair_problem(self, pool: Pool, settings: QuestionSettings2) -> PairProblem:
        return pair_problem_2(pool, settings)

    def compare(
        self, part: FittedPart, first: Mask, second: Mask, settings: QuestionSettings2
    ) -> Compared:
        found = compared(part, first, second, settings, settings.one_way_from)
        if found.from_prior > settings.prior_share:
            return evolve(found, flags=(*found.flags, RESTS_ON_PRIOR))
        return found
