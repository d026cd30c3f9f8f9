"""Apply a plan's rules for leaving out judges: once each, in order, to those who are left."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.evidence.options import texts
from cjlink.evidence.sets import all_items
from cjlink.kernel.contract import Contract
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.text import counted
from cjlink.workflows.judges.run import DISAGREES, judges_times
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.run import fitted_scale
from cjlink.workflows.study.analysis.of_scale import PlannedScale
from cjlink.workflows.study.analysis.terms import Exclude, Planned


@frozen
class Applied:
    """What one rule did. `hindrance` says why it could not be applied, wholly or in part."""

    rule: str
    judges: tuple[str, ...] = ()
    judgements: int = 0
    hindrance: str = ""


@frozen(eq=False)
class Analysed:
    """A command's result, after the exclusions. `whole` has the rows before them, if any went."""

    result: Any
    applied: tuple[Applied, ...]
    whole: tuple[Evidence, ...]


def rule_texts(rules: Exclude) -> dict[str, str]:
    """Whom each rule that is in use leaves out, by its key and in order."""
    said = {
        "judges": f"{counted(len(texts(rules.judges)), 'judge')} chosen by name",
        "judges_with_fewer_rows_than": "judges with fewer than "
        + counted(rules.judges_with_fewer_rows_than or 0, "judgement"),
        "judges_faster_than": "judges whose median time is under "
        f"{rules.judges_faster_than or 0:g}",
        "judges_who_disagree": "judges who disagree with the rest by more than chance explains",
        "judges_with_agreement_below": "judges who agree with the rest in under "
        f"{100 * (rules.judges_with_agreement_below or 0):g}% of their judgements",
    }
    return {key: text for key, text in said.items() if getattr(rules, key)}


def analysed(
    planned: Planned, given: Any, contract: Contract, seed: int, workers: Workers
) -> Analysed:
    """Both rules on misfit read one fit, of those whom the earlier rules have left."""
    whole = bodies = planned.bodies(given)
    applied, scales, fitted_to = list[Applied](), list[Scale](), None
    for rule in rule_texts(planned.exclude):
        rows = judged_rows(bodies)
        if not any(rows["judge"]):
            applied.append(Applied(rule, hindrance="the data name no judges"))
            continue
        if rule in ("judges_who_disagree", "judges_with_agreement_below") and not scales:
            scales, fitted_to = (
                list(_scales(planned, given, bodies, contract, seed, workers)),
                bodies,
            )
        judges, hindrance = _caught(rule, planned.exclude, rows, scales)
        theirs = rows["count"][rows["judge"].isin(judges)]
        applied.append(Applied(rule, tuple(sorted(judges)), int(theirs.sum()), hindrance))
        if judges:
            bodies = [_without(body, judges, rule) for body in bodies]
    if fitted_to is bodies and isinstance(planned, PlannedScale):
        (result,) = scales
    else:
        result = planned.fit(planned.with_bodies(given, bodies), contract, seed, workers)
    return Analysed(result, tuple(applied), () if bodies is whole else tuple(whole))


def judged_rows(bodies: Sequence[Evidence]) -> pd.DataFrame:
    """Those that have an outcome."""
    tables = [body.rows[body.rows["y_A"].notna()] for body in bodies]
    return pd.concat(tables) if tables else pd.DataFrame({"judge": [], "count": []})


def _scales(
    planned: Planned,
    given: Any,
    bodies: Sequence[Evidence],
    contract: Contract,
    seed: int,
    workers: Workers,
) -> Iterator[Scale]:
    if isinstance(planned, PlannedScale):
        yield planned.fit(planned.with_bodies(given, bodies), contract, seed, workers)
        return
    choices = ScaleOptions(method=scale_section(contract).method, seed=seed)
    for body in bodies:
        plain = ScaleInput(body, pd.DataFrame(index=body.items.index))
        yield fitted_scale(plain, contract, choices, workers)


def _caught(
    rule: str, rules: Exclude, rows: pd.DataFrame, scales: Sequence[Scale]
) -> tuple[set[str], str]:
    """The judges among `rows` whom a rule leaves out, and what hindered it."""
    rows, hindrance = rows[rows["judge"] != ""], ""
    if rule == "judges":
        caught = set(texts(rules.judges))
        if absent := caught - set(rows["judge"]):
            hindrance = f"{len(absent):,} of those named are not in the data"
    elif rule == "judges_with_fewer_rows_than":
        counts = rows.groupby("judge")["count"].sum()
        caught = set(counts.index[counts < getattr(rules, rule)])
    elif rule == "judges_faster_than":
        medians = judges_times(rows)["median"].reindex(rows["judge"].unique())
        caught = set(medians.index[medians < getattr(rules, rule)])
        if untimed := int(medians.isna().sum()):
            hindrance = f"the data give no times for {counted(untimed, 'judge')}"
    else:
        table = pd.concat([scale.judges for scale in scales])
        if rule == "judges_who_disagree":
            caught = set(table["judge"][[DISAGREES in flags for flags in table["flags"]]])
        else:
            known = table[table["agreement"].notna()]
            agreed = (known["agreement"] * known["rows"]).groupby(known["judge"]).sum()
            share = agreed / known.groupby("judge")["rows"].sum()
            caught = set(share.index[share < getattr(rules, rule)])
        if not all(scale.all_valid for scale in scales):
            hindrance = "the fit that it rests on is invalid"
    return caught & set(rows["judge"]), hindrance


def _without(body: Evidence, judges: set[str], rule: str) -> Evidence:
    rows, account = body.rows, body.reading
    theirs = rows["judge"].isin(judges)
    if not rows["y_A"][~theirs].notna().any():
        cause = f"The rule analysis.exclude.{rule} leaves no judgements."
        raise InputError(cause, "Check the files. To run without it, as a deviation, use --set.")
    # A line without an outcome may be accounted for already.
    counted_now = theirs & (rows["y_A"].notna() | ("no_outcome" not in account.left_out))
    lines = len(rows[counted_now].drop_duplicates(["file", "row"]))
    account = evolve(
        account,
        left_out=dict(Counter(account.left_out) + Counter(excluded_judge=lines)),
        exclude_judges=(*account.exclude_judges, *sorted(set(rows["judge"][theirs]))),
    )
    kept = rows[~theirs].reset_index(drop=True)
    return Evidence(kept, all_items(kept, []), account)
