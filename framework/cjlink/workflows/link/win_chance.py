"""The chance that a random item of the spoke beats a random item of the hub, with a tie as half."""

import numpy as np

from cjlink.model import ScaleConstants
from cjlink.workflows.link.link import Link
from cjlink.workflows.scale.win_chance import Spread, win_chances


def link_win_chances(link: Link) -> list[float]:
    """At the lower end of the offset's interval, over its posterior, and at the upper end."""
    if link.status != "linked":
        return [np.nan] * 3
    offset, n_hub = link.offset, len(link.hub_items)
    sd = float(np.nan_to_num(offset.delta_sd))
    pair = (
        Spread.of(link.locations, slice(n_hub, None), sd),
        Spread.of(link.locations, slice(n_hub), 0),
    )
    means = np.array([offset.delta_lower, offset.delta_mean, offset.delta_upper])
    constants = link.constants or ScaleConstants.of_one_judge(link.judge.epsilon)
    found = win_chances(constants, [pair] * 3, means, np.array([0, sd, 0]))
    # A fit that left the ties out gives the chance among the other rows.
    counts = link.provenance.counts
    ties = 0 if constants.thresholds[0] else counts.get("cross_ties") or 0
    share = ties and ties / (ties + (counts["cross"] or 0))
    return [float(share / 2 + (1 - share) * chance) for chance in found]
