"""An equating's methods paragraph, from what the result records."""

import math
from typing import Any

from cjlink.errors import listed
from cjlink.kernel.sections import Section
from cjlink.model.calibrator import counted_clusters
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted
from cjlink.workflows.equate.keys import EquatingKeys
from cjlink.workflows.equate.objects import SIDES
from cjlink.workflows.equate.result import Equating, SideSummary

_BRAMLEY = Credit(
    "Bramley, T. (2007). Paired comparison methods. In P. Newton, J. Baird, H. Goldstein, H. "
    "Patrick, & P. Tymms (Eds.), Techniques for monitoring the comparability of examination "
    "standards (pp. 246–294). Qualifications and Curriculum Authority."
)
_RASCH = Credit(
    "McGrane, J. A. (2026). rasch: Models and diagnostics for Rasch measurement theory [R "
    "package]. Comprehensive R Archive Network."
)
_FIRTH = (
    Credit(
        "Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika, 80, 27–38."
    ),
    Credit(
        "Kosmidis, I., & Firth, D. (2021). Jeffreys-prior penalty, finiteness and shrinkage in "
        "binomial-response generalized linear models. Biometrika, 108, 71–82."
    ),
)
_HOLM = Credit(
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6, 65–70."
)
_ADJUSTMENTS = {
    "holm": "adjusted by Holm's method (Holm, 1979)",
    "none": "not adjusted for multiple testing",
}
_RESAMPLING = {
    "jackknife": "a one-step jackknife that deleted each cluster in turn",
    "bootstrap": "a bootstrap over the clusters",
}


def equating_methods(result: Equating) -> Methods:
    sections = result.contract.typed(EquatingKeys).equating
    yield from map(_calibration, SIDES, result.sides)
    yield from _fits(result, sections.fit)
    for title, given, _ in result.given_sides():
        if given.anchors:
            yield f"The {title} fit held {counted(len(given.anchors), 'anchor')} fixed."
    if result.overlap_stamp:
        yield from described(sections.overlap, "overlap_check")
    yield (
        f"The two were equated through {counted(result.n_common, 'common object')} "
        f"(Bramley, 2007), by {result.stamp.plugin}, following btl_equate in the R package "
        "rasch (McGrane, 2026)."
    )
    yield from (_BRAMLEY, _RASCH)
    yield from described(sections.method, "equater", comparison=result)
    yield from _inference(result)
    if result.agreement:
        yield from described(sections.checks, "equating_check")
    if result.purification:
        dropped = listed([step.object for step in result.purification])
        yield f"The worst drifter was repeatedly taken out of the link, which removed {dropped}."


def _fits(result: Equating, section: Section) -> Methods:
    """One account of the method or, where the sides' fits differ, one for each."""
    fits = {
        title: {"m": side.m, "firth": side.firth, "side_bias": not math.isnan(side.side_bias)}
        for title, side in zip(SIDES, result.sides, strict=True)
        if side.stamp and side.stamp.plugin == section["plugin"]
    }
    if len(fits) == 2 and fits["first"] != fits["second"]:
        for title, facts in fits.items():
            yield f"{title.capitalize()} side:"
            yield from _fit(section, facts)
    elif fits:
        yield from _fit(section, next(iter(fits.values())))


def _fit(section: Section, facts: dict[str, Any]) -> Methods:
    yield from described(section, "calibrator", **facts)
    if facts["firth"]:
        yield from _FIRTH


def _calibration(title: str, side: SideSummary) -> str:
    objects = counted(len(side.objects), "object")
    if side.stamp is None or side.n_comparisons is None:
        return f"The {title} calibration was a bank of {objects}, fitted beforehand."
    rows = counted(side.n_comparisons, "comparison")
    if side.n_judges:
        rows += f" by {counted_clusters(side.n_judges, side.cluster)}"
    said = f"The {title} calibration, of {objects}, was fitted to {rows}, with {side.stamp.plugin}"
    if side.left_out:
        left_out = "; ".join(f"{why}: {count:,}" for why, count in side.left_out.items())
        said += f", leaving out the rest ({left_out})"
    return f"{said}."


def _inference(result: Equating) -> Methods:
    if not result.inferential:
        if math.isnan(result.shift_se):
            yield "Drift was not tested, and the shift has no standard error."
        else:
            yield "Drift was not tested."
        return
    for title, side in zip(SIDES, result.sides, strict=True):
        clusters = list(side.clusters)
        if side.n_judges:
            clusters.insert(0, side.cluster or "judge")
        if clusters:
            yield f"The {title} side's errors were clustered by {listed(clusters)}."
        elif side.kind == "fit":
            yield f"The {title} side's comparisons were taken as independent."
    resampling = result.resampling
    if resampling and not resampling.withheld:
        how = _RESAMPLING[resampling.method]
        if resampling.shared_judges:
            how += f", the {resampling.shared_judges:,} of the same name on both sides together"
        yield f"Standard errors came from {how}."
    if result.independent:
        yield "The two calibrations were taken to be independent."
    adjusted = _ADJUSTMENTS.get(result.p_adjust, f"adjusted by the {result.p_adjust} method")
    yield (
        f"We tested {counted(result.n_inference, 'object')} for drift, by the difference left "
        f"after equating over its standard error, with p values {adjusted}, "
        f"at α = {result.alpha:g}."
    )
    if result.p_adjust == "holm":
        yield _HOLM
