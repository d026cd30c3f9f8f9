"""A hub and a spoke in random pairs, before judges who need not be the model's."""

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model import Ints, Rows, Sample, Simulator, limits
from cjlink.model.logistic import logistic
from cjlink_plugins.simulation.true_unit import Panel

_SHARE = [ge(0.0), le(1.0)]


@frozen(kw_only=True)
class TwoSetsSettings:
    items: int = field(default=50, validator=ge(2))
    """The size of the hub."""
    spoke_size_ratio: float = field(default=1.0, validator=[gt(0), le(1e4)])
    """The spoke's, as a multiple of it."""
    within: float = field(default=10.0, validator=[ge(0), le(1e6)])
    """Rows within a set, for each of its items. A row has two items, so each is seen twice this."""
    cross: int = field(default=100, validator=ge(0))
    """Rows across the sets."""
    held_out: int = field(default=200, validator=ge(0))
    """Further cross rows, which no estimator sees."""
    offset: float = 0.7
    """The true difference between the means of the two sets' own items."""
    sd: float = field(default=1.0, validator=ge(0))
    """The SD of the Normal distribution that the hub's scores come from."""
    spoke_sd_ratio: float = field(default=1.0, validator=ge(0))
    """The spoke's, as a multiple of it."""
    beta: float = 0.1
    """The side bias."""
    epsilon: float = field(default=0.05, validator=_SHARE)
    """The lapse rate."""
    extra_cross_beta: float = 0.0
    """Added to the side bias on cross rows, so that Phase A learns the wrong judge."""
    extra_cross_epsilon: float = 0.0
    """Added to the lapse rate there."""
    spoke_first: float = field(default=0.5, validator=_SHARE)
    """The chance that a cross row shows the spoke's item first."""
    ordered: bool = True
    """Whether the data say which item was shown first."""
    judges: int = field(default=10, validator=[ge(1), le(limits.ROWS)])
    """The size of the panel, whose members the data do not name."""
    judge_beta_sd: float = field(default=0.0, validator=ge(0))
    """The SD of their side biases."""
    judge_slope_log_sd: float = field(default=0.0, validator=[ge(0), le(10)])
    """Each judge multiplies a difference by a log-normal slope. The panel's mean slope is 1."""

    @property
    def sizes(self) -> tuple[int, int]:
        return self.items, round(self.items * self.spoke_size_ratio)

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.epsilon + self.extra_cross_epsilon <= 1:
            raise ValueError("'extra_cross_epsilon' must leave the lapse rate between 0 and 1")
        if self.sizes[1] < 2:
            raise ValueError("'spoke_size_ratio' must leave the spoke 2 items or more")
        if sum(self.sizes) > limits.ITEMS_IN_ONE_FIT:
            raise ValueError(f"'items' must be at most {limits.ITEMS_IN_ONE_FIT:,} in both sets")
        if self.within * sum(self.sizes) + self.cross + self.held_out > limits.ROWS:
            raise ValueError(f"its rows are past the limit of {limits.ROWS:,}")


class TwoSets(Simulator[TwoSetsSettings]):
    id = "two_sets"
    version = 1
    summary = "Two sets of normal scores in random pairs, before a panel whose judges may differ."
    description = "The simulator drew two sets of Normal scores, and judged them in random pairs."
    Settings = TwoSetsSettings

    def simulate(self, settings: TwoSetsSettings, rng: np.random.Generator) -> Sample:
        sample = _sample(settings, rng, is_observable=False)
        assert sample
        return sample

    def simulate_observable(
        self, settings: TwoSetsSettings, rng: np.random.Generator
    ) -> Sample | None:
        return _sample(settings, rng, is_observable=True)


def _sample(
    settings: TwoSetsSettings, rng: np.random.Generator, is_observable: bool
) -> Sample | None:
    n_hub, n_spoke = settings.sizes
    hub = rng.normal(0, settings.sd, n_hub)
    spoke = rng.normal(0, settings.sd * settings.spoke_sd_ratio, n_spoke)
    theta = np.r_[hub - hub.mean(), spoke - spoke.mean() + settings.offset]
    a, b = np.hstack(
        [
            _within_pairs(n_hub, settings.within, rng),
            _within_pairs(n_spoke, settings.within, rng) + n_hub,
            _cross_pairs(settings, rng),
        ]
    )
    is_cross = (a < n_hub) != (b < n_hub)
    fitted = slice(len(a) - settings.held_out)

    slopes = rng.lognormal(0, settings.judge_slope_log_sd, settings.judges)
    biases = rng.normal(settings.beta, settings.judge_beta_sd, settings.judges)
    panel = Panel(
        sharpness=slopes / slopes.mean(),
        lean=biases - biases.mean() if settings.ordered else biases,
        across=is_cross[fitted],
        epsilon=(settings.epsilon, settings.epsilon + settings.extra_cross_epsilon),
    )
    if is_observable:
        stretch = panel.stretch((theta[a] - theta[b])[fitted])
        if stretch is None:
            return None
        theta = stretch * theta

    lead = theta[a] - theta[b]
    judge = rng.integers(settings.judges, size=len(a))
    beta = biases[judge] + np.where(is_cross, settings.extra_cross_beta, 0)
    epsilon = settings.epsilon + np.where(is_cross, settings.extra_cross_epsilon, 0)
    eta = panel.sharpness[judge] * lead + beta
    a_won = rng.random(len(a)) < epsilon / 2 + (1 - epsilon) * logistic(eta)
    rows = Rows(a, b, a_won.astype(float), np.full(len(a), settings.ordered))
    return Sample(
        n_hub=n_hub,
        n_spoke=n_spoke,
        rows=rows[fitted],
        held_out=rows[fitted.stop :],
        theta=theta,
        unit=panel.unit(lead[fitted]),
    )


def _within_pairs(size: int, per_item: float, rng: np.random.Generator) -> Ints:
    first = rng.integers(size, size=round(size * per_item))
    second = (first + rng.integers(1, size, size=len(first))) % size
    return np.array([first, second], np.intp)


def _cross_pairs(settings: TwoSetsSettings, rng: np.random.Generator) -> Ints:
    n_hub, n_spoke = settings.sizes
    count = settings.cross + settings.held_out
    hub = rng.integers(n_hub, size=count)
    spoke = n_hub + rng.integers(n_spoke, size=count)
    return np.where(rng.random(count) < settings.spoke_first, [spoke, hub], [hub, spoke])
