"""The likelihood of one judgement, as expectation propagation needs it."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Ints
from cjlink_plugins.numerics.ep.design import Design, Sites
from cjlink_plugins.numerics.ep.tilted import Tilted, tilt
from cjlink_plugins.numerics.likelihood import RowTerms


class Cavity(NamedTuple):
    """Each row's η without `power` of one of its own sites."""

    mean: Floats
    sd: Floats
    power: Floats


class Matched(NamedTuple):
    """The tilted moments; and Newton's step for each constant, in its units and in its SDs."""

    tilted: Tilted
    step: Floats = np.zeros(0)
    gap: Floats = np.zeros(0)


class Factors(Protocol):
    """`constants` are those of `Sites`, and `x` is the mean of the unknowns."""

    def epsilon(self, constants: Floats) -> float:
        """The lapse rate."""

    def holding(self, epsilon: float) -> Self:
        """The same factors, with the lapse rate fixed at this."""

    def first_sites(self, design: Design) -> Sites:
        """Where the sweeps start."""

    def information(self, design: Design) -> Floats:
        """Roughly, the posterior precision of each constant."""

    def match(self, design: Design, cavity: Cavity, constants: Floats, x: Floats) -> Matched:
        """Tilt every row's cavity."""

    def mass(self, rows: Ints, cavity: Cavity, constants: Floats, x: Floats) -> Floats:
        """The mean of p^power over the cavities of these rows."""

    def log_p(self, rows: Ints, eta: Floats, constants: Floats, x: Floats) -> Floats:
        """The log likelihood of these rows, which run along the last axis of `eta`."""


@frozen
class Wins:
    """Each row's winner won with probability ε/2 + (1 − ε)·logistic(η), for a known ε."""

    lapse: float

    def epsilon(self, constants: Floats) -> float:
        return self.lapse

    def holding(self, epsilon: float) -> Self:
        return type(self)(epsilon)

    def first_sites(self, design: Design) -> Sites:
        """About the likelihood's expansion at η = 0, from which scores grow without overshoot."""
        slope = np.full(len(design.count), (1 - self.lapse) / 2)
        return Sites(0.8 * slope**2, slope, np.log([group.sd for group in design.groups]))

    def information(self, design: Design) -> Floats:
        return np.zeros(0)

    def match(self, design: Design, cavity: Cavity, constants: Floats, x: Floats) -> Matched:
        return Matched(tilt(cavity.mean, cavity.sd, self.lapse, cavity.power))

    def mass(self, rows: Ints, cavity: Cavity, constants: Floats, x: Floats) -> Floats:
        return tilt(cavity.mean, cavity.sd, self.lapse, cavity.power).mass

    def log_p(self, rows: Ints, eta: Floats, constants: Floats, x: Floats) -> Floats:
        return RowTerms(eta, self.lapse).log_p
