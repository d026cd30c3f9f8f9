"""A scale's summary. The page has the same sections, with whole tables and with plots."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from attrs import evolve

from cjlink.evidence.sets import as_items
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, interval, number, percent
from cjlink.workflows.reading import reading_blocks, reading_warnings, soft_judgements, soft_text
from cjlink.workflows.scale import trait_summary
from cjlink.workflows.scale.answer import answer_blocks, higher_first
from cjlink.workflows.scale.caveats import flag_text, panel_blocks, scope_blocks, warning_blocks
from cjlink.workflows.scale.judge_summary import judge_blocks
from cjlink.workflows.scale.layout import MOST_ROWS, cut, estimate_columns, table_of
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import UNADJUSTED

_BRIEF_FROM = 3000  # Items.
SETS, ITEMS, JUDGES, SCOPE, EVIDENCE = (
    Heading(text)
    for text in (
        "The sets",
        "The items",
        "The judges",
        "What the intervals hold for",
        "The evidence",
    )
)


def scale_blocks(scale: ScaleState) -> list[Block]:
    blocks: list[Block] = [
        *answer_blocks(scale),
        *trait_summary.adjustment_answer(scale),
        *warning_blocks(scale),
    ]
    blocks += trait_summary.trait_warnings(scale)
    if len(scale.fits) > 1:
        blocks += [Heading("The parts"), *cut(part_table(scale), "--json")]
    if any(each.found for each in scale.fits):
        if has_sets(scale):
            blocks += [SETS, *listed_sets(scale, MOST_ROWS, *_ends(scale))]
            blocks += cut(difference_table(scale), "differences.csv", 15)
        if scale.choices.by:
            blocks += [
                trait_summary.group_heading(scale),
                *cut(trait_summary.group_table(scale), "groups.csv"),
                trait_summary.group_note(scale),
            ]
        if scale.choices.covariate:
            blocks += [
                trait_summary.mark_heading(scale),
                *trait_summary.mark_blocks(scale, MOST_ROWS),
            ]
        blocks += [ITEMS, *listed_items(scale, MOST_ROWS, *_ends(scale)), unit_note(scale)]
        blocks += [JUDGES, *judge_blocks(scale), *panel_blocks(scale)]
        blocks += [SCOPE, *scope_blocks(scale)]
    return [*blocks, EVIDENCE, *evidence_blocks(scale)]


def has_sets(scale: ScaleState) -> bool:
    return any(each.found and len(each.part.sets) > 1 for each in scale.fits)


def part_table(scale: ScaleState) -> Table:
    parts, leaders = pd.DataFrame(scale.parts), scale.items[scale.items["rank"] == 1]
    names = [
        x.part.sets[0] + f" and {len(x.part.sets) - 1:,} more" * (len(x.part.sets) > 1)
        for x in scale.fits
    ]
    first = leaders.groupby("part")["item_id"].first().reindex(parts["part"]).fillna(MISSING)
    figures = {name: [f"{n:,}" for n in parts[name]] for name in ("items", "judgements")}
    figures["reliability"] = [number(value, 2) for value in parts["reliability"]]
    return table_of({"part": parts["part"], "sets": names, "first item": first}, figures)


def _ends(scale: ScaleState) -> tuple[int, int]:
    """How many rows of a long table the terminal shows, from the top and from the bottom."""
    return (10, 5) if len(scale.placed_items) < _BRIEF_FROM else (3, 3)


def _extremes(
    scale: ScaleState, what: str, table: pd.DataFrame, most: int, top: int, bottom: int
) -> tuple[pd.DataFrame, list[Block]]:
    """All the rows, in order, or else the ends of the first part's, with a note that says so."""
    if len(table) <= most:
        return table, []
    first = table[(table["part"] == table["part"].iloc[0]) & table["mean"].notna()]
    whole = len(first) <= max(most, top + bottom)
    which = f"the {what}" if whole else f"the first {top:,} and the last {bottom:,}"
    which += f" of part {table['part'].iloc[0]}" * (len(scale.fits) > 1)
    where = f"{what}.csv" if scale.folder else "--out or --json"
    note = Paragraph(f"These are {which}. For all {len(table):,}, see {where}.", "aside")
    return first if whole else pd.concat([first[:top], first[-bottom:]]), [note]


def listed_sets(scale: ScaleState, most: int, top: int, bottom: int) -> list[Block]:
    sets = scale.sets.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    sets, note = _extremes(scale, "sets", sets, most, top, bottom)
    return [_set_table(scale, sets), *note]


def listed_items(scale: ScaleState, most: int, top: int, bottom: int) -> list[Block]:
    items = scale.items if len(scale.items) <= most else scale.items[scale.items["rank"].notna()]
    items, note = _extremes(scale, "items", items, most, top, bottom)
    return [_item_table(scale, items), *note]


def _set_table(scale: ScaleState, sets: pd.DataFrame) -> Table:
    figures = estimate_columns(scale, sets, "mean") | {
        "spread": map(scale.display.number, sets["spread"])
    }
    figures["unadjusted"] = (
        map(scale.display.number, sets[UNADJUSTED]) if UNADJUSTED in sets else None
    )
    words = {"set": sets["set_id"], "flags": map(flag_text, sets["flags"])}
    return table_of(words, figures | {"items": map("{:,}".format, sets["items"])})


def difference_table(scale: ScaleState) -> Table:
    """From the widest down."""
    pairs = higher_first(scale.differences)
    pairs = pairs.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    words = {
        scale.wording.word: pairs["first"],
        "than": pairs["second"],
        "flags": map(flag_text, pairs["flags"]),
    }
    figures = estimate_columns(scale, pairs, "by") | {
        "win chance": map(percent, pairs["win_chance"])
    }
    return table_of(words, figures)


def _item_table(scale: ScaleState, items: pd.DataFrame) -> Table:
    ranks = items[["rank", "rank_lower", "rank_upper"]].to_numpy(float, na_value=float("nan"))
    words = {
        "rank": [number(rank, 0) for rank in ranks[:, 0]],
        "item": items["item_id"],
        "set": items["set_id"],
        "flags": map(flag_text, items["flags"]),
    }
    ranges: dict[str, Any] = {
        "rank range": [interval(low, high, 0) for _, low, high in ranks],
        "judged": map("{:,}".format, items["judgements"]),
    }
    if UNADJUSTED in items:
        plain = items["unadjusted_rank"].to_numpy(float, na_value=float("nan"))
        ranges["unadjusted"] = map(scale.display.number, items[UNADJUSTED])
        ranges["its rank"] = [number(rank, 0) for rank in plain]
    table = table_of(words, estimate_columns(scale, items, "estimate") | ranges)
    return evolve(table, items=as_items(items))


def unit_note(scale: ScaleState) -> Paragraph:
    display, origin = scale.display, scale.choices.origin
    whose = "all the items" if len(scale.fits) == 1 else "a part's items"
    if origin is not None:
        whose = f"the items of {origin}" + " (in another part, its own items)" * (
            len(scale.fits) > 1
        )
    if own := display.own_scale:
        said = (
            f"The scale is set so that {whose} have a mean of {own[0]:g} and an SD of {own[1]:g}."
        )
    else:
        line = scale.by_part[0].line
        said = (
            f"Figures are in {display.units}, and the mean of {whose} is {line.shift:g}. An item "
            f"that leads by {line.factor:.0f} wins about 73% of its pairs, ties aside."
        )
    return Paragraph(
        f"{said} An item's true rank lies in its rank range with 95% probability.", "aside"
    )


def evidence_blocks(scale: ScaleState) -> Iterator[Block]:
    evidence, rows = scale.input.evidence, scale.rows
    yield from reading_blocks(evidence.reading)
    yield from reading_warnings(evidence.reading)
    if soft := soft_judgements(evidence.rows):
        yield Paragraph(soft_text(soft))
    used = f"{counted(rows['judgements'], 'judgement')} of {counted(len(evidence.items), 'item')}"
    if len(scale.history) > 1:
        yield from (Paragraph("These are the folder's fits so far."), _history(scale))
    yield Paragraph(f"Fitted to {used} by {scale.stamp.plugin}, under {scale.contract.stamp}.")


def _history(scale: ScaleState) -> Table:
    """Each fit of the folder, with the first difference between sets that the latest one has."""
    latest = next((x for x in scale.history[-1].conclusions if " − " in x.name), None)
    sign, display, rows = -1 if latest and latest.estimate < 0 else 1, scale.display, []
    for at, update in enumerate(scale.history, 1):
        how = " ".join([update.choices.method, *update.choices.options])
        rows.append([str(at), how, f"{update.judgements:,}", f"{update.items:,}", MISSING])
        for found in (x for x in update.conclusions if latest and x.name == latest.name):
            factor = sign * scale.by_part[0].line.factor
            ends = sorted([factor * found.lower, factor * found.upper])
            rows[-1][-1] = f"{display.number(factor * found.estimate)} ({display.interval(*ends)})"
    headers = ["fit", "by", "judgements", "items"]
    headers += [" − ".join(latest.name.split(" − ")[::sign])] if latest else []
    return Table(headers, [row[: len(headers)] for row in rows], 2)
