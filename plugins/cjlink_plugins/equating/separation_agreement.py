"""`separation_agreement@1`: each side's separation reliability, and the sides' correlation."""

import math
from statistics import NormalDist

import numpy as np
from attrs import frozen
from attrs.validators import ge

from cjlink.model import (
    Agreement,
    CommonFindings,
    ComparedObjects,
    EquatingCheck,
    FittedSide,
    Floats,
    SideFindings,
)
from cjlink.model.arrays import sum_by
from cjlink.model.logistic import logistic
from cjlink.model.plugin import later_setting


@frozen
class AgreementSettings:
    min_common_objects: int = later_setting(4, ge(4))
    """No agreement is given with fewer."""


class SeparationAgreement(EquatingCheck[AgreementSettings]):
    """The scale separation reliability is 1 − mean(1 / information) / var(locations), or 0 if that
    is negative. An object's information is Σ p(1 − p) over its rows, ties aside, where p is the
    fitted chance.

    The agreement takes the locations as exact, so measurement error lowers it. There is none if a
    side puts all the common objects in one place. An object's own interval for its drift is a t
    interval, with no adjustment for the number of objects.
    """

    id = "separation_agreement"
    version = 1
    summary = "Each side's separation reliability, and Pearson's correlation of the two."
    description = "Agreement was Pearson's correlation of the locations, with Fisher's z interval."
    Settings = AgreementSettings

    def check_side(self, side: FittedSide, settings: AgreementSettings) -> SideFindings:
        gap = side.location[side.a] - side.location[side.b]
        chance = logistic(gap + np.nan_to_num(side.side_bias))
        return SideFindings(chance=chance, reliability=_separation_reliability(side, chance))

    def check_common(self, common: ComparedObjects, settings: AgreementSettings) -> CommonFindings:
        from scipy.special import stdtrit

        fewest = settings.min_common_objects
        has_no_spread = np.isclose(np.ptp(common.location, axis=1), 0).any()
        if common.location.shape[1] < fewest or has_no_spread:
            agreement = None
            remark = f"It needs {fewest} common objects, with some spread."
        else:
            agreement = _correlation(common.location, common.confidence)
            remark = "Measurement error lowers that."
        half_width = common.se_diff * stdtrit(common.df, (1 + common.confidence) / 2)
        return CommonFindings(
            agreement=agreement,
            remark=remark,
            drift_lower=common.shifted_difference - half_width,
            drift_upper=common.shifted_difference + half_width,
        )


def _separation_reliability(side: FittedSide, chance: Floats) -> float:
    n = len(side.location)
    weight = np.where(side.tied, 0, side.count * chance * (1 - chance))
    information = sum_by(side.a, weight, n) + sum_by(side.b, weight, n)
    if not information.all() or side.location.var() == 0:
        return math.nan
    error_variance = (1 / information).mean()
    return max(0.0, float(1 - error_variance / side.location.var(ddof=1)))


def _correlation(location: Floats, confidence: float) -> Agreement:
    """Pearson's r, with the interval tanh(atanh r ± z) in a form that holds at r = ±1."""
    r = float(np.asarray(np.corrcoef(location))[0, 1])
    z = NormalDist().inv_cdf((1 + confidence) / 2) / math.sqrt(location.shape[1] - 3)
    reach = math.tanh(z)
    lower = (r - reach) / (1 - r * reach)
    upper = (r + reach) / (1 + r * reach)
    # Within rounding of ±1, the two ends can change places.
    return Agreement(r, min(lower, upper), max(lower, upper))
