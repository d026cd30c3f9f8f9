"""The report of a link to a reference: its grades, and then the link's own sections."""

from collections.abc import Iterable

from attrs import evolve

from cjlink.report.blocks import OnPage, Paragraph
from cjlink.report.provenance import Methods, stamped_report
from cjlink.report.sections import Report, Section
from cjlink.workflows.grading.result import grades_of
from cjlink.workflows.link.findings import session_steps
from cjlink.workflows.link.report.methods import link_methods
from cjlink.workflows.link.report.sections import input_digests, link_digests, link_sections
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.rubric.cohort import reference_of
from cjlink.workflows.rubric.report.grades import (
    TRANSPORT,
    below_grades,
    cohort_title,
    grade_sections,
    grading_steps,
    on_page_only,
)
from cjlink.workflows.rubric.report.methods import cohort_sentences


def graded_cohort_report(session: LinkSession) -> Report:
    """With the link's own sections on the page alone."""
    answer, *others = link_sections(session)
    of_link = on_page_only([below_grades(answer, "The link"), *others])
    return _closed(session, [*grade_sections(grades_of(session).gradings), *of_link])


def cohort_report(session: LinkSession) -> Report:
    """Grades that were asked for lead it. Any others are on the page alone."""
    grades = grades_of(session)
    lead, *others = link_sections(session)
    if not grades.gradings:
        note = OnPage(lambda: [Paragraph(f"There are no grades. {grades.why_none}")])
        return _closed(session, [evolve(lead, parts=[*lead.parts, note]), *others])
    answer, *of_grades = grade_sections(grades.gradings)
    if grades.request:
        return _closed(session, [answer, *of_grades, below_grades(lead, "The link"), *others])
    lead = evolve(lead, parts=[*lead.parts, OnPage(answer.parts.copy)])
    return _closed(session, [lead, *on_page_only(of_grades), *others])


def _closed(session: LinkSession, sections: Iterable[Section]) -> Report:
    """With the provenance and the methods of both the link and the grading."""
    grades = grades_of(session)
    spokes, steps = list(session.run.input.spokes), session_steps(session)
    if grades.gradings:
        steps = [*steps, *grading_steps(grades.gradings[0])]
        if grades.request:
            spokes = list(dict.fromkeys(each.items["set_id"].iloc[0] for each in grades.gradings))

    def methods() -> Methods:
        yield from link_methods(session)
        if grades.gradings:
            yield from cohort_sentences(grades.gradings, grades.contract)

    return stamped_report(
        TRANSPORT,
        cohort_title(spokes, reference_of(session).set_id),
        sections,
        grades.contract,
        steps,
        link_digests(session),
        methods,
        input_digests(session),
    )
