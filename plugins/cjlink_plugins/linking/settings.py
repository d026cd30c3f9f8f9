"""The thresholds of the safeguards, and of the checks."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model.plugin import later_setting


@frozen
class SafeguardSettings:
    thin_up_to: float = later_setting(2.0, ge(0))
    """A class is thinly joined if it has at most so many judgements an item with the others. With
    fewer, the prior has most of the say in its level."""
    inside_for_each_out: float = later_setting(4.0, ge(0))
    """It must also have so many judgements within itself for each of those, beyond the one an item
    that a chain needs. Pairs that are drawn at random leave no such group."""
    walk_steps: int = later_setting(60, [ge(1), le(10_000)])
    """The steps of the random walk along whose values such a class is sought."""


@frozen
class SafeguardSettings2(SafeguardSettings):
    class_sd: float = field(default=1.5, validator=gt(0))
    """The prior SD of the difference between two classes of one set that were judged mostly apart.
    It is not the offset's, since what is known of that says nothing of the classes."""


@frozen
class LinkCheckSettings:
    coin_z: float = later_setting(2.0, ge(0))
    """A link beats a coin if its held-out log loss is so many standard errors under a coin's."""
    judgements_per_group: int = later_setting(25, ge(1))
    """Predictions are set beside what was observed in groups of at least about so many."""
    most_groups: int = later_setting(8, [ge(1), le(1000)])
    """The most such groups."""
    least_precision_kept: float = later_setting(0.05, [gt(0), le(1)])
    """The share of its precision that an item keeps when a row is left out, where that row would
    seem to hold more than all of it."""
