"""A scale's page, with its grades at the head."""

from collections.abc import Iterator
from functools import partial

from attrs import evolve

from cjlink.report.blocks import Heading, Plot
from cjlink.report.page import after_heading, item_list
from cjlink.report.provenance import Methods, stamped_report
from cjlink.report.sections import Report, flat, sections_of
from cjlink.report.text import in_natural_order
from cjlink.workflows.rubric import plots
from cjlink.workflows.rubric.methods import calibration_sentences
from cjlink.workflows.rubric.scale_grades import ScaleGrades
from cjlink.workflows.rubric.scale_summary import grade_blocks
from cjlink.workflows.rubric.summary import grade_note, grade_table
from cjlink.workflows.scale.findings import scale_steps
from cjlink.workflows.scale.report.methods import scale_methods
from cjlink.workflows.scale.report.sections import scale_sections

_MOST_SETS, _MOST_ROWS = 40, 300


def graded_scale_report(grades: ScaleGrades) -> Report:
    head = after_heading(grade_blocks(grades, _MOST_ROWS), *_plots(grades))
    scale = grades.scale
    own = stamped_report(
        "Scale",
        "",
        scale_sections(scale),
        grades.contract,
        [*scale_steps(scale), ("rubric", grades.stamp)],
        grades.stamp.digests,
        lambda: [*scale_methods(scale), *_methods(grades)],
    )
    listing = (
        Heading("Each item's grade"),
        *item_list(grade_table(grades.items)),
        *grade_note(grades.items),
    )
    parts = [*head, *listing, Heading("The scale"), *flat(own.sections)]
    return grades.scale.report(
        evolve(own, title="Grades on one standard", sections=sections_of(parts))
    )


def _plots(grades: ScaleGrades) -> Iterator[Plot]:
    several = len(grades.rubrics) > 1
    shares = {
        str(name or "all") + f", part {part}" * several: table
        for (part, name), table in grades.shares.groupby(["part", "set_id"])
    }
    shares = {name: shares[name] for name in in_natural_order(shares)[:_MOST_SETS]}
    levels, few = list(grades.shares["level"].unique()), len(shares) <= plots.MOST_WITH_INTERVALS
    caption = "The share of each set that is expected at each level. " + (
        "A line is the interval for the share that grading all its judged work would find."
        if few
        else "Levels run from the lowest, on the left. The table gives the uncertainty."
    )
    draw = plots.shares_chart if few else plots.stacked_shares_chart
    yield Plot("grades", "Each set's grades", caption, partial(draw, shares, levels))
    if not several:
        (rubric,) = grades.rubrics.values()
        yield Plot(
            "curves",
            "The chance of each level, by score",
            "Each curve is the chance of a level for work whose score is known exactly. Where "
            "curves overlap, the grade is in doubt. Each tick below is a graded piece of work.",
            partial(
                plots.curves_chart,
                rubric,
                rubric.calibrations[grades.stamp.plugin],
                {},
                "Score (logits)",
            ),
        )


def _methods(grades: ScaleGrades) -> Methods:
    choices = grades.scale.options
    if choices.by or choices.covariate:
        yield "For grading, the scale was fitted again without its groups and covariate."
    for rubric in grades.rubrics.values():
        yield from calibration_sentences(
            rubric, [grades.stamp.plugin], grades.contract, grades.graded_by
        )
    yield "A level's share of a set is the mean of the chances of that level."
