"""A plan's power, as the rest of the program sees it. It is stored and checked as a study is."""

from functools import partial
from typing import TYPE_CHECKING, Any

from attrs import evolve

from cjlink.workflows.interface import Workflow
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.study.figures import with_levels
from cjlink.workflows.study.power.result import Power
from cjlink.workflows.study.power.summary import power_blocks
from cjlink.workflows.study.record import open_run
from cjlink.workflows.study.workflow import STUDY

if TYPE_CHECKING:
    from cjlink.report.sections import Report


def _analysis(run: Power) -> Analysis:
    found = [
        Conclusion(
            f"{x['hypothesis']} is supported ({run.plan.conditions[x['condition']].name})",
            unit="share",
            estimate=x["chance"],
            lower=x["lower"],
            upper=x["upper"],
        )
        for x in run.chances[run.chances["verdict"] == "supported"].to_dict("records")
    ]
    return evolve(STUDY.analysis(run), conclusions=tuple(found))


def _json(run: Power) -> dict[str, Any]:
    return {
        "contract": run.contract.stamp,
        "complete": run.complete,
        "replications": {"finished": run.replications, "planned": run.plan.replications},
        "chances": run.chances,
    }


def _tables(run: Power) -> dict[str, Any]:
    names = {"estimator": "hypothesis", "status": "verdict", "failure": "flags"}
    fits = run.fits.drop(columns=["warnings", "true_offset", "phase_a_seconds"])
    fits = fits.rename(columns=lambda name: names.get(name, name.removeprefix("delta_")))
    verdicts = with_levels(fits, run.plan).rename(columns={"arm": "scenario"})
    return {"chances.csv": run.chances, "verdicts.csv": verdicts}


def _report(run: Power) -> "Report":
    from cjlink.report.provenance import described, flat_report

    simulators = {x.data["plugin"]: x.data for x in run.plan.conditions}
    methods = [
        f"We simulated the study {run.replications:,} times, and analysed each by the plan.",
        *(said for section in simulators.values() for said in described(section, "simulator")),
    ]
    title, digests = f"The power of {run.study.protocol.id}", {"design": run.study.digest}
    parts, steps = power_blocks(run), run.plan.stamps
    return flat_report("Power", title, parts, run.contract, steps, digests, methods)


_RUNS: Workflow[Any] = STUDY
POWER = evolve(
    _RUNS,
    load=partial(open_run, cls=Power),
    analysis=_analysis,
    summarise=power_blocks,
    as_json=_json,
    export=_tables,
    report=_report,
)
