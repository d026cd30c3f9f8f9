"""What references and cohorts find, and the plugins behind that."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model import RubricCalibration
from cjlink.model.stamp import Stamp
from cjlink.workflows.checks.run import judging_findings
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.grading.fit import RUBRIC, RULES
from cjlink.workflows.lineage import UNAVAILABLE, Analysis, Conclusion
from cjlink.workflows.link.findings import phase_a_findings, session_analysis
from cjlink.workflows.link.history import by_estimator
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult, LinkSession
from cjlink.workflows.rubric.cohort import grades_of, reference_of, refusal_of

# For shares of simulated or hard grades, which rounding can move by a step.
_COUNTED = 0.01
_AT_OR_ABOVE = ["at_or_above", "at_or_above_lower", "at_or_above_upper"]


def reference_steps(reference: FrozenHub) -> list[tuple[str, Stamp]]:
    rubric = reference.rubric
    steps = [("Phase A", run.stamp) for run in reference.phase_a.runs]
    steps += reference.checks.stamps.items()
    for key in rubric.calibrations:
        steps.append(("rubric", evolve(rubric.stamp, plugin=key, build=rubric.builds.get(key))))
    return [*steps, ("grading", rubric.rules_stamp)]


def reference_findings(reference: FrozenHub) -> Findings:
    rubric, tolerance = reference.rubric, registry().tolerance
    findings = phase_a_findings("The reference's Phase A", reference.phase_a)
    for key, calibration in rubric.calibrations.items():
        findings[f"{key}: the"] = Finding.close(_parameters(calibration), tolerance(key))
    for key, (exact, simulated) in rubric.specimens.items():
        findings[f"{key}: the specimen's figure"] = Finding(pd.Series(exact), tolerance(key))
        findings[f"{key}: the specimen's simulated share"] = Finding(pd.Series(simulated), _COUNTED)
    for key, found in rubric.agreement.items():
        shares = pd.Series(named_fields(found, "exact adjacent"))
        findings[f"{key}: the agreement that is"] = Finding(shares, _COUNTED + 1 / found.items)
    codes = [warning.code for warning in rubric.label_warnings]
    findings[f"{rubric.rules_stamp.plugin}: the list of"] = Finding.exact({"warnings": codes})
    return findings | judging_findings(reference.checks, "the reference's")


def _parameters(calibration: RubricCalibration) -> "pd.Series[float]":
    named = named_fields(calibration, "centre scale thresholds slope cov")
    named |= {f"cut point's {x}": getattr(calibration.cutpoints, x) for x in ("mean", "sd")}
    return pd.Series(
        {f"{name}[{at}]": x for name, each in named.items() for at, x in enumerate(np.ravel(each))}
    )


def reference_analysis(reference: FrozenHub) -> Analysis:
    rubric = reference.rubric
    conclusions = [
        Conclusion(f"start of level {x['level']}", (), "logits", x["theta"], x["lower"], x["upper"])
        for x in rubric.cutpoints_by(rubric.stamp.plugin).to_dict("records")
    ]
    if found := rubric.agreement.get(rubric.stamp.plugin):
        name = "exact agreement with held-out labels"
        conclusions.append(Conclusion(name, (), "share", found.exact))
    of_rows = "evidence.skipped", "evidence.graded"
    return Analysis(
        contract=reference.contract,
        seed=reference.phase_a.runs[0].stamp.seed,
        reads=(*reference.phase_a_keys, *of_rows, RUBRIC, RULES, *reference.checks.reads),
        conclusions=tuple(conclusions),
        reference=reference.digest,
    )


def cohort_analysis(session: LinkSession) -> Analysis:
    own = session_analysis(session)
    shares = [share for link in session.links for share in _shares(link, session)]
    return evolve(own, reads=(*own.reads, RUBRIC, RULES), conclusions=(*own.conclusions, *shares))


def _shares(link: LinkResult, session: LinkSession) -> Iterator[Conclusion]:
    """Those at or above each level, from the highest down."""
    reference = reference_of(session)
    grades = grades_of(session)
    own = [
        each.shares.set_index("level")
        for each in grades.gradings
        if (each.estimator, each.items["set_id"].iloc[0]) == (link.estimator, link.spoke_id)
    ]
    is_refused = _is_known(link, reference) and refusal_of(link, link.contract) is not None
    why_not = "no grades" if is_refused else UNAVAILABLE
    for level in reference.rubric.levels[:0:-1]:
        what = f"{link.spoke_id} at {level} or above"
        names = by_estimator(what, link.estimator, link.provenance.plugin)
        if own:
            share, lower, upper = (float(own[0][column][level]) for column in _AT_OR_ABOVE)
            yield Conclusion(*names, "share", share, lower, upper)
        else:
            yield Conclusion(*names, "share", verdict=why_not)


def _is_known(link: LinkResult, reference: FrozenHub) -> bool:
    """Whether today's plugins can say why a link has no grades."""
    needed = {link.provenance.plugin, reference.rubric.rules_stamp.plugin}
    return needed <= registry().plugins.keys() and not reference.departures_from(link.contract)
