"""An equating in words and tables."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from cjlink.errors import some
from cjlink.model import Caveat
from cjlink.model.calibrator import counted_clusters
from cjlink.model.evidence import CLUSTER
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.finding import LOGIT
from cjlink.report.text import MISSING, counted, interval, number
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.checks import check_sides
from cjlink.workflows.equate.result import Equating, SideSummary
from cjlink.workflows.judges.report import judge_warnings
from cjlink.workflows.reading import reading_blocks, reading_warnings, soft_text

MOST_ROWS = 30
_MAY_MISS = "The checks found nothing wrong, but only a large change in an item is likely to show."
_ON_UNIT = ("unit_differs", "unit_or_drift")


def equating_blocks(result: Equating, most: int = MOST_ROWS) -> list[Block]:
    grave = [each for each in result.messages if each.warning or each.code == "drift_found"]
    warnings = [each for each in grave if each.code not in _ON_UNIT]
    unit = list(_unit(result))
    early = [block for block in unit if block.tone == "warning"]
    return [
        Paragraph(_answer(result) + _likeness(result), "answer"),
        *[Paragraph(_MAY_MISS, "trust")] * result.inferential,
        *early,
        *(Paragraph(note.text, "warning") for note in warnings),
        *_judge_warnings(result),
        Paragraph(f"{_shift(result)} {_drift(result)} {LOGIT}"),
        *(block for block in unit if block not in early),
        _agreement(result),
        *_common_objects(result, most),
        *_purification(result),
        Heading("The two sides"),
        *_side_blocks("First", result.sides[0]),
        *_side_blocks("Second", result.sides[1]),
        *_unused_clusters(result),
        Heading("Notes"),
        *(Paragraph(note.text) for note in result.messages if note not in grave),
        Paragraph(f"{result.stamp.plugin}, under the contract {result.stamp.contract}.", "aside"),
    ]


def _answer(result: Equating) -> str:
    first, second = (side.name for side in result.sides)
    change = f"{'add' if result.shift >= 0 else 'subtract'} {number(abs(result.shift), 2)}"
    if result.shift_se > 0:
        change += f", give or take {number((result.shift_upper - result.shift_lower) / 2, 2)}"
    if result.shift_method == "linear":
        change = f"multiply them by {number(result.scale, 2)} and {change}"
    said = f"To put the scores of {second} on the scale of {first}, {change}."
    if result.shift_method == "none":
        said = f"{first} and {second} are taken to be on one scale already."
    elif result.shift_method != "linear" and result.unit and result.unit.differs:
        said = (
            f"The items that {first} and {second} share lie further apart in one than in the "
            "other, so adding one number to every score may not put the two on one scale."
        )
    shared = f"the {counted(result.n_common, 'item')} that both hold"
    if result.inferential and result.n_inference < result.n_common:
        shared = f"the {counted(result.n_inference, 'shared item')} that could be tested"
    if not result.inferential:
        return f"{said} Whether {shared} have kept their standing was not tested."
    moved = result.table[result.table["drifting"].fillna(False)]
    if moved.empty:
        return f"{said} None of {shared} has clearly changed its standing."
    rose = moved["shifted_difference"] < 0
    told = [
        f"{some(moved['object'][which])} {'was' if which.sum() == 1 else 'were'} judged "
        f"{result.wording.word} in {side}"
        for which, side in ((~rose, first), (rose, second))
        if which.any()
    ]
    return f"{said} Of {shared}, {len(moved):,} clearly changed: {'; '.join(told)}."


def _likeness(result: Equating) -> str:
    if (found := result.agreement) is None:
        return ""
    return f" The two lists of scores correlate {number(found.correlation, 2)}, where 1 is perfect."


def _judge_warnings(result: Equating) -> Iterator[Caveat]:
    for side, checks in check_sides(result).items():
        if not result.sides[SIDES.index(side)].cluster:  # A prompt that stands out is no fault.
            yield from judge_warnings(checks.judges, f"On the {side} side, ")


def _shift(result: Equating) -> str:
    if result.shift_method == "none":
        return "Both sides are taken to be on one scale, so there is no shift."
    level = f"{100 * result.confidence:g}%"
    error = f"SE {number(result.shift_se)}, {level} interval "
    error += interval(result.shift_lower, result.shift_upper, 3)
    if not result.shift_se > 0:
        error = "SE withheld, for the reason below" if math.isnan(result.shift_se) else "exact"
    shift = f"{number(result.shift, sign=True)} logits ({error})"
    if result.shift_method != "linear":
        return f"Shift the second side by {shift} to put it on the first side's scale."
    scale_se = "withheld" if math.isnan(result.scale_se) else number(result.scale_se)
    return (
        f"Multiply the second side by {number(result.scale)} (SE {scale_se}) and shift it by "
        f"{shift} to put it on the first side's scale."
    )


def _drift(result: Equating) -> str:
    common = counted(result.n_common, "common object")
    if not result.inferential:
        return f"Drift was not tested on the {common}."
    tested = "" if result.n_inference == result.n_common else f" ({result.n_inference:,} tested)"
    if not (drifting := result.drifting):
        return f"No drift was found in the {common}{tested}."
    verb = "drifts" if len(drifting) == 1 else "drift"
    return f"Of the {common}{tested}, {len(drifting):,} {verb}: {some(drifting, 20)}."


def _unit(result: Equating) -> Iterator[Paragraph]:
    if (unit := result.unit) is None:
        return
    level = f"{100 * result.confidence:g}% interval {interval(unit.lower, unit.upper)}"
    level += ", widened as the sides may be dependent" if unit.any_dependence else ""
    found = (
        f"the common objects spread {number(unit.ratio, 2)} times as far on the second side as "
        f"on the first, allowing for measurement error ({level})."
    )
    if result.shift_method == "linear":
        yield Paragraph(f"Unit check: before equating, {found}")
    elif unit.differs:
        advice = {each.code: each.text for each in result.messages if each.code in _ON_UNIT}
        verb = "may have" if "unit_or_drift" in advice else "have"
        opening = f"The two scales {verb} different units: {found}"
        yield Paragraph(" ".join([opening, *advice.values()]), "warning")
    else:
        yield Paragraph(
            f"Unit check: {found} The units may be equal, or differ within that interval."
        )


def _agreement(result: Equating) -> Paragraph:
    if (found := result.agreement) is None:
        return Paragraph("Agreement is not given: it needs four common objects, with some spread.")
    return Paragraph(
        f"Agreement: the common objects' locations correlate {number(found.correlation, 2)} "
        f"({100 * result.confidence:g}% interval {interval(found.lower, found.upper)}) between "
        "the sides. Measurement error lowers that."
    )


def by_disagreement(table: pd.DataFrame) -> pd.DataFrame:
    """The common objects, from those that agree least."""
    return table.assign(size=-table["shifted_difference"].abs()).sort_values(["p", "size"])


def _common_objects(result: Equating, most: int) -> Iterator[Block]:
    yield Heading("Common objects")
    table = result.table if result.n_common <= most else by_disagreement(result.table)
    table = table.head(most)
    headers = ["object", "first", "SE", "second", "SE", "shifted diff", "SE", "adj. p", "drift"]
    yield Table(headers, [_row(row) for row in table.to_dict("records")])
    if len(table) < result.n_common:
        shown = f"These {most:,} of {result.n_common:,} agree least; --out and --json give all."
        yield Paragraph(shown, "aside")
    yield Paragraph(" ".join(["Locations and SEs are in logits.", *_missing_ses(result)]), "aside")
    if result.inferential:
        rule = f"An object drifts if p, adjusted by {result.p_adjust}, is under {result.alpha:g}."
        yield Paragraph(rule, "aside")


def _missing_ses(result: Equating) -> Iterator[str]:
    resampled = result.resampling and not result.resampling.withheld
    for title, side, column in zip(SIDES, result.sides, ("se_1", "se_2"), strict=True):
        if not result.table[column].isna().any():
            continue
        why = "its fit's covariance is withheld, as the notes explain"
        if side.kind == "bank":
            why = "the bank gives none that can be used"
        elif resampled and side.n_judges:
            why = f"the object hangs on {counted_clusters(1, side.cluster)}"
        yield f"Where the {title} side has no SE, {why}."


def _unused_clusters(result: Equating) -> Iterator[Paragraph]:
    sides = zip(SIDES, result.inputs.sides, result.sides, strict=True) if result.inputs else ()
    for title, given, side in sides:
        columns = (
            [] if given.evidence is None or side.n_judges else list(given.evidence.rows.columns)
        )
        for name in (x.removeprefix(CLUSTER) for x in columns if x.startswith(CLUSTER)):
            yield Paragraph(
                f"The {title} side's errors hold for its own values of {name!r}. To generalise to "
                f"others, name that column with --{title}-cluster."
            )


def _row(row: dict[Any, Any]) -> list[str]:
    name, other = row["object"], row.get("object_2", row["object"])
    values = ("location_1", "se_1", "location_2", "se_2", "shifted_difference", "se_diff")
    return [
        name if name == other else f"{name} = {other}",
        *(number(row[column]) for column in values),
        _p(row["p_adj"]),
        MISSING if pd.isna(row["drifting"]) else "yes" if row["drifting"] else "no",
    ]


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)


def _purification(result: Equating) -> Iterator[Block]:
    rows = []
    for step in result.purification:
        shifts = number(step.shift_before), number(step.shift_after)
        rows.append(
            [step.object, number(step.t, 2), _p(step.p_adj), *shifts, f"{step.remaining:,}"]
        )
    if rows:
        shift_headers = "shift before", "shift after"
        yield Heading("Purification")
        yield Table(["dropped from the link", "t", "adj. p", *shift_headers, "objects left"], rows)


def _side_blocks(title: str, side: SideSummary) -> Iterator[Paragraph]:
    yield Paragraph(_side(title, side))
    if not math.isnan(side.side_bias):
        se = f"SE {number(side.side_bias_se)}"
        if math.isnan(side.side_bias_se):
            se = f"no SE, with only {counted_clusters(side.n_judges or 0, side.cluster)}"
        yield Paragraph(
            f"Side bias: being shown first is worth {number(side.side_bias, sign=True)} logits "
            f"({se}). The locations allow for that."
        )
    if side.soft_judgements:
        yield Paragraph(soft_text(side.soft_judgements))
    yield from reading_blocks(side.reading, "Its input")
    yield from reading_warnings(side.reading)


def _side(title: str, side: SideSummary) -> str:
    text = f"{title}, {side.name}: "
    objects = counted(len(side.objects), "object")
    if side.n_comparisons is None:
        text += f"a bank of {objects}."
    else:
        read = counted(side.n_comparisons + sum(side.left_out.values()), "judgement")
        judges = f", from {counted_clusters(side.n_judges, side.cluster)}" if side.n_judges else ""
        reasons = ", ".join(f"{count:,} {why}" for why, count in side.left_out.items())
        text += f"{objects} and {read}. Used: {side.n_comparisons:,}{judges}."
        text += f" Left out: {reasons or 'none'}."
    if side.unselected_rows and side.reading.input_rows is None:
        text += f" Not chosen: {counted(side.unselected_rows, 'other row')} of the file."
    return text
