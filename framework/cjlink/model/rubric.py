"""The interface of a rubric plugin, which turns scores into grades. Levels are numbered from 0."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeVar

import numpy as np
import pandas as pd
from attrs import field, frozen
from attrs.validators import ge, le

from cjlink.model.arrays import Floats, Ints
from cjlink.model.estimator import Summary
from cjlink.model.plugin import Plugin
from cjlink.model.stamp import Stamp
from cjlink.workflows.link.link import Caution

POINT_METHOD = "ordinal_linear@1"
"""Every rubric has this calibration, which is the one for scores that come without SDs."""


@frozen
class RubricSettings:
    """What the `Settings` of every rubric plugin extend."""

    hard_score: Literal["median", "mode"] = "median"
    folds: int = field(default=10, validator=[ge(2), le(1000)])


RubricSettingsT = TypeVar("RubricSettingsT", bound=RubricSettings)


@frozen(eq=False)
class GradedScores:
    """The labelled items of a hub. Each level from 0 to the highest has at least one."""

    theta: Floats
    sd: Floats
    level: Ints


@frozen(eq=False, kw_only=True)
class Calibration:
    """P(Y ≤ k | θ) = logit⁻¹(thresholds[k] − slope·z), where z = (θ − centre) / scale."""

    centre: float
    scale: float
    thresholds: Floats
    slope: float
    cov: Floats = field(repr=False)
    """Of the thresholds, then the slope."""
    loglik: float
    score_variance: float = 0.0
    """The mean posterior variance of z that the fit integrated over."""

    def standardised(self, theta: Floats) -> Floats:
        return (theta - self.centre) / self.scale

    @property
    def cutpoints(self) -> Summary:
        """The scores at which a level or above becomes an even chance, with delta-method SDs."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.thresholds / self.slope
            jacobian = np.c_[np.eye(len(ratio)), -ratio] * self.scale / self.slope
            variance = np.einsum("ij,jk,ik->i", jacobian, self.cov, jacobian)
            return Summary.normal(self.centre + self.scale * ratio, np.sqrt(variance))


@frozen(eq=False)
class Cohort:
    """Linked scores on the hub's own origin, with their joint uncertainty and a seed."""

    theta: Floats
    covariance: Floats
    seed: int


@frozen(eq=False)
class SimulatedGrades:
    counts: Ints
    """Draws × levels: how many of a cohort's items got each level."""
    confidence: float


class Rubric(Plugin[RubricSettingsT], ABC):
    kind = "rubric"
    integrates: ClassVar[bool] = False
    """Whether it uses the scores' uncertainty. If not, it is given SDs of zero."""

    @abstractmethod
    def calibrate(self, graded: GradedScores, settings: RubricSettingsT) -> Calibration:
        """Fit the calibration, or raise `FitFailure`."""

    @abstractmethod
    def probabilities(self, calibration: Calibration, theta: Floats, sd: Floats) -> Floats:
        """Items × levels."""

    def simulate(
        self, calibration: Calibration, cohort: Cohort, settings: RubricSettingsT
    ) -> SimulatedGrades | None:
        """The grades that the cohort might get, if the method gives intervals."""
        return None


@frozen
class Agreement:
    """Of hard scores with labels. `adjacent` is the share that is at most one level out."""

    items: int
    exact: float
    adjacent: float
    quadratic_kappa: float


@frozen(eq=False, repr=False, kw_only=True)
class CalibratedRubric:
    """A rubric on a hub's original scale. Its own fields are those of the point calibration."""

    levels: tuple[str, ...]
    """Lowest first."""
    hub_mean: float
    """Over all the hub's items, labelled or not: the origin that a link removes."""
    labelled: pd.DataFrame
    """`item_id, theta, sd, label`, by ID."""
    calibrations: dict[str, Calibration]
    """By plugin."""
    agreement: dict[str, Agreement]
    """Cross-validated, by plugin. It is absent if some fold could not be fitted."""
    warnings: tuple[Caution, ...]
    stamp: Stamp

    @property
    def n_labelled(self) -> int:
        return len(self.labelled)

    @property
    def category_counts(self) -> list[int]:
        return [int((self.labelled["label"] == level).sum()) for level in self.levels]

    @property
    def on_points(self) -> Calibration:
        return self.calibrations[POINT_METHOD]

    @property
    def centre(self) -> float:
        return self.on_points.centre

    @property
    def scale(self) -> float:
        return self.on_points.scale

    @property
    def thresholds(self) -> Floats:
        return self.on_points.thresholds

    @property
    def slope(self) -> float:
        return self.on_points.slope

    @property
    def cov(self) -> Floats:
        return self.on_points.cov

    @property
    def loglik(self) -> float:
        return self.on_points.loglik

    @property
    def cutpoints_theta(self) -> Floats:
        return self.on_points.cutpoints.mean

    @property
    def cutpoints(self) -> pd.DataFrame:
        """Where each level but the lowest begins, by each method, with a 95% interval."""
        return pd.DataFrame(
            {"method": method, "level": level, "theta": mean, "sd": sd, "lower": low, "upper": high}
            for method, calibration in self.calibrations.items()
            for cuts in [calibration.cutpoints]
            for level, mean, sd, low, high in zip(
                self.levels[1:], cuts.mean, cuts.sd, cuts.lower, cuts.upper, strict=True
            )
        )

    def __repr__(self) -> str:
        fitted = f"{self.n_labelled:,} labelled items, slope {self.slope:.2f}"
        return f"<{type(self).__name__}: {' < '.join(self.levels)}; {fitted}>"
