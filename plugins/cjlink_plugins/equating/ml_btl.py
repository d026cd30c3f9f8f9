"""`ml_btl@1`: maximum likelihood, plain or with Firth's penalty, for binary and graded rows."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress
from typing import Any, Literal

import numpy as np
from attrs import evolve, field, frozen
from attrs.validators import ge, gt, le

from cjlink.errors import some
from cjlink.model import (
    Calibration,
    CalibrationProblem,
    Calibrator,
    FitFailure,
    Floats,
    Mask,
    Note,
)
from cjlink.model.arrays import sum_by
from cjlink.model.calibrator import ScoredRows, counted_clusters
from cjlink.model.literature import BRADLEY_TERRY_LUCE
from cjlink.model.plugin import later_setting
from cjlink_plugins.equating.adjacent_category import (
    NoMaximum,
    Point,
    count_further,
    free_parameters,
    maximise,
    threshold_basis,
)
from cjlink_plugins.equating.firth import maximise_penalised
from cjlink_plugins.equating.fitting import (
    has_one_judge,
    left_out_notes,
    renumbered,
    sampled_judges,
    scored_rows,
    side_bias_is_fitted,
)
from cjlink_plugins.equating.panel import FittedPanel
from cjlink_plugins.equating.sandwich import floored, information_variance, sandwich
from cjlink_plugins.equating.separation import (
    Classes,
    Separated,
    among,
    classify,
    classify_for_firth,
    extreme_locations,
)
from cjlink_plugins.numerics.dense import invert_in_place


@frozen
class MlBtlSettings:
    ties: Literal["drop", "half"] = "drop"
    """Leave them out, or give each object half a win."""
    cluster: Literal["auto", "none"] = "auto"
    """`auto` clusters the errors by judge, where judges are named."""
    thresholds: Literal["free", "pc"] = "free"
    """Those of graded responses are symmetric, and either free or linear (`pc`)."""
    separated: Literal["refuse", "drop", "firth"] = "refuse"
    """Where some group always beats the rest: refuse, keep the largest group that has plain
    estimates, or use Firth's penalty."""
    tolerance: float = field(default=1e-8, validator=[ge(1e-12), le(1e-2)])
    """The search ends at a step this small."""
    max_iterations: int = field(default=100, validator=[ge(1), le(10_000)])
    """The most steps."""
    extreme_margin: float = field(default=0.5, validator=[gt(0), le(0.5)])
    """An object that is set aside is listed, without an SE, where its expected total is this far
    inside its bound."""
    min_judges: int = field(default=10, validator=ge(2))
    """The clustered covariance needs so many judges, and more judges than parameters."""
    min_effective_judges: float = field(default=8.0, validator=ge(1))
    """It needs so many once unequal workloads are allowed for."""
    rank_tolerance: float = field(default=1e-10, validator=[gt(0), le(1e-2)])
    """A covariance is taken as singular below this."""
    firth: bool = later_setting(False)
    """Penalise every fit. The penalty narrows a sparse side, so use this if only one side needed
    it."""
    one_judge: Literal["refuse", "independent"] = later_setting("refuse")
    """Refuse a side with one judge, or take its comparisons as independent."""
    information_floor: bool = later_setting(False)
    """Errors that are not clustered, or that have the penalty, are at least the model's own."""
    side_bias: bool = later_setting(False)
    """Fit one where the rows give the order shown."""
    ordered_by_id_from: float = later_setting(0.95, [gt(0.5), le(1)])
    """None is fitted, without `--ordered`, if this share of rows follow the IDs or are won by one
    column."""


class MlBtl(Calibrator[MlBtlSettings]):
    """Locations are in logits and sum to zero, unless there are anchors.

    Objects that won or lost everything are set aside, round by round, and take no part in equating;
    under Firth's penalty they are estimated with the rest. Groups that never meet are refused,
    unless `separated` is `drop` and `firth` is true. A soft outcome is shared as one win. Both
    sides of a graded equating need the same number of steps. A side bias is left out where order
    cannot be told from quality, as when a baseline is always first, and its clustered SE needs
    `min_judges`.
    """

    id = "ml_btl"
    version = 1
    summary = "Maximum-likelihood locations, with a sandwich covariance clustered by judge."
    credit = BRADLEY_TERRY_LUCE
    Settings = MlBtlSettings

    def describe(self, settings: MlBtlSettings, facts: Mapping[str, Any]) -> str:
        said = "Locations were fitted by maximum likelihood"
        if facts["firth"]:
            said += " with Firth's penalty (Firth, 1993; Kosmidis & Firth, 2021)"
        said += " under a Bradley–Terry–Luce model (Bradley & Terry, 1952; Luce, 1959)"
        if facts["m"] > 1:
            said += f", extended to {facts['m'] + 1} ordered responses"
        said += "."
        if settings.ties == "half":
            said += " A tie counted as half a win to each object."
        if facts["side_bias"]:
            said += " A side bias gave the object shown first an advantage."
        return said

    def fit(self, problem: CalibrationProblem, settings: MlBtlSettings) -> Calibration:
        scored = scored_rows(problem, settings)
        try:
            return _fit(problem, scored, settings, settings.firth)
        except Separated:
            if settings.firth or settings.separated != "firth":
                raise
        if settings.side_bias and not problem.order_stated:
            with suppress(Separated):
                plain = _fit(problem, scored, evolve(settings, side_bias=False), firth=False)
                text = "No side bias is fitted, as these rows are too few to give it an estimate."
                return evolve(plain, messages=(*plain.messages, Note("order_unestimable", text)))
        return _fit(problem, scored, settings, firth=True)


@frozen(eq=False)
class _Maximum:
    point: Point
    free: Mask
    """Which of its parameters were free to move."""
    inverse: Floats
    """H⁻¹, over those."""


@frozen(eq=False)
class _Errors:
    """Those of the estimated objects and of the thresholds, or else why they are withheld."""

    covariance: Floats | None
    threshold_se: Floats
    df: float = math.nan
    notes: tuple[Note, ...] = ()


def _fit(
    problem: CalibrationProblem, scored: ScoredRows, settings: MlBtlSettings, firth: bool
) -> Calibration:
    """Set objects aside, choose the model, find its maximum, and then the errors."""
    classes_of = classify_for_firth if firth else classify
    classes = classes_of(problem, scored, drop_separated=settings.separated == "drop")
    rows, names = renumbered(problem, scored, classes.estimated)
    judges = sampled_judges(problem, names, settings)
    anchored = np.isfinite(problem.anchors[classes.estimated])
    centred = not anchored.any()

    biased, order_notes = side_bias_is_fitted(problem, rows, anchored, settings)
    maximum = _maximum(problem, rows, classes.estimated, settings, biased, firth)
    point = maximum.point

    model_variance = information_variance(maximum.inverse, maximum.free, point.n, centred)
    least_variance = None
    if firth or (settings.information_floor and not judges):
        least_variance = point.dispersion() * model_variance
    errors = _errors(maximum, len(judges), problem.cluster, least_variance, centred, settings)
    se = np.where(np.isfinite(problem.anchors), 0, np.nan)
    if errors.covariance is not None:
        se[classes.estimated] = np.sqrt(errors.covariance.diagonal())

    panel = None
    if judges:
        panel = FittedPanel(
            judges=judges,
            information_variance=model_variance,
            point=point,
            anchored=anchored,
            tolerance=settings.tolerance,
            max_iterations=settings.max_iterations,
            least_variance=least_variance,
            cluster=problem.cluster,
        )
    not_extreme = among(scored, ~classes.extreme)
    return Calibration(
        location=_locations(point, scored, classes, centred, settings),
        se=se,
        estimated=classes.estimated,
        extreme=classes.extreme,
        covariance=errors.covariance,
        df=errors.df,
        thresholds=point.tau,
        threshold_se=errors.threshold_se,
        threshold_structure=settings.thresholds,
        loglik=point.loglik,
        left_out={
            "ties": problem.rows.total - scored.total,
            "with an extreme object": scored.total - not_extreme.total,
            "with a separated object": not_extreme.total - rows.total,
        },
        firth=firth,
        side_bias=point.side_bias if biased else math.nan,
        side_bias_se=_side_bias_se(maximum, len(judges), settings) if biased else math.nan,
        panel=panel,
        messages=(
            *_method_notes(problem, judges, settings, firth),
            *order_notes,
            *_data_notes(problem, classes, settings),
            *errors.notes,
        ),
    )


def _maximum(
    problem: CalibrationProblem,
    rows: ScoredRows,
    estimated: Mask,
    settings: MlBtlSettings,
    biased: bool,
    firth: bool,
) -> _Maximum:
    anchors = problem.anchors[estimated]
    anchored = np.isfinite(anchors)
    basis = threshold_basis(problem.m, settings.thresholds)
    n_further = count_further(basis, biased)
    free = free_parameters(rows, np.ones(len(anchors), bool), anchored, n_further)
    middle = anchors[anchored].mean() if anchored.any() else 0
    start = np.r_[np.where(anchored, anchors, middle), np.zeros(n_further)]

    climb = maximise_penalised if firth and free.any() else maximise
    try:
        point = Point(rows, basis, start, biased)
        point = climb(point, free, settings.tolerance, settings.max_iterations)
        information = point.information(rows.count).dense(free)
        inverse = invert_in_place(information) if free.any() else information
        unbounded = free.copy()
        unbounded[free] = inverse.diagonal() * settings.rank_tolerance > 1
    except NoMaximum as failure:
        unbounded = failure.moving
    except FitFailure:
        unbounded = free
    if not unbounded.any():
        return _Maximum(point, free, inverse)

    if objects := list(compress(compress(problem.objects, estimated), unbounded)):
        what = some(objects)
    elif biased and unbounded[-1]:
        what = "the side bias"
    else:
        what = "the thresholds"
    cause = f"No finite estimate was reached for {what}: the likelihood goes on rising."
    mend = "Add judgements, merge rare scores, or check that any anchors are in logits."
    raise Separated(cause, mend)


def _locations(
    point: Point, scored: ScoredRows, classes: Classes, centred: bool, settings: MlBtlSettings
) -> Floats:
    fitted = point.parameters[: point.n]
    location = np.full(len(classes.estimated), np.nan)
    location[classes.estimated] = fitted - fitted.mean() if centred else fitted
    if classes.extreme.any():
        location[classes.extreme] = extreme_locations(
            scored, location, classes.extreme, point.tau, point.side_bias, settings.extreme_margin
        )
    return location


def _errors(
    maximum: _Maximum,
    n_judges: int,
    cluster: str,
    least_variance: Floats | None,
    centred: bool,
    settings: MlBtlSettings,
) -> _Errors:
    """From the sandwich. `n_judges` is 0 where each comparison is a sampling unit."""
    point = maximum.point

    def withheld(why: Note) -> _Errors:
        return _Errors(None, threshold_se=np.full(len(point.tau), np.nan), notes=(why,))

    if too_few := _too_few_judges(maximum, n_judges, cluster, settings):
        return withheld(too_few)
    factor = sandwich(point, maximum.free, maximum.inverse, n_judges, settings.rank_tolerance)
    if factor is None:
        text = "The covariance is withheld: the judgements vary too little to estimate it."
        return withheld(Note("score_rank", text))

    of_locations = factor[: point.n]
    if centred:
        of_locations -= of_locations.mean(axis=0)
    covariance = of_locations @ of_locations.T
    if least_variance is not None:
        covariance = floored(covariance, least_variance, centred)
    of_thresholds = point.basis @ factor[point.n : point.n + point.basis.shape[1]]
    df = n_judges - 1 if n_judges else math.inf
    return _Errors(covariance, threshold_se=np.linalg.norm(of_thresholds, axis=1), df=df)


def _too_few_judges(
    maximum: _Maximum, n_judges: int, cluster: str, settings: MlBtlSettings
) -> Note | None:
    if not n_judges:
        return None
    rows = maximum.point.rows
    workload = sum_by(rows.judge, rows.count, n_judges)
    effective = workload.sum() ** 2 / (workload**2).sum()
    n_parameters = len(maximum.inverse)
    enough = n_judges >= settings.min_judges and effective >= settings.min_effective_judges
    if enough and effective > n_parameters:
        return None
    text = (
        "The fit's own clustered covariance is withheld, since its "
        f"{counted_clusters(n_judges, cluster)} are too few. It needs {settings.min_judges} or "
        f"more. By their workloads they count as {effective:.1f}, and must count as "
        f"{settings.min_effective_judges:g} or more, and as more than its {n_parameters:,} "
        "parameters."
    )
    return Note("too_few_judges", text)


def _side_bias_se(maximum: _Maximum, n_judges: int, settings: MlBtlSettings) -> float:
    """One variance needs fewer judges than a whole covariance. It is at least the model's own."""
    if 0 < n_judges < settings.min_judges:
        return math.nan
    point, free = maximum.point, maximum.free
    bread = maximum.inverse[-1]  # The side bias is the last parameter.
    if n_judges:
        influence = point.judge_scores(n_judges)[:, free] @ bread
        variance = influence @ influence * n_judges / (n_judges - 1)
    else:
        variance = bread @ point.score_products().dense(free) @ bread
    model_variance = point.dispersion() * maximum.inverse[-1, -1]
    return math.sqrt(max(variance, model_variance))


def _method_notes(
    problem: CalibrationProblem, judges: tuple[str, ...], settings: MlBtlSettings, firth: bool
) -> Iterator[Note]:
    if firth:
        opening = "The"
        if not settings.firth:
            opening = "Plain maximum likelihood has no finite estimate here, so the"
        text = (
            f"{opening} fit has Firth's penalty, which draws the locations in and places objects "
            "that always won or always lost."
        )
        yield Note("firth", text)
    if has_one_judge(problem, judges, settings):
        text = (
            f"With only {counted_clusters(1, problem.cluster)}, its comparisons are taken as "
            "independent, so the errors hold for that one alone, and not for others like it."
        )
        yield Note("one_judge", text)


def _data_notes(
    problem: CalibrationProblem, classes: Classes, settings: MlBtlSettings
) -> Iterator[Note]:
    extreme = classes.extreme
    if extreme.any():
        text = (
            "Extreme objects (all points or none) have no finite estimate, and take no part in "
            f"equating: {some(compress(problem.objects, extreme))}."
        )
        if settings.separated == "firth":
            text += " To estimate them with the rest, use --set equating.fit.firth=true."
        yield Note("extreme_objects", text)
    yield from left_out_notes(problem, classes)
