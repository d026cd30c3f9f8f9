"""What references and cohorts find, and the plugins behind that."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import CjlinkError, PluginError
from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model.stamp import Stamp
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.link.conclusions import by_estimator, session_analysis
from cjlink.workflows.link.findings import phase_a_findings
from cjlink.workflows.link.ledger import EarlierLink
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric.transport import transport_rubric


def reference_of(session: LinkSession) -> FrozenHub:
    assert session.run.input.reference is not None  # That is what makes a session a cohort.
    return session.run.input.reference


def reference_steps(reference: FrozenHub) -> list[tuple[str, Stamp]]:
    rubric = reference.rubric
    steps = [("Phase A", run.stamp) for run in reference.phase_a.runs]
    for key in rubric.calibrations:
        steps.append(("rubric", evolve(rubric.stamp, plugin=key, build=rubric.builds.get(key))))
    return steps


def reference_findings(reference: FrozenHub) -> Findings:
    findings = phase_a_findings("The reference's Phase A", reference.phase_a)
    for key, calibration in reference.rubric.calibrations.items():
        named = named_fields(calibration, "centre scale thresholds slope cov").items()
        numbers = {
            f"{name}[{at}]": x for name, each in named for at, x in enumerate(np.ravel(each))
        }
        findings[f"{key}: the"] = Finding.close(pd.Series(numbers), registry().tolerance(key))
    return findings


def reference_analysis(reference: FrozenHub) -> Analysis:
    rubric = reference.rubric
    cuts = rubric.calibrations[rubric.stamp.plugin].cutpoints
    conclusions = [
        Conclusion(
            f"start of level {level}", (), "logits", cuts.mean[at], cuts.lower[at], cuts.upper[at]
        )
        for at, level in enumerate(rubric.levels[1:])
    ]
    if found := rubric.agreement.get(rubric.stamp.plugin):
        conclusions.append(
            Conclusion("exact agreement with held-out labels", (), "share", found.exact)
        )
    return Analysis(
        contract=reference.contract,
        seed=reference.phase_a.runs[0].stamp.seed,
        reads=(*reference.phase_a_keys, "evidence.skipped", "evidence.graded", "rubric"),
        conclusions=tuple(conclusions),
        reference=reference.digest,
    )


def cohort_analysis(session: LinkSession) -> Analysis:
    own = session_analysis(session)
    shares = [share for link in session.links for share in _shares(link, reference_of(session))]
    return evolve(own, reads=(*own.reads, "rubric"), conclusions=(*own.conclusions, *shares))


def _shares(link: LinkResult, reference: FrozenHub) -> Iterator[Conclusion]:
    try:
        table = transport_rubric(link).shares.set_index("level")
    except PluginError:
        raise
    except CjlinkError:
        table = None
    for level in reference.rubric.levels[:0:-1]:
        named = by_estimator(f"{link.spoke_id} at {level} or above", EarlierLink.of(link))
        if table is None:
            yield Conclusion(*named, "share", verdict="no grades")
        else:
            share, lower, upper = (
                float(table[f"at_or_above{end}"][level]) for end in ("", "_lower", "_upper")
            )
            yield Conclusion(*named, "share", share, lower, upper)
