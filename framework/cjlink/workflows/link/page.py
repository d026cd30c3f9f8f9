"""The page of a link or a reanalysis: the summary's own blocks, with plots between them."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from cjlink.errors import listed, some
from cjlink.evidence.sets import as_items
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_evidence
from cjlink.model.stamp import Stamp
from cjlink.report.blocks import Facts, Fold, Heading, Paragraph, Part, Plot, Table
from cjlink.report.page import after_heading, item_list
from cjlink.report.provenance import Methods, flat_report
from cjlink.report.sections import Report
from cjlink.report.text import MISSING, in_natural_order, interval, number
from cjlink.workflows.checks.page import check_parts
from cjlink.workflows.link import plots
from cjlink.workflows.link.answer import answer_blocks
from cjlink.workflows.link.checks import check_session
from cjlink.workflows.link.findings import session_steps
from cjlink.workflows.link.fit_page import diagnostic_parts, prediction_parts
from cjlink.workflows.link.history_summary import progress_blocks, reanalysis_blocks
from cjlink.workflows.link.ledger import Refit
from cjlink.workflows.link.link import Link, Offset
from cjlink.workflows.link.methods import link_methods, sets_named
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.summary import judge_blocks, offset_blocks, row_blocks


def link_report(
    session: LinkSession,
    answer: Sequence[Part] = (),
    grades: Sequence[Part] = (),
    grading: tuple[Contract, Stamp, Methods] | None = None,
) -> Report:
    """A cohort's report has an `answer` of its own, and its `grades` before the link."""
    run, parent = session.run, session.ledger.parent
    contract, methods = run.contract, list(link_methods(session))
    steps = session_steps(session)
    if grading:
        contract, rubric_stamp, rubric_methods = grading
        steps.append(("rubric", rubric_stamp))
        methods += rubric_methods
    digests = {"evidence": digest_evidence(run.input.evidence)}
    if run.input.reference:
        digests["reference"] = run.input.reference.digest
    if parent and parent.manifest_digest:
        digests["first analysis"] = parent.manifest_digest
    parts = [
        *answer,
        *(Paragraph(x.text) if answer else x for x in answer_blocks(session)),
        *_lead_notes(session),
        *grades,
        *after_heading(offset_blocks(session), *_offsets_plot(session)),
        *reanalysis_blocks(session),
        *_scale_parts(session),
        *prediction_parts(session),
        *_refit_parts(session),
        *progress_blocks(session),
        *check_parts(check_session(session)),
        *diagnostic_parts(session),
        *judge_blocks(session),
        *row_blocks(session),
    ]
    inputs = [
        (f"{x.spoke_id}, {x.estimator}", x.provenance.digests["input"]) for x in session.links
    ]
    fold = Fold("The digest of each link's input", [Facts(inputs)])
    kind = "Reanalysis" if parent else "Link"
    title = f"Linking {sets_named(run.input.spokes)} to {run.input.hub}"
    return flat_report(kind, title, parts, contract, steps, digests, methods, fold)


def _lead_notes(session: LinkSession) -> Iterator[Part]:
    """What a reader who stops at the answer must still be told."""
    if invalid := list(dict.fromkeys(x.estimator for x in session.links if x.status == "invalid")):
        yield Paragraph(f"A fit by {listed(invalid)} is invalid. The reason is below.", "warning")


def _shown(link: Link) -> Offset | str:
    return link.offset if link.status == "linked" else link.status


def _offsets_plot(session: LinkSession) -> Iterator[Plot]:
    if not session.linked():
        return
    run, names = session.run, session.run.estimators
    spokes = in_natural_order(run.input.spokes)
    offsets = {s: {x: _shown(session.link(s, x)) for x in names} for s in spokes}
    yield Plot(
        "offsets",
        "How far each set lies from the hub",
        "The hub is the set whose scale is kept; a spoke is a set joined to it. Each point is a "
        "spoke's offset: its average less the hub's. Right of the dashed line, it was judged "
        f"{session.wording.word}. The bar is the 95% interval; if that crosses the line, the "
        "direction is in doubt. One logit is odds of about 2.7 to 1.",
        lambda: plots.offsets_chart(offsets, names, run.input.hub),
    )


def _scale_parts(session: LinkSession) -> Iterator[Part]:
    """By the estimator that gave the answer."""
    if not (links := {link.spoke_id: link for link in session.leading_links}):
        return
    fullest = max(links.values(), key=lambda link: link.provenance.counts["cross"] or 0)
    label, hub, n_hub = fullest.estimator, fullest.hub_id, len(fullest.hub_items)
    sets = {s: link.locations.mean[n_hub:] for s, link in links.items()}
    sets[hub] = fullest.locations.mean[:n_hub]
    sets = {name: sets[name] for name in in_natural_order(sets)}
    yield Heading("The sets on one scale")
    yield Plot(
        "scale",
        f"Where the items lie, by {label}",
        "Each shape shows how a set's scores spread, and its upright line is the set's average. "
        "Where shapes overlap, the sets hold items of like standing."
        + f" Each spoke is fitted apart; the hub is drawn from its fit with {fullest.spoke_id}."
        * (len(links) > 1),
        lambda: plots.scale_chart(sets, hub),
    )
    if apart := [spoke for spoke in session.run.input.spokes if spoke not in links]:
        yield Paragraph(f"Not drawn, since not linked by {label}: {some(apart, 40)}.", "warning")
    if len(links) == 1:
        yield _items_plot(fullest)
    yield from item_list(_item_table(fullest, links.values()))
    yield Paragraph(
        "An item's score is drawn towards its own set's average, the more so the less it was "
        "judged. So a set of low reliability looks narrower than it is. Averages over subgroups of "
        "items would be biased, and none is given.",
        "aside",
    )


def _item_table(fullest: LinkResult, links: Iterable[LinkResult]) -> Table:
    """From the highest down. The hub's items come from its link with the most cross judgements."""
    n_hub = len(fullest.hub_items)
    items = pd.concat([fullest.items[:n_hub], *(link.items[n_hub:] for link in links)])
    items = items.sort_values("theta_link_mean", ascending=False, kind="stable")
    rows = [
        [
            x["item_id"],
            x["set_id"],
            number(x["theta_link_mean"], 2),
            interval(x["theta_link_lower"], x["theta_link_upper"]) if fullest.is_joint else MISSING,
        ]
        for x in items.to_dict("records")
    ]
    return Table(["item", "set", "logits", "95% interval"], rows, 2, as_items(items))


def _items_plot(link: Link) -> Plot:
    caption = f"{link.estimator} gives the items no intervals of their own."
    if link.is_joint and link.diagnostics.covariance_valid:
        caption = "Each has its 95% interval. Where those overlap, the order is in doubt."
    if (size := len(link.item_keys)) > plots.MOST_ITEMS:
        caption += f" {plots.MOST_ITEMS} of the {size:,} are drawn, evenly through the ranks."
    return Plot(
        "items",
        "The items in order",
        f"The two sets' items, from highest to lowest. {caption}",
        lambda: plots.items_chart(link),
    )


def _refit_parts(session: LinkSession) -> Iterator[Part]:
    history: dict[str, list[Refit]] = {}
    for fit in session.ledger.history:
        if fit.fit_valid and fit.offset.identification == "cross_set":
            history.setdefault(fit.spoke_id, []).append(fit)
    refitted = {s: own for s, own in history.items() if len({x.estimator for x in own}) < len(own)}
    if not refitted:
        return
    yield Heading("The offset across refits")
    yield Plot(
        "refits",
        "The offset as judgements were added",
        "Each point is one fit, with its 95% interval. When the line levels off and the bars are "
        "short enough for the purpose, more judging will change little. Each fit holds the earlier "
        "ones' judgements, so the points are not independent.",
        lambda: plots.refits_chart(refitted, session.run.estimators),
    )
