"""What assessors check first. All of it is reported, and none of it changes a fit.

The checks cover the rows within the hub and the spokes, and those between a spoke and the hub. The
contract's `link_checks` names the plugin that checks the sets, and `judge_checks` the one that
checks the judges. They are made with the fit, and stored with it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from attrs import asdict, field, frozen

from cjlink.kernel.contract import Contract
from cjlink.kernel.registry import registry
from cjlink.kernel.run import run
from cjlink.model import Caveat, JudgedSets, JudgingFindings, Mask
from cjlink.model.evidence import Evidence
from cjlink.model.stamp import Stamp
from cjlink.store.codec import record
from cjlink.workflows.checks.keys import LINK_CHECKS
from cjlink.workflows.findings import Finding, Findings, table_findings
from cjlink.workflows.judges.keys import JUDGE_CHECKS
from cjlink.workflows.judges.report import JUDGES_AGREE, judge_warnings
from cjlink.workflows.judges.run import FLAGS
from cjlink.workflows.panel import SCALE_JOB, check_judges

PHASE_A = "Phase A"


@frozen(kw_only=True)
class SetCheck:
    """A reliability is NaN where the scores come with no uncertainty."""

    set_id: str
    items: int
    judgements_per_item: float
    scores_from: str | None
    """An estimator's label, or Phase A."""
    reliability: float
    phase_a_reliability: float
    """From the set's own rows alone."""
    parts: tuple[int, ...]
    """The sizes of the groups of judged items that the rows behind those scores join."""
    cut_off: tuple[str, ...]
    """The judged items outside the largest group."""
    spread: str
    """`wider` or `narrower`, if its scores contradict an SD that the contract fixes."""


@frozen(eq=False, kw_only=True)
class Checks:
    sets: tuple[SetCheck, ...] = ()
    judges: pd.DataFrame = field(factory=pd.DataFrame)
    extremes: pd.DataFrame = field(factory=pd.DataFrame)
    """The items that always won or always lost."""
    warnings: tuple[Caveat, ...] = ()
    """Where a check could not be made."""
    stamps: dict[str, Stamp] = field(factory=dict)
    """Of each plugin behind them, by its job."""

    @property
    def looked_at(self) -> list[str]:
        of_judges = [JUDGES_AGREE] if len(self.judges) > 1 else []
        return ["each fit passed its diagnostics", *of_judges, "each set's own items are joined"]

    @property
    def plugins(self) -> set[str]:
        return {stamp.plugin for stamp in self.stamps.values()}

    @property
    def tolerance(self) -> float:
        """That of the plugin which checked the sets."""
        return registry().tolerance(self.stamps["checks"].plugin)

    @property
    def reads(self) -> list[str]:
        """The keys of the contract on which they depend."""
        of_a_scale = ["scale"] if SCALE_JOB in self.stamps else []
        return [LINK_CHECKS, JUDGE_CHECKS, *of_a_scale]


def check_judging(
    contract: Contract, evidence: Evidence, used: Mask, problem: JudgedSets, labels: Sequence[str]
) -> Checks:
    """The problem has the `used` rows of the evidence. `labels` name its links' estimators."""
    attempt = run(contract, LINK_CHECKS, problem, operation="check_sets")
    found: JudgingFindings = attempt.required()
    set_ids = evidence.items["set_id"].to_numpy(object)
    item_ids = evidence.items["item_id"].to_numpy(object)

    sets = []
    for own, findings in zip(problem.sets, found.sets, strict=True):
        if findings.link is not None:
            source: str | None = labels[findings.link]
        else:
            source = None if own.points is None else PHASE_A
        check = SetCheck(
            set_id=set_ids[own.items[0]],
            items=len(own.items),
            judgements_per_item=findings.judgements_per_item,
            scores_from=source,
            reliability=findings.reliability,
            phase_a_reliability=findings.phase_a_reliability,
            parts=findings.parts,
            cut_off=tuple(item_ids[findings.cut_off]),
            spread=findings.spread,
        )
        sets.append(check)

    extreme = found.always_won | found.always_lost
    extremes = {
        "set_id": set_ids[extreme],
        "item_id": item_ids[extreme],
        "always": np.where(found.always_won[extreme], "won", "lost"),
        "judgements": found.judgements[extreme].astype(int),
    }

    chance, fit = np.full(len(used), np.nan), np.zeros(len(used), np.intp)
    chance[used] = found.chance
    fit[used] = found.fit
    # A link leaves graded rows out, and a scale could not take them beside the others.
    rows = evidence.rows
    ungraded = evidence.with_rows(rows[rows["outcome"] != "graded"], evidence.items)
    panel = check_judges(contract, rows, chance, fit, ungraded)
    return Checks(
        sets=tuple(sets),
        judges=panel.table,
        extremes=pd.DataFrame(extremes),
        warnings=panel.warnings,
        stamps={"checks": attempt.stamp, **panel.stamps},
    )


def judging_warnings(checks: Checks) -> Iterator[Caveat]:
    yield from checks.warnings
    yield from judge_warnings(checks.judges)
    if split := [each for each in checks.sets if len(each.parts) > 1]:
        where = ", ".join(f"{each.set_id} ({len(each.parts):,} parts)" for each in split)
        said = (
            f"No judgement behind their scores joins the parts of: {where}. Only the prior places "
            "one part against another."
        )
        yield Caveat("set_in_parts", said, {"sets": [each.set_id for each in split]})


def judging_findings(checks: Checks, whose: str = "the") -> Findings:
    sets = pd.DataFrame(map(asdict, checks.sets)).set_index("set_id")
    flags = checks.judges[list(FLAGS)].set_axis(
        [f"row {at + 1}" for at in range(len(checks.judges))]
    )
    return {
        **table_findings(f"Among {whose} checks on the sets, the ", sets, checks.tolerance),
        **table_findings(f"Among {whose} judges, the flag ", flags, 0.0),
        f"Among {whose} checks, the": Finding.exact(
            {"list of extreme items": checks.extremes.to_numpy(object).tolist()}
        ),
    }


record(
    SetCheck,
    """set_id items judgements_per_item scores_from reliability phase_a_reliability parts cut_off
    spread""",
)
record(Checks, "sets judges extremes warnings stamps")
