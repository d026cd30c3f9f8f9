"""A session over time: its refits, its held-out scores, and how a reanalysis differs."""

import math
from collections.abc import Iterator

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, number
from cjlink.workflows.link.exports import compared_links, item_changes
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.stopping import assess_stopping
from cjlink.workflows.reading import (
    excluded_elsewhere,
    reading_blocks,
    reading_warnings,
    soft_judgements,
    soft_text,
)


def progress_blocks(session: LinkSession) -> Iterator[Block]:
    """Shown once a session has a history, a status or probes."""
    ledger = session.ledger
    if len(ledger.history) > len(session.links) or set(ledger.statuses.values()) != {"active"}:
        yield from stopping_blocks(session)
    if ledger.probes is not None:
        yield from probe_blocks(session)


def stopping_answer(session: LinkSession, spoke: str) -> Paragraph:
    verdicts = {assess_stopping(session, x).verdict for x in session.links if x.spoke_id == spoke}
    enough = "Whether it has been judged enough cannot be said, for the reason below."
    if verdicts - {"blocked"}:
        enough = (
            f"It {'needs more judging' if 'not met' in verdicts else 'has been judged enough'}."
        )
    return Paragraph(f"{spoke} is marked {session.ledger.statuses[spoke]}. {enough}", "answer")


def probe_answer(session: LinkSession) -> Iterator[Paragraph]:
    """A link beats a coin if its loss is two standard errors under a coin's."""
    better = [x.log_loss + 2 * x.log_loss_se < math.log(2) for x in session.ledger.probe_scores]
    which = "Every link predicts" if len(better) > 1 else "The link predicts"
    if not all(better):
        which = f"{sum(better)} of {len(better)} links can be shown to predict"
        which = which if len(better) > 1 else "The link cannot be shown to predict"
    said = f"{which} these new judgements better than a coin would."
    yield Paragraph(said if better else "No link can be tested on these judgements.", "answer")
    if not (better and all(better)):
        said = "This test lends no support to a link that does not beat a coin. Either the link is "
        yield Paragraph(f"{said}poor, or too few of these judgements could be scored.", "warning")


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
    for files, reading in session.ledger.probe_readings.items():
        yield from reading_blocks(reading, f"The held-out input ({files})")
        yield from reading_warnings(reading)
    if probes is None:
        return
    if unscored := int(probes["count"][~probes["outcome"].isin(["win", "soft"])].sum()):
        yield Paragraph(f"Tied, skipped or graded, and so not scored: {unscored:,}.")
    if soft := soft_judgements(probes):
        yield Paragraph(soft_text(soft))
    excluded = session.run.input.evidence.reading.exclude_judges
    yield from excluded_elsewhere(probes, excluded, "the fitted rows")


def reanalysis_blocks(session: LinkSession) -> Iterator[Block]:
    """What is particular to a link. Every reanalysis also compares its findings."""
    if (parent := session.ledger.parent) is None:
        return
    yield Heading("Against the link that it came from")
    yield Paragraph(f"Phase A, which scores each set from its own rows, was {parent.phase_a}.")
    if (before := parent.judge) != (now := session.run.judge.fixed):
        beta = f"{number(before.beta)} to {number(now.beta)}"
        epsilon = f"{number(before.epsilon)} to {number(now.epsilon)}"
        yield Paragraph(
            f"The first-shown bias went from {beta}, and the lapse rate from {epsilon}."
        )
    rows = []
    for earlier, link in compared_links(session):
        if earlier.status == link.status == "linked":
            items = item_changes(earlier, link)
            moved = (items["rank_after"] - items["rank_before"]).abs()
            shift = number(link.offset.delta_mean - earlier.offset.delta_mean, sign=True)
            ranks = f"{(moved > 0).sum():,} of {len(moved):,}", f"{moved.max():g}"
            rows.append([link.spoke_id, link.estimator, shift, *ranks])
    if rows:
        yield Table(["spoke", "estimator", "change", "ranks moved", "furthest"], rows, 2)
