"""Whatever a result folder holds, opened as the same few views."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from cjlink.model import Workers
from cjlink.report.blocks import Block
from cjlink.session.store import FolderPath, stored_kind


@frozen
class View:
    """How one kind of stored result is opened, shown and checked."""

    load: Callable[[FolderPath], Any]
    blocks: Callable[[Any], list[Block]]
    json: Callable[[Any], Any]
    exports: Callable[[Any], dict[str, str]]
    verify: Callable[[FolderPath, Workers], list[str]]


def link_view() -> View:
    from cjlink.report.link_summary import link_blocks
    from cjlink.session.exports import session_exports, session_json
    from cjlink.session.sessions import load_link_session
    from cjlink.session.verification import verify_link_session

    return View(
        load_link_session,
        link_blocks,
        session_json,
        session_exports,
        lambda folder, workers: verify_link_session(folder, jobs=workers),
    )


def view_of(folder: FolderPath) -> View:
    return {"link": link_view}[stored_kind(folder)]()
