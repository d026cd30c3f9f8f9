"""A session over time: its refits, its held-out scores, and how a reanalysis differs."""

import math
from collections.abc import Iterator

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.catalogue import change_table
from cjlink.report.text import MISSING, counted, interval, number
from cjlink.workflows.link.exports import compared_links, item_changes
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.session import EarlierLink, LinkSession
from cjlink.workflows.link.stopping import assess_stopping


def progress_blocks(session: LinkSession) -> Iterator[Block]:
    """Shown once a session has a history, a status or probes."""
    ledger = session.ledger
    if len(ledger.history) > len(session.links) or set(ledger.statuses.values()) != {"active"}:
        yield from stopping_blocks(session)
    if ledger.probes is not None:
        yield from probe_blocks(session)


def stopping_blocks(session: LinkSession) -> Iterator[Block]:
    yield Heading("Judged enough? (advice only)")
    rows = []
    reasons: dict[str, dict[str, None]] = {}
    for link in session.links:
        found = assess_stopping(session, link)
        status = session.ledger.statuses[link.spoke_id]
        numbers = number(found.offset_sd), number(found.offset_change), number(found.reliability, 2)
        rows.append([link.spoke_id, link.estimator, status, found.verdict, *numbers])
        reasons.setdefault(found.verdict, {}).update(dict.fromkeys(found.reasons))
    headers = ["spoke", "estimator", "status", "criteria"]
    yield Table([*headers, "offset SD", "last change", "reliability"], rows, text_columns=4)
    for verdict, why in reasons.items():
        if why:
            yield Paragraph(f"{verdict.capitalize()}: {'; '.join(why)}.", "aside")


def probe_blocks(session: LinkSession) -> Iterator[Block]:
    probes = session.ledger.probes
    held = 0 if probes is None else int(probes["count"].sum())
    yield Heading(f"Scores on {counted(held, 'held-out judgement')}")
    scores = {(score.spoke_id, score.estimator): score for score in session.ledger.probe_scores}
    rows = []
    for link in session.links:
        if s := scores.get((link.spoke_id, link.estimator)):
            means_and_ses = s.log_loss, s.log_loss_se, s.brier, s.brier_se
            cells = [f"{s.judgements:,}", *map(number, means_and_ses)]
        else:
            cells = ["0" if link.status == "linked" else link.status, *[MISSING] * 4]
        rows.append([link.spoke_id, link.estimator, *cells])
    yield Table(["spoke", "estimator", "scored", "log loss", "SE", "Brier", "SE"], rows, 2)
    yield Paragraph(
        f"Lower is better; a coin scores {math.log(2):.3f} and 0.250. A link is scored on the wins "
        "whose two items it holds, so ties and rows between two spokes are not scored.",
        "aside",
    )


def reanalysis_blocks(session: LinkSession) -> Iterator[Block]:
    if (parent := session.ledger.parent) is None:
        return
    yield Heading(f"Reanalysis of the session {(parent.manifest_digest or 'in memory')[:12]}")
    yield Paragraph(f"It was under {parent.contract}. Phase A was {parent.phase_a}.")
    if (before := parent.judge) != (now := session.run.judge.fixed):
        beta = f"{number(before.beta)} to {number(now.beta)}"
        epsilon = f"{number(before.epsilon)} to {number(now.epsilon)}"
        went = f"β went from {beta}, and ε from {epsilon}."
        why = " A refitted judge rests on every set, later arrivals included."
        yield Paragraph(went + why if parent.phase_a == "refitted" else went)
    changes = tuple(change for change in parent.changes if _bears_on_links(change.key, session))
    yield change_table(changes) if changes else Paragraph("No key that these links read differs.")
    if pairs := compared_links(session):
        rows = [row for pair in pairs for row in _compared(*pair)]
        measures = ["offset", "95% interval", "change", "ranks moved", "furthest"]
        yield Table(["spoke", "estimator", *measures], rows, text_columns=2)


def _bears_on_links(key: str, session: LinkSession) -> bool:
    section, name, *_ = [*key.split("."), ""]
    if section == "estimators":
        return name in session.run.estimators
    return section not in ("equating", "rubric", "decisions", "reason", "extends")


def _compared(before: EarlierLink, link: Link) -> list[list[str]]:
    def cells(of: EarlierLink | Link) -> list[str]:
        if of.status != "linked":
            return [of.status, ""]
        ends = interval(of.offset.delta_lower, of.offset.delta_upper, 3)
        return [number(of.offset.delta_mean, sign=True), ends]

    change = [MISSING] * 3
    if before.status == link.status == "linked":
        items = item_changes(before, link)
        moved = (items["rank_after"] - items["rank_before"]).abs()
        shift = number(link.offset.delta_mean - before.offset.delta_mean, sign=True)
        change = [shift, f"{(moved > 0).sum():,} of {len(moved):,}", f"{moved.max():g}"]
    return [
        [link.spoke_id, f"{before.estimator} before", *cells(before), "", "", ""],
        ["", f"{link.estimator} after", *cells(link), *change],
    ]
