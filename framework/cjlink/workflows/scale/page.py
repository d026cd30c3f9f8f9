"""A scale's page."""

from collections.abc import Iterator

from cjlink.kernel.contract import Contract
from cjlink.model.stamp import Stamp
from cjlink.report.blocks import MOST_ITEMS, Heading, Paragraph, Part
from cjlink.report.page import folded, shortened
from cjlink.report.provenance import Methods, flat_report
from cjlink.report.samplers import sampler_parts
from cjlink.report.sections import Report
from cjlink.workflows.judges.report import Unit, judge_details
from cjlink.workflows.scale import summary, trait_summary
from cjlink.workflows.scale.answer import answer_blocks
from cjlink.workflows.scale.caveats import panel_blocks, scope_blocks, warning_blocks
from cjlink.workflows.scale.findings import scale_steps
from cjlink.workflows.scale.judge_summary import judge_blocks, shown_judges
from cjlink.workflows.scale.methods import scale_methods
from cjlink.workflows.scale.plots import distribution_plots, item_plot, set_plot
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.trait_plots import adjustment_plots, group_plots, mark_plots

_MOST_PLOTS, _MOST_BOUNDARIES = 8, 100
_MOST_SETS, _ENDS = 300, 50  # A longer table shows only its ends.


def scale_report(
    scale: ScaleState, grading: tuple[Contract, Stamp, Methods] | None = None
) -> Report:
    title = "One scale for the sets" if summary.has_sets(scale) else "The items, ranked"
    contract, stamp, methods = grading or (scale.contract, scale.stamp, ())
    return flat_report(
        "Scale",
        title,
        _parts(scale),
        contract,
        [*scale_steps(scale), *[("rubric", stamp)] * bool(grading)],
        stamp.digests,
        [*scale_methods(scale), *methods],
    )


def _parts(scale: ScaleState) -> Iterator[Part]:
    yield from (*answer_blocks(scale), *trait_summary.adjustment_answer(scale))
    yield from (*warning_blocks(scale), *trait_summary.trait_warnings(scale))
    valid = [each.part for each in scale.fits if each.found]
    if len(scale.fits) > 1:
        yield from (Heading("The parts"), *shortened(summary.part_table(scale)))
    if summary.has_sets(scale):
        yield summary.SETS
        yield from [set_plot(scale, part.number) for part in valid if len(part.sets) > 1][
            :_MOST_PLOTS
        ]
        yield from folded("sets", *summary.listed_sets(scale, _MOST_SETS, _ENDS, _ENDS))
        yield from folded("differences", *shortened(summary.difference_table(scale)))
        yield Paragraph(
            "A set's spread is the SD of its items' true locations, which is more than that of "
            "their estimates. The win chance is how often a random item of the one set would be "
            "chosen over a random item of the other, with a tie as half.",
            "aside",
        )
    if valid:
        if scale.choices.by:
            yield trait_summary.group_heading(scale)
            yield from group_plots(scale)
            yield from folded("groups", *shortened(trait_summary.group_table(scale)))
            yield trait_summary.group_note(scale)
        if scale.choices.covariate:
            yield trait_summary.mark_heading(scale)
            yield from mark_plots(scale)
            yield from trait_summary.mark_blocks(scale, _MOST_BOUNDARIES)
        yield summary.ITEMS
        yield from (item_plot(scale, part.number) for part in valid[:_MOST_PLOTS])
        yield from distribution_plots(scale)
        yield from adjustment_plots(scale)
        yield from folded("items", *summary.listed_items(scale, MOST_ITEMS, _ENDS, _ENDS))
        yield from (summary.unit_note(scale), summary.JUDGES)
        yield from judge_blocks(scale)
        yield judge_details(shown_judges(scale), Unit(scale.display.units, scale.display.number))
        yield from panel_blocks(scale)
        yield summary.SCOPE
        yield from scope_blocks(scale)
    yield from (summary.EVIDENCE, *summary.evidence_blocks(scale))
    audits = [(f"part {x.part.number}", x.diagnostics.get("audit_gate")) for x in scale.fits]
    if audited := [(name, audit) for name, audit in audits if audit]:
        yield from (Heading("The sampler"), *sampler_parts(audited))
