"""`separation_agreement@2`: an agreement that allows for error, and the agreement vote by vote."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from attrs import evolve, field, frozen
from attrs.validators import gt, lt

from cjlink.model import (
    Agreement,
    CommonFindings,
    ComparedObjects,
    EquatingCheck,
    FittedSide,
    Floats,
    SideFindings,
    VoteAgreement,
    Votes,
)
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded
from cjlink_plugins.equating.common_set import SIDES
from cjlink_plugins.equating.separation_agreement import AgreementSettings, SeparationAgreement
from cjlink_plugins.numerics.shares import wilson_interval

_SPEARMAN = (
    "Spearman, C. (1904). The proof and measurement of association between two things. American "
    "Journal of Psychology, 15, 72–101."
)


@frozen
class AgreementSettings2(AgreementSettings):
    min_reliability: float = field(default=0.1, validator=[gt(0), lt(1)])
    """No agreement is given if less of the common objects' variance on a side is true."""


class SeparationAgreement2(EquatingCheck[AgreementSettings2]):
    """This is version 1, with these differences.

    A reliability is 1 − mean(error variance) / var(locations). The error variances are the fit's
    own, less the part that comes from its prior, so they allow for repeats and clusters.

    The agreement estimates the correlation of the true locations. Pearson's correlation, and the
    ends of Fisher's interval, are divided by the root of the product of the common objects' two
    reliabilities, or by the correlation's own size if that is larger. A location that has no SE is
    taken as exact. What errors that the sides share add to the correlation is first taken away.

    The agreement vote by vote is the chance that a vote from each side choose the same object,
    averaged over the pairs that both judged. Ties are left out. Its interval is Wilson's, with
    each pair counted once.
    """

    id = "separation_agreement"
    version = 2
    summary = "Reliabilities, the sides' correlation allowing for error, and how their votes agree."
    credit = (_SPEARMAN,)
    Settings = AgreementSettings2

    def describe(self, settings: AgreementSettings2, facts: Mapping[str, Any]) -> str:
        return (
            "Agreement was Pearson's correlation of the locations, with Fisher's z interval, both "
            "corrected for measurement error (Spearman, 1904)."
        )

    def check_side(self, side: FittedSide, settings: AgreementSettings2) -> SideFindings:
        found = SeparationAgreement().check_side(side, settings)
        if side.se is None or side.prior_variance is None or side.location.var() == 0:
            return found
        reliability = _reliability(side.location, side.se**2 - side.prior_variance)
        return evolve(found, reliability=reliability)

    def check_common(self, common: ComparedObjects, settings: AgreementSettings2) -> CommonFindings:
        found = SeparationAgreement().check_common(common, settings)
        if common.votes:
            found = evolve(found, votes=_vote_agreement(common.votes, common.confidence))
        observed = found.agreement
        if observed is None:
            return found

        found = evolve(found, observed_correlation=observed.correlation)
        error_variance = np.nan_to_num(common.se**2 - common.prior_variance)
        reliabilities = list(map(_reliability, common.location, error_variance))
        if min(reliabilities) < settings.min_reliability:
            noisy = SIDES[int(np.argmin(reliabilities))]
            remark = f"On the {noisy} side, the common objects hardly spread beyond their errors."
            return evolve(found, agreement=None, remark=remark)
        from_errors = float(
            np.mean(common.shared_covariance) / common.location.std(axis=1, ddof=1).prod()
        )
        agreement = _disattenuated(observed, from_errors, math.sqrt(math.prod(reliabilities)))
        return evolve(found, agreement=agreement, remark=_remark(common))


def _reliability(location: Floats, error_variance: Floats) -> float:
    return float(np.clip(1 - error_variance.mean() / location.var(ddof=1), 0, 1))


def _disattenuated(observed: Agreement, from_errors: float, attenuation: float) -> Agreement:
    ends = np.array([observed.correlation, observed.lower, observed.upper]) - from_errors
    # No true correlation is above 1, so the errors cannot have taken more than was lost.
    attenuation = max(attenuation, abs(ends[0]))
    return Agreement(*(ends / attenuation).clip(-1, 1).tolist())


def _remark(common: ComparedObjects) -> str:
    lacking = [name for name, se in zip(SIDES, common.se, strict=True) if np.isnan(se).any()]
    if len(lacking) == 2:
        return "It allows for measurement error only where the locations have SEs."
    if lacking:
        return f"It allows for measurement error, except where the {lacking[0]} side has no SEs."
    return "That allows for measurement error."


def _vote_agreement(votes: tuple[Votes, Votes], confidence: float) -> VoteAgreement | None:
    first, second = votes
    a, b = np.r_[first.a, second.a], np.r_[first.b, second.b]
    if not len(a):
        return None
    pair = coded(np.minimum(a, b), np.maximum(a, b), np.r_[first.occasion, second.occasion])
    n_pairs = int(pair.max()) + 1

    # On each side, the share of a pair's votes that chose its earlier object.
    shares = np.full((2, n_pairs), np.nan)
    for share, own, own_pair in zip(shares, votes, np.split(pair, [len(first.a)]), strict=True):
        decided = own.count * (own.share != 0.5)
        chose_earlier = (own.share > 0.5) == (own.a < own.b)
        total = sum_by(own_pair, decided, n_pairs)
        for_earlier = sum_by(own_pair, decided * chose_earlier, n_pairs)
        np.divide(for_earlier, total, out=share, where=total > 0)
    p, q = shares[:, np.isfinite(shares).all(axis=0)]
    if not len(p):
        return None
    agreeing = float(np.mean(p * q + (1 - p) * (1 - q)))
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    lower, upper = wilson_interval(agreeing, len(p), z).clip(0, 1).tolist()
    return VoteAgreement(agreeing, lower, upper, pairs=len(p))
