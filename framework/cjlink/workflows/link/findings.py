"""What a session concludes and rests on, and the values on which a refit must agree."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from cjlink.errors import listed
from cjlink.kernel.registry import registry
from cjlink.kernel.run import AUDIT_GATE
from cjlink.model import Floats
from cjlink.model.stamp import Stamp
from cjlink.workflows.checks.run import judging_findings
from cjlink.workflows.findings import Finding, Findings, table_findings
from cjlink.workflows.lineage import Analysis
from cjlink.workflows.link.checks import SessionChecks
from cjlink.workflows.link.history import Outcome
from cjlink.workflows.link.keys import estimator_path
from cjlink.workflows.link.link import OFF_CENTRE, Link, global_item_id
from cjlink.workflows.link.phase_a_result import PhaseA, RankerRun, SetScores, phase_a_keys
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.reading import further_faults

# The SE of a Normal 2.5% quantile, in SDs, from one independent draw.
_QUANTILE_SE = 2.67
# Rounding can move a prediction from one group to the next.
_OF_A_GROUP = 1e-3
PARTS = ("mean", "sd", "lower", "upper")


def session_steps(session: LinkSession) -> list[tuple[str, Stamp]]:
    run = session.run
    return [
        *run.decisions.stamps.items(),
        *(("Phase A", ranking.stamp) for ranking in run.phase_a.runs),
        *session.checks.judging.stamps.items(),
        *(("joint scale", link.joint.stamp) for link in session.links if link.joint),
        *((link.estimator, link.provenance) for link in session.links),
    ]


def session_analysis(session: LinkSession) -> Analysis:
    run = session.run
    reads = [*link_keys(run.estimators), *phase_a_keys(run.phase_a, run.keys)]
    reads += ["gates.stopping", *session.checks.judging.reads]
    if run.keys.safeguards:
        reads += ["scale", "priors"]
    if any(link.diagnostics.sampler for link in session.links):
        reads.append(AUDIT_GATE)
    if run.given.draws:
        reads.append("evidence.draws_per_item")
    return Analysis(
        contract=run.contract,
        seed=run.seed,
        reads=tuple(reads),
        conclusions=tuple(Outcome.of(link).conclusion for link in session.links),
        reference=run.given.reference.digest if run.given.reference else "",
    )


def link_keys(estimators: Iterable[str]) -> list[str]:
    """What any link reads beside Phase A, its checks, and the gate on a sampler."""
    rules = [f"evidence.{rule}" for rule in ("skipped", "graded", "between_spokes")]
    own = map(estimator_path, estimators)
    return ["priors.offset", "safeguards", "gates.warnings", *rules, *own]


def session_findings(session: LinkSession) -> Findings:
    """Digests and labels must agree exactly, and numbers within a tolerance."""
    sizes = {name: len(items) for name, items in session.run.selection.item_ids.items()}
    findings = {"The number of items in the set": Finding.exact(sizes)}
    findings |= phase_a_findings("Phase A", session.run.phase_a)
    for link in session.links:
        name = f"{link.spoke_id} by {link.estimator}"
        findings[f"{name}: the"] = Finding.exact(_labels(link))
        findings |= {f"{name}: the {part} of": link_numbers(link, part) for part in PARTS}
    for score in session.ledger.probe_scores:
        values = pd.Series({"log loss": score.log_loss, "Brier score": score.brier})
        # A score moves less than the locations that it comes from.
        means = link_numbers(session.link(score.spoke_id, score.estimator), "mean")
        held_out = Finding(values, means.tolerance, float(np.max(means.mcse)))
        findings[f"{score.spoke_id} by {score.estimator}: the held-out"] = held_out
    return findings | _check_findings(session.checks)


def _labels(link: Link) -> dict[str, object]:
    labels: dict[str, object] = {
        **{f"{role} digest": found for role, found in link.provenance.digests.items()},
        "contract": link.provenance.contract,
        "plugin": link.provenance.plugin,
        "judge": link.judge,
        "identification": link.offset.identification,
        "failure code": link.diagnostics.failure_code,
        "list of items": link.item_keys,
    }
    if link.status == "linked":
        # Whether a mode is off centre turns on a number, which may move within its tolerance.
        codes = [each.code for each in link.diagnostics.warnings if each.code != OFF_CENTRE]
        labels["list of warnings"] = codes
    return labels


def link_numbers(link: Link, part: str) -> Finding:
    """One of the `PARTS` of the offset, of each item, and of the estimator's own offset."""
    labels = ["the offset", *(f"item {global_item_id(*key)!r}" for key in link.item_keys)]
    if link.own_offset:
        labels.append("the unwidened offset")

    def numbers(part: str) -> Floats:
        found = [getattr(link.offset.summary, part), getattr(link.locations, part)]
        if link.own_offset:
            found.append(getattr(link.own_offset.summary, part))
        return np.hstack(found)

    mcse_in_sds = 0.0
    if sampler := link.diagnostics.sampler:
        ess = np.min(sampler["ess_bulk" if part == "mean" else "ess_tail"])
        mcse_in_sds = (_QUANTILE_SE if part in ("lower", "upper") else 1) / np.sqrt(ess)
    tolerance = registry().tolerance(link.provenance.plugin)
    if link.joint and part != "mean":
        tolerance = max(tolerance, registry().tolerance(link.joint.stamp.plugin))
    return Finding(pd.Series(numbers(part), labels), tolerance, mcse_in_sds * numbers("sd"))


def _check_findings(checks: SessionChecks) -> Findings:
    figures = pd.DataFrame(
        {
            "win chance": [each.win_chance[1] for each in checks.links],
            "lowest win chance": [each.win_chance[0] for each in checks.links],
            "highest win chance": [each.win_chance[2] for each in checks.links],
            "advice on stopping": [each.stopping.verdict for each in checks.links],
        },
        index=[f"{each.spoke_id} by {each.estimator}" for each in checks.links],
    )
    findings = judging_findings(checks.judging)
    findings |= table_findings("The ", figures, checks.judging.tolerance)
    for each in checks.calibration:
        if each.groups is not None:
            predicted = pd.Series(each.groups[0], pd.RangeIndex(1, each.groups.shape[1] + 1))
            name = f"{each.estimator}: the left-out prediction of group"
            findings[name] = Finding(predicted, _OF_A_GROUP)
    return findings


def phase_a_findings(name: str, phase_a: PhaseA) -> Findings:
    findings, judge = {}, phase_a.judge
    for run in phase_a.runs:
        tolerance, ess = registry().tolerance(run.stamp.plugin), _least_sample_size(run)
        if run is phase_a.runs[0]:
            sds = np.array([judge.beta_sd, judge.epsilon_sd], float)
            labels = ["β", "ε", "SD of β", "SD of ε"]
            values = pd.Series([judge.beta, judge.epsilon, *sds], labels)
            mcse = np.tile(sds, 2) / np.sqrt(ess)
            findings[f"{name}: the judge's"] = Finding(values, tolerance, mcse)
        for set_id in run.sets:
            if scores := phase_a.sets.get(set_id):
                findings |= _score_findings(f"{name}, in {set_id}: the", scores, tolerance, ess)
    return findings


def _least_sample_size(run: RankerRun) -> float:
    """The effective one. It is infinite unless the ranker sampled."""
    if run.audit is None:
        return np.inf
    return float(run.audit["checks"]["min_ess_bulk"]["value"] or np.nan)


def _score_findings(where: str, scores: SetScores, tolerance: float, ess: float) -> Findings:
    """Draws are compared by their moments, since another machine may draw others."""
    moments = {"score": (scores.points, ess), "SD": (scores.sd, ess)}
    if scores.draws is not None:
        n_draws = min(ess, len(scores.draws))
        moments["mean draw"] = scores.draws.mean(axis=0), n_draws
        moments["SD of the draws"] = scores.draws.std(axis=0), n_draws
    findings, numbered = {}, pd.RangeIndex(1, len(scores.sd) + 1)
    for what, (found, n) in moments.items():
        values = pd.Series(found, numbered)
        findings[f"{where} {what} of item"] = Finding(values, tolerance, scores.sd / np.sqrt(n))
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
