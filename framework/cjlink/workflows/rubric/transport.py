"""Carry a reference's rubric, unchanged, to a cohort that was linked to it."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd
from attrs import evolve
from numpy.typing import NDArray

from cjlink.errors import CheckError, CjlinkError, InputError, some
from cjlink.evidence import Source, read_labels
from cjlink.evidence.options import Values
from cjlink.evidence.reader import file_of
from cjlink.kernel.contract import Contract, Overrides
from cjlink.kernel.dispatch import dispatch, stamp
from cjlink.model import JOINT, Caveat, Cohort, Floats, Ints, SimulatedGrades, Workers
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.link import global_item_id
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.link.result import LinkResult, plugin_of
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric.fit import UPSIDE_DOWN, encoding_cautions
from cjlink.workflows.rubric.grading import Method, method_of
from cjlink.workflows.rubric.hub_check import departures
from cjlink.workflows.rubric.levels import labels_in, level_numbers
from cjlink.workflows.rubric.result import Transport
from cjlink.workflows.rubric.shares import label_check, share_table
from cjlink.workflows.verification import agreeing_builds

_SAME_MEANING = "that a score means the same grade in both cohorts"


def transport_rubric(
    link: LinkResult | LinkSession,
    reference: FrozenHub | FolderPath | None = None,
    *,
    labels: Source | None = None,
    label_column: str | None = None,
    missing: Values | None = None,
    overrides: Overrides = (),
    encoding: str | None = None,
) -> Transport:
    """Grade the spoke of a link that was made with a reference, by its contract's method.

    Parameters
    ----------
    link : LinkResult or LinkSession
        One link, or a session that holds only one.
    reference : FrozenHub or path, optional
        The link holds its reference, and one that is given must be that same one.
    labels : path or pandas.DataFrame, optional
        A table of item and label, for any spoke items that were graded. They are compared with the
        result, and change nothing in it.
    label_column : str, optional
        The heading of the labels, if it is unusual or two columns could hold them.
    missing : str, number or iterable of them, optional
        Codes, such as 99, that mean that an item has no label.
    overrides : mapping or sequence of str, optional
        Changes to the contract's `rubric` section, by dotted key or as `KEY=VALUE`.
    encoding : str, optional
        The encoding of `labels`, if it has no byte-order mark. By default it is detected.

    Returns
    -------
    Transport
        Each item's grade, and the cohort's share of each level.

    Raises
    ------
    InputError
        If the link has no reference, the spoke is not linked, the rubric's slope is not positive,
        or an override lies outside `rubric`.
    CheckError
        If the link is invalid, or its hub differs from the reference.

    Examples
    --------
    >>> given = prepare_link_input("judgements.csv", reference="reference")
    >>> transport_rubric(fit_link(given, "E3-EP")).shares
    """
    if isinstance(link, LinkSession) and len(link.links) == 1:
        link = link.links[0]
    if not isinstance(link, LinkResult):
        mend = "Give a result of fit_link, or session.link(spoke, estimator)."
        raise InputError("transport_rubric takes one link.", mend)
    hub = _checked_reference(link, reference)
    contract = with_rubric_changes(link.continuation.contract, overrides)
    method, rubric, seed = method_of(contract), hub.rubric, link.continuation.seed
    agreeing_builds(hub, Workers(), among=rubric.calibrations)
    plugin, found = method.plugin, link.diagnostics
    joint = found.uncertainty_scope == JOINT and bool(found.covariance_valid)
    item_uncertainty = plugin.integrates and joint
    # Points are graded as the hub's points were: their error is part of that calibration.
    key, warnings = plugin.key, [*found.warnings]
    if plugin.integrates and not joint:
        key = rubric.point_method
        message = (
            f"{link.estimator} has no item uncertainty to give {plugin.key}, so its scores are "
            f"graded by the calibration for points, {key}. If the sets were judged unequally, the "
            "shares can be biased and their intervals too narrow."
        )
        warnings.append(Caveat("no_item_uncertainty", message))
    items, p = _graded_items(link, rubric, method, key)
    covariance = link.uncertainty.item_covariance if plugin.integrates else None

    def simulate(at: Ints) -> SimulatedGrades | None:
        if covariance is None:
            return None
        own = at + len(link.hub_items)
        cohort = Cohort(
            items["theta"].to_numpy()[at], covariance.to_numpy()[np.ix_(own, own)], seed
        )
        grades = dispatch(plugin, "simulate", rubric.calibrations[key], cohort, method.settings)
        return cast("SimulatedGrades | None", grades)

    simulated, check = simulate(np.arange(len(items))), None
    if labels is not None:
        table = read_labels(labels, label_column=label_column, missing=missing, encoding=encoding)
        warnings += encoding_cautions(labels, table)
        given = spoke_labels(link, table, file := file_of(labels))
        if given.empty:
            raise InputError(f"No item of {link.spoke_id!r} has a label.", "Label some.", file)
        actual = level_numbers(given, rubric.levels, file)
        at = pd.Index(link.spoke_items).get_indexer(given.index)
        check = label_check(rubric.levels, p[at], method.hard_scores(p[at]), actual, simulate(at))
    known = ["each item's linked score", "the calibration"]
    if covariance is not None:
        known = ["each item's score within its own set"]
    digests = {"reference": hub.digest, "link": link.provenance.digests["input"]}
    return Transport(
        hub_id=link.hub_id,
        spoke_id=link.spoke_id,
        estimator=link.estimator,
        trait=hub.trait,
        items=items,
        shares=share_table(rubric.levels, p, simulated),
        confidence=simulated.confidence if simulated else None,
        item_uncertainty=item_uncertainty,
        takes_as_known=(_SAME_MEANING,) if item_uncertainty else (*known, _SAME_MEANING),
        check=check,
        warnings=(*warnings, *_warnings(link, hub, items)),
        rubric=rubric,
        calibration_method=key,
        stamp=stamp(contract, plugin, digests, seed),
        contract=contract,
    )


def refusal_of(link: LinkResult) -> CjlinkError | None:
    """Why a link gives no grades, if it gives none."""
    who = f"The {link.estimator} link of {link.spoke_id!r}"
    run = link.continuation
    if run.input.reference and (changes := run.input.reference.departures_from(run.contract)):
        cause = f"{who} kept a reference that was fitted under another contract ({changes})."
        return CheckError(cause, "Run `cjlink reanalyse` on it, with no change, and grade that.")
    if link.status == "invalid":
        cause = f"{who} is invalid ({link.diagnostics.failure_code}), so it gives no grades."
        return CheckError(cause, "Mend the link, or use another estimator.")
    if link.status != "linked":
        cause = f"{who} is {link.offset.identification}: not linked, so it gives no grades."
        return InputError(cause, "It needs informative judgements between its items and the hub's.")
    if plugin_of(link).needs == "points" and (unjudged := _unjudged(link)).mean() > 0.5:
        cause = (
            f"{who} gives no grades: it scores items only by judgements within their own set, "
            f"and {unjudged.sum():,} of the {len(unjudged):,} have none."
        )
        return InputError(cause, "Use an estimator that fits all the rows, which scores them too.")
    return None


def _unjudged(link: LinkResult) -> NDArray[np.bool_]:
    """The spoke items whose score is only their cohort's mean, as nothing else bears on it."""
    run, spoke, needs = link.continuation, [link.spoke_id], plugin_of(link).needs
    if link.spoke_id in {"points": run.input.points, "draws": run.input.draws}.get(needs, ()):
        return np.zeros(len(link.spoke_items), bool)
    selection = run.selection
    rows = selection.within(spoke) | (selection.cross(spoke) & (needs != "points"))
    own = np.flatnonzero(run.input.evidence.items["set_id"] == link.spoke_id)
    return ~np.isin(own, [selection.a[rows], selection.b[rows]])


def spoke_labels(link: LinkResult, table: pd.DataFrame, file: object) -> "pd.Series[str]":
    known = link.continuation.input.evidence.items
    return labels_in(table, link.spoke_id, known, "the link", file)


def _checked_reference(link: LinkResult, given: FrozenHub | FolderPath | None) -> FrozenHub:
    if (held := link.continuation.input.reference) is None:
        mend = "Freeze the hub with `cjlink rubric fit`, and link with --reference DIR."
        raise InputError("The link was made without a reference, so it has no rubric.", mend)
    hub = load_reference(held if given is None else given)
    if changed := departures(link, hub):
        cause = f"The link's hub differs from the reference in its {', '.join(changed)}."
        raise CheckError(cause, "Link again, with --reference and the reference unchanged.")
    if refusal := refusal_of(link):
        raise refusal
    if any(calibration.slope <= 0 for calibration in hub.rubric.calibrations.values()):
        cause = f"{UPSIDE_DOWN}, so the grades would be upside down."
        raise InputError(cause, "Fit the reference again, with --levels lowest first.")
    return hub


def with_rubric_changes(contract: Contract, overrides: Overrides) -> Contract:
    amended = contract.amended(overrides)
    for change in contract.changes_to(amended):
        if not change.key.startswith("rubric."):
            cause = f"{change.key} belongs to the fit, which grading does not refit."
            raise InputError(cause, "Change it with `cjlink reanalyse`.", "--set")
    return amended


def _graded_items(
    link: LinkResult, rubric: CalibratedRubric, method: Method, key: str
) -> tuple[pd.DataFrame, Floats]:
    spoke = slice(len(link.hub_items), None)
    mean, sd = link.locations.mean[spoke], link.locations.sd[spoke]
    names = {
        "set_id": link.spoke_id,
        "item_id": link.spoke_items,
        "global_item_id": [global_item_id(link.spoke_id, item) for item in link.spoke_items],
        "theta_link_mean": mean,
        "theta_link_sd": sd,
    }
    # The link centred the hub, and the calibration is on the hub's own origin.
    grades, p = method.grades(rubric, key, mean + rubric.hub_mean, np.nan_to_num(sd))
    return pd.concat([pd.DataFrame(names), grades], axis=1).assign(unjudged=_unjudged(link)), p


def _warnings(link: LinkResult, hub: FrozenHub, items: pd.DataFrame) -> Iterator[Caveat]:
    if idle := items["item_id"][items["unjudged"]].tolist():
        message = (
            f"{link.estimator} has no judgement by which to score {some(idle)}. They are "
            "placed at the cohort's mean, so their grades say nothing of their own work."
        )
        yield Caveat("unjudged_spoke", message)
    for caution in hub.rubric.warnings:
        if caution.code != "other_sets":
            yield evolve(caution, text="Of the reference: " + caution.text)
