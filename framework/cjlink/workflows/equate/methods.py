"""An equating's methods paragraph, from what the result records."""

import math
from collections.abc import Iterator

from cjlink.errors import listed
from cjlink.kernel.contract import Contract
from cjlink.report.provenance import contract_sentence
from cjlink.report.text import counted
from cjlink.workflows.equate.record import Inputs
from cjlink.workflows.equate.result import Equating, SideSummary

_SHIFTS = {
    "precision-weighted": "The shift of origin was their precision-weighted mean difference.",
    "unweighted": "The shift of origin was their unweighted mean difference.",
    "none": "Both sides were taken to share one origin, so no shift was estimated.",
    "linear": (
        "The unit was matched by the ratio of their spreads, less measurement error, and the "
        "origin by their precision-weighted means."
    ),
}
_ADJUSTMENTS = {
    "holm": "adjusted by Holm's method (Holm, 1979)",
    "none": "not adjusted for multiple testing",
}
_RESAMPLING = {
    "jackknife": "a one-step jackknife that deleted each judge in turn",
    "bootstrap": "a bootstrap over judges",
}


def equating_methods(
    result: Equating, contract: Contract | None, inputs: Inputs | None
) -> Iterator[str]:
    first, second = result.sides
    yield _calibration("first", first, as_before=False)
    yield _calibration("second", second, as_before=(first.kind, first.m) == (second.kind, second.m))
    if contract and contract.terms.equating.fit.get("ties") == "half":
        yield "A tie counted as half a win to each object."
    for title, side in zip(("first", "second"), inputs.sides, strict=True) if inputs else ():
        if side.anchors:
            yield f"The {title} fit held {counted(len(side.anchors), 'anchor')} fixed."
    yield (
        f"The two were equated through {counted(result.n_common, 'common object')} "
        f"(Bramley, 2007), by {result.stamp.plugin}."
    )
    if result.shift_se == 0 and result.shift_method != "none":
        yield "The shift was set exactly by the objects that both sides fix."
    elif result.stamp.plugin in ("common_objects@1", "linear_objects@1"):
        yield _SHIFTS[result.shift_method]
    yield from _inference(result)
    if result.purification:
        dropped = listed([step.object for step in result.purification])
        yield f"The worst drifter was repeatedly taken out of the link, which removed {dropped}."
    yield contract_sentence(result.stamp.contract, result.stamp.software)


def _calibration(title: str, side: SideSummary, as_before: bool) -> str:
    objects = counted(len(side.objects), "object")
    if side.stamp is None or side.n_comparisons is None:
        return f"The {title} calibration was a bank of {objects}, fitted beforehand."
    how = f"the plugin {side.stamp.plugin}"
    if side.stamp.plugin == "ml_btl@1":
        model = "a Bradley–Terry–Luce model (Bradley & Terry, 1952; Luce, 1959)"
        graded = f", extended to {side.m + 1} ordered responses" * (side.m > 1)
        how = f"maximum likelihood under {'the same model' if as_before else model + graded}"
    judges = f" by {counted(side.n_judges, 'judge')}" if side.n_judges else ""
    comparisons = counted(side.n_comparisons, "comparison")
    left_out = "; ".join(f"{why}: {count:,}" for why, count in side.left_out.items())
    return (
        f"The {title} calibration, of {objects}, was fitted to {comparisons}"
        f"{judges}, by {how}" + f", leaving out the rest ({left_out})" * bool(left_out) + "."
    )


def _inference(result: Equating) -> Iterator[str]:
    resampling = result.resampling
    if not result.inferential:
        withheld = math.isnan(result.shift_se)
        yield "Drift was not tested" + ", and the shift has no standard error" * withheld + "."
        return
    if resampling and not resampling.withheld:
        shared = resampling.shared_judges
        together = f", the {counted(shared, 'shared judge')} on both sides together" * bool(shared)
        yield f"Standard errors came from {_RESAMPLING[resampling.method]}{together}."
    elif any(side.n_judges for side in result.sides):
        yield "Standard errors were clustered by judge where judges were named."
    if result.independent:
        yield "The two calibrations were taken to be independent."
    adjusted = _ADJUSTMENTS.get(result.p_adjust, f"adjusted by the {result.p_adjust} method")
    yield (
        f"We tested {counted(result.n_inference, 'object')} for drift, by the difference left "
        f"after equating over its standard error, with p values {adjusted}, "
        f"at α = {result.alpha:g}."
    )
