"""A scale's summary. The page has the same sections, with whole tables and with plots."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, interval, number, percent
from cjlink.workflows.reading import reading_blocks, soft_judgements, soft_text
from cjlink.workflows.scale.answer import answer_blocks, difference_sentence, higher_first
from cjlink.workflows.scale.caveats import flag_text, panel_blocks, scope_blocks, warning_blocks
from cjlink.workflows.scale.compare import Difference
from cjlink.workflows.scale.judge_summary import judge_blocks
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import NOT_JUDGED, NOT_LINKED

_MOST_ROWS, _TOP, _BOTTOM = 20, 10, 5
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
    blocks: list[Block] = [Paragraph(scale.display.title, "answer")] * bool(scale.display.title)
    blocks += [*answer_blocks(scale), *warning_blocks(scale)]
    if len(scale.fits) > 1:
        blocks += [Heading("The parts"), *_cut(part_table(scale), "--json")]
    if any(each.found for each in scale.fits):
        if has_sets(scale):
            blocks += [SETS, *_cut(set_table(scale), "sets.csv")]
            blocks += _cut(difference_table(scale), "differences.csv", 15)
        blocks += [ITEMS, *_items(scale), unit_note(scale)]
        blocks += [JUDGES, *judge_blocks(scale, named=True), *panel_blocks(scale)]
        blocks += [SCOPE, *scope_blocks(scale)]
    return [*blocks, EVIDENCE, *evidence_blocks(scale)]


def has_sets(scale: ScaleState) -> bool:
    return any(each.found and len(each.part.sets) > 1 for each in scale.fits)


def _cut(table: Table, where: str, most: int = _MOST_ROWS) -> list[Block]:
    if len(table.rows) <= most:
        return [table] * bool(table.rows)
    note = f"These are the first {most} of {len(table.rows):,}. {where} has them all."
    return [Table(table.headers, table.rows[:most], table.text_columns), Paragraph(note, "aside")]


def _table(words: dict[str, Any], figures: dict[str, Any]) -> Table:
    """A column that is None or blank is left out."""
    words, figures = ({k: list(v) for k, v in x.items() if v is not None} for x in (words, figures))
    words = {name: cells for name, cells in words.items() if any(cells)}
    rows = [list(map(str, row)) for row in zip(*words.values(), *figures.values(), strict=True)]
    return Table([*words, *figures], rows, len(words))


def _estimates(scale: ScaleState, table: pd.DataFrame, name: str) -> dict[str, Any]:
    display = scale.display
    parts = table["part"].astype(object).fillna(MISSING) if len(scale.fits) > 1 else None
    return {
        "part": parts,
        name: map(display.number, table["mean"]),
        "95% interval": map(display.interval, table["lower"], table["upper"]),
    }


def part_table(scale: ScaleState) -> Table:
    parts, leaders = pd.DataFrame(scale.parts), scale.items[scale.items["rank"] == 1]
    names = [
        x.part.sets[0] + f" and {len(x.part.sets) - 1:,} more" * (len(x.part.sets) > 1)
        for x in scale.fits
    ]
    first = leaders.groupby("part")["item_id"].first().reindex(parts["part"]).fillna(MISSING)
    figures = {name: [f"{n:,}" for n in parts[name]] for name in ("items", "judgements")}
    figures["reliability"] = [number(value, 2) for value in parts["reliability"]]
    return _table({"part": parts["part"], "sets": names, "first item": first}, figures)


def set_table(scale: ScaleState) -> Table:
    sets = scale.sets.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    figures = _estimates(scale, sets, "mean") | {
        "spread": map(scale.display.number, sets["spread"])
    }
    words = {"set": sets["set_id"], "flags": map(flag_text, sets["flags"])}
    return _table(words, figures | {"items": map("{:,}".format, sets["items"])})


def difference_table(scale: ScaleState) -> Table:
    """From the widest down."""
    pairs = higher_first(scale.differences)
    pairs = pairs.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    words = {
        scale.display.higher: pairs["first"],
        "than": pairs["second"],
        "flags": map(flag_text, pairs["flags"]),
    }
    figures = _estimates(scale, pairs, "by") | {"win chance": map(percent, pairs["win_chance"])}
    return _table(words, figures)


def item_table(scale: ScaleState, items: pd.DataFrame) -> Table:
    """The other columns of --items may be personal, and stay out."""
    ranks = items[["rank", "rank_lower", "rank_upper"]].to_numpy(float, na_value=float("nan"))
    words = {
        "rank": [number(rank, 0) for rank in ranks[:, 0]],
        "item": items["item_id"],
        "set": items["set_id"],
        "flags": map(flag_text, items["flags"]),
    }
    ranges = {
        "rank range": [interval(low, high, 0) for _, low, high in ranks],
        "judged": map("{:,}".format, items["judgements"]),
    }
    return _table(words, _estimates(scale, items, "estimate") | ranges)


def _items(scale: ScaleState) -> Iterator[Block]:
    items = scale.items[scale.items["rank"].notna()]
    if len(items) <= _MOST_ROWS:
        yield item_table(scale, items)
        return
    first = items[items["part"] == items["part"].iloc[0]]
    whole = len(first) <= _MOST_ROWS
    yield item_table(scale, first if whole else pd.concat([first[:_TOP], first[-_BOTTOM:]]))
    which = "the items" if whole else f"the first {_TOP} and the last {_BOTTOM}"
    which += f" of part {first['part'].iloc[0]}" * (len(scale.fits) > 1)
    where = "items.csv" if scale.folder else "--out or --json"
    yield Paragraph(f"These are {which}. For all {len(items):,}, see {where}.", "aside")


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
    if soft := soft_judgements(evidence.rows):
        yield Paragraph(soft_text(soft))
    used = f"{counted(rows['judgements'], 'judgement')} of {counted(len(evidence.items), 'item')}"
    yield Paragraph(f"Fitted to {used} by {scale.stamp.plugin}, under {scale.contract.stamp}.")
    if len(scale.history) > 1:
        yield Heading("History")
        yield _history(scale)


def _history(scale: ScaleState) -> Table:
    """Each fit of the folder, with the first difference between sets that the latest one has."""
    latest = next((x for x in scale.history[-1].conclusions if " − " in x.name), None)
    sign, display, rows = -1 if latest and latest.estimate < 0 else 1, scale.display, []
    for at, update in enumerate(scale.history, 1):
        how = " ".join(
            [update.choices.method, *(f"--cluster {x}" for x in update.choices.clusters)]
        )
        rows.append([str(at), how, f"{update.judgements:,}", f"{update.items:,}", MISSING])
        for found in (x for x in update.conclusions if latest and x.name == latest.name):
            factor = sign * scale.by_part[0].line.factor
            ends = sorted([factor * found.lower, factor * found.upper])
            rows[-1][-1] = f"{display.number(factor * found.estimate)} ({display.interval(*ends)})"
    headers = ["fit", "by", "judgements", "items"]
    headers += [" − ".join(latest.name.split(" − ")[::sign])] if latest else []
    return Table(headers, [row[: len(headers)] for row in rows], 2)


def difference_blocks(scale: ScaleState, found: Difference) -> Iterator[Block]:
    """What `cjlink compare` prints."""
    display, names = scale.display, f"{found.first} and {found.second}"
    if pd.isna(found.mean):
        why = {
            NOT_LINKED: "They are not linked: no chain of judgements joins them",
            NOT_JUDGED: "One of them was never judged",
        }.get(found.flags[0], "The fit of their part is invalid")
        yield Paragraph(f"{names} cannot be compared. {why}.", "answer")
        return
    (row,) = higher_first(pd.DataFrame([found.as_json()])).to_dict("records")
    yield Paragraph(difference_sentence(row, display, found.of_sets), "answer")
    estimates = {"the items that were judged": found, "work like theirs": found.population}
    rows = [
        [name, display.number(x.mean), display.number(x.sd), display.interval(x.lower, x.upper)]
        for name, x in estimates.items()
        if x
    ]
    yield Table([f"{found.first} − {found.second}, for", display.units, "SD", "95% interval"], rows)
    if found.from_judges > 0:
        yield Paragraph(
            f"{percent(found.from_judges)} of the variance is owed to judges differing."
        )
    if found.flags:
        said = (
            f"Flagged: {flag_text(found.flags)}. The size of this difference is not to be trusted."
        )
        yield Paragraph(f"{said} `cjlink show` on the folder says more.", "warning")
