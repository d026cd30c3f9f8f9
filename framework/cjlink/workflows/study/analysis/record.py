"""The stored form of a preregistered run: the command's own parts, and the plan beside them."""

from cjlink.store.codec import record
from cjlink.store.folder import Stored
from cjlink.workflows.interface import workflow_named
from cjlink.workflows.lineage import Lineage, lineage_in, wording_in
from cjlink.workflows.study.analysis.exclusions import Applied
from cjlink.workflows.study.analysis.hypotheses import Outcome
from cjlink.workflows.study.analysis.result import Deviation, EarlierRun, Preregistered


def preregistered_parts(run: Preregistered) -> dict[str, object]:
    inner = run.exploratory
    return {**inner.workflow.parts(inner), "preregistered": run, "fitted_kind": inner.kind}


def open_preregistered(stored: Stored) -> Preregistered:
    inner = workflow_named(stored.get("fitted_kind", str)).load(stored).with_lineage(Lineage())
    return stored.get(
        "preregistered",
        Preregistered,
        exploratory=inner,
        lineage=lineage_in(stored),
        wording=wording_in(stored),
    )


record(
    Preregistered,
    """study analysis seed changes base ran_at data whole exclusions hypotheses deviations
    earlier""",
)
record(Applied, "rule judges judgements hindrance")
record(Outcome, "name statement about verdict probability mean sd lower upper flags")
record(Deviation, "code text")
record(EarlierRun, "ran_at data judgements changes hypotheses")
