"""Whether a link's fit can be trusted: its predictions, and its numerical diagnostics."""

from collections.abc import Iterator, Sequence

from cjlink.report.blocks import Fold, Paragraph, Part, Plot, Table
from cjlink.report.samplers import sampler_parts
from cjlink.report.text import counted, number
from cjlink.workflows.link.checks import Calibration
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import LinkSession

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
    labels = session.run.estimators
    fitted, held_out = session.checks.calibration, session.ledger.probe_calibration
    yield from _calibration(fitted, labels, "predictions", "Cross wins", _FITTED_CAPTION)
    yield from _calibration(held_out, labels, "held_out", "Held-out cross wins", _HELD_OUT_CAPTION)


def _calibration(
    found: Sequence[Calibration], labels: Sequence[str], name: str, what: str, caption: str
) -> Iterator[Part]:
    from cjlink.workflows.link.report.plots import calibration_chart

    title = f"{what}, predicted and observed"
    groups = {}
    for each in found:
        if each.groups is None:
            yield Paragraph(f"{title}, are unavailable for {each.estimator}. {each.unavailable}")
        else:
            groups[each.estimator] = each.groups
    if groups:
        yield Plot(name, title, caption, lambda: calibration_chart(groups, labels))


def diagnostic_parts(session: LinkSession) -> Iterator[Part]:
    links = session.links
    invalid = sum(link.status == "invalid" for link in links)
    if invalid:
        yield Paragraph(f"Invalid fits: {invalid:,} of {len(links):,}.")
    else:
        yield Paragraph("Every link passed its numerical checks.")
    if any(run.fell_short for run in session.run.phase_a.runs):
        yield Paragraph("Phase A's sampler fell short of the contract's limits.")
    rows = [
        [x.spoke_id, x.estimator, x.diagnostics.failure_code or x.status, _found(x)] for x in links
    ]
    table = Table(["spoke", "estimator", "fit", "found"], rows, text_columns=4)
    yield table if len(rows) <= _OPEN_ROWS else Fold("Each fit", [table])
    audits = [("Phase A", run.audit) for run in session.run.phase_a.runs if run.audit]
    for link in links:
        if sampler := link.diagnostics.sampler:
            audits.append((f"{link.spoke_id}, {link.estimator}", sampler["audit_gate"]))
    yield from sampler_parts(audits)


def _found(link: Link) -> str:
    diagnostics = link.diagnostics
    found = [counted(diagnostics.n_parameters, "parameter")]
    if diagnostics.mode_to_mean is not None and link.status == "linked":
        found.append(f"mean {number(diagnostics.mode_to_mean, 2, sign=True)} SD from the mode")
    if diagnostics.hessian_pd is False:
        found.append("Hessian not positive definite")
    if diagnostics.covariance_jitter:
        found.append(f"jitter {diagnostics.covariance_jitter:.1e}")
    sweeps = diagnostics.details.get("sweeps")
    if isinstance(sweeps, int):
        found.append(f"{sweeps} sweeps")
    return "; ".join([*found, *(warning.code for warning in diagnostics.warnings)])
