"""The judges in words: who is flagged and why, and what excluding them would do."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cjlink.evidence.row_forms import of_kinds
from cjlink.model import BetaPrior
from cjlink.model.scale_model import repeat_weight
from cjlink.report.blocks import Paragraph, Part, Table
from cjlink.report.sections import Section
from cjlink.report.text import counted, number, percent
from cjlink.workflows.judges.report import Unit, flagged_in, judge_details, judge_parts
from cjlink.workflows.scale.exports import restated_exclusion
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.report.answer import higher_first, turned
from cjlink.workflows.scale.state import ScaleState

_MOST_DIFFERENCES, _MOST_PARTS = 6, 3


def judge_section(scale: ScaleState) -> Section:
    judges, unit = scale.checked_judges, Unit(scale.display.units, scale.display.number)
    parts = list(judge_parts(judges, unit, scale.unnamed_judges))
    for exclusion in scale.exclusions[:_MOST_PARTS]:
        parts += _without_flagged(scale, restated_exclusion(scale, exclusion))
    if (
        scale.exclusions
        or (flagged_in(judges).get("say", pd.Series(1, flagged_in(judges).index)) > 0).any()
    ):
        who = "A flagged judge who has a say is" if "say" in judges else "The flagged judges are"
        said = f"{who} still included. To exclude one, add --exclude-judge NAME, with a new --out."
        if len(scale.exclusions) > _MOST_PARTS:
            said += " --json has every part's figures."
        parts.append(Paragraph(said, "aside"))
    parts += [judge_details(judges, unit), *_of_the_panel(scale)]
    return Section("The judges", parts, about="judges")


def _of_the_panel(scale: ScaleState) -> Iterator[Paragraph]:
    """What the model found of the judging as a whole, where there is one part to tell of."""
    facts = scale.parts[0]
    if scale.n_parts > 1 or not facts["valid"]:
        return
    display, rows, said = scale.display, scale.fits[0].part.rows, []
    prior = scale_section(scale.contract).priors.get("epsilon")
    # Otherwise it is mostly the prior that speaks.
    if isinstance(prior, BetaPrior) and facts["epsilon_sd"] < prior.sd / 2:
        said.append(f"About {percent(facts['epsilon'], 1)} of the judgements look random.")
    bias = facts["side_bias"]
    if not np.isnan(bias):
        side, size = "first" if bias > 0 else "second", display.number(abs(bias))
        said.append(f"Being shown {side} is worth {size} {display.units}, which is allowed for.")
    ties = rows.count[rows.margin == 0].sum()
    if ties and not of_kinds(scale.input.evidence.rows, "graded")[0].any():
        said.append(f"Ties, {percent(ties / rows.count.sum(), 1)} in all, count as evidence.")
    sizes = rows.repeats
    worth = float(sizes @ repeat_weight(sizes, facts["rho"]))
    if worth < 0.99 * sizes.sum():
        said.append(
            "Repeats of a pair agree more than fresh judgements would, so the "
            f"{sizes.sum():,.0f} judgements weigh as {number(worth, 0)}."
        )
    if said:
        yield Paragraph(" ".join(said))


def _without_flagged(scale: ScaleState, found: dict[str, Any]) -> Iterator[Part]:
    display, part = scale.display, found["part"]
    are_several = len(found["judges"]) > 1
    who = "the flagged judges" if are_several else "the flagged judge"
    if scale.n_parts > 1:
        who += f" of part {part}"
    flagged = flagged_in(scale.checked_judges)
    if (flagged["part"] == part).sum() > len(found["judges"]):
        who += f" who still {'have' if are_several else 'has'} a full say"
    said = f"Excluding {who} would remove {counted(found['judgements'], 'judgement')}"
    if np.isnan(found["typical_move"]):
        yield Paragraph(f"{said}, and leave no valid scale.")
        return
    typical, largest = (display.number(found[x]) for x in ("typical_move", "largest_move"))
    said += (
        f". A typical item would move by {typical} {display.units}, and none by more than "
        f"{largest}. No rank would change by more than {found['largest_rank_move']:,.0f}."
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
