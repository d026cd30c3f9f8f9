"""Grade every link of a session that can be graded."""

from collections.abc import Sequence

from cjlink.errors import CjlinkError, InputError
from cjlink.evidence import Source
from cjlink.kernel.contract import Overrides
from cjlink.linking.run import choose_estimators
from cjlink.rubric.levels import file_of
from cjlink.rubric.result import Transport
from cjlink.rubric.transport import refusal_of, spoke_labels, transport_rubric
from cjlink.session.record import LinkSession


def transport_session(
    session: LinkSession,
    spokes: Sequence[str] = (),
    estimators: Sequence[str] = (),
    labels: Source | None = None,
    overrides: Overrides = (),
    encoding: str | None = None,
) -> tuple[list[Transport], list[CjlinkError]]:
    """The grades, and why each other link has none. If none has any, the first reason is raised."""
    run = session.run
    named = choose_estimators(run.contract, estimators)[1] if estimators else run.estimators
    links = [session.link(s, x) for s in dict.fromkeys(spokes or run.input.spokes) for x in named]
    refusals = [refusal for link in links if (refusal := refusal_of(link))]
    transports = []
    for link in (link for link in links if link.status == "linked"):
        checked = labels is not None and len(spoke_labels(link, labels, encoding)) > 0
        own = labels if checked else None
        transports.append(
            transport_rubric(link, labels=own, overrides=overrides, encoding=encoding)
        )
    if not transports:
        raise refusals[0]
    if labels is not None and not any(transport.check for transport in transports):
        mend = "Give the labels of spoke items."
        raise InputError("No item that is being graded has a label.", mend, file_of(labels))
    return transports, refusals
