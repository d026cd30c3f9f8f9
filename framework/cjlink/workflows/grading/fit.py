"""Calibrate a rubric through the kernel, on scores of which some or all have labels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import astuple, evolve, frozen

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract, Overrides
from cjlink.kernel.digests import digest_arrays, digest_texts
from cjlink.kernel.dispatch import ask, dispatch, plugin_for, stamp
from cjlink.kernel.registry import registry
from cjlink.kernel.run import Run, run
from cjlink.model import (
    Cohort,
    Floats,
    GradedScores,
    ItemGrades,
    LabelComparison,
    Rubric,
    RubricCalibration,
    RubricInUse,
    RubricSettings,
    Shares,
    SimulatedGrades,
)
from cjlink.model.logistic import logistic
from cjlink.model.stamp import DEFAULT_SEED, Stamp
from cjlink.workflows.grading.curves import level_curves
from cjlink.workflows.grading.labels import checked_levels, level_numbers
from cjlink.workflows.grading.result import CalibratedRubric, Specimen

RUBRIC, RULES = "rubric", "grading"
"""The sections of a contract that name the rubric plugin, and the rules of grading."""
CALIBRATION_KEYS = (RUBRIC, RULES, "safeguards.level_order_z")
"""All that a calibration reads of a contract."""

_SPECIMEN_ITEMS, _SPECIMEN_VARIANCE = 12, 0.01


@frozen
class Method:
    """The rubric plugin that a contract names. One that does not integrate sees SDs of zero."""

    contract: Contract
    plugin: Rubric[Any]
    settings: RubricSettings

    def attempt(self, graded: GradedScores) -> Run[RubricCalibration]:
        seen = evolve(graded, sd=self.sds_seen(graded.sd))
        return run(self.contract, RUBRIC, seen, operation="calibrate")

    def calibration_or_none(self, graded: GradedScores) -> RubricCalibration | None:
        attempt = self.attempt(graded)
        attempt.raise_if_broken()
        return attempt.output

    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        found = dispatch(self.plugin, "probabilities", calibration, theta, self.sds_seen(sd))
        return np.asarray(found, np.float64)

    def simulate(self, calibration: RubricCalibration, cohort: Cohort) -> SimulatedGrades | None:
        found: SimulatedGrades | None = ask(self.contract, RUBRIC, "simulate", calibration, cohort)
        return found

    def sds_seen(self, sd: Floats) -> Floats:
        return sd if self.plugin.integrates else np.zeros_like(sd)


def method_of(contract: Contract) -> Method:
    return Method(contract, *plugin_for(contract, RUBRIC))


def point_method(contract: Contract) -> Method:
    return method_of(contract.amended({f"{RUBRIC}.plugin": registry().in_role("points")}))


def rules_stamp(contract: Contract) -> Stamp:
    return stamp(contract, plugin_for(contract, RULES)[0], {})


def with_grading_changes(contract: Contract, overrides: Overrides) -> Contract:
    amended = contract.amended(overrides)
    for change in contract.changes_to(amended):
        if not change.key.startswith((f"{RUBRIC}.", f"{RULES}.")):
            cause = f"{change.key} belongs to the fit, which grading does not refit."
            raise InputError(cause, "Change it with `cjlink reanalyse`.", "--set")
    return amended


def calibrate(
    scores: pd.DataFrame,
    labels: "pd.Series[str]",
    stated: Sequence[str] | None,
    contract: Contract,
    file: object = None,
) -> CalibratedRubric:
    """`scores` has `theta` and `sd` (NaN if unknown) for every hub item. Both go by item ID."""
    scores = scores.sort_index()
    labels = labels.sort_index()
    levels = checked_levels(labels, stated, file)
    level = level_numbers(labels, levels, file)
    labelled = scores.loc[labels.index].assign(label=np.array(levels, object)[level])
    graded = GradedScores(labelled["theta"].to_numpy(), labelled["sd"].to_numpy(), level)
    _screen(graded, levels, contract, file)

    methods = _methods_for(graded, contract)
    attempts = {key: method.attempt(graded) for key, method in methods.items()}
    calibrations, agreement, specimens = {}, {}, {}
    for key, method in methods.items():
        fitted = attempts[key].required()
        calibrations[key] = evolve(fitted, cutpoints=ask(contract, RULES, "cutpoints", fitted))
        in_use = RubricInUse(method.settings, method.calibration_or_none, method.probabilities)
        if found := ask(contract, RULES, "cross_validate", graded, in_use):
            agreement[key] = found
        specimens[key] = _rubric_specimen(method, calibrations[key], graded)

    on_points = next(iter(calibrations.values()))
    *_, last = attempts
    digests = {
        "labels": digest_texts(labels.index.tolist(), labelled["label"], list(levels)),
        "points": digest_arrays(scores["theta"]),
    }
    of_rules = rules_stamp(contract)
    return CalibratedRubric(
        levels=levels,
        hub_mean=float(scores["theta"].to_numpy().mean()),
        labelled=labelled.rename_axis("item_id").reset_index(),
        calibrations=calibrations,
        curves=level_curves(methods[last].plugin, calibrations[last], graded.theta),
        agreement=agreement,
        label_warnings=tuple(ask(contract, RULES, "review", graded, levels, on_points)),
        stamp=evolve(attempts[last].stamp, contract=contract.stamp, digests=digests),
        rules_stamp=of_rules,
        builds={key: registry().builds[key] for key in calibrations},
        specimens=specimens | {of_rules.plugin: _rules_specimen(contract)},
    )


def _screen(
    graded: GradedScores, levels: tuple[str, ...], contract: Contract, file: object
) -> None:
    level_order_z = contract.content.get("safeguards", {}).get("level_order_z")
    plugin, settings = plugin_for(contract, RULES)
    try:
        dispatch(plugin, "screen", graded, levels, level_order_z, settings)
    except InputError as refusal:
        raise InputError(refusal.cause, refusal.mend, file) from None


def _methods_for(graded: GradedScores, contract: Contract) -> dict[str, Method]:
    """The one for exact scores, and then the contract's, unless that lacks the SDs it needs."""
    for_points = point_method(contract)
    named = method_of(contract)
    methods = {for_points.plugin.key: for_points}
    lacks_sds = named.plugin.integrates and np.isnan(graded.sd).any()
    if not lacks_sds:
        methods.setdefault(named.plugin.key, named)
    return methods


def _rubric_specimen(
    method: Method, calibration: RubricCalibration, graded: GradedScores
) -> Specimen:
    """A few labelled items' probabilities; and the mean and SD of their simulated shares."""
    step = math.ceil(len(graded.theta) / _SPECIMEN_ITEMS)
    few = np.argsort(graded.theta, kind="stable")[::step]
    theta = graded.theta[few]
    sd = method.sds_seen(graded.sd[few])
    probabilities = method.probabilities(calibration, theta, sd).ravel()
    covariance = np.diag(np.nan_to_num(sd) ** 2 + _SPECIMEN_VARIANCE)
    simulated = method.simulate(calibration, Cohort(theta, covariance, DEFAULT_SEED))
    if simulated is None:
        return probabilities, np.zeros(0)
    shares = simulated.counts / len(few)
    return probabilities, np.append(shares.mean(axis=0), shares.std(axis=0))


def _rules_specimen(contract: Contract) -> Specimen:
    """The grades, shares and check of a made-up cohort, in which nothing is random."""
    theta = np.linspace(-2, 3, 40)
    cuts = np.array([-1.0, 0.1, 1.3])
    chances = np.diff(logistic(cuts - theta[:, None]), prepend=0, append=1)
    counts = [np.bincount(np.digitize(theta + shift, cuts)) for shift in np.linspace(-0.9, 0.9, 50)]
    simulated = SimulatedGrades(np.array(counts), 0.9)
    level = np.digitize(1.5 * theta, cuts)

    grades: ItemGrades = ask(contract, RULES, "grades", chances, RubricSettings())
    shares: Shares = ask(contract, RULES, "shares", chances, simulated)
    check: LabelComparison = ask(
        contract, RULES, "compare", chances, grades.grade, level, simulated
    )
    figures = [*astuple(grades), *astuple(shares), astuple(check.agreement), check.gap]
    return np.concatenate([np.ravel(each) for each in figures], dtype=float), np.zeros(0)
