"""How the commands that make or change a result end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cjlink.cli.options import output
from cjlink.report.terminal import tell
from cjlink.store.folder import PAGE
from cjlink.workflows.folders import write_page
from cjlink.workflows.link.exports import session_json
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.summary import link_blocks


def exit_status(result: object) -> int:
    invalid = isinstance(result, LinkSession) and any(x.status == "invalid" for x in result.links)
    return 3 if invalid else 0


@contextmanager
def then_page(folder: Path | None) -> Iterator[None]:
    """Print within the block. The folder's page follows, even if the reader has closed the pipe."""
    try:
        yield
    except BrokenPipeError:
        _page(folder)
        raise
    _page(folder)


def _page(folder: Path | None) -> None:
    if folder is None:
        return
    # The store deletes a page whenever the result changes, so one that is there still stands.
    if not (page := folder / PAGE).is_file():
        write_page(folder)
    tell(f"Stored in {folder}. The report is {page}")


def finish_session(session: LinkSession, as_json: bool) -> int:
    with then_page(session.folder):
        output(as_json, lambda: session_json(session), lambda: link_blocks(session))
    return exit_status(session)
