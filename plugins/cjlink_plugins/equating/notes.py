"""In plain words: why inference is withheld and how to get it, and what a result rests on."""

from collections.abc import Iterator

import numpy as np

from cjlink.errors import some
from cjlink.model import Comparison, Mask, Note
from cjlink.model.calibrator import counted_clusters
from cjlink.model.equater import Resampling, UnitCheck
from cjlink_plugins.equating.common_set import SIDES, CommonSet
from cjlink_plugins.equating.unit import unit_check

_REASONS = {
    "independence_unstated": "you have not said whether the two sides are independent. If they "
    "share no judges and no comparisons, pass --independent (independent=True); if they share "
    "judges, pass --no-independent (independent=False).",
    "dependent": "the two sides are dependent. That can be allowed for only by resampling shared "
    "judges: give two judgement files that name them alike, with --no-independent (in Python, "
    'independent=False and resampling="jackknife").',
    "conditional": "the {} side's errors are conditional on its frame model. Give a bank whose "
    "covariance comes from a bootstrap.",
    "no_covariance": "the {} fit has no covariance. Resample its judges with --resampling "
    'jackknife (resampling="jackknife"), or add judgements.',
    "no_errors": "the {} side has no SEs that can be used. Give its covariance with --covariance "
    "or, if it lists no SEs, add them.",
    "no_joint_covariance": "the {} side has SEs but no covariance, which an estimated shift "
    "needs. Give it with --covariance, or use --shift none if both sides are anchored alike.",
    "too_few_usable": "they need {} common objects with known errors, and there are {}. "
    "Judge more objects on both sides.",
}


def reasons_to_withhold(
    common: CommonSet, setting: str, fewest: int, failure: Note | None
) -> Iterator[Note]:
    """Every reason why drift cannot be tested. `failure` is that of resampling, if it failed."""
    known_shift = setting == "none" or common.exact.any()
    what = "Drift tests" if known_shift else "The shift's SE and the drift tests"

    def withheld(code: str, *parts: object) -> Note:
        return Note(code, f"{what} are withheld: {_REASONS[code].format(*parts)}", warning=True)

    if failure:
        yield failure
    if common.independent is None:
        yield withheld("independence_unstated")
    elif not common.dependence_known and not failure:
        yield withheld("dependent")
    too_few = common.usable.sum() < fewest
    errors_missing = False
    for name, side, df, joint in zip(SIDES, common.sides, common.df, common.joint, strict=True):
        if side.conditional:
            yield withheld("conditional", name)
        elif np.isnan(df) or (too_few and np.isnan(side.df)):
            errors_missing = True
            if not failure:
                yield withheld("no_covariance", name)
        elif np.isnan(side.se).all():
            errors_missing = True
            yield withheld("no_errors", name)
        elif setting != "none" and not joint:
            yield withheld("no_joint_covariance", name)
    if too_few and not errors_missing:
        yield withheld("too_few_usable", fewest, common.usable.sum())


def notes(found: Comparison, common: CommonSet, kept: Mask, fixed: bool) -> Iterator[Note]:
    """What the result rests on. `fixed` says whether the shift is known without error."""
    yield from _on_errors(found, common, fixed)
    yield from _on_link(found, common, fixed)
    yield from _on_unit_and_drift(found, common, kept, fixed)


def _on_errors(found: Comparison, common: CommonSet, fixed: bool) -> Iterator[Note]:
    tested = found.table["p"].notna().any()
    if found.resampling and not found.resampling.withheld:
        yield _resampling_note(found.resampling, common)
    elif tested and not fixed:
        text = "The errors take the shift's weights as known."
        if any(side.panel and side.prior_variance is None for side in common.sides):
            text += " With few judges they run small, and --resampling jackknife is safer."
        yield Note("weights_taken_as_known", text)


def _on_link(found: Comparison, common: CommonSet, fixed: bool) -> Iterator[Note]:
    table = found.table
    if found.shift_method == "unweighted":
        text = "The shift is a plain mean, as fewer than two common objects have known errors."
        yield Note("unweighted_shift", text)
    elif fixed and found.shift_method != "none":
        text = f"The shift is exact: both sides fix {some(table['object'][common.exact])}."
        yield Note("exact_anchor_link", text)
    if common.usable.any() and not common.usable.all():
        names = some(table["object"][~common.usable])
        text = f"With no known error, these common objects are not weighted or tested: {names}."
        yield Note("objects_without_variance", text)
    certain = table["se_diff"] == 0
    if certain.any():
        text = f"With no uncertainty to test against, {some(table['object'][certain])} got no p."
        yield Note("zero_contrast_variance", text)


def _on_unit_and_drift(
    found: Comparison, common: CommonSet, kept: Mask, fixed: bool
) -> Iterator[Note]:
    unit = found.unit
    if unit is None:
        text = (
            "The unit was not checked: that needs both covariances, and three common objects "
            "that spread further than their errors."
        )
        yield Note("unit_unchecked", text)
    if found.purification:
        text = "The errors after purification do not allow for the choice of objects."
        yield Note("purified", text)
    drifting = found.table["drifting"].fillna(False).to_numpy(bool)
    stretched = unit is not None and unit.differs and found.shift_method != "linear"
    if stretched:
        without_drifters = unit_check(common, kept & ~drifting, found.confidence)
        yield _unit_note(without_drifters, tests_allow=found.allows_for_unit)
    if fixed or not (drifting & kept).any():
        return
    if found.purification or 2 * drifting.sum() >= len(drifting):
        text = (
            "The common objects may have no stable majority, and then stable ones can seem to "
            "drift. Choose the link on substantive grounds, with --objects and --only-listed."
        )
        yield Note("no_stable_majority", text, warning=True)
    elif not stretched:
        text = "Drifting objects still pull on the shift. --purify (purify=True) drops them."
        yield Note("drift_found", text)


def _resampling_note(resampling: Resampling, common: CommonSet) -> Note:
    counts = " and ".join(
        f"the {name} side's {counted_clusters(len(side.panel.judges), side.panel.cluster)}"
        for name, side in zip(SIDES, common.sides, strict=True)
        if side.panel
    )
    text = f"The errors come from a one-step jackknife over {counts}"
    if resampling.method == "bootstrap":
        text = (
            f"The errors come from a bootstrap of {counts} "
            f"({resampling.resamples:,} resamples, of which {resampling.failed:,} failed)"
        )
    if resampling.shared_judges:
        text += f", with the {resampling.shared_judges:,} of the same name taken together"
    return Note(f"judge_{resampling.method}", f"{text}.")


def _unit_note(without_drifters: UnitCheck | None, tests_allow: bool) -> Note:
    """One object that drifts far stretches a spread too, and rescaling for it would be wrong."""
    if without_drifters and not without_drifters.differs:
        text = (
            f"Without the drifting objects the ratio is {without_drifters.ratio:.2f} "
            f"({without_drifters.lower:.2f} to {without_drifters.upper:.2f}), so they may be the "
            "cause. Compare --purify (purify=True) with --linear before changing the unit."
        )
        return Note("unit_or_drift", text, warning=True)
    if tests_allow:
        fault = "The drift tests allow for that, but a shift cannot mend it."
    else:
        fault = "A shift cannot mend a difference of unit, and objects may seem to drift for it."
    text = f'{fault} Use --linear (method="linear_objects@1").'
    return Note("unit_differs", text, warning=True)
