"""The checks that every shipped contract makes of its links."""

import math

import numpy as np

from cjlink.model import (
    FittedLink,
    Floats,
    HeldOutScore,
    JudgedSets,
    JudgingFindings,
    LinkCheck,
    Pairs,
    Predictions,
    ScaleConstants,
    Stopping,
    StoppingGate,
)
from cjlink_plugins.linking import predictions
from cjlink_plugins.linking.sets import SetChecker, shape_in
from cjlink_plugins.linking.settings import LinkCheckSettings
from cjlink_plugins.scale.questions.win_chance import Spread, win_chances


class StandardLinkChecks(LinkCheck[LinkCheckSettings]):
    """A set is checked by the first estimator that has full uncertainty, or else by Phase A.

    The hub's scores come from its link with the most cross judgements. Reliability is B / (B + E),
    where B is the variance of a set's scores and E their mean posterior variance, less the
    offset's. It is missing for points that were brought. A fixed SD of the scores gets a score
    test. A win chance averages over the two sets' items, with a tie as half. A fitted row is
    predicted from Gaussian posteriors out of which its own pull has been taken, with no refit. The
    errors of held-out scores take the pair as the unit.
    """

    id = "standard_link_checks"
    version = 1
    summary = "Reliabilities, win chances, calibration, held-out scores and advice on stopping."
    description = (
        "Reliability was the share of the posterior variance of a set's scores that lay between "
        "its items."
    )
    Settings = LinkCheckSettings

    def win_chances(self, link: FittedLink, settings: LinkCheckSettings) -> Floats:
        offset = link.offset
        sd = float(np.nan_to_num(offset.sd))
        spoke = Spread.of(link.items, slice(link.n_hub, None), sd)
        hub = Spread.of(link.items, slice(link.n_hub), 0)
        constants = link.constants or ScaleConstants.of_one_judge(link.judge.epsilon)
        means = np.array([offset.lower, offset.mean, offset.upper])
        chances = win_chances(constants, [(spoke, hub)] * 3, means, np.array([0, sd, 0]))
        if constants.thresholds[0] or not link.cross_ties:
            return chances
        # A fit that left the ties out gives the chance among the other rows.
        tied = link.cross_ties / (link.cross_ties + link.cross)
        return tied / 2 + (1 - tied) * chances

    def stopping(
        self, link: FittedLink, earlier: float, gate: StoppingGate, settings: LinkCheckSettings
    ) -> Stopping:
        sd = float(link.offset.sd)
        change = abs(float(link.offset.mean) - earlier)
        reliability = shape_in(link, of_hub=False).reliability

        needed = {
            "the offset has no SD": sd,
            "no earlier linked fit to compare with": change,
            "reliability needs the items' full uncertainty": reliability,
        }
        if missing := tuple(reason for reason, value in needed.items() if math.isnan(value)):
            return Stopping("blocked", missing, sd, change, reliability)

        fails = {
            f"offset SD above {gate.max_offset_sd:g}": sd > gate.max_offset_sd,
            f"offset moved more than {gate.max_offset_change:g}": change > gate.max_offset_change,
            f"reliability below {gate.min_reliability:g}": reliability < gate.min_reliability,
        }
        unmet = tuple(reason for reason, failed in fails.items() if failed)
        return Stopping("not met" if unmet else "met", unmet, sd, change, reliability)

    def left_out(
        self, link: FittedLink, pairs: Pairs, a_won: Floats, settings: LinkCheckSettings
    ) -> Floats:
        return predictions.left_out_chances(link, pairs, a_won, settings)

    def calibration(
        self, chance: Floats, won: Floats, count: Floats, settings: LinkCheckSettings
    ) -> Floats:
        return predictions.calibration_groups(chance, won, count, settings)

    def score(self, held_out: Predictions, settings: LinkCheckSettings) -> HeldOutScore:
        return predictions.held_out_score(held_out, settings)

    def check_sets(self, problem: JudgedSets, settings: LinkCheckSettings) -> JudgingFindings:
        return SetChecker(problem).findings()
