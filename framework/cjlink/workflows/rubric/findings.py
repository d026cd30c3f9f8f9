"""What references and cohorts find, and the plugins behind that."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model.stamp import Stamp
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.lineage import UNAVAILABLE, Analysis, Conclusion
from cjlink.workflows.link.conclusions import by_estimator, session_analysis
from cjlink.workflows.link.findings import phase_a_findings
from cjlink.workflows.link.ledger import EarlierLink
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric.transport import refusal_of, transport_rubric

# For shares of simulated or hard grades, which rounding can move by a step.
_COUNTED = 0.01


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
    for key, (probabilities, moments) in reference.rubric.specimens.items():
        findings[f"{key}: the specimen's probability"] = Finding(
            pd.Series(probabilities), registry().tolerance(key)
        )
        findings[f"{key}: the specimen's simulated share"] = Finding(pd.Series(moments), _COUNTED)
    for key, found in reference.rubric.agreement.items():
        shares = pd.Series(named_fields(found, "exact adjacent"))
        findings[f"{key}: the agreement that is"] = Finding(shares, _COUNTED + 1 / found.items)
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
    table, contract = None, link.continuation.contract
    needed = {link.provenance.plugin, *reference.rubric.calibrations}
    known = needed <= registry().plugins.keys() and not reference.departures_from(contract)
    if known and not refusal_of(link):
        with suppress(InputError):
            table = transport_rubric(link).shares.set_index("level")
    for level in reference.rubric.levels[:0:-1]:
        named = by_estimator(f"{link.spoke_id} at {level} or above", EarlierLink.of(link))
        if table is None:
            yield Conclusion(*named, "share", verdict="no grades" if known else UNAVAILABLE)
        else:
            share, lower, upper = (
                float(table[f"at_or_above{end}"][level]) for end in ("", "_lower", "_upper")
            )
            yield Conclusion(*named, "share", share, lower, upper)
