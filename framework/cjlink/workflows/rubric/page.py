"""The pages of a rubric: its calibration, a frozen reference, and the grades of linked cohorts."""

from collections.abc import Iterator, Sequence

import pandas as pd
from attrs import evolve

from cjlink.errors import CjlinkError, listed, some
from cjlink.report.blocks import Heading, Paragraph, Part, Plot, Table
from cjlink.report.charts import label
from cjlink.report.page import after_heading, item_list
from cjlink.report.provenance import flat_report
from cjlink.report.samplers import sampler_parts
from cjlink.report.sections import Report
from cjlink.report.text import counted, in_natural_order, number
from cjlink.workflows.checks.page import check_parts
from cjlink.workflows.link.checks import check_hub
from cjlink.workflows.link.methods import sets_named
from cjlink.workflows.link.page import link_report
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric import plots as rubric_plots
from cjlink.workflows.rubric.cohorts import transport_session
from cjlink.workflows.rubric.findings import reference_steps
from cjlink.workflows.rubric.fit import RubricFit
from cjlink.workflows.rubric.methods import calibration_sentences, grading_sentences, hub_sentences
from cjlink.workflows.rubric.result import Transport
from cjlink.workflows.rubric.summary import grade_table, reference_blocks, transport_blocks
from cjlink.workflows.rubric.transport import refusal_of


def rubric_report(result: FrozenHub | RubricFit | Transport | LinkSession) -> Report:
    match result:
        case FrozenHub():
            return _reference_report(result)
        case RubricFit():
            return _calibration_report(result)
        case Transport():
            graded, stamp = [result], result.stamp
            closing = result.contract, [("rubric", stamp)], stamp.digests, grading_sentences(graded)
            return flat_report("Rubric transport", _title(graded), _grade_parts(graded), *closing)
    return graded_link_report(result)


def _calibration_report(rubric: RubricFit) -> Report:
    stamp = rubric.stamp
    levels, items = listed(rubric.levels), counted(rubric.n_labelled, "labelled item")
    methods = calibration_sentences(rubric, [stamp.plugin], rubric.contract)
    parts: list[Part] = [
        Paragraph(f"The levels {levels} were calibrated on {items}.", "answer"),
        *(Paragraph(caution.message, "warning") for caution in rubric.warnings),
        Heading("From scores to levels"),
        _curves_plot(rubric, stamp.plugin),
    ]
    title, steps = "A rubric's calibration", [("rubric", stamp)]
    return flat_report("Rubric", title, parts, rubric.contract, steps, stamp.digests, methods)


def _reference_report(reference: FrozenHub) -> Report:
    rubric, runs, stamp = reference.rubric, reference.phase_a.runs, reference.rubric.stamp
    contract = reference.contract
    plugins = reference_steps(reference)
    audits = [("Phase A", run.audit) for run in runs if run.audit]
    methods = (
        *hub_sentences(reference),
        *calibration_sentences(rubric, rubric.calibrations, contract),
    )
    parts = [
        *after_heading(reference_blocks(reference), _curves_plot(rubric, stamp.plugin)),
        Heading("The items"),
        *item_list(_item_table(reference)),
        *check_parts(check_hub(reference)),
        *(sampler_parts(audits) if audits else ()),
    ]
    title, digests = f"A graded standard: {reference.set_id}", {"reference": reference.digest}
    return flat_report("Rubric reference", title, parts, contract, plugins, digests, methods)


def _item_table(reference: FrozenHub) -> Table:
    items = reference.items.sort_values("theta", ascending=False, kind="stable")
    rows = [
        [str(item), grade, number(theta, 2), number(sd, 2)]
        for item, theta, sd, grade in items.fillna({"label": ""}).itertuples()
    ]
    keys = [(reference.set_id, row[0]) for row in rows]
    return Table(["item", "grade", "logits", "SD"], rows, 2, keys)


def graded_link_report(session: LinkSession, transports: Sequence[Transport] = ()) -> Report:
    """A link to a reference: the grades, by its contract unless they are given, then the link."""
    try:
        transports = transports or transport_session(session)[0]
    except CjlinkError as error:
        refusal = Paragraph(f"There are no grades. {error.cause}", "warning")
        return link_report(session, grades=[refusal])
    answer, *grades = _grade_parts(transports)
    grading = transports[0].contract, transports[0].stamp, grading_sentences(transports)
    report = link_report(session, [answer, *_other_answers(session, transports)], grades, grading)
    return evolve(report, kind="Rubric transport", title=_title(transports))


def _other_answers(session: LinkSession, transports: Sequence[Transport]) -> Iterator[Paragraph]:
    """What the first cohort's answer does not tell a reader who stops there."""
    if doubted := [x.spoke_id for x in transports[1:] if x.check and x.check.consistent is False]:
        note = f"The labels of {some(dict.fromkeys(doubted))} disagree with the reference's"
        yield Paragraph(f"{note} standard, by at least one estimator.", "warning")
    if refused := dict.fromkeys(x.spoke_id for x in session.links if x.status == "not linked"):
        yield Paragraph(f"Not linked, and so not graded: {some(refused)}.", "warning")
    for link in session.links:
        if link.status == "linked" and (refusal := refusal_of(link)):
            yield Paragraph(refusal.cause, "warning")


def _title(transports: Sequence[Transport]) -> str:
    spokes = list(dict.fromkeys(transport.spoke_id for transport in transports))
    return f"Grading {sets_named(spokes)} by the standard of {transports[0].hub_id}"


def _grade_parts(transports: Sequence[Transport]) -> Iterator[Part]:
    """The first cohort's answer opens the page. With several, each stands under its heading too."""
    first, *others = transports
    answer, heading, *rest = transport_blocks(first)
    alike = [x for x in transports if x.estimator == first.estimator]
    plots = _shares_plot(transports), _curves_plot(first.rubric, first.calibration_method, alike)
    items = pd.concat(x.items.assign(set_id=x.spoke_id) for x in alike)
    by = f", by {first.estimator}" * (len(alike) < len(transports))
    listing = Heading(f"Each item's grade{by}"), *item_list(grade_table(items))
    yield answer
    if not others:
        yield from (heading, *plots, *rest, *listing)
        return
    yield from (Heading("The grades"), *plots, *listing)
    for transport in transports:
        answer, heading, *rest = transport_blocks(transport)
        assert isinstance(answer, Paragraph)
        yield from (heading, Paragraph(answer.text), *rest)


def _shares_plot(transports: Sequence[Transport]) -> Plot:
    shares = {f"{label(x.spoke_id, 16)}, {x.estimator}": x.shares for x in transports}
    if len(shares) < len(transports):
        shares = {f"{x.spoke_id}, {x.estimator}": x.shares for x in transports}
    shares = {name: shares[name] for name in in_natural_order(shares)}
    levels, draw = transports[0].rubric.levels, rubric_plots.shares_chart
    caption = "The share of the cohort that is expected at each level, on the hub's standard."
    if len(shares) > rubric_plots.MOST_WITH_INTERVALS:
        draw = rubric_plots.stacked_shares_chart
        caption += " Levels run from the lowest, on the left. The tables give the uncertainty."
    elif confidence := transports[0].confidence:
        caption += (
            f" The line is a {100 * confidence:g}% interval for the share that grading every item "
            "would find."
        )
    return Plot("grades", "The cohort's grades", caption, lambda: draw(shares, levels))


def _curves_plot(rubric: CalibratedRubric, method: str, graded: Sequence[Transport] = ()) -> Plot:
    cohorts = {transport.spoke_id: transport.items["theta"].to_numpy() for transport in graded}
    return Plot(
        "curves",
        "The chance of each level, by score",
        "Each curve is the chance of a level for an item whose score is known "
        "exactly. Where curves overlap, the grade is in doubt. Each tick below is an estimated "
        "score: the hub's graded items" + ", and then those now being graded" * bool(cohorts) + ".",
        lambda: rubric_plots.curves_chart(rubric, rubric.calibrations[method], cohorts),
    )
