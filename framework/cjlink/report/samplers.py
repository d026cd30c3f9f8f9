"""A sampler's diagnostics, beside the limits that its gate sets."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from cjlink.report.blocks import Paragraph, Part, Table
from cjlink.report.text import MISSING, number

_SAMPLER_CHECKS = {
    "max_divergences": ("divergences", 0),
    "max_rhat": ("R-hat", 3),
    "min_ess_bulk": ("bulk ESS", 0),
    "min_ess_tail": ("tail ESS", 0),
    "min_ebfmi": ("E-BFMI", 2),
    "max_treedepth_fraction": ("at full depth", 3),
    "max_mcse_over_sd": ("MCSE/SD", 3),
}


def sampler_parts(audits: Sequence[tuple[str, dict[str, Any]]]) -> Iterator[Part]:
    """A row for each named audit. Those in a run that share their limits have one row of them."""
    if not audits:
        yield Paragraph("No sampler ran, so there are no sampler diagnostics.", "aside")
        return
    rows = []
    for limits, alike in groupby(audits, lambda named: _limits(named[1])):
        for name, audit in alike:
            rows.append([name, *(_checked(audit, key) for key in _SAMPLER_CHECKS)])
        rows.append(["limit", *limits])
    yield Table(["sampler", *(name for name, _ in _SAMPLER_CHECKS.values())], rows)
    yield Paragraph(
        "Each figure is the worst over the run's parameters or chains. R-hat near 1 means that "
        "the chains agree, and ESS is how many independent draws they are worth.",
        "aside",
    )


def _limits(audit: dict[str, Any]) -> list[str]:
    limits = []
    for key in _SAMPLER_CHECKS:
        sign = "≤" if key.startswith("max") else "≥"
        limits.append(f"{sign} {audit['checks'][key]['threshold']:,g}")
    return limits


def _checked(audit: dict[str, Any], key: str) -> str:
    check = audit["checks"][key]
    _, digits = _SAMPLER_CHECKS[key]
    value = MISSING if check["value"] is None else number(float(check["value"]), digits)
    return value if check["passed"] else f"{value} (failed)"
