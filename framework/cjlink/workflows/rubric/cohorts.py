"""Grade every link of a session that can be graded."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from cjlink.errors import CjlinkError, InputError, some
from cjlink.evidence import Source, read_labels
from cjlink.evidence.reader import file_of
from cjlink.kernel.contract import Overrides
from cjlink.workflows.link.estimators import choose_estimators
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.rubric.result import Transport
from cjlink.workflows.rubric.transport import refusal_of, spoke_labels, transport_rubric


def transport_session(
    session: LinkSession,
    spokes: Sequence[str] = (),
    estimators: Sequence[str] = (),
    labels: Source | None = None,
    overrides: Overrides = (),
    **reading: Any,
) -> tuple[list[Transport], list[CjlinkError]]:
    """The grades, and why each other link has none. If none has any, the first reason is raised.

    `reading` are keywords for `read_labels`.
    """
    run = session.run
    named = choose_estimators(run.contract, estimators)[1] if estimators else run.estimators
    links = [session.link(s, x) for s in dict.fromkeys(spokes or run.input.spokes) for x in named]
    table, file = None if labels is None else read_labels(labels, **reading), file_of(labels)
    if table is not None:
        _refuse_ambiguous(table, file, run.input.evidence.items, {x.spoke_id for x in links})
    transports, refusals = [], []
    for link in links:
        if refusal := refusal_of(link):
            refusals.append(refusal)
            continue
        checked = table is not None and len(spoke_labels(link, table, file)) > 0
        own = labels if checked else None
        transport = transport_rubric(link, labels=own, overrides=overrides, **reading)
        transports.append(transport)
    if not transports:
        raise refusals[0]
    if labels is not None and not any(transport.check for transport in transports):
        mend = "Give the labels of spoke items."
        raise InputError("No item that is being graded has a label.", mend, file)
    return transports, refusals


def _refuse_ambiguous(
    table: pd.DataFrame, file: object, items: pd.DataFrame, spokes: set[str]
) -> None:
    """Cohorts that are each numbered from 1 would all be checked against one cohort's labels."""
    ids = items["item_id"][items["set_id"].isin(spokes)]
    unplaced = table["item_id"][~table["set_id"].isin(items["set_id"])]
    if shared := sorted(set(unplaced) & set(ids[ids.duplicated()])):
        cause = f"More than one spoke has the items {some(shared)}."
        mend = "Add a column `set` to the labels, or grade one set with --spoke."
        raise InputError(cause, mend, file)
