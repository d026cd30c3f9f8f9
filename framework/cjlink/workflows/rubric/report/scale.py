"""A scale's report, with its grades at the head."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from cjlink.errors import listed
from cjlink.kernel.contract import Contract
from cjlink.model import Caveat
from cjlink.report.blocks import Paragraph
from cjlink.report.provenance import Methods, stamped_report
from cjlink.report.sections import Report
from cjlink.workflows.rubric.report.grades import (
    Gradings,
    grade_sections,
    grading_steps,
    on_page_only,
)
from cjlink.workflows.rubric.report.methods import calibration_sentences, share_sentences
from cjlink.workflows.scale.findings import scale_steps
from cjlink.workflows.scale.report.methods import scale_methods
from cjlink.workflows.scale.report.sections import scale_sections
from cjlink.workflows.scale.result import Scale


def graded_scale_report(
    scale: Scale, gradings: Gradings, warnings: Sequence[Caveat], contract: Contract
) -> Report:
    answer, *others = scale_sections(scale)
    of_scale = on_page_only([evolve(answer, heading="The scale"), *others])
    own = stamped_report(
        "Scale",
        "Grades on one standard",
        [*grade_sections(gradings, _refit_note(scale)), *of_scale],
        contract,
        [*scale_steps(scale), *grading_steps(gradings[0])],
        gradings[0].stamp.digests,
        lambda: _methods(scale, gradings, contract),
    )
    return scale.report(evolve(own, warnings=warnings))


def _refit_note(scale: Scale) -> Iterator[Paragraph]:
    if held := [heading for heading in (scale.options.by, scale.options.covariate) if heading]:
        yield Paragraph(
            f"The scores were fitted again without {listed(held)}, so that the labels do not count "
            "twice. They differ from those in items.csv.",
            "aside",
        )


def _methods(scale: Scale, gradings: Gradings, contract: Contract) -> Methods:
    yield from scale_methods(scale)
    if scale.options.by or scale.options.covariate:
        yield "For grading, the scale was fitted again without its groups and covariate."
    for each in gradings:
        plugins = [each.calibration_method]
        yield from calibration_sentences(each.rubric, plugins, contract, each.graded_by)
    yield from share_sentences(gradings, contract)
