"""Carry a reference's rubric, unchanged, to a cohort that was linked to it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from numpy.typing import NDArray

from cjlink.errors import CheckError, CjlinkError, InputError, some
from cjlink.evidence import Source, read_labels
from cjlink.evidence.reader import file_of
from cjlink.kernel.contract import Contract, Overrides
from cjlink.kernel.dispatch import dispatch, stamp
from cjlink.model import JOINT, Cohort, Floats, Ints, RubricCalibration, SimulatedGrades
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.link import Caution, global_item_id
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference
from cjlink.workflows.link.result import LinkResult, plugin_of
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric.fit import UPSIDE_DOWN
from cjlink.workflows.rubric.grading import (
    Method,
    grade_table,
    method_of,
    probability_columns,
    saved_calibration,
)
from cjlink.workflows.rubric.hub_check import check_link
from cjlink.workflows.rubric.levels import labels_in, level_numbers
from cjlink.workflows.rubric.result import LabelCheck, Transport
from cjlink.workflows.rubric.shares import label_check, share_table

_SAME_MEANING = "that a score means the same grade in both cohorts"
_SCALE_KEYS = ("priors.shape.", "evidence.ties", "phase_a.plugin")


def transport_rubric(
    link: LinkResult | LinkSession,
    reference: FrozenHub | FolderPath | None = None,
    *,
    labels: Source | None = None,
    overrides: Overrides = (),
    encoding: str | None = None,
) -> Transport:
    """Grade the spoke of a link that was made with a reference, by its contract's method.

    The link holds its reference; one that is given must be that same one. `labels`, of any spoke
    items that were graded, are compared with the result and change nothing in it. `overrides`
    may change the contract's `rubric` section.
    """
    link = _one_link(link)
    hub = _checked_reference(link, reference)
    contract = _with_rubric_changes(link.continuation.contract, overrides)
    grader = _Grader(link, hub, method_of(contract))
    simulated = grader.simulate(np.arange(len(link.spoke_items)))
    digests = {"reference": hub.digest, "link": link.provenance.digests["input"]}
    return Transport(
        hub_id=link.hub_id,
        spoke_id=link.spoke_id,
        estimator=link.estimator,
        trait=hub.trait,
        items=grader.items,
        shares=share_table(hub.rubric.levels, grader.probabilities, simulated),
        confidence=simulated.confidence if simulated else None,
        item_uncertainty=grader.item_uncertainty,
        takes_as_known=grader.takes_as_known,
        check=None if labels is None else grader.check(labels, encoding),
        warnings=(*link.diagnostics.warnings, *grader.warnings()),
        rubric=hub.rubric,
        calibration_method=grader.calibration_method,
        stamp=stamp(contract, grader.method.plugin, digests, link.continuation.seed),
        contract=contract,
    )


def refusal_of(link: LinkResult) -> CjlinkError | None:
    """Why a link gives no grades, if it gives none."""
    who = f"The {link.estimator} link of {link.spoke_id!r}"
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


def spoke_labels(link: LinkResult, labels: Source, encoding: str | None) -> "pd.Series[str]":
    table, known = read_labels(labels, encoding=encoding), link.continuation.input.evidence.items
    return labels_in(table, link.spoke_id, known, "the link", file_of(labels))


def _one_link(source: object) -> LinkResult:
    if isinstance(source, LinkSession) and len(source.links) == 1:
        return source.links[0]
    if not isinstance(source, LinkResult):
        mend = "Give a result of fit_link, or session.link(spoke, estimator)."
        raise InputError("transport_rubric takes one link.", mend)
    return source


def _checked_reference(link: LinkResult, given: FrozenHub | FolderPath | None) -> FrozenHub:
    if (held := link.continuation.input.reference) is None:
        mend = "Freeze the hub with `cjlink rubric fit`, and link with --reference DIR."
        raise InputError("The link was made without a reference, so it has no rubric.", mend)
    check_link(link, hub := load_reference(held if given is None else given))
    if refusal := refusal_of(link):
        raise refusal
    if any(calibration.slope <= 0 for calibration in hub.rubric.calibrations.values()):
        cause = f"{UPSIDE_DOWN}, so the grades would be upside down."
        raise InputError(cause, "Fit the reference again, with --levels lowest first.")
    return hub


def _with_rubric_changes(contract: Contract, overrides: Overrides) -> Contract:
    amended = contract.amended(overrides)
    for change in contract.changes_to(amended):
        if not change.key.startswith("rubric."):
            cause = f"{change.key} belongs to the link, which grading does not refit."
            raise InputError(cause, "Change it with `cjlink reanalyse`.", "--set")
    return amended


@frozen
class _Grader:
    link: LinkResult
    hub: FrozenHub
    method: Method

    @property
    def item_uncertainty(self) -> bool:
        found = self.link.diagnostics
        joint = found.uncertainty_scope == JOINT and bool(found.covariance_valid)
        return self.method.plugin.integrates and joint

    @property
    def calibration_method(self) -> str:
        """Points are graded as the hub's points were: their error is part of that calibration."""
        on_points = self.method.plugin.integrates and not self.item_uncertainty
        return self.hub.rubric.point_method if on_points else self.method.plugin.key

    @property
    def calibration(self) -> RubricCalibration:
        return saved_calibration(self.hub.rubric, self.calibration_method)

    @property
    def _spoke(self) -> slice:
        return slice(len(self.link.hub_items), None)

    @cached_property
    def items(self) -> pd.DataFrame:
        link, rubric = self.link, self.hub.rubric
        mean, sd = link.locations.mean[self._spoke], link.locations.sd[self._spoke]
        names = {
            "set_id": link.spoke_id,
            "item_id": link.spoke_items,
            "global_item_id": [global_item_id(link.spoke_id, item) for item in link.spoke_items],
            "theta_link_mean": mean,
            "theta_link_sd": sd,
        }
        # The link centred the hub, and the calibration is on the hub's own origin.
        theta = mean + rubric.hub_mean
        grades = grade_table(rubric, self.method, self.calibration, theta, np.nan_to_num(sd))
        return pd.concat([pd.DataFrame(names), grades], axis=1).assign(unjudged=_unjudged(link))

    @property
    def probabilities(self) -> Floats:
        return np.asarray(self.items[probability_columns(self.hub.rubric.levels)], np.float64)

    @cached_property
    def _covariance(self) -> Floats | None:
        joint = self.link.uncertainty.item_covariance if self.method.plugin.integrates else None
        return None if joint is None else joint.to_numpy()[self._spoke, self._spoke]

    def simulate(self, at: Ints) -> SimulatedGrades | None:
        if self._covariance is None:
            return None
        theta, seed = self.items["theta"].to_numpy()[at], self.link.continuation.seed
        cohort = Cohort(theta, self._covariance[np.ix_(at, at)], seed)
        plugin, settings = self.method.plugin, self.method.settings
        grades: SimulatedGrades | None = dispatch(
            plugin, "simulate", self.calibration, cohort, settings
        )
        return grades

    def check(self, labels: Source, encoding: str | None) -> LabelCheck:
        link, levels, file = self.link, self.hub.rubric.levels, file_of(labels)
        given = spoke_labels(link, labels, encoding)
        actual = level_numbers(given, levels, file)
        if given.empty:
            raise InputError(f"No item of {link.spoke_id!r} has a label.", "Label some.", file)
        at = pd.Index(link.spoke_items).get_indexer(given.index)
        p = self.probabilities[at]
        return label_check(levels, p, self.method.hard_scores(p), actual, self.simulate(at))

    @property
    def takes_as_known(self) -> tuple[str, ...]:
        if self.item_uncertainty:
            return (_SAME_MEANING,)
        if self._covariance is not None:
            return ("each item's score within its own set", _SAME_MEANING)
        return ("each item's linked score", "the calibration", _SAME_MEANING)

    def warnings(self) -> Iterator[Caution]:
        link = self.link
        if self.method.plugin.integrates and not self.item_uncertainty:
            message = (
                f"{link.estimator} has no item uncertainty to give {self.method.plugin.key}, so "
                f"its scores are graded by the calibration for points, {self.calibration_method}. "
                "If the sets were judged unequally, the shares can be biased and their intervals "
                "too narrow."
            )
            yield Caution("no_item_uncertainty", message)
        if idle := self.items["item_id"][self.items["unjudged"]].tolist():
            message = (
                f"{link.estimator} has no judgement by which to score {some(idle)}. They are "
                "placed at the cohort's mean, so their grades say nothing of their own work."
            )
            yield Caution("unjudged_spoke", message)
        for caution in self.hub.rubric.warnings:
            if caution.code != "other_sets":
                yield evolve(caution, message=f"Of the reference: {caution.message}")
        changes = self.hub.contract.changes_to(link.continuation.contract)
        if moved := [str(change) for change in changes if change.key.startswith(_SCALE_KEYS)]:
            message = f"The link's contract can stretch the reference's scale: {'; '.join(moved)}."
            yield Caution("contract_differs", message)
