"""The settings of expectation propagation for the joint scale."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model import limits
from cjlink.model.plugin import later_setting
from cjlink_plugins.numerics.ep.lapse import LapseSettings
from cjlink_plugins.numerics.ep.propagation import Guard


@frozen
class CentralSettings(LapseSettings):
    """How the rounds run.

    Parameters
    ----------
    max_rounds : int
        The most times that the variances are worked out afresh.
    guard : Guard
        Limits on the sites.
    dense_up_to : int
        The most unknowns that are factorised together. Past this, the large engine takes over.
    fresh_variances_up_to : float
        Where a factorisation takes no more operations than this, every sweep makes its own.
    large_tolerance : float
        That of the large engine, whose samples are noisier than a finer one would be.
    large_tolerance_from : int
        With fewer rows than this, that tolerance is made finer, by up to five times.
    large_guard : Guard
        The large engine's limits on the sites.
    sweep_samples, most_samples : int
        The fewest samples that the large engine takes in a round, and the most.
    sampled_rows : int
        Between those, it takes this many divided by the number of rows.
    max_tastes_integrated : int
        Past this many tastes, their SD is well known, and is held at its root mean square.
    """

    tolerance: float = field(default=0.02, validator=gt(0))
    max_sweeps: int = field(default=50, validator=ge(1))
    memory: int = field(default=8, validator=[ge(1), le(50)])
    max_rounds: int = field(default=50, validator=ge(1))
    guard: Guard = field(factory=Guard)
    dense_up_to: int = field(default=1500, validator=[ge(0), le(limits.ITEMS_IN_ONE_FIT)])
    fresh_variances_up_to: float = later_setting(2e7, ge(0))
    large_tolerance: float = field(default=0.3, validator=gt(0))
    large_tolerance_from: int = later_setting(50_000, ge(1))
    large_guard: Guard = field(factory=lambda: Guard(finest=0.1))
    sweep_samples: int = field(default=16, validator=[ge(4), le(1000)])
    most_samples: int = later_setting(256, [ge(4), le(1000)])
    sampled_rows: int = later_setting(400_000, ge(0))
    max_tastes_integrated: int = field(default=400, validator=[ge(0), le(5000)])


@frozen
class ScaleEpSettings(CentralSettings):
    """Beside those of the rounds:

    Parameters
    ----------
    final_samples : int
        How many samples the large engine takes for the SDs that are reported.
    plug_in_below : float
        The large engine holds ε and the items' SDs at their estimates, if doubt about them would
        add less than this share to a typical variance.
    max_items_drawn, item_draws : int
        With up to so many items, rank ranges and the reliability come from so many joint draws.
    max_sets_checked : int
        The self-check takes this many sets, from the thinnest up.
    thin_below : int
        With the large engine the self-check stops, after two sets, at those with so many wins and
        so many losses against other sets.
    max_shift : float
        How far the self-check may move a set's mean, in SDs.
    max_sd_ratio : float
        By what factor the self-check may change a set's SD.
    tail_from : float
        How many SDs out the self-check stops trusting a rise in its own correction.
    """

    side_tolerance: float = field(default=0.02, validator=gt(0))
    final_samples: int = field(default=32, validator=[ge(4), le(1000)])
    plug_in_below: float = field(default=0.03, validator=ge(0))
    max_items_drawn: int = later_setting(300, [ge(0), le(limits.ITEMS_IN_ONE_FIT)])
    item_draws: int = later_setting(4000, [ge(100), le(100_000)])
    max_sets_checked: int = field(default=64, validator=ge(0))
    thin_below: int = field(default=20, validator=ge(0))
    max_shift: float = field(default=0.25, validator=gt(0))
    max_sd_ratio: float = field(default=1.1, validator=gt(1))
    tail_from: float = field(default=3.0, validator=gt(0))
