"""The grades of a scale's sets, in words and tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from cjlink.errors import listed
from cjlink.evidence.item_columns import aligned, free_name
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.report.blocks import Block, Heading, Long, Paragraph, Table
from cjlink.report.text import counted, percent
from cjlink.workflows.rubric.summary import (
    AGREEMENT,
    AGREEMENT_HEADING,
    AGREEMENT_NOTE,
    agreement_cells,
    grade_chances,
    share_range,
    share_text,
)
from cjlink.workflows.scale.exports import with_flags_as_text
from cjlink.workflows.scale.report.layout import table_of
from cjlink.workflows.scale.warnings import flag_text

if TYPE_CHECKING:
    from cjlink.workflows.rubric.scale_grades import ScaleGrades

_MOST_TOLD = 4


def grade_tables(grades: "ScaleGrades") -> dict[str, pd.DataFrame]:
    stamp = {"method": grades.stamp.plugin, "contract_status": grades.stamp.contract.status}
    return {
        "grades.csv": _mark_sheet(grades).assign(**stamp),
        "shares.csv": with_flags_as_text(grades.shares).assign(**stamp),
        "cutpoints.csv": grades.cutpoints,
    }


def _mark_sheet(grades: "ScaleGrades") -> pd.DataFrame:
    """What a teacher needs comes first: the user's own columns, the grade and its chance."""
    items = grades.items.assign(grade_chance=grade_chances(grades.items))
    own = aligned([grades.item_columns], items)
    for name in own.columns.intersection([*items, "method", "contract_status"]):
        own = own.rename(columns={name: free_name(name, [name, *own])})
    first = [*ITEM_COLUMNS, *own, "grade", "grade_chance"]
    return items.join(own)[[*first, *items.columns.drop(first, errors="ignore")]]


def grade_blocks(grades: "ScaleGrades", most: int = 40) -> list[Block]:
    return [
        *_answer(grades),
        *(Paragraph(caution.message, "warning") for caution in grades.warnings),
        Heading("Each set's grades"),
        *Long.of("shares", _share_table(grades), "shares.csv").up_to(most),
        *_notes(grades),
        *_standard(grades),
    ]


def _answer(grades: "ScaleGrades") -> Iterator[Paragraph]:
    shares = grades.shares
    levels = shares["level"].unique()
    middle = shares[shares["level"] == levels[len(levels) // 2]]
    n_graded = counted(int(shares["graded"].sum()), f"graded {grades.graded_by}")
    several = len(grades.scale.fits) > 1
    told = [
        percent(row["at_or_above"])
        + (f" of {row['set_id']}" if row["set_id"] else f" of part {row['part']}" * several)
        + (f" ({share_range(row, 'at_or_above')})" if grades.confidence else "")
        for row in middle.to_dict("records")
    ]
    if len(told) > _MOST_TOLD:
        low, high = (percent(x) for x in middle["at_or_above"].agg(["min", "max"]))
        told = [f"between {low} and {high} of each of the {len(told):,} sets"]
    said = f"On the standard of the {n_graded}, an estimated {listed(told)} reached"
    yield Paragraph(f"{said} {middle['level'].iloc[0]} or above.", "answer")
    if len(grades.rubrics) > 1:
        yield Paragraph("The parts are not linked, so each is held to its own labels alone.")


def _share_table(grades: "ScaleGrades") -> Table:
    shares = grades.shares[::-1].sort_values(["part", "set_id"], kind="stable")
    rows, lowest = shares.to_dict("records"), grades.shares["level"].iloc[0]
    words = {
        "set": shares["set_id"],
        "part": shares["part"] if len(grades.scale.fits) > 1 else None,
        "level": shares["level"],
        "flags": map(flag_text, shares["flags"]),
    }
    figures = {
        "share": [share_text(row, "share") for row in rows],
        "at or above": [
            "100%" if x["level"] == lowest else share_text(x, "at_or_above") for x in rows
        ],
        "graded": map("{:,}".format, shares["graded"]),
    }
    return table_of(words, figures)


def _notes(grades: "ScaleGrades") -> Iterator[Paragraph]:
    choices, unit = grades.scale.options, grades.graded_by
    said = "A share is the mean chance of that level, by score alone, whatever label was given."
    if grades.confidence:
        said += (
            f" Brackets hold {100 * grades.confidence:g}% intervals for the share that grading "
            f"every judged {unit} would find."
        )
    yield Paragraph(
        f"{said} This takes it that a score means the same grade in every set, and that the graded "
        "work was not picked by its grade.",
        "aside",
    )
    if grades.shares["flags"].map(len).any():
        said = "A flagged set is not soundly linked to the graded work, so its shares are doubtful."
        yield Paragraph(said, "warning")
    if unit != "item":
        yield Paragraph(
            f"Each label is that of a whole {unit}, so it counts once. Each {unit} is graded by "
            "the mean of its items, which all take its grade.",
            "aside",
        )
    if held := [heading for heading in (choices.by, choices.covariate) if heading]:
        yield Paragraph(
            f"The scores were fitted again without {listed(held)}, so that the labels do not count "
            "twice. They differ from those in items.csv.",
            "aside",
        )


def _standard(grades: "ScaleGrades") -> Iterator[Block]:
    found = {k: x.agreement.get(grades.stamp.plugin) for k, x in grades.rubrics.items()}
    if rows := [[str(part), *agreement_cells(x)] for part, x in found.items() if x]:
        lone = len(grades.scale.fits) == 1
        yield AGREEMENT_HEADING
        headers = ["part", "labels", *AGREEMENT[1:]]
        yield Table(headers[lone:], [row[lone:] for row in rows], int(not lone))
        yield AGREEMENT_NOTE


def grade_summary(grades: "ScaleGrades") -> list[Block]:
    closing = Paragraph(f"Graded by {grades.stamp.plugin}, under {grades.stamp.contract}.", "aside")
    return grades.scale.answering([*grade_blocks(grades), closing], grades.contract)
