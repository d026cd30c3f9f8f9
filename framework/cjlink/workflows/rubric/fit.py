"""Calibrate a rubric on the scores of a wholly or partly labelled hub."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import asdict, evolve, frozen
from numpy.typing import ArrayLike

from cjlink.errors import InputError, some
from cjlink.evidence import ITEM_HEADINGS, Source, read_labels, read_points, read_table
from cjlink.evidence.account import encoding_of
from cjlink.evidence.options import Values
from cjlink.evidence.reader import file_of
from cjlink.kernel.contract import Contract, ContractSource
from cjlink.kernel.digests import digest_arrays, digest_texts
from cjlink.kernel.dispatch import stamp
from cjlink.kernel.registry import registry
from cjlink.model import Caveat, Floats, GradedScores, Ints, RubricCalibration
from cjlink.workflows.folders import load_contract
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.reading import encoding_warnings
from cjlink.workflows.reported import Reported
from cjlink.workflows.rubric.grading import cross_validated, method_of, point_method
from cjlink.workflows.rubric.levels import Levels, checked_levels, refuse_level_out_of_order

if TYPE_CHECKING:
    from cjlink.report.sections import Report

UPSIDE_DOWN = "The slope is not positive: better scores go with lower levels"
_CHI_SQUARE_95 = 3.841


@frozen(eq=False, repr=False, kw_only=True)
class RubricFit(CalibratedRubric, Reported):
    """A rubric that was calibrated on the scores of a hub.

    Attributes
    ----------
    levels : tuple of str
        The levels, lowest first.
    hub_mean : float
        The mean score of all the hub's items.
    labelled : pandas.DataFrame
        The `item_id`, `theta`, `sd` and `label` of each labelled item.
    calibrations : dict of RubricCalibration
        The calibration by each plugin that was fitted.
    cutpoints : pandas.DataFrame
        The scores at which the levels begin.
    agreement : dict of Agreement
        The cross-validated agreement with the labels, by plugin, where it could be found.
    warnings : tuple of Caveat
        The reasons, if any, to treat the calibration with care.
    contract : Contract
        The contract that was followed, with any amendments.
    stamp : Stamp
        The contract, plugin, input digests and software behind the result.
    """

    contract: Contract

    def report(self) -> "Report":
        """The parts of its page."""
        from cjlink.workflows.rubric.page import rubric_report

        return rubric_report(self)

    def predict(self, theta: ArrayLike, sd: ArrayLike | None = None) -> pd.DataFrame:
        """Grade scores that are on the hub's original scale.

        Parameters
        ----------
        theta : array_like
            The scores. Add `hub_mean` to scores that come from a link.
        sd : array_like, optional
            The standard deviation of each score, or one for all. With it, the contract's method is
            used. Without it, the scores are taken as exact.

        Returns
        -------
        pandas.DataFrame
            A row for each score, with its `grade`, its probability `p_<level>` of each level, and
            whether it is `extrapolated` beyond the labelled scores. A Series keeps its index.

        Raises
        ------
        InputError
            If the scores or SDs are not finite numbers that suit each other, or the rubric was not
            calibrated by the method that they need.
        """
        scores = _finite(theta, "scores")
        method = point_method(self.contract) if sd is None else method_of(self.contract)
        spread = _finite(0 if sd is None else sd, "SDs")
        if len(spread) not in (1, len(scores)) or (spread < 0).any():
            raise InputError("The SDs do not suit the scores.", "Give one for each, from 0 up.")
        table, _ = method.grades(self, method.plugin.key, scores, spread * np.ones_like(scores))
        return table.set_axis(theta.index) if isinstance(theta, pd.Series) else table


def _finite(values: ArrayLike, what: str) -> Floats:
    try:
        numbers = np.atleast_1d(np.asarray(values, np.float64))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim > 1 or not np.isfinite(numbers).all():
        raise InputError(f"The {what} are not one column of finite numbers.", "Give such a column.")
    return numbers


def fit_rubric(
    hub: Source,
    *,
    levels: Levels = None,
    label_column: str | None = None,
    missing: Values | None = None,
    encoding: str | None = None,
    contract: ContractSource = None,
) -> RubricFit:
    """Calibrate a rubric on scores from anywhere, of which some or all have labels.

    Parameters
    ----------
    hub : path or pandas.DataFrame
        A table of `item_id`, `theta` and `label`, with a blank label for an item that was not
        graded. With a column `sd`, a contract's method that integrates over the scores is
        calibrated too.
    levels : sequence or str, optional
        The levels, lowest first, as a list or as text with commas. Labels that are numbers need
        none, nor do those of an ordered Categorical.
    label_column : str, optional
        The heading of the labels, if it is unusual or two columns could hold them.
    missing : str, number or iterable of them, optional
        Codes, such as 99, that mean that an item has no label.
    encoding : str, optional
        The encoding of a text file that has no byte-order mark. By default it is detected.
    contract : str, path or Contract, optional
        A shipped `id@version`, a YAML file or a loaded contract. Without it, the default contract
        is used.

    Returns
    -------
    RubricFit
        The calibration, which can grade other scores.

    Raises
    ------
    InputError
        If the table holds several sets, there are fewer than three levels, a level has no labelled
        item, or the scores are all equal or separate the levels perfectly.
    PluginError
        If the plugin fails or returns malformed numbers.

    Examples
    --------
    >>> fit = fit_rubric("scores.csv", levels=["D", "C", "B", "A"])
    >>> fit.predict([-1.0, 0.5])
    """
    points, file = read_points(hub, encoding=encoding), file_of(hub)
    if points["set_id"].nunique() > 1:
        cause = f"It holds the sets {some(points['set_id'].unique())}."
        raise InputError(cause, "Give the hub's items alone.", file)
    scores = points.set_index("item_id")[["theta"]].assign(sd=_sds(hub, encoding))
    table = read_labels(hub, label_column=label_column, missing=missing, encoding=encoding)
    chosen = load_contract(contract)
    fitted = calibrate(scores, table.set_index("item_id")["label"], levels, chosen, file)
    fitted = evolve(fitted, warnings=(*fitted.warnings, *encoding_cautions(hub, table)))
    return RubricFit(**asdict(fitted, recurse=False), contract=chosen)


def encoding_cautions(source: Source, table: pd.DataFrame) -> list[Caveat]:
    """For a result that keeps no account of its reading."""
    found = encoding_of(source, table)
    return list(encoding_warnings(found))


def _sds(hub: Source, encoding: str | None) -> "pd.Series[float] | float":
    table = read_table(hub, expect=ITEM_HEADINGS, encoding=encoding)
    if (column := table.find("sd", "theta_sd", "theta_raw_sd")) is None:
        return np.nan
    sd = table.numbers(column)
    table.refuse(sd < 0, "This SD is negative.", "Correct it.")
    ids = table.ids(table.require("the items' IDs", *ITEM_HEADINGS))
    return pd.Series(sd).groupby(ids).first()


def calibrate(
    scores: pd.DataFrame, labels: "pd.Series[str]", stated: Levels, contract: Contract, file: object
) -> CalibratedRubric:
    """`scores` has `theta` and `sd` (NaN if unknown) for every hub item. Both go by item ID."""
    scores, labels = scores.sort_index(), labels.sort_index()
    levels, level = checked_levels(labels, stated, file)
    labelled = scores.loc[labels.index].assign(label=np.array(levels, object)[level])
    graded = GradedScores(labelled["theta"].to_numpy(), labelled["sd"].to_numpy(), level)
    if guards := contract.typed(LinkKeys).safeguards:
        refuse_level_out_of_order(levels, graded.level, graded.theta, guards.level_order_z, file)
    _refuse_unbounded(graded, file)
    methods, named = [point_method(contract)], method_of(contract)
    lacks_sds = named.plugin.integrates and np.isnan(graded.sd).any()
    if named.plugin is not methods[0].plugin and not lacks_sds:
        methods.append(named)
    calibrations = {method.plugin.key: method.calibrate(graded) for method in methods}
    agreements = {method.plugin.key: cross_validated(method, graded) for method in methods}
    digests = {
        "labels": digest_texts(labels.index.tolist(), labelled["label"], list(levels)),
        "points": digest_arrays(scores["theta"]),
    }
    return CalibratedRubric(
        levels=levels,
        hub_mean=float(scores["theta"].to_numpy().mean()),
        labelled=labelled.rename_axis("item_id").reset_index(),
        calibrations=calibrations,
        agreement={key: found for key, found in agreements.items() if found},
        warnings=tuple(_warnings(levels, level, calibrations[methods[0].plugin.key])),
        stamp=stamp(contract, methods[-1].plugin, digests),
        specimens={x.plugin.key: x.specimen(calibrations[x.plugin.key], graded) for x in methods},
        builds={key: registry().builds[key] for key in calibrations},
    )


def _refuse_unbounded(graded: GradedScores, file: object) -> None:
    if np.ptp(graded.theta) == 0:
        cause = "Every labelled item has the same score, so scores say nothing of grades."
        raise InputError(cause, "Label items from across the range of scores.", file)
    by_level = [graded.theta[graded.level == k] for k in range(graded.level.max() + 1)]
    for direction in (by_level, by_level[::-1]):
        if all(lower.max() <= higher.min() for lower, higher in pairwise(direction)):
            raise InputError(
                "The scores separate the levels perfectly, so the slope has no finite estimate.",
                "Label more items, above all near the boundaries, without sight of their scores.",
                file,
            )


def _warnings(
    levels: tuple[str, ...], level: Ints, calibration: RubricCalibration
) -> Iterator[Caveat]:
    counts = np.bincount(level)
    if calibration.slope <= 0:
        message = f"{UPSIDE_DOWN}, so no cohort can be graded. Give --levels lowest first."
        yield Caveat("slope_not_positive", message)
    # By the likelihood ratio, since Wald's test fails just where the slope is steep.
    elif 2 * (calibration.loglik - counts @ np.log(counts / len(level))) < _CHI_SQUARE_95:
        message = (
            "The labels follow the scores no more than chance explains, so grades will say little "
            "about the work. Check that each label is beside its own item, or label more."
        )
        yield Caveat("weak_slope", message)
    if lone := [name for name, count in zip(levels, counts, strict=True) if count == 1]:
        message = f"Only one labelled item has the level {some(lone)}, so its cut is uncertain."
        yield Caveat("single_item_level", message)
