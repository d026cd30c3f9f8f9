"""References and the cohorts that are linked to them, as the rest of the program sees them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model import Workers
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.interface import Workflow
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.workflow import LINK
from cjlink.workflows.rubric.exports import reference_json, reference_tables
from cjlink.workflows.rubric.fit import RubricFit, calibrate
from cjlink.workflows.rubric.result import Transport
from cjlink.workflows.rubric.summary import reference_blocks

if TYPE_CHECKING:
    from cjlink.report.page import Report


def _refit(reference: FrozenHub, _: Workers) -> FrozenHub:
    scores, levels = reference.items, reference.rubric.levels
    labels = scores.pop("label").dropna()
    return evolve(reference, rubric=calibrate(scores, labels, levels, reference.contract, None))


def _findings(reference: FrozenHub) -> Findings:
    findings = {}
    for key, calibration in reference.rubric.calibrations.items():
        named = named_fields(calibration, "centre scale thresholds slope cov").items()
        numbers = {
            f"{name}[{at}]": x for name, values in named for at, x in enumerate(np.ravel(values))
        }
        findings[f"{key}: the"] = Finding.close(
            pd.Series(numbers), registry().find(key, "rubric").tolerance
        )
    return findings


def _report(result: FrozenHub | RubricFit | Transport | LinkSession) -> "Report":
    from cjlink.workflows.rubric.page import rubric_report

    return rubric_report(result)


REFERENCE = Workflow(
    load=lambda stored: load_reference(stored.get("reference", FrozenHub)),
    parts=lambda reference: {"reference": reference},
    refit=_refit,
    refitted="The calibration agrees with a refit from the stored scores and labels. "
    "Phase A, which gave those scores, was not fitted again.",
    findings=_findings,
    summarise=reference_blocks,
    as_json=reference_json,
    export=reference_tables,
    report=_report,
)
COHORT = evolve(LINK, report=_report)
