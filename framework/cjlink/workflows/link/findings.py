"""A session's findings: its digests and labels exactly, and its numbers within tolerance."""

import numpy as np
import pandas as pd

from cjlink.model import Floats
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.link.link import Link, global_item_id
from cjlink.workflows.link.result import plugin_of
from cjlink.workflows.link.session import LinkSession

# The SE of a Normal 2.5% quantile, in SDs, from one independent draw.
_QUANTILE_SE = 2.67
PARTS = ("mean", "sd", "lower", "upper")


def session_findings(session: LinkSession) -> Findings:
    names = [f"{link.spoke_id} by {link.estimator}" for link in session.links]
    findings = {"The": Finding.exact({"list of links": names})}
    for name, link in zip(names, session.links, strict=True):
        labels = {
            **{f"{role} digest": found for role, found in link.provenance.digests.items()},
            "contract": link.provenance.contract,
            "plugin": link.provenance.plugin,
            "judge": link.judge,
            "identification": link.offset.identification,
            "failure code": link.diagnostics.failure_code,
            "list of items": link.item_keys,
        }
        findings[f"{name}: the"] = Finding.exact(labels)
        findings |= {f"{name}: the {part} of": link_numbers(link, part) for part in PARTS}
    return findings


def link_numbers(link: Link, part: str) -> Finding:
    """One of the `PARTS` of the offset, and then of each item."""

    def numbers(part: str) -> Floats:
        return np.append(getattr(link.offset, f"delta_{part}"), getattr(link.locations, part))

    in_sds = 0.0
    if sampler := link.diagnostics.sampler:
        ess = np.min(sampler["ess_bulk" if part == "mean" else "ess_tail"])
        in_sds = (_QUANTILE_SE if part in ("lower", "upper") else 1) / np.sqrt(ess)
    labels = ["the offset", *(f"item {global_item_id(*key)!r}" for key in link.item_keys)]
    values = pd.Series(numbers(part), labels)
    return Finding(values, plugin_of(link).tolerance, in_sds * numbers("sd"))
