"""What `cjlink rubric apply` makes of a stored scale or cohort."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import CjlinkError, InputError
from cjlink.evidence import Source
from cjlink.kernel.contract import Overrides, by_key
from cjlink.model import Workers
from cjlink.report.blocks import Block
from cjlink.report.sections import Report
from cjlink.store.folder import stored_kind
from cjlink.workflows.grading.labels import label_table
from cjlink.workflows.grading.options import ApplyOptions, Labelling
from cjlink.workflows.grading.result import GradeRequest, Grading
from cjlink.workflows.interface import Result
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.rubric.cohort import checked_reference, grade_session
from cjlink.workflows.rubric.exports import grade_tables, session_grades_json
from cjlink.workflows.rubric.report.cohort import graded_cohort_report
from cjlink.workflows.rubric.report.grades import summary_of
from cjlink.workflows.rubric.scale import grade_scale
from cjlink.workflows.scale.result import Scale


@frozen(eq=False)
class Applied:
    """`refusals` say why each link that has no grades has none."""

    result: Result
    gradings: Sequence[Grading]
    report: Report
    figures: dict[str, Any]
    refusals: Sequence[CjlinkError] = ()

    @property
    def json(self) -> dict[str, Any]:
        return self.figures | {"warnings": self.report.warnings}

    @property
    def summary(self) -> list[Block]:
        return summary_of(self.report, self.result.wording)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return grade_tables(self.gradings, self.result.item_columns)


def kind_to_grade(folder: Path, labels: Source | None, options: ApplyOptions) -> str:
    """The kind that the folder must hold. Options that cannot apply to it are refused."""
    kind = stored_kind(folder)
    if kind == Scale.kind:
        if options.spokes or options.estimators:
            raise InputError("A scale has no spokes or estimators.", "Leave those options out.")
        if labels is None:
            mend = "Give a table of them, as --labels FILE."
            raise InputError("A scale is graded from labels.", mend)
        return kind
    if options.levels is not None:
        raise InputError("A link's levels are those of its reference.", "Leave out --levels.")
    if kind == "reference":
        mend = "Link new work with `cjlink link --reference`, and give that link's --out folder."
        raise InputError("This is the reference itself.", mend, folder)
    return LinkSession.kind


def applied(
    result: Result,
    labels: Source | None,
    options: ApplyOptions,
    overrides: Overrides,
    workers: Workers,
) -> Applied:
    if isinstance(result, LinkSession):
        for link in result.links:
            checked_reference(link)
        table = None if labels is None else label_table(labels, options)
        request = GradeRequest(labels=table, options=options, overrides=by_key(overrides))
        grades = grade_session(result, request)
        if not grades.gradings:
            raise grades.refusals[0]
        graded = evolve(result, grades=grades)
        report, figures = graded.report(graded_cohort_report(graded)), session_grades_json(graded)
        return Applied(result, grades.gradings, report, figures, grades.refusals)
    assert isinstance(result, Scale)
    assert labels is not None
    labelling = Labelling.of(options.keywords()).keywords()
    of_parts = grade_scale(result, labels, overrides=overrides, jobs=workers, **labelling)
    return Applied(result, of_parts.gradings, of_parts.report(), of_parts.as_json())
