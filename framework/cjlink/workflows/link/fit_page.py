"""Whether a link's fit can be trusted: its predictions, and its numerical diagnostics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cjlink.errors import CjlinkError
from cjlink.model import Floats
from cjlink.report.blocks import Fold, Heading, Paragraph, Part, Plot, Table
from cjlink.report.samplers import sampler_parts
from cjlink.report.text import number
from cjlink.workflows.link.leave_one_out import left_out_probabilities
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.plots import calibration_bins, calibration_chart
from cjlink.workflows.link.predict import pairs_in
from cjlink.workflows.link.result import win_probabilities
from cjlink.workflows.link.session import LinkSession

_OPEN_ROWS = 12
_FITTED_CAPTION = (
    "Judgements across the sets are grouped by the chance given to the spoke's item. A point on "
    "the dashed line won as often as predicted; bars are 95% intervals. Each judgement is "
    "predicted as if it had been left out of the fit, by an approximation. Marks flatter than "
    "the line mean overconfidence."
)
_HELD_OUT_CAPTION = (
    "No fit has seen these. The dashed line should pass through nearly all the 95% bars. "
    "Marks that lie mostly to one side of it suggest that the offset is wrong."
)


def prediction_parts(session: LinkSession) -> Iterator[Part]:
    yield Heading("Predicted against observed")
    run = session.run
    fitted = run.input.evidence.rows[run.selection.cross(run.input.spokes)]
    yield from _calibration(session, fitted, held_out=False)
    if session.ledger.probes is not None:
        yield from _calibration(session, session.ledger.probes, held_out=True)


def _calibration(session: LinkSession, rows: pd.DataFrame, held_out: bool) -> Iterator[Part]:
    title = f"{'Held-out cross' if held_out else 'Cross'} wins, predicted and observed"
    name = "held_out" if held_out else "predictions"
    caption = _HELD_OUT_CAPTION if held_out else _FITTED_CAPTION
    rows = rows[rows["outcome"].isin(["win", "soft"]) & (rows["A_set"] != rows["B_set"])]
    labels, bins = session.run.estimators, {}
    for label in labels:
        links = session.linked(label)
        unavailable = f"{title}, are unavailable for {label}."
        try:
            found = np.hstack([np.empty((3, 0)), *(_spoke_wins(x, rows, held_out) for x in links)])
        except CjlinkError as error:
            yield Paragraph(f"{unavailable} {error.cause}", "warning")
            continue
        if np.isnan(found).any():
            yield Paragraph(f"{unavailable} Its items have no uncertainty.", "warning")
        elif found.size:
            bins[label] = calibration_bins(*found)
    if bins:
        yield Plot(name, title, caption, lambda: calibration_chart(bins, labels))


def _spoke_wins(link: Link, rows: pd.DataFrame, held_out: bool) -> Floats:
    """For each of the link's rows: the chance that the spoke wins, whether it did, the count."""
    rows = rows[(rows["A_set"] == link.spoke_id) | (rows["B_set"] == link.spoke_id)]
    inside, pairs = pairs_in(link, rows)
    if not inside.any():
        return np.empty((3, 0))
    a_won = rows["y_A"].to_numpy(float)[inside]
    p = win_probabilities(link, pairs) if held_out else left_out_probabilities(link, pairs, a_won)
    for_a = np.array([p, a_won])
    for_spoke = np.where(pairs.a >= len(link.hub_items), for_a, 1 - for_a)
    return np.vstack([for_spoke, rows["count"][inside]])


def diagnostic_parts(session: LinkSession) -> Iterator[Part]:
    links = session.links
    invalid = sum(link.status == "invalid" for link in links)
    yield Heading("Fit diagnostics")
    if invalid:
        yield Paragraph(f"Invalid fits: {invalid:,} of {len(links):,}.", "warning")
    else:
        yield Paragraph("Every link passed its numerical checks.")
    if any(run.fell_short for run in session.run.phase_a.runs):
        yield Paragraph("Phase A's sampler fell short of the contract's limits.", "warning")
    rows = [
        [x.spoke_id, x.estimator, x.diagnostics.failure_code or x.status, _findings(x)]
        for x in links
    ]
    table = Table(["spoke", "estimator", "fit", "found"], rows, text_columns=4)
    yield table if len(rows) <= _OPEN_ROWS else Fold("Each fit", [table])
    audits = [("Phase A", run.audit) for run in session.run.phase_a.runs if run.audit]
    for link in links:
        if sampler := link.diagnostics.sampler:
            audits.append((f"{link.spoke_id}, {link.estimator}", sampler["audit_gate"]))
    yield from sampler_parts(audits)


def _findings(link: Link) -> str:
    diagnostics = link.diagnostics
    found = [f"{diagnostics.n_parameters:,} parameter{'s' * (diagnostics.n_parameters > 1)}"]
    if diagnostics.mode_to_mean is not None and link.status == "linked":
        found.append(f"mean {number(diagnostics.mode_to_mean, 2, sign=True)} SD from the mode")
    if diagnostics.hessian_pd is False:
        found.append("Hessian not positive definite")
    if diagnostics.covariance_jitter:
        found.append(f"jitter {diagnostics.covariance_jitter:.1e}")
    if isinstance(sweeps := diagnostics.details.get("sweeps"), int):
        found.append(f"{sweeps} sweeps")
    return "; ".join([*found, *(warning.code for warning in diagnostics.warnings)])
