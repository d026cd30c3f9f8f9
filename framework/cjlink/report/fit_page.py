"""Whether a link's fit can be trusted: its predictions, and its numerical diagnostics."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cjlink.errors import CjlinkError
from cjlink.linking.predict import pairs_in
from cjlink.linking.result import win_probabilities
from cjlink.model import Floats
from cjlink.model.link import Link
from cjlink.report import link_plots
from cjlink.report.blocks import Heading, Paragraph, Table
from cjlink.report.page import Fold, Part, Plot
from cjlink.report.text import MISSING, number
from cjlink.session.record import LinkSession

_OPEN_ROWS = 12
_SAMPLER_CHECKS = {
    "max_divergences": ("divergences", 0),
    "max_rhat": ("R-hat", 3),
    "min_ess_bulk": ("bulk ESS", 0),
    "min_ess_tail": ("tail ESS", 0),
    "min_ebfmi": ("E-BFMI", 2),
    "max_treedepth_fraction": ("at full depth", 3),
    "max_mcse_over_sd": ("MCSE/SD", 3),
}


def prediction_parts(session: LinkSession) -> Iterator[Part]:
    run, fitted, held_out = session.run, {}, {}
    rows = run.input.evidence.rows[run.selection.cross(run.input.spokes)]
    yield Heading("Predicted against observed")
    for label in run.estimators:
        links = [x for x in session.links if x.estimator == label and x.status == "linked"]
        try:
            fitted |= _binned(label, links, rows)
            held_out |= _binned(label, links, session.ledger.probes)
        except CjlinkError as error:
            yield Paragraph(f"Predictions by {label} are unavailable. {error.cause}", "warning")
    if fitted:
        yield Plot(
            "predictions",
            "Cross wins, predicted and observed",
            "Judgements across the sets are grouped by the chance that the fit gives the spoke's "
            "item. Marks near the dashed line mean that it won as often as predicted; bars are 95% "
            "intervals. The fit has seen these judgements, which flatters it and makes the marks "
            "rise more steeply than the line. Held-out judgements are the fair test.",
            lambda: link_plots.calibration_chart(fitted, run.estimators),
        )
    if held_out:
        yield Plot(
            "held_out",
            "The same, on held-out judgements",
            "No fit has seen these. The dashed line should pass through nearly all the bars. "
            "Marks that lie mostly to one side of it suggest that the offset is wrong.",
            lambda: link_plots.calibration_chart(held_out, run.estimators),
        )


def _binned(label: str, links: Sequence[Link], rows: pd.DataFrame | None) -> dict[str, Floats]:
    if rows is None or not links:
        return {}
    rows = rows[(rows["outcome"] == "win") & (rows["A_set"] != rows["B_set"])]
    p, won, count = np.concatenate([_spoke_wins(link, rows) for link in links], axis=1)
    return {label: link_plots.calibration_bins(p, won, count)} if len(p) else {}


def _spoke_wins(link: Link, rows: pd.DataFrame) -> Floats:
    """For each of the link's rows: the chance that the spoke wins, whether it did, the count."""
    rows = rows[(rows["A_set"] == link.spoke_id) | (rows["B_set"] == link.spoke_id)]
    inside, pairs = pairs_in(link, rows)
    if not inside.any():
        return np.empty((3, 0))
    for_a = np.array([win_probabilities(link, pairs), rows["y_A"][inside]])
    for_spoke = np.where(pairs.a >= len(link.hub_items), for_a, 1 - for_a)
    return np.vstack([for_spoke, rows["count"][inside]])


def diagnostic_parts(session: LinkSession) -> Iterator[Part]:
    links = session.links
    invalid = sum(link.status == "invalid" for link in links)
    yield Heading("Fit diagnostics")
    if invalid:
        yield Paragraph(f"Invalid fits: {invalid:,} of {len(links):,}.", "warning")
    else:
        yield Paragraph("Every fit passed its numerical checks.")
    rows = [
        [x.spoke_id, x.estimator, x.diagnostics.failure_code or "valid", _findings(x)]
        for x in links
    ]
    table = Table(["spoke", "estimator", "fit", "found"], rows, text_columns=4)
    yield table if len(rows) <= _OPEN_ROWS else Fold("Each fit", [table])
    audits = [("Phase A", run.audit) for run in session.run.phase_a.runs if run.audit]
    audits += [
        (f"{x.spoke_id}, {x.estimator}", x.diagnostics.sampler["audit_gate"])
        for x in links
        if x.diagnostics.sampler
    ]
    yield from sampler_parts(audits)


def _findings(link: Link) -> str:
    diagnostics = link.diagnostics
    found = [f"{diagnostics.n_parameters:,} parameter{'s' * (diagnostics.n_parameters > 1)}"]
    if diagnostics.mode_to_mean is not None:
        found.append(f"mean {number(diagnostics.mode_to_mean, 2, sign=True)} SD from the mode")
    if diagnostics.hessian_pd is False:
        found.append("Hessian not positive definite")
    if diagnostics.covariance_jitter:
        found.append(f"jitter {diagnostics.covariance_jitter:.1e}")
    if isinstance(sweeps := diagnostics.details.get("sweeps"), int):
        found.append(f"{sweeps} sweeps")
    return "; ".join([*found, *(warning.code for warning in diagnostics.warnings)])


def sampler_parts(audits: Sequence[tuple[str, dict[str, Any]]]) -> Iterator[Part]:
    if not audits:
        yield Paragraph("No sampler ran, so there are no sampler diagnostics.", "aside")
        return
    rows, limits = [], []
    for at, (name, audit) in enumerate(audits):
        checks = [(audit["checks"][key], digits) for key, (_, digits) in _SAMPLER_CHECKS.items()]
        rows.append([name, *(_checked(check, digits) for check, digits in checks)])
        limits.append([check["threshold"] for check, _ in checks])
        if at + 1 == len(audits) or (name == "Phase A") != (audits[at + 1][0] == "Phase A"):
            signs = ("≤" if key.startswith("max") else "≥" for key in _SAMPLER_CHECKS)
            rows.append(["limit", *(f"{s} {v:,g}" for s, v in zip(signs, limits[-1], strict=True))])
    yield Table(["sampler", *(name for name, _ in _SAMPLER_CHECKS.values())], rows)
    yield Paragraph(
        "Each figure is the worst over the run's parameters or chains. R-hat near 1 means that "
        "the chains agree, and ESS is how many independent draws they are worth.",
        "aside",
    )


def _checked(check: dict[str, Any], digits: int) -> str:
    value = MISSING if check["value"] is None else number(float(check["value"]), digits)
    return value if check["passed"] else f"{value} (failed)"
