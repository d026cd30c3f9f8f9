"""Whether a spoke has been judged enough, by `gates.stopping`. Advice only: nothing stops."""

import math
from typing import Literal

from attrs import frozen

from cjlink.workflows.link.link import Link
from cjlink.workflows.link.session import LinkSession


@frozen
class Stopping:
    verdict: Literal["met", "not met", "blocked"]
    reasons: tuple[str, ...]
    offset_sd: float
    offset_change: float
    reliability: float


def assess_stopping(session: LinkSession, link: Link) -> Stopping:
    if link.status != "linked":
        return Stopping("blocked", (link.status,), math.nan, math.nan, math.nan)
    gate = session.run.keys.gates.stopping
    key, sd, change = (link.spoke_id, link.estimator), link.offset.delta_sd, math.nan
    fits = [fit for fit in session.ledger.history if (fit.spoke_id, fit.estimator) == key]
    if len(fits) > 1 and fits[-2].fit_valid and fits[-2].offset.identification == "cross_set":
        change = abs(link.offset.delta_mean - fits[-2].offset.delta_mean)
    reliable = link.reliability(link.spoke_id)
    missing = {
        "the offset has no SD": sd,
        "no earlier linked fit to compare with": change,
        "reliability needs the items' full uncertainty": reliable,
    }
    if blocks := tuple(reason for reason, value in missing.items() if math.isnan(value)):
        return Stopping("blocked", blocks, sd, change, reliable)
    tests = {
        f"offset SD above {gate.max_offset_sd:g}": sd > gate.max_offset_sd,
        f"offset moved more than {gate.max_offset_change:g}": change > gate.max_offset_change,
        f"reliability below {gate.min_reliability:g}": reliable < gate.min_reliability,
    }
    unmet = tuple(reason for reason, failed in tests.items() if failed)
    return Stopping("not met" if unmet else "met", unmet, sd, change, reliable)
