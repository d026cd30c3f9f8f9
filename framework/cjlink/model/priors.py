"""The prior distributions that a contract can state."""

from attrs import field, frozen
from attrs.validators import ge, gt, le


@frozen
class NormalPrior:
    """A Normal prior.

    Attributes
    ----------
    mean : float
        From −1,000 to 1,000.
    sd : float
        From 0.001 to 1,000.
    """

    mean: float = field(validator=[ge(-1e3), le(1e3)])
    sd: float = field(validator=[ge(1e-3), le(1e3)])


@frozen
class BetaPrior:
    """A Beta prior for a probability.

    Attributes
    ----------
    a, b : float
        The shape parameters, both positive. The mean is a / (a + b).
    """

    a: float = field(validator=gt(0))
    b: float = field(validator=gt(0))

    @property
    def mean(self) -> float:
        """The prior's mean."""
        return self.a / (self.a + self.b)

    @property
    def sd(self) -> float:
        """The prior's standard deviation."""
        return float((self.a * self.b / (self.a + self.b + 1)) ** 0.5 / (self.a + self.b))


@frozen
class LogNormalPrior:
    """A log-normal prior for a positive quantity.

    Attributes
    ----------
    median : float
        The quantity's median, which is positive.
    log_sd : float
        The SD of its logarithm, which is positive.
    """

    median: float = field(validator=gt(0))
    log_sd: float = field(validator=gt(0))
