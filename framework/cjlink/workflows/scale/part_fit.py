"""Fit one part through the kernel, and hold it to the contract's gate."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from cjlink.errors import PluginError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, failure_in, plugin_for
from cjlink.model import Contrasts, FitFailure, Floats, ScaleFit, Workers
from cjlink.model.outputs import storable
from cjlink.model.scaler import MOST_SETS_IN_PAIRS
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.judges.run import checked_panel
from cjlink.workflows.scale.choices import Choices
from cjlink.workflows.scale.curves import Curves, fitted_curves, polynomials_of
from cjlink.workflows.scale.keys import JUDGE_FLAGS, audit_gate, method_path, scale_section
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.ranks import item_ranks, item_reliability


@frozen(eq=False)
class Unadjusted:
    """What the same rows give without the adjustments: the means, and the items' ranks."""

    items: Floats
    ranks: Floats
    sets: Floats


@frozen(eq=False)
class Found:
    """A valid fit, the ranks of `item_ranks`, and the table of `judge_checks`.

    With a covariate it has the `curves` of the sets that have marks, unless those are very many.
    """

    fit: ScaleFit
    ranks: Floats
    reliability: float
    judges: pd.DataFrame
    curves: Curves | None = None
    unadjusted: Unadjusted | None = None


@frozen(eq=False)
class PartFit:
    """A part with what was found or, if its fit is invalid, with the reason."""

    part: Part
    found: Found | None
    diagnostics: dict[str, Any] = field(factory=dict)
    failure_code: str | None = None
    failure_message: str | None = None


def fit_part(
    part: Part, rows: pd.DataFrame, contract: Contract, choices: Choices, workers: Workers
) -> PartFit:
    """`rows` are the part's rows of the evidence."""
    section = scale_section(contract)
    plugin, settings = plugin_for(contract, method_path(choices.method))
    problem = part.problem(section, choices.origin, choices.seed, workers)
    try:
        with one_blas_thread():
            fit: ScaleFit = dispatch(plugin, "fit", problem, settings)
            curves = _curves(
                part, lambda x: dispatch(plugin, "contrast", problem, fit, x, settings)
            )
    except PluginError as error:
        return _invalid(part, failure_in(error) or FitFailure(error.code, str(error)))
    diagnostics = dict(fit.diagnostics)
    if fit.sampler:
        verdict = diagnostics["audit_gate"] = gates.audit(fit.sampler, audit_gate(contract))
        if not verdict["passed"]:
            key = method_path(choices.method)
            mend = f"Try --set {key}.draws=… with more draws, or a higher {key}.target_accept."
            message = f"The sampler failed its audit: {gates.failures(verdict)}. {mend}"
            return _invalid(part, FitFailure("mcmc_audit_gate_failed", message, diagnostics))
    judged = part.judgements > 0
    ranks, reliability = item_ranks(fit, judged), item_reliability(fit, judged)
    judges = checked_panel(contract, JUDGE_FLAGS, part.judges, rows, scale=(problem, fit))
    kept = evolve(fit, draws=None, sampler=None, diagnostics={})
    return PartFit(part, Found(kept, ranks, reliability, judges, curves), diagnostics)


def _curves(part: Part, contrast: Callable[[Floats], Contrasts]) -> Curves | None:
    if part.traits.covariate is None:
        return None
    sets = np.flatnonzero(polynomials_of(part).sizes)
    return fitted_curves(part, sets, contrast) if 0 < len(sets) <= MOST_SETS_IN_PAIRS else None


def beside_unadjusted(fitted: PartFit, plain: PartFit) -> PartFit:
    """`plain` is the same part, fitted without its adjustments."""
    if not (fitted.found and (found := plain.found)):
        return fitted
    unadjusted = Unadjusted(found.fit.items.mean, found.ranks[0], found.fit.sets.mean)
    return evolve(fitted, found=evolve(fitted.found, unadjusted=unadjusted))


def _invalid(part: Part, failure: FitFailure) -> PartFit:
    diagnostics = failure.diagnostics if storable(failure.diagnostics) else {}
    return PartFit(part, None, diagnostics, failure.code, failure.message)
