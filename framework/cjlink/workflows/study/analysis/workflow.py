"""Preregistered runs, as the rest of the program sees them."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import asdict, evolve

from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.interface import Workflow
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.study.analysis.deviations import sample_sizes
from cjlink.workflows.study.analysis.record import open_preregistered, preregistered_parts
from cjlink.workflows.study.analysis.result import Preregistered
from cjlink.workflows.study.analysis.run import rebuilt_plan, refitted_plan
from cjlink.workflows.study.analysis.summary import plan_blocks
from cjlink.workflows.study.analysis.wording import MULTIPLICITY

if TYPE_CHECKING:
    from cjlink.report.sections import Report

_OF_THE_SD = 0.25
"""How far a sampled estimate may move in a refit. The command's own findings are held closer."""


def _table(run: Preregistered) -> pd.DataFrame:
    return pd.DataFrame([asdict(x) | {"flags": " ".join(x.flags)} for x in run.hypotheses])


def _findings(run: Preregistered) -> Findings:
    inner, table = run.exploratory, _table(run).set_index("name")
    own = {f"The {x} of": Finding(table[x]) for x in ("verdict", "flags")}
    room = _OF_THE_SD * table["sd"].fillna(0).to_numpy() + 1e-6
    own |= {f"The {x} of": Finding(table[x], room) for x in ("mean", "lower", "upper")}
    own["The judges left out by"] = Finding.exact({x.rule: x.judges for x in run.exclusions})
    facts = {"data": run.data, "deviations": [x.code for x in run.deviations]}
    return {**inner.workflow.findings(inner), **own, "The record of": Finding.exact(facts)}


def _analysis(run: Preregistered) -> Analysis:
    inner: Analysis = run.exploratory.workflow.analysis(run.exploratory)
    unit = run.planned.unit_name
    reads = (*inner.reads, *["scale"] * run.planned.exclude.needs_a_fit)
    found = [
        Conclusion(x.name, (), unit, x.mean, x.lower, x.upper, x.verdict) for x in run.hypotheses
    ]
    return evolve(inner, reads=reads, conclusions=tuple(found))


def _json(run: Preregistered) -> dict[str, Any]:
    study, inner = run.study, run.exploratory
    return {
        "study": study.heading | {"status": run.status, "frozen_at": study.pins.frozen_at or None},
        "contract": run.contract.stamp,
        "ran_at": run.ran_at,
        "data": run.data,
        "hypotheses": run.hypotheses,
        "multiplicity": MULTIPLICITY,
        "deviations": run.deviations,
        "changes": run.changes,
        "exclusions": run.exclusions,
        "sample": sample_sizes(run.used),
        "earlier_runs": run.earlier,
        "exploratory": inner.workflow.as_json(inner),
    }


def _tables(run: Preregistered) -> dict[str, pd.DataFrame]:
    inner = run.exploratory.workflow.export(run.exploratory)
    deviations = pd.DataFrame([asdict(x) for x in run.deviations], columns=["code", "text"])
    own = {"hypotheses.csv": _table(run), "deviations.csv": deviations}
    return own | {f"exploratory-{name}": table for name, table in inner.items()}


def _report(run: Preregistered) -> "Report":
    from cjlink.workflows.study.analysis.page import plan_report

    return plan_report(run)


PREREGISTERED = Workflow(
    load=open_preregistered,
    parts=preregistered_parts,
    steps=lambda run: run.exploratory.workflow.steps(run.exploratory),
    refit=refitted_plan,
    checked="The exclusions, the fit, the verdicts and the deviations agree with running the plan "
    "again on the stored data.",
    findings=_findings,
    faults=lambda run: run.exploratory.faults,
    rebuild=rebuilt_plan,
    analysis=_analysis,
    summarise=plan_blocks,
    as_json=_json,
    export=_tables,
    report=_report,
)
