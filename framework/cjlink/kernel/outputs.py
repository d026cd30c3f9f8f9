"""What each method of each kind of plugin must return."""

import json
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from attrs import astuple

from cjlink import model
from cjlink.model import Floats, Plugin, SamplerDiagnostics
from cjlink.model.estimator import REPORTED
from cjlink.model.metric import Form

_COMPARED = {"object", "location_1", "se_1", "location_2", "se_2", "shifted_difference"}
_TESTED = {"se_diff", "df", "p", "p_adj", "drifting"}


class Malformed(Exception):
    """Its text ends the sentence "The plugin returned …"."""


def _require(holds: Any, otherwise: str) -> None:
    if not np.all(holds):
        raise Malformed(otherwise)


def _is(output: object, cls: type) -> None:
    _require(isinstance(output, cls), f"{type(output).__name__} in place of {cls.__name__}")


def _finite(values: Any, shape: tuple[int, ...], name: str) -> None:
    _require(np.shape(values) == shape, f"{name} of another shape than {shape}")
    _require(np.isfinite(values), f"{name} with numbers that are not finite")


def _sds(values: Any, shape: tuple[int, ...], name: str) -> None:
    """NaN is allowed, since it marks uncertainty that is not known."""
    _finite(np.where(np.isnan(values), 0, values), shape, name)
    _require(~(np.asarray(values) < 0), f"{name} with a value that cannot be negative")


def _numeric(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"


def storable(diagnostics: dict[str, Any]) -> bool:
    """Whether they are JSON values and numeric arrays, with one number for each standard one."""
    try:
        json.dumps(diagnostics, default=lambda value: None if _numeric(value) else value)
    except (TypeError, ValueError):
        return False
    numbers = [diagnostics.get(name) for name in REPORTED]
    parts, code = diagnostics.get("offset_sd_parts", {}), diagnostics.get("convergence_code")
    return (
        all(isinstance(number, Real | np.bool_ | None) for number in numbers)
        and math.isfinite(code or 0)
        and isinstance(parts, dict)
        and ("shape_sd" not in parts or np.shape(diagnostics.get("shape_sd", ())) == (2,))
    )


def _interval(lower: Any, upper: Any, shape: tuple[int, ...], name: str) -> None:
    for end in (lower, upper):
        _sds(np.abs(end), shape, name)
    _require(~np.greater(lower, upper), f"{name} with a reversed interval")


def _sampler(found: SamplerDiagnostics | None) -> None:
    if found is not None:
        _is(found, SamplerDiagnostics)
        numbers = [np.asarray(value) for value in astuple(found)]
        _require([*map(_numeric, numbers)], "sampler diagnostics that are not numbers")


def _estimate(estimate: model.Estimate, problem: model.LinkProblem, _: object) -> None:
    _is(estimate, model.Estimate)
    for name, shape in (("offset", ()), ("items", (problem.n_items,))):
        found: model.Summary = getattr(estimate, name)
        _finite(found.mean, shape, name)
        _sds(found.sd, shape, name)
        _interval(found.lower, found.upper, shape, name)
    _sampler(estimate.sampler)
    _require(estimate.offset.sd != 0, "an offset SD of zero; give NaN where it is not known")
    _require([*map(_numeric, estimate.state.values())], "a state that is not all numeric arrays")
    _require(storable(estimate.diagnostics), "diagnostics that cannot be stored")


def _predictions(p: Floats, _: object, pairs: model.Pairs, __: object) -> None:
    _finite(p, (len(pairs),), "probabilities")
    _require(np.abs(np.asarray(p) - 0.5) <= 0.5 + 1e-12, "probabilities outside 0 to 1")


def _contrast_covariance(covariance: Floats, _: object, pairs: model.Pairs) -> None:
    _finite(covariance, (len(pairs), len(pairs)), "a covariance")


def _ranking(ranking: model.Ranking, problem: model.RankingProblem, _: object) -> None:
    _is(ranking, model.Ranking)
    shape, shape_sds = (sum(problem.sizes),), [sd.mean for sd in ranking.shape_sd]
    _finite(ranking.points, shape, "scores")
    _finite(ranking.sd, shape, "SDs")
    _finite(ranking.draws.sum(axis=0), shape, "draws")
    _finite(shape_sds, (len(problem.sizes),), "sets' SDs")
    _require(min(shape_sds) > 0 and ranking.sd.min() >= 0, "an SD that is not positive")
    _require(len(ranking.draws) >= max(problem.min_draws, 2), "too few draws")
    _require(np.isfinite(ranking.beta.mean) and 0 <= ranking.epsilon.mean <= 1, "no usable judge")
    sds = [each.sd or 0 for each in (ranking.beta, ranking.epsilon, *ranking.shape_sd)]
    _finite(sds, (len(sds),), "SDs of the judge or the sets")
    _sampler(ranking.sampler)
    _require(storable(ranking.diagnostics), "diagnostics that cannot be stored")


def _calibration(found: model.Calibration, problem: model.CalibrationProblem, _: object) -> None:
    _is(found, model.Calibration)
    shape, estimated = (len(problem.objects),), int(found.estimated.sum())
    _finite(np.where(found.estimated, found.location, 0), shape, "locations")
    _finite(found.extreme, shape, "flags")
    _sds(found.se, shape, "SEs")
    if found.covariance is not None:
        _finite(found.covariance, (estimated, estimated), "a covariance")


def _equating(
    found: tuple[model.Comparison, model.Side], problem: model.EquatingProblem, _: object
) -> None:
    comparison, moved = found
    _is(comparison, model.Comparison)
    _finite([comparison.shift, comparison.scale], (2,), "a shift and scale")
    _sds([comparison.shift_se, comparison.scale_se], (2,), "a shift and scale")
    _interval(comparison.shift_lower, comparison.shift_upper, (), "a shift")
    table, common = comparison.table, problem.common[0].shape
    _require(set(table) >= _COMPARED | _TESTED, "a table that lacks a column")
    for column in ("se_1", "se_2", "se_diff", "p", "p_adj"):
        _sds(table[column].to_numpy(), common, f"a column {column}")
    _require(~(table[["p", "p_adj"]].to_numpy() > 1), "a p value above 1")
    if moved.covariance is not None:
        _require(
            moved.covariance.shape == moved.location.shape * 2, "a covariance of the wrong shape"
        )
    _finite(moved.location, problem.sides[1].location.shape, "equated locations")
    _sds(moved.se, moved.location.shape, "equated locations")


def _rubric_calibration(
    found: model.RubricCalibration, graded: model.GradedScores, _: object
) -> None:
    _is(found, model.RubricCalibration)
    cuts = int(graded.level.max())
    _finite(found.thresholds, (cuts,), "thresholds")
    _finite([found.centre, found.scale, found.slope], (3,), "a centre, scale and slope")
    _finite(found.cov, (cuts + 1, cuts + 1), "a covariance")


def _level_chances(p: Floats, fit: model.RubricCalibration, theta: Floats, _: object) -> None:
    _finite(p, (len(theta), len(fit.thresholds) + 1), "probabilities")
    _require(np.min(p, initial=0) >= 0, "negative probabilities")
    _require(np.isclose(np.sum(p, axis=1), 1), "probabilities that do not sum to 1")


def _grades(
    found: model.SimulatedGrades | None,
    fit: model.RubricCalibration,
    cohort: model.Cohort,
    _: object,
) -> None:
    if found is not None:
        _finite(found.counts, (len(found.counts), len(fit.thresholds) + 1), "counts of grades")
        _require(found.counts.sum(axis=1) == len(cohort.theta), "other than one grade an item")


def _summary(found: model.Summary, size: int, name: str) -> None:
    _finite(found.mean, (size,), name)
    _sds(found.sd, (size,), name)
    _interval(found.lower, found.upper, (size,), name)


def _contrasts(found: model.Contrasts, size: int) -> None:
    _is(found, model.Contrasts)
    _summary(found.estimate, size, "differences")
    _require(found.estimate.sd != 0, "a difference with an SD of zero; give NaN if it is not known")
    _sds(found.from_judges, (size,), "shares of variance")


def _scale_fit(fit: model.ScaleFit, problem: model.ScaleProblem, _: object) -> None:
    _is(fit, model.ScaleFit)
    _summary(fit.items, problem.n_items, "items")
    _summary(fit.sets, problem.n_sets, "sets")
    _summary(fit.groups, len(problem.groups), "groups")
    _finite(fit.expected, (problem.n_items,), "expected locations")
    _sds(fit.adjustments.sd, (len(problem.rows.differences),), "adjustments")
    _sds(fit.centred_sd, (problem.n_items,), "centred SDs")
    _require((fit.items.sd != 0) | (problem.set_of == problem.origin), "an item's SD of zero")
    _contrasts(fit.differences, len(problem.set_pairs[0]))
    _finite(fit.doubtful, (problem.n_sets,), "flags")
    if fit.draws is not None:
        _finite(fit.draws, (len(fit.draws), problem.n_items), "draws")
    for judges in (fit.sharpness, fit.caution, fit.side_bias):
        _sds(np.abs(judges.mean), (problem.n_judges,), "judges")
        _sds(judges.sd, (problem.n_judges,), "judges")
    found = fit.constants
    _is(found, model.ScaleConstants)
    _finite(found.item_sd, (problem.n_sets,), "sets' SDs")
    _finite(found.cluster_sd, problem.judge_clusters.shape, "clusters' SDs")
    sizes = np.r_[found.thresholds[0], found.taste_sd, found.sharpness_sd, found.tie_share]
    _require(np.r_[sizes, found.epsilon, 1 - found.epsilon] >= 0, "impossible constants")
    _require(found.item_sd > 0, "an SD that is not positive")
    _sampler(fit.sampler)
    _require([*map(_numeric, fit.state.values())], "a state that is not all numeric arrays")
    _require(storable(fit.diagnostics), "diagnostics that cannot be stored")


def _scale_contrasts(found: model.Contrasts, *arguments: Any) -> None:
    _contrasts(found, size := len(weights := arguments[2]))
    if found.population is None:
        raise Malformed("no differences for the population")
    _summary(found.population, size, "differences for the population")
    _finite(found.population_covariance, (size, size), "the population's covariance")
    _finite(found.with_items, weights.shape, "covariances with the items")


def _scale_chances(p: Floats, *arguments: Any) -> None:
    _finite(p, (2, len(arguments[2])), "probabilities")
    _require((np.min(p, axis=0) >= 0) & (np.sum(p, axis=0) <= 1 + 1e-9), "impossible probabilities")


def _batch(pairs: model.Ints, problem: model.PairProblem, _: object) -> None:
    _require(pairs.ndim == 2 and len(pairs) == 2 and pairs.dtype.kind == "i", "no array of pairs")
    _require(pairs.shape[1] <= problem.count, "more pairs than were asked for")
    _require((pairs >= 0) & (pairs < len(problem.mean)), "an item that is not in the problem")
    shown = np.bincount(pairs.ravel(), minlength=len(problem.mean))
    _require(shown <= problem.max_per_item, "an item more often than is allowed")
    rules, (keys, times) = (
        model.Batch(problem, pairs),
        np.unique(problem.keys(*pairs), return_counts=True),
    )
    _require(rules.allows(keys, times), "a pair that may not be chosen, or not so often")


def _forecast(variance: float, *_: object) -> None:
    _sds(variance, (), "a forecast")


def _sample(sample: model.Sample, *_: object) -> None:
    _is(sample, model.Sample)
    n_items, names = sum(sample.sizes), set(sample.names) - {""}
    _require(len(names) == len(sample.names) == len(sample.sizes), "not one name for each set")
    for traits in (sample.groups, sample.nests):
        _require(traits is None or len(traits) == n_items, "not one group or nest for each item")
    for rows, most in ((sample.rows, n_items), (sample.held_out, sample.n_hub + sample.n_spoke)):
        pairs = np.array([rows.a, rows.b])
        known = (pairs >= 0) & (pairs < most) & (rows.a != rows.b)
        for numbers in (x for x in (rows.judge, rows.cluster) if x is not None):
            _finite(numbers, rows.a.shape, "judges or clusters")
        _require(known, "a row that does not compare two items of the sample")
        _finite(rows.y, rows.a.shape, "outcomes")
        _require(np.isin(rows.y, (0, 0.5, 1)), "a row whose y is not 0, 0.5 or 1")
    if sample.theta is not None:
        _finite(sample.theta, (n_items,), "true scores")


def _score(score: float, form: Form) -> None:
    possible = {"mean": True, "root": score >= 0, "share": score in (0, 1)}[form]
    sound = math.isnan(score) or (possible and math.isfinite(score))
    _require(sound, f"{score}, which cannot be a score of a {form}")


_CHECKS: dict[tuple[str, str], Callable[..., None]] = {
    ("estimator", "fit"): _estimate,
    ("estimator", "predict"): _predictions,
    ("estimator", "contrast_covariance"): _contrast_covariance,
    ("scaler", "fit"): _scale_fit,
    ("scaler", "contrast"): _scale_contrasts,
    ("scaler", "predict"): _scale_chances,
    ("selector", "select"): _batch,
    ("selector", "forecast"): _forecast,
    ("ranker", "fit"): _ranking,
    ("calibrator", "fit"): _calibration,
    ("equater", "equate"): _equating,
    ("rubric", "calibrate"): _rubric_calibration,
    ("rubric", "probabilities"): _level_chances,
    ("rubric", "simulate"): _grades,
    ("simulator", "simulate"): _sample,
}


def check_output(
    plugin: Plugin[Any], operation: str, output: Any, arguments: Sequence[Any]
) -> None:
    """Raise `Malformed` unless `output` is what that method owes for those arguments."""
    if operation == "describe":
        _is(output, str)
    elif isinstance(plugin, model.Metric):
        _score(output, plugin.form)
    else:
        _CHECKS[plugin.kind, operation](output, *arguments)
