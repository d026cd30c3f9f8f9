"""The true observable unit of a simulation. It shares no code with the fit."""

from scipy.optimize import brentq
from scipy.special import expit


def observable_unit(lead, won):
    """The c for which logistic(c·lead) best matches these chances, or shares, of winning."""

    def slope(c):
        return lead @ (won - expit(c * lead))

    return brentq(slope, -100, 100) if slope(100) < 0 < slope(-100) else float("inf")
