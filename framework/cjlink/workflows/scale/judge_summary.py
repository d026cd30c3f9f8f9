"""The judges in words: who is flagged and why, and what excluding them would do."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cjlink.report.blocks import Block, Paragraph, Table
from cjlink.report.text import counted
from cjlink.workflows.judges.report import Unit, flagged_in, judge_parts, judge_warnings
from cjlink.workflows.judges.run import FLAGS
from cjlink.workflows.scale.answer import higher_first, turned
from cjlink.workflows.scale.exports import restated_exclusion
from cjlink.workflows.scale.state import ScaleState

_MOST_DIFFERENCES, _MOST_PARTS = 6, 3


def shown_judges(scale: ScaleState) -> pd.DataFrame:
    flags = {x: np.array([x in own for own in scale.judges["flags"]], bool) for x in FLAGS}
    return scale.judges.rename(columns={"rows": "judgements"}).assign(**flags)


def judge_blocks(scale: ScaleState) -> Iterator[Any]:
    judges = shown_judges(scale)
    flagged = flagged_in(judges)
    yield from judge_warnings(judges)
    yield from judge_parts(judges, Unit(scale.display.units, scale.display.number))
    for exclusion in scale.exclusions[:_MOST_PARTS]:
        yield from _exclusion_blocks(scale, restated_exclusion(scale, exclusion))
    if len(flagged):
        more = " --json has every part's figures." * (len(scale.exclusions) > _MOST_PARTS)
        said = "To exclude one, add --exclude-judge NAME, with a new --out."
        yield Paragraph(f"The flagged judges are still included. {said}{more}", "aside")


def _exclusion_blocks(scale: ScaleState, found: dict[str, Any]) -> Iterator[Block]:
    display, part = scale.display, found["part"]
    who = (
        "the flagged judge"
        + "s" * (len(found["judges"]) > 1)
        + f" of part {part}" * (len(scale.fits) > 1)
    )
    said = f"Excluding {who} would remove {counted(found['judgements'], 'judgement')}"
    if np.isnan(found["typical_move"]):
        yield Paragraph(f"{said}, and leave no valid scale.")
        return
    typical, largest = (display.number(found[x]) for x in ("typical_move", "largest_move"))
    said += (
        f". A typical item would move by {typical} {display.units}, and none by more than "
        f"{largest} or {counted(int(found['largest_rank_move']), 'place')}."
    )
    if lost := found["items_lost"]:
        said += f" {counted(lost, 'item')} would no longer be linked to the rest."
    own = scale.differences[scale.differences["part"] == part]
    if own.empty or found["differences"].empty:
        yield Paragraph(said)
        return
    before, after = higher_first(own), found["differences"]
    after = pd.concat([after, turned(after)])
    both = before.merge(after, on=["first", "second"], suffixes=("", "_after"))
    changed = (both["lower"] > 0) != (both["lower_after"] > 0)
    changed |= both["upper_after"] < 0
    verdicts = f"{counted(int(changed.sum()), 'conclusion')} about the sets would change."
    yield Paragraph(
        f"{said} {verdicts if changed.any() else 'No conclusion about the sets would change.'}"
    )
    both = both.assign(changed=changed, moved=(both["mean_after"] - both["mean"]).abs())
    most = both.sort_values(["changed", "moved"], ascending=False, kind="stable")
    rows = [
        [
            f"{row['first']} − {row['second']}",
            display.number(row["mean"]),
            display.interval(row["lower"], row["upper"]),
            display.number(row["mean_after"]),
            display.interval(row["lower_after"], row["upper_after"]),
        ]
        for row in most.head(_MOST_DIFFERENCES).to_dict("records")
    ]
    yield Table(["difference", "with them", "95% interval", "without", "95% interval"], rows)
