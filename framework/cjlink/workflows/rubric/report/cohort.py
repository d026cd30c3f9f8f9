"""The report of a link to a reference: its grades, and then the link's own sections."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from attrs import evolve

from cjlink.errors import CjlinkError
from cjlink.kernel.contract import Contract
from cjlink.model.stamp import Stamp
from cjlink.report.blocks import OnPage, Paragraph, Part
from cjlink.report.provenance import Methods, stamped_report
from cjlink.report.sections import Report, Section
from cjlink.workflows.link.findings import session_steps
from cjlink.workflows.link.report.methods import link_methods
from cjlink.workflows.link.report.sections import input_digests, link_digests, link_sections
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.rubric.cohort import (
    SessionGrades,
    foreseen_warnings,
    grade_session,
    reference_of,
)
from cjlink.workflows.rubric.report.grades import (
    SECTIONS,
    TRANSPORT,
    Gradings,
    answer_parts,
    cohort_title,
    grade_sections,
    grading_steps,
    on_page_only,
)
from cjlink.workflows.rubric.report.methods import cohort_sentences


def graded_cohort_report(session: LinkSession, grades: SessionGrades) -> Report:
    """For grades that were asked for, which lead it."""
    gradings, contract = grades.transports, grades.transports[0].contract
    answer, *others = link_sections(session)
    of_link = on_page_only([evolve(answer, heading="The link"), *others])
    own = _closed(
        session,
        [*grade_sections(gradings), *of_link],
        [each.spoke_id for each in gradings],
        contract,
        grading_steps(gradings[0]),
        partial(cohort_sentences, gradings, contract),
    )
    report = session.report(evolve(own, warnings=grades.warnings))
    # The session also warns of grades that other options would have given.
    of_others = set(foreseen_warnings(session)) - set(grades.warnings)
    return evolve(report, warnings=[each for each in report.warnings if each not in of_others])


def cohort_report(session: LinkSession) -> Report:
    """A folder keeps no grades, so only the page has them, by the contract and with no options."""

    @cache
    def grades() -> Gradings | CjlinkError:
        try:
            return grade_session(session).transports
        except CjlinkError as refusal:
            return refusal

    def parts_of(section: Callable[[Gradings], Iterable[Part]]) -> Iterable[Part]:
        found = grades()
        return () if isinstance(found, CjlinkError) else section(found)

    def answer() -> Iterable[Part]:
        found = grades()
        if isinstance(found, CjlinkError):
            return [Paragraph(f"There are no grades. {found.cause}")]
        return answer_parts(found)

    def methods() -> Methods:
        found = grades()
        if not isinstance(found, CjlinkError):
            yield from cohort_sentences(found, session.contract)

    lead, *others = link_sections(session)
    sections = [
        evolve(lead, parts=[*lead.parts, OnPage(answer)]),
        *(Section(heading, [OnPage(partial(parts_of, x))]) for heading, x in SECTIONS.items()),
        *others,
    ]
    rubric = reference_of(session).rubric
    steps = [("rubric", rubric.stamp), ("grading", rubric.rules_stamp)]
    return _closed(session, sections, session.run.input.spokes, session.contract, steps, methods)


def _closed(
    session: LinkSession,
    sections: Iterable[Section],
    spokes: Iterable[str],
    contract: Contract,
    steps: list[tuple[str, Stamp]],
    methods: Callable[[], Methods],
) -> Report:
    """With the provenance and the methods of both the link and the grading."""
    reference = reference_of(session)
    return stamped_report(
        TRANSPORT,
        cohort_title(list(dict.fromkeys(spokes)), reference.set_id),
        sections,
        contract,
        [*session_steps(session), *steps],
        link_digests(session),
        lambda: [*link_methods(session), *methods()],
        input_digests(session),
    )
