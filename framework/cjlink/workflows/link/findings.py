"""A session's findings: its digests and labels exactly, and its numbers within tolerance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cjlink.errors import listed
from cjlink.kernel.registry import registry
from cjlink.model import Floats
from cjlink.model.stamp import Stamp
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.link.link import Link, global_item_id
from cjlink.workflows.link.phase_a_result import PhaseA
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.reading import further_faults

# The SE of a Normal 2.5% quantile, in SDs, from one independent draw.
_QUANTILE_SE = 2.67
PARTS = ("mean", "sd", "lower", "upper")


def session_findings(session: LinkSession) -> Findings:
    names = [f"{link.spoke_id} by {link.estimator}" for link in session.links]
    findings = phase_a_findings("Phase A", session.run.phase_a)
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
    for score in session.ledger.probe_scores:
        link = session.link(score.spoke_id, score.estimator)
        values = pd.Series({"log loss": score.log_loss, "Brier score": score.brier})
        # A score moves less than the locations that it comes from.
        offset = link_numbers(link, "mean")
        findings[f"{score.spoke_id} by {score.estimator}: the held-out"] = Finding(
            values, offset.tolerance, float(np.max(offset.mcse))
        )
    return findings


def link_numbers(link: Link, part: str) -> Finding:
    """One of the `PARTS` of the offset, of each item, and of the estimator's own offset."""

    def numbers(part: str) -> Floats:
        offset = f"delta_{part}"
        own = [getattr(link.own_offset, offset)] if link.own_offset else []
        return np.hstack([getattr(link.offset, offset), getattr(link.locations, part), own])

    in_sds = 0.0
    if sampler := link.diagnostics.sampler:
        ess = np.min(sampler["ess_bulk" if part == "mean" else "ess_tail"])
        in_sds = (_QUANTILE_SE if part in ("lower", "upper") else 1) / np.sqrt(ess)
    labels = ["the offset", *(f"item {global_item_id(*key)!r}" for key in link.item_keys)]
    values = pd.Series(numbers(part), labels + ["the unwidened offset"] * bool(link.own_offset))
    plugins = [
        link.provenance.plugin,
        *([link.joint.stamp.plugin] if link.joint and part != "mean" else []),
    ]
    return Finding(values, max(map(registry().tolerance, plugins)), in_sds * numbers("sd"))


def phase_a_findings(name: str, phase_a: PhaseA) -> Findings:
    """Draws are compared by their moments, since another machine may draw others."""
    findings, judge = {}, phase_a.judge
    for run in phase_a.runs:
        tolerance = registry().tolerance(run.stamp.plugin)
        ess = (run.audit["checks"]["min_ess_bulk"]["value"] or np.nan) if run.audit else np.inf
        if run is phase_a.runs[0]:
            sds = np.array([judge.beta_sd, judge.epsilon_sd] * 2, float)
            values = pd.Series(
                [judge.beta, judge.epsilon, *sds[:2]], ["β", "ε", "SD of β", "SD of ε"]
            )
            findings[f"{name}: the judge's"] = Finding(values, tolerance, sds / np.sqrt(ess))
        for set_id in (s for s in run.sets if s in phase_a.sets):
            scores, where = phase_a.sets[set_id], f"{name}, in {set_id}: the"
            numbered = pd.RangeIndex(1, len(scores.sd) + 1)
            moments = {"score": (scores.points, ess), "SD": (scores.sd, ess)}
            if (draws := scores.draws) is not None:
                moments["mean draw"] = draws.mean(axis=0), min(ess, len(draws))
                moments["SD of the draws"] = draws.std(axis=0), min(ess, len(draws))
            for what, (found, n) in moments.items():
                mcse = scores.sd / np.sqrt(n)
                findings[f"{where} {what} of item"] = Finding(
                    pd.Series(found, numbered), tolerance, mcse
                )
            spread = pd.Series({"spread": scores.shape_sd.mean}, dtype=float)
            findings[where] = Finding(spread, tolerance, (scores.shape_sd.sd or 0) / np.sqrt(ess))
    return findings


def session_faults(session: LinkSession) -> Iterator[str]:
    run = session.run
    planned = [(spoke, label) for spoke in run.input.spokes for label in run.estimators]
    if [(link.spoke_id, link.estimator) for link in session.links] != planned:
        yield "The stored links are not one for each spoke and estimator."
    yield from further_faults(run.input.evidence)
    if reference := run.input.reference:
        yield from (f"In the reference: {fault}" for fault in further_faults(reference.evidence))
        if changes := reference.departures_from(run.contract):
            yield (
                "This result did not follow the contract that it is stamped with: it kept a "
                f"reference that was fitted under other values ({changes}). Its offsets and grades "
                "are not those of that contract. `cjlink reanalyse` on this folder, with no "
                "change, fits the reference again and gives the right ones."
            )
    if crashed := list(dict.fromkeys(x.estimator for x in session.links if x.crashed)):
        yield (
            f"The plugin of {listed(crashed)} raised an exception, which is no result. Mend it and "
            "run the link again: those fits are then repeated."
        )


def session_steps(session: LinkSession) -> list[tuple[str, Stamp]]:
    steps = [("Phase A", fitted.stamp) for fitted in session.run.phase_a.runs]
    steps += [("joint scale", link.joint.stamp) for link in session.links if link.joint]
    return steps + [(link.estimator, link.provenance) for link in session.links]
