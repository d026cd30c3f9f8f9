"""How the commands that make or change a result end."""

from cjlink.cli.options import output
from cjlink.report.link_summary import link_blocks
from cjlink.report.terminal import tell
from cjlink.session.exports import session_json
from cjlink.session.record import LinkSession


def exit_status(result: object) -> int:
    invalid = isinstance(result, LinkSession) and any(x.status == "invalid" for x in result.links)
    return 3 if invalid else 0


def finish_session(session: LinkSession, as_json: bool) -> int:
    output(as_json, lambda: session_json(session), lambda: link_blocks(session))
    if session.folder is not None:
        tell(f"Stored in {session.folder}.")
    return exit_status(session)
