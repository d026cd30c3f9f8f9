"""The prior distributions that a contract can state."""

from attrs import field, frozen
from attrs.validators import ge, gt, le


@frozen
class NormalPrior:
    mean: float = field(validator=[ge(-1e3), le(1e3)])
    sd: float = field(validator=[ge(1e-3), le(1e3)])


@frozen
class BetaPrior:
    a: float = field(validator=gt(0))
    b: float = field(validator=gt(0))


@frozen
class LogNormalPrior:
    median: float = field(validator=gt(0))
    log_sd: float = field(validator=gt(0))
