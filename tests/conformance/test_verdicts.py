"""The limits of calibration, on errors whose distribution is known."""

import numpy as np
import pytest

from cjlink.conformance.verdicts import NotTested, calibrated
from cjlink.errors import CheckError


def alarms(runs, fits, quantities, correlation, sd_factor):
    rng = np.random.default_rng(0)
    raised = 0
    for _ in range(runs):
        shared, own = rng.normal(size=(fits, 1)), rng.normal(size=(fits, quantities))
        z = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
        try:
            calibrated(z / sd_factor)
        except CheckError:
            raised += 1
    return raised


@pytest.mark.parametrize("fits", [30, 64])
@pytest.mark.parametrize(("quantities", "correlation"), [(1, 0), (13, 0), (13, 0.5), (13, 1)])
def test_right_sds_pass_however_the_errors_are_correlated(fits, quantities, correlation):
    assert alarms(2000, fits, quantities, correlation, 1) <= 1


@pytest.mark.parametrize(("fits", "factor"), [(64, 0.5), (64, 2), (30, 1 / 3), (30, 3)])
def test_one_wrong_sd_fails(fits, factor):
    assert alarms(500, fits, 1, 0, factor) >= 495


def test_what_is_missing_is_counted_or_not_tested():
    z = np.random.default_rng(0).normal(size=(64, 2))
    z[:, 0] = np.nan
    assert "Not tested: 64 of 128" in calibrated(z)
    z[5:] = np.nan
    with pytest.raises(NotTested, match="Only 5 fits"):
        calibrated(z)
