"""The calibrated rubric that a reference holds."""

import pandas as pd
from attrs import field, frozen

from cjlink.model import Caveat, Floats, RubricCalibration
from cjlink.model.stamp import Build, Stamp


@frozen
class Agreement:
    """Of hard scores with labels. `adjacent` is the share that is at most one level out."""

    items: int
    exact: float
    adjacent: float
    quadratic_kappa: float


@frozen(eq=False, repr=False, kw_only=True)
class CalibratedRubric:
    """A rubric on a hub's original scale.

    Attributes
    ----------
    levels : tuple of str
        The levels, lowest first.
    hub_mean : float
        The mean of all the hub's items, labelled or not: the origin that a link removes.
    labelled : DataFrame
        The columns `item_id`, `theta`, `sd` and `label`, sorted by ID.
    calibrations : dict of RubricCalibration
        By plugin. `centre`, `scale`, `thresholds`, `slope`, `cov` and `loglik` are those of the
        first, which takes scores as exact.
    cutpoints : DataFrame
        Where each level but the lowest begins, by each method, with a 95% interval.
    agreement : dict of Agreement
        Cross-validated, by plugin. It is absent if some fold could not be fitted.
    warnings : tuple of Caveat
        Each has a `code` and a `message`.
    stamp : Stamp
        The contract, plugin and digests of the fit.
    """

    levels: tuple[str, ...]
    hub_mean: float
    labelled: pd.DataFrame
    calibrations: dict[str, RubricCalibration]
    agreement: dict[str, Agreement]
    warnings: tuple[Caveat, ...]
    stamp: Stamp
    builds: dict[str, Build] = field(factory=dict)
    specimens: dict[str, tuple[Floats, Floats]] = field(factory=dict)
    """By plugin: `Method.specimen`, on which other code must agree before it may grade."""

    @property
    def n_labelled(self) -> int:
        return len(self.labelled)

    @property
    def category_counts(self) -> list[int]:
        return [int((self.labelled["label"] == level).sum()) for level in self.levels]

    @property
    def point_method(self) -> str:
        """The plugin of the calibration for scores without SDs, which every rubric has first."""
        return next(iter(self.calibrations))

    @property
    def on_points(self) -> RubricCalibration:
        return self.calibrations[self.point_method]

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
